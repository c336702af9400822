//! A tree that `kukla deploy` put in place of an environment's own folder.
//!
//! Sites name that folder in full, in a global `hiera.yaml` or in `file()`, so such paths move to the tree too.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::Str;
use kukla_model::settings::Settings;

use super::disk::{Disk, Presence};
use super::layout::Layout;
use super::{Entry, Environment};
use crate::Result;

#[derive(Clone)]
pub struct Deployed {
    /// Named after the environment. Nothing in it ever changes.
    pub root: PathBuf,
    pub is_classic: bool,
    /// Its catalogs' version and `code_id`.
    pub version: Str,
}

/// Given an environment's name.
pub(super) type FindDeployed = Arc<dyn Fn(&str) -> Result<Option<Deployed>> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Replacement {
    deployed: Deployed,
    /// The folder that it stands for.
    home: Option<PathBuf>,
}

impl Deployed {
    pub(super) fn layout(&self, disk: &Disk, settings: &Settings) -> Result<Layout> {
        let root = self.root.clone();
        let mut layout = match self.is_classic {
            true => Layout { root, ..Layout::classic(settings) },
            false => Layout::at(disk, settings, root)?,
        };
        let replacement = Replacement { deployed: self.clone(), home: self.home(settings) };
        let manifest = if let Entry::Path(path) = &mut layout.entry { Some(path) } else { None };
        for path in layout.modulepath.iter_mut().chain(&mut layout.templatedir).chain(manifest) {
            if let Some(inside) = replacement.inside(disk, path) {
                *path = self.root.join(inside);
            }
        }
        // Such a command asks git or r10k about the folder, and the tree has come without them.
        Ok(Layout { config_version: None, replacement: Some(replacement), ..layout })
    }

    fn home(&self, settings: &Settings) -> Option<PathBuf> {
        if self.is_classic {
            return Some(settings.manifest.parent()?.parent()?.into());
        }
        let own = |folder: &PathBuf| folder.join(&*settings.environment);
        let mut folders = settings.environmentpath.iter().map(own);
        folders.clone().find(|folder| folder.is_dir()).or_else(|| folders.next())
    }
}

impl Replacement {
    /// A classic site's folder also holds keys and the master's own files, so only what the tree has moves.
    fn inside<'a>(&self, disk: &Disk, path: &'a Path) -> Option<&'a Path> {
        let Deployed { root, is_classic, .. } = &self.deployed;
        let inside = path.strip_prefix(self.home.as_ref()?).ok().filter(|_| !path.starts_with(root))?;
        let has_top = || inside.iter().next().is_some_and(|top| disk.presence(&root.join(top)) != Presence::Absent);
        (!is_classic || has_top()).then_some(inside)
    }
}

impl Environment {
    pub fn deployed(&self) -> Option<&Deployed> {
        Some(&self.layout.replacement.as_ref()?.deployed)
    }

    /// The folder in whose place a deployed tree is served.
    pub fn replaced_folder(&self) -> Option<&Path> {
        self.layout.replacement.as_ref()?.home.as_deref()
    }

    /// Where a path is read from.
    pub(crate) fn relocated<'a>(&self, path: impl Into<Cow<'a, Path>>) -> Cow<'a, Path> {
        let path = path.into();
        self.inside_deployed(&path).map(|inside| self.root().join(inside)).map_or(path, Cow::Owned)
    }

    /// For a path in the replaced folder, its place in the tree.
    pub(super) fn inside_deployed<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.layout.replacement.as_ref()?.inside(&self.disk, path)
    }
}
