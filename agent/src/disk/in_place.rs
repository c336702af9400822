//! Writes into a file that cannot be replaced, such as a mount point.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use anyhow::Result;
use nix::sys::resource::{Resource, getrlimit};
use rustix::fs::{FallocateFlags, OFlags, fallocate};
use rustix::io::Errno;

use super::{Entry, Permissions};

impl Entry {
    /// A full disk leaves the old content. Neither content is ever open to those who may read only the other.
    pub(super) fn overwrite(&self, content: &[u8], wanted: Permissions) -> Result<()> {
        let mut file = self.open_regular(OFlags::RDWR)?;
        let mut old = Vec::new();
        file.read_to_end(&mut old)?;
        if let Err(error) = reserve(&file, content.len() as u64) {
            // This gives back the part that was reserved.
            file.set_len(old.len() as u64)?;
            return Err(error.into());
        }
        let now = self.permissions()?.unwrap_or_default();
        self.change_permissions(Permissions { mode: now.mode.zip(wanted.mode).map(|(a, b)| a & b), ..wanted })?;
        if let Err(error) = fill(&file, content) {
            // Not every file system can reserve room. The old content had it, and the first error is the one to report.
            let _ = file.set_len(old.len() as u64).and_then(|()| fill(&file, &old));
            let _ = self.change_permissions(now);
            return Err(error.into());
        }
        self.change_permissions(wanted)
    }

    /// Touches only what differs, since one who may write a file need not own it.
    fn change_permissions(&self, wanted: Permissions) -> Result<()> {
        let now = self.permissions()?.unwrap_or_default();
        let mode = wanted.mode.filter(|_| wanted.mode != now.mode);
        self.set_permissions(Permissions { mode, ..Permissions::default() })?;
        let owner = wanted.owner.filter(|_| wanted.owner != now.owner);
        let group = wanted.group.filter(|_| wanted.group != now.group);
        self.set_permissions(Permissions { owner, group, mode: None })
    }
}

fn reserve(file: &File, length: u64) -> io::Result<()> {
    // A write beyond this limit would end the process halfway.
    if length > getrlimit(Resource::RLIMIT_FSIZE)?.0 {
        return Err(Errno::FBIG.into());
    }
    match fallocate(file, FallocateFlags::KEEP_SIZE, 0, length) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(error.into()),
        _ => Ok(()),
    }
}

fn fill(file: &File, content: &[u8]) -> io::Result<()> {
    file.write_all_at(content, 0)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}
