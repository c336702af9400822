//! Reads and writes kukla's own files.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use kukla_model::text_file::{read, require};
use tempfile::NamedTempFile;

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

/// Replaces a file in one step, so that neither a reader nor a crash meets half of it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    replace(path, contents.as_ref(), mode, Replacement::commit)
}

/// Like [`write`], for a file that may be lost in a power cut and so need not wait for the disk.
pub fn write_unsynced(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    replace(path, contents.as_ref(), mode, Replacement::commit_unsynced)
}

fn replace(path: &Path, contents: &[u8], mode: u32, commit: fn(Replacement, &Path) -> Result<()>) -> Result<()> {
    let replace = || {
        let replacement = Replacement::beside(path, mode)?;
        replacement.file().write_all(contents)?;
        commit(replacement, path)
    };
    replace().with_context(|| format!("could not write {}", path.display()))
}

/// A file that is written under a hidden name, and takes its real one in one step. Dropping it removes it.
pub struct Replacement {
    temporary: NamedTempFile,
    mode: u32,
}

impl Replacement {
    /// An empty file in the same folder. Until it is committed, only its maker can read it.
    pub fn beside(path: &Path, mode: u32) -> Result<Self> {
        Ok(Self { temporary: crate::temporary::file_in(create_parent(path)?)?, mode })
    }

    pub fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Where it is meanwhile.
    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn commit(self, path: &Path) -> Result<()> {
        self.file().sync_all()?;
        self.commit_unsynced(path)
    }

    pub fn commit_unsynced(self, path: &Path) -> Result<()> {
        self.file().set_permissions(Permissions::from_mode(self.mode))?;
        self.temporary.persist(path)?;
        Ok(())
    }
}

/// Whether there was a file to remove.
pub fn remove(path: &Path) -> Result<bool> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        outcome => outcome.map(|()| true).with_context(|| format!("could not remove {}", path.display())),
    }
}

/// Makes the folder that a file is to be in, and returns it.
pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().with_context(|| format!("{} is not the path of a file", path.display()))?;
    let created = DirBuilder::new().recursive(true).mode(0o750).create(parent);
    created.with_context(|| format!("could not create {}", parent.display()))?;
    Ok(parent)
}

/// The paths in a folder, sorted. A folder that does not exist has none.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.with_context(|| format!("could not read {}", folder.display()))?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
