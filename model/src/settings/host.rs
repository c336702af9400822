//! What the defaults of settings need to know of the machine and the user.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// With its domain.
    pub name: String,
    pub domain: String,
    pub home: PathBuf,
    pub is_root: bool,
}

impl Host {
    /// Replaces a leading `~`.
    pub(super) fn at_home(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some(rest) => format!("{}{rest}", self.home.display()),
            None => path.into(),
        }
    }
}
