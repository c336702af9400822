//! A name in a folder that is held open, so that nothing can redirect it between a check and a change.
//!
//! The path is opened one component at a time. A symbolic link that an unprivileged user could have planted is
//! followed only to something that the same user owns.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{self, AtFlags, CWD, Dir, FileType, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;

use super::Permissions;

/// The kernel's own limit on the links in one path.
const MAX_LINKS: usize = 40;
/// How deep a tree that is removed may be. Each level holds a descriptor.
const MAX_DEPTH: usize = 500;
const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

pub struct Entry {
    pub(super) folder: OwnedFd,
    pub(super) name: OsString,
    path: PathBuf,
}

impl Entry {
    /// The entry at an absolute path. If that is a link, the link itself.
    pub fn at(path: &Path) -> Result<Self> {
        Self::walk(None, path, &mut 0)
    }

    /// The entry that an absolute path leads to in the end.
    pub fn following(path: &Path) -> Result<Self> {
        let links = &mut 0;
        Self::walk(None, path, links)?.resolved(links)
    }

    fn walk(from: Option<&Self>, path: &Path, links: &mut usize) -> Result<Self> {
        let mut entry = match from.filter(|_| path.is_relative()) {
            Some(link) => link.sibling(".".as_ref())?,
            None => {
                let folder = fs::openat(CWD, "/", OFlags::PATH | NO_FOLLOW, Mode::empty())?;
                Self { folder, name: ".".into(), path: "/".into() }
            }
        };
        for name in path.iter().filter(|name| *name != "/") {
            let mut parent = entry;
            let mut opened = parent.open_folder();
            if matches!(opened, Err(Errno::NOTDIR)) {
                parent = parent.resolved(links)?;
                opened = parent.open_folder();
            }
            let folder = match opened {
                Err(Errno::NOENT) => bail!("the folder {} does not exist", parent.path.display()),
                other => other.with_context(|| format!("could not open the folder {}", parent.path.display()))?,
            };
            entry = Self { folder, name: name.into(), path: parent.path.join(name) };
        }
        Ok(entry)
    }

    /// Fails with `ENOTDIR` on a link.
    fn open_folder(&self) -> rustix::io::Result<OwnedFd> {
        fs::openat(&self.folder, &self.name, OFlags::PATH | OFlags::DIRECTORY | NO_FOLLOW, Mode::empty())
    }

    /// Follows the entry for as long as it is a link.
    fn resolved(self, links: &mut usize) -> Result<Self> {
        // The owner and the target come from one descriptor, so that they are those of one link.
        let link = match fs::openat(&self.folder, &self.name, OFlags::PATH | NO_FOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(self),
            other => other?,
        };
        let stat = fs::fstat(&link)?;
        if kind(&stat) != FileType::Symlink {
            return Ok(self);
        }
        *links += 1;
        ensure!(*links <= MAX_LINKS, "{} leads through too many symbolic links", self.path.display());
        let target = PathBuf::from(OsString::from_vec(fs::readlinkat(&link, "", Vec::new())?.into_bytes()));
        let destination = Self::walk(Some(&self), &target, links)?.resolved(links)?;
        if self.could_be_planted(&stat)? {
            destination.check_owner(stat.st_uid).with_context(|| {
                format!("not following the link {}, which belongs to user {}", self.path.display(), stat.st_uid)
            })?;
        }

        Ok(destination)
    }

    fn could_be_planted(&self, link: &Stat) -> Result<bool> {
        let folder = fs::fstat(&self.folder)?;
        Ok(!is_trusted(link.st_uid) && (!is_trusted(folder.st_uid) || folder.st_mode & 0o022 != 0))
    }

    /// Whether the file has other hard links, and no other user can have made this one to reach it.
    pub(super) fn has_other_names(&self) -> Result<bool> {
        let Some(file) = self.stat()?.filter(|file| file.st_nlink > 1) else { return Ok(false) };
        let folder = fs::fstat(&self.folder)?;
        Ok((is_trusted(folder.st_uid) || folder.st_uid == file.st_uid) && folder.st_mode & 0o022 == 0)
    }

    /// Passes if the user owns the entry or, where it does not exist, its folder.
    fn check_owner(&self, user: u32) -> Result<()> {
        let owner = self.stat()?.map_or_else(|| fs::fstat(&self.folder), Ok)?.st_uid;
        ensure!(owner == user, "it leads to {}, which does not", self.path.display());
        Ok(())
    }

    /// Another name in the same folder.
    pub fn sibling(&self, name: &OsStr) -> Result<Self> {
        Ok(Self { folder: self.folder.try_clone()?, name: name.into(), path: self.path.with_file_name(name) })
    }

