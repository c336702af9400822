//! Temporary files and folders. A run lists each before it is made, so that the next can clear what a kill left.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{Builder, NamedTempFile, TempDir};

use crate::disk::PRIVATE;

const PREFIX: &str = ".kukla-";
/// An entry is a zero byte, the format's version with a letter, and an absolute path.
const FILE: &[u8] = b"1f";
const FOLDER: &[u8] = b"1d";

/// It is the whole process's, because some files are written on threads with another user's rights.
static LIST: Mutex<Option<File>> = Mutex::new(None);

/// While this exists, temporaries are listed. Only the holder of the run lock may have it.
pub struct Listing(());

impl Listing {
    /// Removes what an earlier run listed and left.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).append(true).create(true).mode(PRIVATE).custom_flags(nix::libc::O_NOFOLLOW);
        let mut file = options.open(path)?;
        let mut entries = Vec::new();
        file.read_to_end(&mut entries)?;
        for entry in entries.split(|&byte| byte == 0) {
            // Most are gone already.
            let _ = remove(entry);
        }
        *list() = Some(file);
        Ok(Self(()))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        if let Some(file) = list().take() {
            // A list that stays only has the next run look in vain.
            let _ = file.set_len(0);
        }
    }
}

/// An unused, hidden name for a file or a link that is about to be made in the folder.
pub fn name_in(folder: &Path) -> String {
    listed_name(FILE, folder)
}

pub fn file_in(folder: &Path) -> io::Result<NamedTempFile> {
    Builder::new().prefix(&name_in(folder)).rand_bytes(0).tempfile_in(folder)
}

/// Only its maker can enter it.
pub fn folder_in(folder: &Path) -> io::Result<TempDir> {
    let name = listed_name(FOLDER, folder);
    Builder::new().prefix(&name).rand_bytes(0).permissions(Permissions::from_mode(0o700)).tempdir_in(folder)
}

fn listed_name(kind: &[u8], folder: &Path) -> String {
    let name = format!("{PREFIX}{}", uuid::Uuid::new_v4().simple());
    if let Some(file) = &mut *list()
        && let Ok(path) = std::path::absolute(folder.join(&name))
    {
        // A full disk here must not stop a change elsewhere.
        let _ = file.write_all(&[b"\0", kind, path.as_os_str().as_bytes()].concat());
    }
    name
}

fn remove(entry: &[u8]) -> io::Result<()> {
    let Some((kind, path)) = entry.split_at_checked(FILE.len()) else { return Ok(()) };
    let path = Path::new(OsStr::from_bytes(path));
    // An entry that was cut short may name a folder above the temporary.
    let id = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX));
    match kind {
        _ if id.is_none_or(|id| uuid::Uuid::try_parse(id).is_err()) => Ok(()),
        FILE => fs::remove_file(path),
        FOLDER => fs::remove_dir_all(path),
        _ => Ok(()),
    }
}

fn list() -> MutexGuard<'static, Option<File>> {
    LIST.lock().unwrap_or_else(PoisonError::into_inner)
}
