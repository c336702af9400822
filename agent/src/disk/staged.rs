//! A file that is written under a hidden name, and takes its real one only when it is complete and on the disk.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{self, Mode, OFlags, XattrFlags};

use super::{Entry, Permissions};

/// The extended attribute that holds a file's SELinux label.
const LABEL: &str = "security.selinux";
/// The kernel's limit on an attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
/// These vouch for the old content, so new content must not have them.
const SEALS: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

/// Dropping it before `commit` removes it.
pub struct Staged {
    pub file: File,
    entry: Entry,
    is_committed: bool,
}

impl Staged {
    /// An empty file in the same folder, which only its maker can read.
    pub fn beside(neighbour: &Entry) -> Result<Self> {
        let entry = neighbour.temporary()?;
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(&entry.folder, &entry.name, flags, Mode::RUSR | Mode::WUSR)
            .with_context(|| format!("could not make a file beside {}", neighbour.path().display()))?;
        Ok(Self { file: file.into(), entry, is_committed: false })
    }

    pub fn path(&self) -> &Path {
        self.entry.path()
    }

    /// Call this after the last write, which would clear the set-id bits.
    pub fn set_permissions(&self, Permissions { owner, group, mode }: Permissions) -> Result<()> {
        let now = self.file.metadata()?;
        let (owner, group) = (owner.filter(|&owner| owner != now.uid()), group.filter(|&group| group != now.gid()));
        if owner.is_some() || group.is_some() {
            fchown(&self.file, owner, group).context("could not set the owner")?;
        }
        mode.map(|mode| self.file.set_permissions(PermissionsExt::from_mode(mode))).transpose()?;
        Ok(())
    }

    /// Takes the SELinux label of the file that this one replaces, if that has one.
    pub fn inherit_label(&self, old: &Entry) -> Result<()> {
        if let Some(label) = old.label().filter(|label| self.entry.label().as_ref() != Some(label)) {
            self.set_label(&label)?;
        }
        Ok(())
    }

    /// Takes all extended attributes of the file that this one replaces: its label, its ACL and the user's own.
    pub fn inherit_attributes(&self, old: &File) -> Result<()> {
        let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]);
        // A file system without attributes has none to list.
        let length = fs::flistxattr(old, &mut names[..]).unwrap_or(0);
        for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty() && !SEALS.contains(name)) {
            let length = fs::fgetxattr(old, name, &mut value[..])?;
            match fs::fsetxattr(&self.file, name, &value[..length], XattrFlags::empty()) {
                // Some mounts give every file one fixed label.
                Err(rustix::io::Errno::NOTSUP) => {}
                other => other.context("could not copy an extended attribute")?,
            }
        }
        Ok(())
    }

    pub fn label(&self) -> Option<String> {
        self.entry.label()
    }

    pub fn set_label(&self, label: &str) -> Result<()> {
        fs::fsetxattr(&self.file, LABEL, label.as_bytes(), XattrFlags::empty())
            .context("could not set the SELinux label")
    }

    pub fn commit(mut self, destination: &Entry) -> Result<()> {
        self.file.sync_all()?;
        self.entry.rename_to(destination)?;
        self.is_committed = true;
        // A folder that may be written but not read cannot be opened to sync it. The file is in place all the same.
        if let Ok(folder) = destination.sibling(".".as_ref())?.open_any(OFlags::RDONLY) {
            fs::fsync(folder)?;
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.is_committed {
            // The error that led here is the one to report.
            let _ = self.entry.remove();
        }
    }
}

impl Entry {
    /// The SELinux label, where the file system keeps labels.
    pub fn label(&self) -> Option<String> {
        let mut buffer = [0; 4096];
        let length = fs::lgetxattr(self.pinned_path(), LABEL, &mut buffer[..]).ok()?;
        Some(std::str::from_utf8(buffer.get(..length)?).ok()?.trim_end_matches('\0').to_owned())
    }

    pub fn set_label(&self, label: &str) -> Result<()> {
        fs::lsetxattr(self.pinned_path(), LABEL, label.as_bytes(), XattrFlags::empty())
            .context("could not set the SELinux label")
    }

    /// A path that goes through the open folder, for the calls that take no descriptor.
    fn pinned_path(&self) -> std::path::PathBuf {
        Path::new(&format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.folder))).join(&self.name)
    }
}