    pub fn with_suffix(&self, suffix: &str) -> Result<Self> {
        self.sibling(&[&self.name, OsStr::new(suffix)].join(OsStr::new("")))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn stat(&self) -> Result<Option<Stat>> {
        match fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    pub fn kind(&self) -> Result<Option<FileType>> {
        Ok(self.stat()?.as_ref().map(kind))
    }

    pub fn permissions(&self) -> Result<Option<Permissions>> {
        Ok(self.stat()?.map(|stat| Permissions {
            owner: Some(stat.st_uid),
            group: Some(stat.st_gid),
            mode: Some(stat.st_mode & 0o7777),
        }))
    }

    /// Opens a regular file for reading.
    pub fn open(&self) -> Result<File> {
        self.open_regular(OFlags::RDONLY)
    }

    pub(super) fn open_regular(&self, access: OFlags) -> Result<File> {
        let file = File::from(self.open_any(access)?);
        ensure!(file.metadata()?.is_file(), "{} is not a regular file", self.path.display());
        Ok(file)
    }

    pub(super) fn open_any(&self, access: OFlags) -> rustix::io::Result<OwnedFd> {
        fs::openat(&self.folder, &self.name, access | OFlags::NONBLOCK | OFlags::NOCTTY | NO_FOLLOW, Mode::empty())
    }

    pub fn make_folder(&self, mode: u32) -> Result<()> {
        Ok(fs::mkdirat(&self.folder, &self.name, Mode::from_raw_mode(mode))?)
    }

    /// Replaces whatever is here, except a folder, with a link in one step.
    pub fn make_link(&self, target: &Path, permissions: Permissions) -> Result<()> {
        let temporary = self.temporary()?;
        fs::symlinkat(target, &temporary.folder, &temporary.name)?;
        let outcome = temporary.set_permissions(Permissions { mode: None, ..permissions });
        outcome.and_then(|()| temporary.rename_to(self)).inspect_err(|_| _ = temporary.remove())
    }

    /// An unused, hidden name in the same folder.
    pub(super) fn temporary(&self) -> Result<Self> {
        self.sibling(kukla_system::temporary::name_in(self.path.parent().unwrap_or(&self.path)).as_ref())
    }

    /// The owner comes first, because changing it clears the set-id bits.
    pub fn set_permissions(&self, Permissions { owner, group, mode }: Permissions) -> Result<()> {
        if owner.is_some() || group.is_some() {
            let (owner, group) = (owner.map(Uid::from_raw), group.map(Gid::from_raw));
            fs::chownat(&self.folder, &self.name, owner, group, AtFlags::SYMLINK_NOFOLLOW)?;
        }
        mode.map_or(Ok(()), |mode| self.set_mode(mode))
    }

    fn set_mode(&self, mode: u32) -> Result<()> {
        use nix::sys::stat::{FchmodatFlags, fchmodat};
        let can_be_opened = matches!(self.kind()?, Some(FileType::RegularFile | FileType::Directory));
        match can_be_opened.then(|| self.open_any(OFlags::RDONLY).ok()).flatten() {
            Some(file) => fs::fchmod(file, Mode::from_raw_mode(mode))?,
            // Only a recent C library can do this, and only with /proc, so it is kept for what cannot be opened.
            None => {
                let mode = nix::sys::stat::Mode::from_bits_truncate(mode);
                fchmodat(&self.folder, self.name.as_os_str(), mode, FchmodatFlags::NoFollowSymlink)?;
            }
        }
        Ok(())
    }

    pub fn rename_to(&self, other: &Self) -> Result<()> {
        Ok(fs::renameat(&self.folder, &self.name, &other.folder, &other.name)?)
    }

    /// Removes anything but a folder.
    pub fn remove(&self) -> Result<()> {
        Ok(fs::unlinkat(&self.folder, &self.name, AtFlags::empty())?)
    }

    /// Removes a folder with all that it holds. A link inside is removed, never followed.
    pub fn remove_tree(&self) -> Result<()> {
        self.each_below(0, &mut |entry, kind| {
            let flags = if kind == FileType::Directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
            fs::unlinkat(&entry.folder, &entry.name, flags).with_context(|| entry.path.display().to_string())
        })
    }

    /// Visits every regular file in a tree, following no link.
    pub fn each_file(&self, mut visit: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        self.each_below(0, &mut |entry, kind| if kind == FileType::RegularFile { visit(entry) } else { Ok(()) })
    }

    /// Visits what a folder holds, then the folder.
    fn each_below(&self, depth: usize, visit: &mut dyn FnMut(&Self, FileType) -> Result<()>) -> Result<()> {
        let Some(kind) = self.kind()? else { return Ok(()) };
        if kind == FileType::Directory {
            ensure!(depth < MAX_DEPTH, "{} is more than {MAX_DEPTH} folders deep", self.path.display());
            let folder = self.open_any(OFlags::RDONLY | OFlags::DIRECTORY)?;
            let listing = Dir::read_from(&folder)?.collect::<Result<Vec<_>, _>>()?;
            let mut child = Self { folder, name: OsString::new(), path: PathBuf::new() };
            for name in listing.iter().map(|item| OsStr::from_bytes(item.file_name().to_bytes())) {
                if name != "." && name != ".." {
                    (child.name, child.path) = (name.into(), self.path.join(name));
                    child.each_below(depth + 1, visit)?;
                }
            }
        }
        visit(self, kind)
    }
}

fn is_trusted(user: u32) -> bool {
    user == 0 || user == nix::unistd::geteuid().as_raw()
}

fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}
