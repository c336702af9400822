//! All the environments of a site, each replaced when its files change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use kukla_model::settings::Settings;
use kukla_model::{Map, Set, Str, allowance};
use parking_lot::{Mutex, RwLock};

use super::checkout::Folder;
use super::disk::Disk;
use super::inference::Opener;
use super::layout::{Overrides, environment_folders, is_environment_name};
use super::watch::Watcher;
use super::{Deployed, Entry, Environment, ModuleClone, deployment, remembered};
use crate::source::Source;
use crate::{Result, bail};

/// In a classic site any name is an environment, and agents choose the name.
const MAX_LOADED_ENVIRONMENTS: usize = 512;
/// How often work is tried while files keep changing under it, however long that takes.
const MIN_ATTEMPTS: usize = 4;

pub struct Site {
    settings: Arc<Settings>,
    follows_changes: bool,
    overrides: Overrides,
    dialect_file: Option<PathBuf>,
    /// An environment is never dropped while this is locked, since that waits for its workers to end.
    loaded: RwLock<Map<Str, Arc<Environment>>>,
    /// Held while an environment is opened, so that a burst of requests shares one.
    /// It has the names of those that have had a folder.
    opening: Mutex<Set<Str>>,
}

impl Site {
    /// A site that follows changes on disk, for a server.
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { follows_changes: true, ..Self::once(settings) }
    }

    /// A site that reads each file once and watches nothing, for a command that ends soon.
    pub fn once(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            follows_changes: false,
            overrides: Overrides::default(),
            dialect_file: None,
            loaded: RwLock::default(),
            opening: Mutex::default(),
        }
    }

    /// An inferred dialect is kept in this file, and compiles fail if it would change.
    pub fn remembering_dialects_in(self, file: PathBuf) -> Self {
        Self { dialect_file: Some(file), ..self }
    }

    /// For a command that wants only the modules.
    pub fn without_manifest(self) -> Self {
        self.starting_at(Entry::Code(Source::new("", "")))
    }

    /// Compiles start here instead of at the environment's manifest.
    pub fn starting_at(self, entry: Entry) -> Self {
        Self { overrides: Overrides { entry: Some(entry), ..self.overrides }, ..self }
    }

    /// This absolute folder is the environment of every name. It is classic only if it shows a sign of that.
    pub fn rooted_at(self, root: PathBuf) -> Self {
        Self {
            overrides: Overrides { folder: Some(Folder { root, is_presumed_classic: false }), ..self.overrides },
            ..self
        }
    }

    /// The environment of every name has this module and its dependencies, and no manifest.
    pub fn in_clone(self, clone: ModuleClone) -> Self {
        Self { overrides: Overrides { clone: Some(clone), ..self.overrides }, ..self }
    }

    /// An environment is the tree that `find` gives for its name, if any.
    pub fn serving(self, find: impl Fn(&str) -> Result<Option<Deployed>> + Send + Sync + 'static) -> Self {
        Self { overrides: Overrides { deployed: Some(Arc::new(find)), ..self.overrides }, ..self }
    }

    /// The same code, read anew and once.
    pub fn afresh(&self) -> Self {
        Self { overrides: self.overrides.clone(), ..Self::once(self.settings.clone()) }
    }

    /// Compiles do not run `config_version`, for a caller that has no use for a catalog's version.
    pub fn unversioned(self) -> Self {
        Self { overrides: Overrides { skips_version: true, ..self.overrides }, ..self }
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// The environment as it is on disk now.
    pub fn environment(&self, name: &str) -> Result<Arc<Environment>> {
        if let Some(environment) = self.current(name) {
            return Ok(environment);
        }
        let mut with_folder = self.opening.lock();
        self.current(name).map_or_else(|| self.open(name, &mut with_folder), Ok)
    }

    /// Runs `work` on one whole deployment. Files load on demand, so it may see some from before a deployment and some
    /// from after. It is then run again once that has ended, or fails with `Fault::Deploying` after `patience`.
    pub fn with_environment<T>(
        &self,
        name: &str,
        patience: Duration,
        mut work: impl FnMut(&Arc<Environment>) -> T,
    ) -> Result<T> {
        let deadline = Instant::now() + patience.min(Duration::from_secs(u32::MAX.into()));
        let mut attempts = 0;
        loop {
            attempts += 1;
            let environment = match self.environment(name) {
                Ok(environment) => environment,
                Err(error) if !is_environment_name(name) => return Err(error),
                Err(error) if deployment::await_arrival(&self.settings, name, &error, deadline)? => continue,
                Err(error) => return Err(error),
            };
            let start = SystemTime::now();
            let outcome = work(&environment);
            let was_checked_out = environment.await_checkout(start, deadline)?;
            if environment.await_deployment(deadline)? {
                // Not even `environment_timeout` keeps half a deployment.
                self.forget(|loaded| std::ptr::eq(loaded, &*environment));
            } else if !was_checked_out
                && (environment.is_current() || (attempts >= MIN_ATTEMPTS && environment.has_only_incidental_changes()))
            {
                return Ok(outcome);
            }
            allowance::check()?;
            if attempts >= MIN_ATTEMPTS && Instant::now() >= deadline {
                return Err(deployment::keeps_changing(name));
            }
        }
    }

    /// Forgets one environment, or all.
    pub fn flush(&self, name: Option<&str>) {
        self.forget(|loaded| name.is_none_or(|name| loaded.name() == name));
    }

    /// Forgets the environments that were changed or deleted, which no request may ever ask for again.
    pub fn sweep(&self) {
        self.forget(Environment::is_plainly_outdated);
    }

    /// The environments that are in memory, in no order.
    pub fn loaded(&self) -> Vec<Arc<Environment>> {
        self.loaded.read().values().cloned().collect()
    }

    pub fn environment_names(&self) -> Result<Vec<Str>> {
        Ok(match environment_folders(&Disk::new(None), &self.settings)? {
            Some(folders) => folders.into_keys().collect(),
            None => vec![self.settings.environment.clone()],
        })
    }

    fn forget(&self, is_unwanted: impl Fn(&Environment) -> bool) {
        for unwanted in self.loaded().iter().filter(|environment| is_unwanted(environment)) {
            self.loaded.write().retain(|_, loaded| !Arc::ptr_eq(loaded, unwanted));
        }
    }

    fn current(&self, name: &str) -> Option<Arc<Environment>> {
        let environment = self.loaded.read().get(name).cloned();
        environment.filter(|environment| environment.is_current())
    }

    fn open(&self, name: &str, with_folder: &mut Set<Str>) -> Result<Arc<Environment>> {
        if !is_environment_name(name) {
            bail!("{name:?} is not an environment's name, which has only letters, digits and `_`");
        }
        self.flush(Some(name));
        let settings = if self.settings.environment == name {
            Arc::clone(&self.settings)
        } else {
            Arc::new(self.settings.with("environment", name)?)
        };
        let new_disk = &|| Disk::new(self.follows_changes.then(Watcher::new));
        let opener = Opener { settings: &settings, overrides: &self.overrides, new_disk };
        let mut environment = opener.open()?;
        if !environment.is_classic() && environment.exists(environment.root()) {
            with_folder.insert(name.into());
        } else if with_folder.contains(name) {
            deployment::check_removal(&self.settings, name)?;
        }
        if let Some(file) = &self.dialect_file {
            let name = if self.has_own_manifest(&environment) { name } else { &self.settings.environment };
            environment = remembered::hold(environment, &opener, file, name)?;
        }
        let environment = Arc::new(environment);
        let mut loaded = self.loaded.write();
        loaded.insert(name.into(), Arc::clone(&environment));
        let _oldest = (loaded.len() > MAX_LOADED_ENVIRONMENTS).then(|| loaded.shift_remove_index(0));
        drop(loaded);
        Ok(environment)
    }

    /// Agents choose the names, so all but these environments are remembered as one.
    fn has_own_manifest(&self, environment: &Environment) -> bool {
        let manifest = &environment.settings().manifest;
        environment.is_classic() && *manifest != self.settings.manifest && environment.exists(manifest)
    }
}
