//! A file that is written under a hidden name, and takes its real one only when it is complete and on the disk.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use kukla_system::temporary;
use rustix::fs::{self, FileType, Mode, OFlags, XattrFlags};
use rustix::io::Errno;
use tempfile::TempDir;

use super::{Entry, Permissions, is_pinned};

/// The extended attribute that holds a file's SELinux label.
const LABEL: &str = "security.selinux";
/// The file systems on which Puppet manages labels, by their magic numbers: ext2 to ext4, GFS2, XFS, JFS, Btrfs, tmpfs
/// and ZFS. On others, such as NFS, CIFS and vfat, the mount gives every file its label.
const LABELLED: [u32; 7] = [0xef53, 0x0116_1970, 0x5846_5342, 0x3153_464a, 0x9123_683e, 0x0102_1994, 0x2fc1_2fc1];
const ACL: &[u8] = b"system.posix_acl_access";
/// The kernel's limit on an attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
/// These vouch for the old content, so new content must not have them.
const SEALS: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

/// Dropping it before `commit` removes it.
pub struct Staged {
    pub file: File,
    entry: Entry,
    is_committed: bool,
    /// Holds the file, if the folder of its destination takes no new one.
    scratch: Option<TempDir>,
}

impl Staged {
    /// An empty file in the same folder, which only its maker can read.
    pub fn beside(neighbour: &Entry) -> Result<Self> {
        let entry = neighbour.temporary()?;
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(&entry.folder, &entry.name, flags, Mode::RUSR | Mode::WUSR)
            .with_context(|| format!("could not make a file beside {}", neighbour.path().display()))?;
        Ok(Self { file: file.into(), entry, is_committed: false, scratch: None })
    }

    /// Like [`Self::beside`], but in a private folder if the file exists and can only be written in place.
    pub fn to_replace(destination: &Entry) -> Result<Self> {
        match Self::beside(destination) {
            Err(error) if is_pinned(&error) && destination.kind()? == Some(FileType::RegularFile) => {
                let scratch = temporary::folder_in(&std::env::temp_dir()).context(error)?;
                let mut staged = Self::beside(&Entry::at(&scratch.path().join("staged"))?)?;
                staged.scratch = Some(scratch);
                Ok(staged)
            }
            other => other,
        }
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
        // Some servers drop an NFS ACL at any change of mode.
        if let Some(mode) = mode
            && mode != self.file.metadata()?.mode() & 0o7777
        {
            self.file.set_permissions(PermissionsExt::from_mode(mode))?;
        }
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
    ///
    /// Call this before [`Self::set_permissions`], until which nobody else can open the file.
    pub fn inherit_attributes(&self, old: &File) -> Result<()> {
        self.drop_acl()?;
        let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]);
        // A file system without attributes has none to list.
        let length = fs::flistxattr(old, &mut names[..]).unwrap_or(0);
        for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty() && !SEALS.contains(name)) {
            let length = fs::fgetxattr(old, name, &mut value[..])?;
            if name == ACL {
                close_acl(&mut value[..length]);
            }
            match fs::fsetxattr(&self.file, name, &value[..length], XattrFlags::empty()) {
                // Some mounts give every file one fixed label.
                Err(Errno::NOTSUP) => {}
                Err(_) if name == LABEL.as_bytes() && !keeps_labels(old) => {}
                other => other.context("could not copy an extended attribute")?,
            }
        }
        Ok(())
    }

    /// Removes the ACL that a folder gives to every new file.
    pub fn drop_acl(&self) -> Result<()> {
        match fs::fremovexattr(&self.file, ACL) {
            Err(_) if fs::fgetxattr(&self.file, ACL, &mut [0; 0][..]).is_err() => Ok(()),
            other => other.context("could not remove the folder's ACL"),
        }
    }

    pub fn label(&self) -> Option<String> {
        self.entry.label()
    }

    pub fn set_label(&self, label: &str) -> Result<()> {
        labelled(fs::fsetxattr(&self.file, LABEL, label.as_bytes(), XattrFlags::empty()))
    }

    /// Like [`Self::commit`], but copies the content into a file that cannot be replaced, such as a mount point.
    pub fn replace(mut self, destination: &Entry) -> Result<()> {
        if self.scratch.is_none() {
            match self.rename_to(destination) {
                Err(error) if is_pinned(&error) && destination.kind()? == Some(FileType::RegularFile) => {}
                other => return other,
            }
        }
        let (permissions, mut content) = (self.entry.permissions()?.unwrap_or_default(), Vec::new());
        self.file.rewind()?;
        self.file.read_to_end(&mut content)?;
        // The destination may need its room.
        drop(self);
        destination.overwrite(&content, permissions)
    }

    pub fn commit(mut self, destination: &Entry) -> Result<()> {
        self.rename_to(destination)
    }

    fn rename_to(&mut self, destination: &Entry) -> Result<()> {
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

fn keeps_labels(file: impl AsFd) -> bool {
    fs::fstatfs(file).is_ok_and(|system| LABELLED.contains(&(system.f_type as u32)))
}

/// Any file system refuses labels if it was mounted with `context=`. That fails no write.
fn labelled(outcome: rustix::io::Result<()>) -> Result<()> {
    match outcome {
        Err(Errno::NOTSUP) => Ok(()),
        other => other.context("could not set the SELinux label"),
    }
}

/// Makes an ACL stand for the mode 0600. Setting a mode later opens it again, since that sets just these entries.
fn close_acl(acl: &mut [u8]) {
    const OWNER: u8 = 0x01;
    const MASK: u8 = 0x10;
    const OTHERS: u8 = 0x20;
    // After the version, an entry is a tag and rights of two bytes each, and an id of four.
    for entry in acl.get_mut(4..).unwrap_or_default().chunks_exact_mut(8) {
        match entry[0] {
            OWNER => entry[2] = 0o6,
            MASK | OTHERS => entry[2] = 0,
            _ => {}
        }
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
        let label = std::str::from_utf8(buffer.get(..length)?).ok()?.trim_end_matches('\0');
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        keeps_labels(fs::openat(&self.folder, &self.name, flags, Mode::empty()).ok()?).then(|| label.to_owned())
    }

    pub fn set_label(&self, label: &str) -> Result<()> {
        labelled(fs::lsetxattr(self.pinned_path(), LABEL, label.as_bytes(), XattrFlags::empty()))
    }

    /// A path that goes through the open folder, for the calls that take no descriptor.
    fn pinned_path(&self) -> std::path::PathBuf {
        Path::new(&format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.folder))).join(&self.name)
    }
}
