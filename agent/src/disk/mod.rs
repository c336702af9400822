//! Changes to files that neither a crash nor another user's symbolic link can turn against the system.

mod entry;
mod in_place;
mod staged;
mod stamp;

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use kukla_model::Str;
use rustix::io::Errno;

pub use entry::Entry;
pub use staged::Staged;
pub use stamp::Stamp;

/// The owner, group and mode that a file is to have. What is `None` stays as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permissions {
    pub owner: Option<u32>,
    pub group: Option<u32>,
    pub mode: Option<u32>,
}

/// Replaces the content of a file that others own too, through any link to it. `if_new` applies if it is missing.
pub fn rewrite_file(path: &Path, content: &[u8], if_new: Permissions) -> Result<()> {
    let write = || {
        let entry = Entry::following(path)?;
        let permissions = entry.permissions()?.unwrap_or(Permissions { mode: if_new.mode.or(Some(0o644)), ..if_new });
        if entry.has_other_names()? {
            return entry.overwrite(content, Permissions::default());
        }
        match write_whole(&entry, content, permissions) {
            Err(error) if is_pinned(&error) && entry.kind()?.is_some() => {
                entry.overwrite(content, Permissions::default())
            }
            other => other,
        }
    };
    write().with_context(|| format!("could not write {}", path.display()))
}

fn write_whole(entry: &Entry, content: &[u8], permissions: Permissions) -> Result<()> {
    let mut staged = Staged::beside(entry)?;
    staged.file.write_all(content)?;
    if entry.kind()?.is_some() {
        staged.inherit_attributes(&entry.open()?)?;
    }
    staged.set_permissions(permissions)?;
    staged.commit(entry)
}

/// A file's content, or `None` if it does not exist. Links are followed as [`Entry::following`] does.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = || {
        if if_exists(std::fs::metadata(path))?.is_none() {
            return Ok(None);
        }
        let mut content = Vec::new();
        io::copy(&mut Entry::following(path)?.open()?, &mut content)?;
        anyhow::Ok(Some(content))
    };
    read().with_context(|| format!("could not read {}", path.display()))
}

/// Turns the errors that mean "there is no such file" into `None`.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// An absolute path without `.`, `..`, and doubled or trailing slashes. Any other text stays as it is.
pub fn normalized(path: &str) -> Str {
    if !path.starts_with('/') || !(path.ends_with('/') || path.contains("//") || path.contains("/.")) {
        return path.into();
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/")).into()
}

/// The title of a resource for a file. A path that is not UTF-8 is quoted, so that no other has the same title.
pub fn title_of(path: &Path) -> Str {
    path.to_str().map_or_else(|| format!("{path:?}").into(), Str::from)
}

/// A file cannot be renamed over if it is a mount point, as `/etc/hosts` is in a container, or if its folder is closed.
/// Nor can a user give a new file an owner or a group that is not their own.
fn is_pinned(error: &anyhow::Error) -> bool {
    let errno = error.downcast_ref().copied().or_else(|| Errno::from_io_error(error.downcast_ref()?));
    matches!(errno, Some(Errno::BUSY | Errno::ACCESS | Errno::ROFS | Errno::PERM))
}
