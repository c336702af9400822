//! Tells whether a file that someone else keeps current has changed.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's inode, size and time of change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version(u64, u64, i64, i64);

impl Version {
    /// `None` if the file is not there.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self(file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
    }
}
