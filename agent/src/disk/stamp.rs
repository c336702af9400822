//! Knows a file that this run wrote, so that a line can be added without reading or writing it whole again.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use rustix::fs::OFlags;

use super::Entry;

/// Neither a kill nor a crash can leave part of a write that stays within one page.
const PAGE_BYTES: u64 = 4096;

#[derive(PartialEq, Eq)]
pub struct Stamp {
    file: (u64, u64),
    length: u64,
    times: [i64; 4],
}

impl Stamp {
    pub fn put_on(path: &Path) -> Result<Self> {
        Self::put(&Entry::following(path)?.open()?)
    }

    /// Whether nothing has touched the file since.
    pub fn is_on(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| Self::of(&metadata) == *self)
    }

    /// Adds to the end of the file. `None` if that cannot be done in one indivisible step, or if it failed.
    pub fn append(&self, path: &Path, text: &str) -> Option<Self> {
        let file = Entry::following(path).ok()?.open_regular(OFlags::WRONLY).ok()?;
        if Self::of(&file.metadata().ok()?) != *self || self.length % PAGE_BYTES + text.len() as u64 > PAGE_BYTES {
            return None;
        }
        if file.write_all_at(text.as_bytes(), self.length).is_err() {
            // The caller writes the file whole, and reports what is wrong.
            let _ = file.set_len(self.length);
            return None;
        }
        Self::put(&file).ok()
    }

    /// The kernel dates a write by a coarse clock, so any later one shows against a time from the fine clock.
    fn put(file: &File) -> Result<Self> {
        file.set_modified(SystemTime::now())?;
        Ok(Self::of(&file.metadata()?))
    }

    fn of(metadata: &Metadata) -> Self {
        let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        Self { file: (metadata.dev(), metadata.ino()), length: metadata.len(), times }
    }
}
