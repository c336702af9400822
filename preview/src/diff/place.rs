//! Where a side's code is, from the name that a person gave it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use kukla_compiler::loader::Site;
use kukla_model::Str;
use kukla_model::settings::Settings;

use super::checkout::{self, Checkout};

pub enum Place {
    /// Where the settings say, with each node in its own environment or all in this one.
    Configured(Option<Str>),
    Folder(PathBuf),
    Revision(Checkout),
}

impl Place {
    pub fn named(name: &str, working: &Path, settings: &Arc<Settings>) -> Result<Self> {
        let (kind, name) = match name.split_once(':') {
            Some((kind @ ("dir" | "env" | "git"), name)) => (kind, name),
            _ => (kind_of(name, working, settings)?, name),
        };
        Ok(match kind {
            "git" => Self::Revision(Checkout::new(working, name)?),
            "env" => Self::Configured(Some(Site::once(settings.clone()).environment(name)?.name().into())),
            _ => {
                let folder = Path::new(name).canonicalize().ok().filter(|path| path.is_dir());
                Self::Folder(folder.with_context(|| format!("{name} is not a folder"))?)
            }
        })
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Configured(_) => None,
            Self::Folder(folder) | Self::Revision(Checkout { folder, .. }) => Some(folder),
        }
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        if let Self::Revision(checkout) = self { Some(checkout) } else { None }
    }

    pub fn is_confdir(&self, working: &Path, settings: &Settings) -> bool {
        let Some(folder) = self.folder() else { return false };
        let original = if self.checkout().is_some() { working } else { folder };
        folder.join("puppet.conf").is_file() || settings.confdir.canonicalize().is_ok_and(|it| it == original)
    }
}

/// r10k names environments after branches, so a name may well be both. That is never guessed.
fn kind_of(name: &str, working: &Path, settings: &Arc<Settings>) -> Result<&'static str> {
    let is_environment = Site::once(settings.clone()).environment(name).is_ok_and(|it| !it.is_classic());
    let is_revision = checkout::commit(working, name).is_some();
    let kinds = [("dir", Path::new(name).is_dir()), ("env", is_environment), ("git", is_revision)];
    match kinds.into_iter().filter(|(_, fits)| *fits).map(|(kind, _)| kind).collect_vec()[..] {
        [] => bail!("`{name}` is not a folder, an environment or a git revision"),
        [kind] => Ok(kind),
        ref kinds => bail!("say which is meant: {}", kinds.iter().map(|kind| format!("`{kind}:{name}`")).join(" or ")),
    }
}

/// The current folder, or `confdir` where that lies within it and holds code.
pub fn working_folder(settings: &Settings) -> Result<PathBuf> {
    let current = std::env::current_dir()?;
    let confdir = settings.confdir.canonicalize().ok().filter(|it| settings.is_flag("confdir") && has_code(it));
    Ok(confdir.filter(|confdir| confdir.starts_with(&current)).unwrap_or(current))
}

pub fn has_code(folder: &Path) -> bool {
    ["manifests", "environments", "code"].iter().any(|name| folder.join(name).is_dir())
}
