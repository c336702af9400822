//! The files of bundles on a node, in `$vardir/bundles`.
//!
//! Each tree is named by its listing's checksum and appears in one step, complete. Trees share their equal files as
//! hard links, so a file travels and is stored once.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_model::Map;
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PRIVATE};
use kukla_system::temporary;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Blob, Entry, Listing};
use crate::checksum;
use crate::documents::{Documents, Origin, Slot};
use crate::files::ModuleFiles;
use crate::plugins::Plugins;

const LISTING: &str = "listing.json";

/// Whoever changes it must hold the run lock.
pub struct Store(pub(super) PathBuf);

/// The folder of one bundle's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub PathBuf);

/// A tree that waits for the content that the node lacks.
pub struct Installation<'a> {
    tree: Tree,
    listing: &'a Listing,
    /// `None` if the tree is there already.
    staging: Option<TempDir>,
    /// The places and modes of the files that have yet to come.
    missing: Map<&'a Blob, Vec<(PathBuf, u32)>>,
}

impl Tree {
    pub fn files(&self) -> ModuleFiles {
        ModuleFiles::new(vec![self.0.join("modules")])
    }

    pub fn plugins(&self, settings: &Settings) -> Plugins {
        let mut plugins = Plugins::on_path(settings, &[self.0.join("modules")]);
        plugins.library.search_first(self.0.join("library"));
        plugins
    }
}

impl Store {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.vardir.join("bundles"))
    }

    /// Lays out as much of a tree as the node already has.
    pub fn begin<'a>(&self, listing: &'a Listing) -> Result<Installation<'a>> {
        listing.check()?;
        let tree = Tree(self.0.join(super::checksum(listing)?));
        let mut installation = Installation { tree, listing, staging: None, missing: Map::default() };
        if !installation.tree.0.is_dir() {
            self.stage(&mut installation).with_context(|| format!("could not write in {}", self.0.display()))?;
        }
        Ok(installation)
    }

    fn stage(&self, installation: &mut Installation) -> Result<()> {
        disk::create_parent(&self.0)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let known = self.known_files()?;
        let staging = installation.staging.insert(temporary::folder_in(&self.0)?).path();
        for (name, entry) in &installation.listing.entries {
            let path = staging.join(name);
            disk::create_parent(&path)?;
            match entry {
                Entry::Directory { mode } => {
                    fs::create_dir(&path)?;
                    fs::set_permissions(&path, Permissions::from_mode(mode & 0o777 | 0o700))?;
                }
                Entry::Link { destination } => symlink(destination, &path)?,
                Entry::File { .. } if known.get(entry).is_some_and(|twin| fs::hard_link(twin, &path).is_ok()) => {}
                Entry::File { content, mode } => installation.missing.entry(content).or_default().push((path, *mode)),
            }
        }
        Ok(())
    }

    fn known_files(&self) -> Result<Map<Entry, PathBuf>> {
        let listing = |tree: &Path| serde_json::from_slice::<Listing>(&fs::read(tree.join(LISTING)).ok()?).ok();
        let mut known = Map::default();
        for tree in disk::list(&self.0)? {
            let entries = listing(&tree).unwrap_or_default().entries;
            known.extend(entries.into_iter().map(|(name, entry)| (entry, tree.join(name))));
        }
        Ok(known)
    }

    /// Removes every tree but these and those that the node's documents need.
    pub fn prune(&self, documents: &Documents, keep: &[&Tree]) -> Result<()> {
        let stored = Slot::ALL.into_iter().filter_map(|slot| documents.read(slot).ok().flatten());
        let origins: Vec<_> = stored.map(|document| document.origin).collect();
        for tree in disk::list(&self.0)?.into_iter().map(Tree) {
            if !keep.contains(&&tree) && !origins.contains(&Origin::Bundle { tree: tree.clone() }) {
                // A tree that is half removed must not pass for a whole one.
                let doomed = temporary::folder_in(&self.0)?;
                let removed = fs::rename(&tree.0, doomed.path()).and_then(|()| doomed.close());
                removed.with_context(|| format!("could not remove {}", tree.0.display()))?;
            }
        }
        Ok(())
    }
}

impl Installation<'_> {
    pub fn missing(&self) -> Vec<Blob> {
        self.missing.keys().map(|&blob| blob.clone()).collect()
    }

    /// Takes one of the missing files. It reads no more than the file's size, so `from` may go on with the next.
    pub fn receive(&mut self, blob: &Blob, from: &mut dyn Read) -> Result<()> {
        let places = self.missing.get(blob).context("a file came that was not asked for")?;
        let mut first: Option<&Path> = None;
        for (path, mode) in places {
            let mut file = File::create_new(path).with_context(|| format!("could not write {}", path.display()))?;
            let actual = match first.replace(path) {
                None => checksum::copy("sha256", &mut from.take(blob.size), &mut file)?,
                Some(twin) => checksum::copy("sha256", &mut File::open(twin)?, &mut file)?,
            };
            let is_intact = actual == Some(format!("{{sha256}}{}", blob.sha256));
            ensure!(is_intact, "{} does not match its checksum", path.file_name().unwrap_or_default().display());
            file.set_permissions(Permissions::from_mode(mode & 0o777 | 0o400))?;
            file.sync_all()?;
        }
        self.missing.swap_remove(blob);
        Ok(())
    }

    pub fn finish(self) -> Result<Tree> {
        ensure!(self.missing.is_empty(), "{} of the bundle's files did not come", self.missing.len());
        if let Some(staging) = self.staging {
            disk::write(&staging.path().join(LISTING), serde_json::to_vec(self.listing)?, PRIVATE)?;
            fs::rename(staging.keep(), &self.tree.0)
                .with_context(|| format!("could not write {}", self.tree.0.display()))?;
        }
        Ok(self.tree)
    }
}
