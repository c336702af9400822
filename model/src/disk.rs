//! Reads and writes kukla's own files.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::NamedTempFile;

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

/// The text of a file with no byte order mark, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.with_context(|| format!("could not read {}", path.display()))?,
    };
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line} is not UTF-8 text; save the file with that encoding", path.display())
    })?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
}

pub fn require(path: &Path) -> Result<String> {
    read(path)?.with_context(|| format!("{} does not exist", path.display()))
}

/// Replaces a file in one step, so that neither a reader nor a crash meets half of it.
pub fn write(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    replace(path, contents.as_ref(), mode, File::sync_all)
}

/// Like [`write`], for a file that may be lost in a power cut and so need not wait for the disk.
pub fn write_unsynced(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    replace(path, contents.as_ref(), mode, |_| Ok(()))
}

fn replace(path: &Path, contents: &[u8], mode: u32, sync: fn(&File) -> io::Result<()>) -> Result<()> {
    let replace = || -> Result<()> {
        let mut file = NamedTempFile::new_in(create_parent(path)?)?;
        file.write_all(contents)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        sync(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("could not write {}", path.display()))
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
