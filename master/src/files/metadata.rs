//! Describes a file as Puppet's `file_metadata` does.

use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use kukla_compiler::loader::Environment;
use kukla_model::checksum::Kind;
use nix::unistd::{getegid, geteuid};
use serde::Serialize;

use super::{Checksums, Target};

/// The owner, group and mode that stand in for those that a node does not want.
static NEUTRAL_PERMISSIONS: LazyLock<(u32, u32, u32)> =
    LazyLock::new(|| (geteuid().as_raw(), getegid().as_raw(), 0o644));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Links {
    Manage,
    Follow,
}

/// How a node wants files described.
pub struct Inspector<'a> {
    pub checksums: &'a Checksums,
    pub checksum: Kind,
    pub links: Links,
    /// False for `source_permissions => ignore`.
    pub shows_permissions: bool,
    pub copy: Option<DeployedCopy<'a>>,
}

/// Deployed files belong to the master's user. A node that copies their owner gets that of the file in place, or of the
/// nearest folder there.
pub struct DeployedCopy<'a> {
    root: &'a Path,
    replaced: &'a Path,
}

impl<'a> DeployedCopy<'a> {
    pub fn of(environment: &'a Environment) -> Option<Self> {
        Some(Self { root: environment.root(), replaced: environment.replaced_folder()? })
    }

    fn original_of(&self, path: &Path) -> Option<std::fs::Metadata> {
        self.replaced.join(path.strip_prefix(self.root).ok()?).ancestors().find_map(|it| it.metadata().ok())
    }
}

#[derive(Debug, Serialize)]
pub struct Metadata {
    path: String,
    relative_path: Option<String>,
    links: Links,
    owner: u32,
    group: u32,
    mode: u32,
    checksum: Checksum,
    #[serde(rename = "type")]
    kind: &'static str,
    destination: Option<String>,
    #[serde(skip)]
    changed: (i64, i64),
}

#[derive(Debug, Serialize)]
struct Checksum {
    #[serde(rename = "type")]
    kind: &'static str,
    value: Option<String>,
}

impl Metadata {
    /// The path of the one that changed last.
    pub fn newest(listing: &[Self]) -> Option<PathBuf> {
        let newest = listing.iter().max_by_key(|metadata| metadata.changed)?;
        Some(Path::new(&newest.path).join(newest.relative_path.as_deref()?))
    }

    pub(super) fn at(self, relative_path: String) -> Self {
        Self { relative_path: Some(relative_path), ..self }
    }
}

impl Inspector<'_> {
    pub fn find(&self, target: &Target) -> Result<Metadata> {
        let path = target.first()?;
        target.confine_unfollowed(path)?;
        self.describe(target, path, path)
    }

    /// Describes `path`, which is `base` or below it. The way to it must already be known to lie inside the mount.
    pub(super) fn describe(&self, target: &Target, base: &Path, path: &Path) -> Result<Metadata> {
        let read = |result: io::Result<_>| result.map_err(|error| target.unreadable(&error));
        let mut status = read(path.symlink_metadata())?;
        let mut content = Some(status.clone());
        if status.is_symlink() {
            let inside = target.confine(path).and_then(|real| read(real.metadata()));
            if self.links == Links::Follow {
                status = inside?;
                content = Some(status.clone());
            } else {
                content = inside.ok().filter(std::fs::Metadata::is_file);
            }
        }
        let (kind, checksum) = match status.file_type() {
            it if it.is_dir() => ("directory", Kind::Ctime),
            it if it.is_symlink() => ("link", self.checksum),
            it if it.is_file() => ("file", self.checksum),
            it if it.is_fifo() => ("fifo", Kind::None),
            it if it.is_socket() => ("socket", Kind::None),
            _ => return Err(target.unreadable(&io::Error::other("a device cannot be served"))),
        };
        let sum = content.map(|content| self.checksums.of(path, &content, checksum)).transpose();
        let sum = sum.map_err(|error| target.unreadable(&error))?;
        let (owner, group, mode) = match self.shows_permissions {
            true => {
                let original = self.copy.as_ref().and_then(|copy| copy.original_of(path));
                let owned = original.as_ref().unwrap_or(&status);
                (owned.uid(), owned.gid(), status.mode() & 0o7777)
            }
            false => *NEUTRAL_PERMISSIONS,
        };
        Ok(Metadata {
            path: base.to_string_lossy().into(),
            relative_path: None,
            links: self.links,
            owner,
            group,
            mode,
            checksum: Checksum { kind: checksum.name(), value: sum.map(|sum| format!("{{{}}}{sum}", checksum.name())) },
            kind,
            changed: (status.ctime(), status.ctime_nsec()),
            destination: status.is_symlink().then(|| Some(path.read_link().ok()?.to_string_lossy().into())).flatten(),
        })
    }
}
