//! Environments for an editor, which run none of their code.
//!
//! One holds the saved files and watches them. Each edit makes another on top of it, with the texts that are not saved.
//! That one starts with empty tables, so nothing in it is out of date, but it reads and parses no saved file again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_model::Map;

use super::Environment;
use super::disk::{Child, Disk, Presence};
use super::watch::Watcher;
use crate::Result;
use crate::source::Source;

/// The files that decide an environment's modules and its dialect.
const LAYOUT_FILES: [&str; 3] = ["environment.conf", "metadata.json", "puppet.conf"];

pub fn decides_layout(file: &Path) -> bool {
    LAYOUT_FILES.iter().any(|name| file.ends_with(name))
}

pub(super) struct Drafts {
    saved: Arc<Environment>,
    texts: Map<PathBuf, Arc<Source>>,
    /// The files and folders that saving would create.
    added: Map<PathBuf, Presence>,
}

impl Drafts {
    fn new(saved: &Arc<Environment>, texts: &[Arc<Source>]) -> Self {
        let texts: Map<_, _> = texts.iter().map(|text| (PathBuf::from(&*text.path), Arc::clone(text))).collect();
        let mut added = Map::default();
        for file in texts.keys() {
            for path in file.ancestors().take_while(|path| !saved.exists(path)) {
                added.insert(path.to_owned(), if path == file { Presence::File } else { Presence::Folder });
            }
        }
        Self { saved: Arc::clone(saved), texts, added }
    }

    pub fn read(&self, path: &Path) -> Result<Option<Arc<Source>>> {
        self.texts.get(path).map_or_else(|| self.saved.read(path), |text| Ok(Some(Arc::clone(text))))
    }

    pub fn read_bytes(&self, path: &Path) -> Result<Option<Arc<Vec<u8>>>> {
        let bytes = |source: &Arc<Source>| Ok(Some(Arc::new(source.text.as_bytes().to_vec())));
        self.texts.get(path).map_or_else(|| self.saved.read_bytes(path), bytes)
    }

    pub fn presence(&self, path: &Path) -> Presence {
        self.added.get(path).copied().unwrap_or_else(|| self.saved.disk.presence(path))
    }

    pub fn children(&self, folder: &Path) -> Result<Arc<Vec<Child>>> {
        let saved = self.saved.disk.children(folder)?;
        let mut added = self.added.iter().filter(|(path, _)| path.parent() == Some(folder)).peekable();
        if added.peek().is_none() {
            return Ok(saved);
        }
        let added = added.filter_map(|(path, &presence)| {
            Some(Child { name: path.file_name()?.to_str()?.into(), presence, is_link: false })
        });
        Ok(Arc::new(saved.iter().cloned().chain(added).sorted_by(|a, b| a.name.cmp(&b.name)).collect()))
    }
}

impl Environment {
    /// The same code, watched, and with no way to run it.
    pub fn for_editor(&self) -> Self {
        let environment = self.inert_on(Disk::new(Some(Watcher::new())));
        let beside = self.module_clone().and_then(|_| self.root().parent());
        environment.watch_folders(self.modulepath().iter().map(PathBuf::as_path).chain([self.root()]).chain(beside));
        for name in LAYOUT_FILES {
            environment.read(self.root().join(name)).ok();
        }
        environment
    }

    /// Takes these texts for the files at their paths, which need not exist.
    pub fn with_drafts(self: &Arc<Self>, texts: &[Arc<Source>]) -> Self {
        let mut disk = Disk::new(None);
        disk.drafts = Some(Drafts::new(self, texts));
        self.inert_on(disk)
    }

    /// Makes it a change if one of these folders gains or loses an entry.
    pub fn watch_folders<'a>(&self, folders: impl IntoIterator<Item = &'a Path>) {
        for folder in folders {
            self.disk.children(folder).ok();
        }
    }

    /// Of all that has been looked at, what has changed since. An empty path stands for changes that were missed.
    pub fn changed_paths(&self) -> Vec<PathBuf> {
        self.disk.changed_paths()
    }

    /// The environment to keep what is made from one file alone. For a saved file, it outlives the edits of others.
    pub fn keeper_of(&self, file: &Path) -> &Self {
        self.disk.drafts.as_ref().filter(|drafts| !drafts.texts.contains_key(file)).map_or(self, |drafts| &drafts.saved)
    }

    /// Likewise, for the matches of a pattern.
    pub(super) fn keeper_of_glob(&self, base: &Path, pattern: &str) -> &Self {
        let may_leave = pattern.starts_with('/') || pattern.contains("..");
        let adds_none = |drafts: &&Drafts| !drafts.added.keys().any(|path| may_leave || path.starts_with(base));
        self.disk.drafts.as_ref().filter(adds_none).map_or(self, |drafts| &drafts.saved)
    }
}
