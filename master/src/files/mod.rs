//! The file server. No path or link leads out of a mount.

mod access;
pub mod bucket;
mod checksums;
mod listing;
mod memo;
mod metadata;
mod mounts;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use access::{check_mounts, resolve_if_admitted};
pub use checksums::Checksums;
pub use listing::Recursion;
pub use metadata::{DeployedCopy, Inspector, Links, Metadata};
pub use mounts::{is_plugin, resolve};

use crate::{refusal, refuse};

/// What a path such as `modules/ntp/ntp.conf` stands for.
pub struct Target {
    /// The path as the node wrote it. Errors use this, and never a path of the master's.
    key: String,
    /// The folders that together are the mount.
    fence: Vec<Root>,
    /// Where it may be, in order of precedence.
    candidates: Vec<PathBuf>,
    /// Whether the candidates are folders of the fence themselves.
    is_root: bool,
    /// The plugin mounts exist even where no module has any plugin.
    is_always_there: bool,
}

/// A folder of a mount: `base`, which the operator chose and which may be a link, and then `inner`, which may not.
struct Root {
    base: PathBuf,
    inner: &'static str,
}

impl Target {
    pub fn open(&self) -> Result<File> {
        let real = self.confine(self.first()?)?;
        if !real.is_file() {
            refuse!(BAD_REQUEST, "{} is not a regular file", self.key);
        }
        File::open(real).map_err(|error| self.unreadable(&error))
    }

    /// Everywhere that it may be.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        self.candidates.iter().map(PathBuf::as_path)
    }

    fn existing(&self) -> impl Iterator<Item = &Path> {
        self.candidates.iter().map(PathBuf::as_path).filter(|path| path.symlink_metadata().is_ok())
    }

    fn first(&self) -> Result<&Path> {
        self.existing().next().ok_or_else(|| self.unreadable(&ErrorKind::NotFound.into()))
    }

    /// The path with every link resolved, provided that it is still in the mount.
    fn confine(&self, path: &Path) -> Result<PathBuf> {
        let real = path.canonicalize().map_err(|error| self.unreadable(&error))?;
        // Nearly always it is in the folder where it began.
        let bytes = path.as_os_str().as_encoded_bytes();
        let likely = self.fence.iter().filter(|root| bytes.starts_with(root.base.as_os_str().as_encoded_bytes()));
        let holds = |root: &Root| root.base.canonicalize().is_ok_and(|base| real.starts_with(base.join(root.inner)));
        if !likely.chain(&self.fence).any(holds) {
            let name = path.file_name().unwrap_or_default().display();
            refuse!(FORBIDDEN, "in {}, a symbolic link at or above `{name}` leads out of the mount", self.key);
        }
        Ok(real)
    }

    /// Checks the way to a path that is to be looked at but, if it is a link, not followed.
    fn confine_unfollowed(&self, path: &Path) -> Result<()> {
        self.confine(path.parent().filter(|_| !self.is_root).unwrap_or(path)).map(drop)
    }

    fn unreadable(&self, error: &io::Error) -> anyhow::Error {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => refusal!(NOT_FOUND, "Could not find {}", self.key),
            _ => refusal!(INTERNAL_SERVER_ERROR, "could not read {}: {error}", self.key),
        }
    }
}
