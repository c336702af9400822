//! Deployed code on this machine's disk. It is only a copy of the database's, and is checked before it is first used.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kukla_compiler::loader::{Deployed, Site};
use kukla_model::settings::Settings;
use kukla_model::{Map, Set};
use kukla_system::disk;
use parking_lot::{Mutex, RwLock};
use tempfile::TempDir;

use super::tree::{Tree, digest_of};
use super::{StoredCode, storage, version};
use crate::db::Database;

/// Of a folder that is being filled.
const UNFINISHED: &str = ".new-";
/// By then, whoever was filling such a folder has died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Shelf {
    settings: Arc<Settings>,
    /// A master's. A command has `scratch`, since what root left in `vardir` could not be removed by the master.
    folder: Option<PathBuf>,
    /// By the name of its folder.
    sites: RwLock<Map<String, Unpacked>>,
    /// Held while folders are made or removed.
    scratch: Mutex<Option<TempDir>>,
}

#[derive(Clone)]
pub struct Unpacked {
    pub site: Arc<Site>,
    pub deployed: Arc<Deployed>,
}

impl Shelf {
    pub fn of_master(settings: &Arc<Settings>) -> Self {
        Self { folder: Some(Self::folder_of_master(settings)), ..Self::of_command(settings) }
    }

    pub fn folder_of_master(settings: &Settings) -> PathBuf {
        settings.vardir.join("deployed")
    }

    pub fn of_command(settings: &Arc<Settings>) -> Self {
        Self { settings: settings.clone(), folder: None, sites: RwLock::default(), scratch: Mutex::default() }
    }

    /// The digest tells it from the same number in another environment, or from before a restore.
    pub fn name(environment: &str, number: usize, code: &StoredCode) -> String {
        format!("{number}-{:.8}", digest_of(format!("{environment} {}", code.tree).as_bytes()).as_str())
    }

    pub fn unpacked(
        &self,
        database: &Database,
        environment: &str,
        number: usize,
        code: &StoredCode,
    ) -> Result<Unpacked> {
        let name = Self::name(environment, number, code);
        let known = || self.sites.read().get(&name).cloned();
        if let Some(unpacked) = known() {
            return Ok(unpacked);
        }
        let mut scratch = self.scratch.lock();
        if let Some(unpacked) = known() {
            return Ok(unpacked);
        }
        let (shelf, site) = match (&self.folder, &mut *scratch) {
            (Some(folder), _) => (folder.as_path(), Site::new(self.settings.clone())),
            (None, Some(scratch)) => (scratch.path(), Site::once(self.settings.clone())),
            (None, none) => {
                (none.insert(private_folder(&std::env::temp_dir())?).path(), Site::once(self.settings.clone()))
            }
        };
        let (folder, root) = (shelf.join(&name), shelf.join(&name).join(environment));
        let is_intact = || Tree::read(&root, &self.settings).and_then(|it| it.digest()).is_ok_and(|it| it == code.tree);
        if !is_intact() {
            let failure = || format!("could not unpack the code in {}", shelf.display());
            let new = private_folder(disk::create_parent(&folder)?).with_context(failure)?;
            fs::create_dir(new.path().join(environment)).with_context(failure)?;
            storage::unpack(database, &code.tree, &new.path().join(environment)).with_context(failure)?;
            // Another master with the same `vardir` may have been quicker.
            if !is_intact() {
                let _ = fs::remove_dir_all(&folder);
                fs::rename(new.path(), &folder).or_else(|it| if is_intact() { Ok(()) } else { Err(it) })?;
            }
        }
        let deployed = Deployed { root, is_classic: code.is_classic, version: version(number, code) };
        let served = deployed.clone();
        let unpacked =
            Unpacked { site: Arc::new(site.serving(move |_| Ok(Some(served.clone())))), deployed: deployed.into() };
        self.sites.write().insert(name, unpacked.clone());
        Ok(unpacked)
    }

    pub fn sites(&self) -> Vec<Arc<Site>> {
        self.sites.read().values().map(|unpacked| unpacked.site.clone()).collect()
    }

    /// Removes all but the folders with the names that `wanted` gives. It is asked only if there are any.
    pub fn keep_only(&self, wanted: impl FnOnce() -> Result<Set<String>>) -> Result<()> {
        let _changing = self.scratch.lock();
        let present = self.folder.as_deref().map(disk::list).transpose()?.unwrap_or_default();
        if present.is_empty() {
            self.sites.write().clear();
            return Ok(());
        }
        let wanted = wanted()?;
        let is_kept = |name: &String| wanted.contains(name) && present.iter().any(|path| path.ends_with(name));
        let unwanted: Vec<_> = self.sites.write().extract_if(.., |name, _| !is_kept(name)).collect();
        drop(unwanted);
        for path in &present {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
            let is_being_filled = name.starts_with(UNFINISHED) && age().is_none_or(|age| age < ABANDONED_AFTER);
            if !wanted.contains(&*name) && !is_being_filled {
                fs::remove_dir_all(path).with_context(|| format!("could not remove {}", path.display()))?;
            }
        }
        Ok(())
    }
}

/// Code has secrets, and its files keep their modes.
fn private_folder(parent: &Path) -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix(UNFINISHED).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent)?)
}
