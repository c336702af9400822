//! One environment's code and data, shared by all compiles.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use itertools::Itertools;
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Map, Str, Value};

use super::ModuleClone;
use super::cache::{MemoKey, MemoTable};
use super::definitions::Main;
use super::disk::{Disk, Presence};
use super::imports::Importer;
use super::inference::Reason;
use super::layout::{Entry, Layout, Module, join_paths};
use super::prefetch::Prefetcher;
use crate::source::Source;
use crate::{Result, memo_table};

memo_table!(Globs: (PathBuf, Str) => Arc<Vec<PathBuf>>);

pub struct Environment {
    settings: Arc<Settings>,
    pub(super) reason: Reason,
    pub(super) disk: Disk,
    pub(super) layout: Layout,
    modules: Vec<Module>,
    module_index: Map<Str, usize>,
    pub(super) main: OnceLock<Result<Main>>,
    pub(super) opened: Instant,
    pub(super) prefetcher: Prefetcher,
    is_inert: bool,
}

impl Environment {
    /// The modules of `first` come before those of the module path.
    pub(super) fn new(
        settings: Arc<Settings>,
        reason: Reason,
        disk: Disk,
        layout: Layout,
        first: Vec<Module>,
    ) -> Result<Self> {
        let modules = first.into_iter().chain(layout.modules(&disk, &settings)?);
        let modules = modules.unique_by(|module| module.name.clone()).collect_vec();
        Ok(Self::with_modules(settings, reason, disk, layout, modules))
    }

    /// The same modules, none of whose code can be run.
    pub(super) fn inert_on(&self, disk: Disk) -> Self {
        let (settings, reason, layout) = (self.settings.clone(), self.reason.clone(), self.layout.clone());
        Self { is_inert: true, ..Self::with_modules(settings, reason, disk, layout, self.modules.clone()) }
    }

    fn with_modules(settings: Arc<Settings>, reason: Reason, disk: Disk, layout: Layout, modules: Vec<Module>) -> Self {
        let module_index = modules.iter().enumerate().map(|(index, module)| (module.name.clone(), index)).collect();
        Self {
            settings,
            reason,
            disk,
            layout,
            modules,
            module_index,
            main: OnceLock::new(),
            opened: Instant::now(),
            prefetcher: Prefetcher::default(),
            is_inert: false,
        }
    }

    /// Whether it is only to be looked at: no function is called, and no Ruby is started.
    pub(crate) fn is_inert(&self) -> bool {
        self.is_inert
    }

    pub(super) fn is_current(&self) -> bool {
        !self.disk.cache.is_full() && (self.is_held() || !self.disk.has_changed())
    }

    /// Like `!is_current()`, but cheap enough to ask of all environments all the time, as it compares no timestamps.
    pub(super) fn is_plainly_outdated(&self) -> bool {
        let is_deleted = !self.root().exists() && self.exists(self.root());
        is_deleted || (!self.is_held() && self.disk.has_reported_change())
    }

    pub(crate) fn has_reported_change(&self) -> bool {
        self.disk.has_reported_change()
    }

    /// The same code, with workers and kept results of its own.
    pub(crate) fn twin(&self) -> Result<Self> {
        Self::new(
            self.settings.clone(),
            self.reason.clone(),
            Disk::new(None),
            self.layout.clone(),
            self.modules.clone(),
        )
    }

    pub(crate) fn is_held(&self) -> bool {
        self.layout.timeout.allows(self.opened.elapsed())
    }

    /// Makes any later change below these folders replace the environment at once. False if that cannot be promised.
    pub fn follow_changes_in(&self, folders: &[PathBuf]) -> bool {
        let is_ever_held = self.layout.timeout.allows(Duration::from_secs(1));
        !is_ever_held && folders.iter().all(|folder| self.disk.watch_tree(folder))
    }

    pub fn name(&self) -> &str {
        &self.settings.environment
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// `$settings::*`, with what `environment.conf` overrides.
    pub fn setting_values(&self) -> Map<Str, Value> {
        let mut values: Map<Str, Value> = self.settings.variables().into_iter().map(|(k, v)| (k.into(), v)).collect();
        values.insert("modulepath".into(), join_paths(self.modulepath()).into());
        values.insert("config_version".into(), self.config_version().unwrap_or_default().into());
        if self.dialect() == Dialect::Three && self.is_classic() {
            values.insert("environmentpath".into(), "".into());
        }
        if let Some(folder) = self.deployed().filter(|it| !it.is_classic).and_then(|it| it.root.parent()) {
            values.insert("environmentpath".into(), folder.display().to_string().into());
        }
        if self.dialect() != Dialect::Three && !self.is_classic() {
            for name in kukla_model::settings::dropped_by_puppet_7() {
                values.shift_remove(name);
            }
        }
        if let Entry::Path(manifest) = &self.layout.entry {
            values.insert("manifest".into(), manifest.display().to_string().into());
        }
        values
    }

    pub fn is_classic(&self) -> bool {
        self.layout.is_classic
    }

    /// The environment's folder, or `confdir` in a classic site.
    pub fn root(&self) -> &Path {
        &self.layout.root
    }

    /// The folder of the environment's own functions, types and data. A clone's are those of its module.
    pub fn own_folder(&self) -> Option<&Path> {
        self.layout.clone.is_none().then(|| self.root())
    }

    /// The module that this environment was made for, in place of a site.
    pub fn module_clone(&self) -> Option<&ModuleClone> {
        self.layout.clone.as_ref()
    }

    pub fn entry(&self) -> &Entry {
        &self.layout.entry
    }

    /// `environment_data_provider` of environment.conf.
    pub fn data_provider(&self) -> Option<Str> {
        self.layout.data_provider.clone()
    }

    pub fn modulepath(&self) -> &[PathBuf] {
        &self.layout.modulepath
    }

    /// The command that prints the catalog's version.
    pub fn config_version(&self) -> Option<&str> {
        self.layout.config_version.as_deref()
    }

    /// In the order of the module path.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    pub fn module(&self, name: &str) -> Option<&Module> {
        self.modules.get(*self.module_index.get(name)?)
    }

    /// The name of the module that holds a file.
    pub fn module_of(&self, path: impl AsRef<Path>) -> Option<Str> {
        if self.layout.clone.is_some() {
            let holders = self.modules.iter().filter(|module| path.as_ref().starts_with(&module.path));
            return Some(holders.max_by_key(|module| module.path.as_os_str().len())?.name.clone());
        }
        let path = path.as_ref().to_str()?;
        self.modulepath().iter().find_map(|folder| {
            let inside = path.strip_prefix(folder.to_str()?.trim_end_matches('/'))?.strip_prefix('/')?;
            Some(self.module(inside.split_once('/')?.0)?.name.clone())
        })
    }

    /// The site's own manifests, with all that they import.
    pub fn main(&self) -> Result<&Main> {
        self.main.get_or_init(|| Main::load(&mut Importer::new(self))).as_ref().map_err(Clone::clone)
    }

    /// A text file without its byte order mark, or `None` if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Arc<Source>>> {
        self.disk.read(&self.relocated(path.as_ref()))
    }

    pub fn read_bytes(&self, path: impl AsRef<Path>) -> Result<Option<Arc<Vec<u8>>>> {
        self.disk.read_bytes(&self.relocated(path.as_ref()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.disk.presence(&self.relocated(path.as_ref())) != Presence::Absent
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.disk.presence(&self.relocated(path.as_ref())) == Presence::File
    }

    /// The files and folders that match a pattern, which is absolute or relative to `base`, in Ruby's order.
    pub fn glob(&self, base: impl AsRef<Path>, pattern: &str) -> Result<Arc<Vec<PathBuf>>> {
        let base = base.as_ref();
        let find = || match self.inside_deployed(&base.join(pattern)) {
            Some(inside) => self.disk.glob(self.root(), &inside.to_string_lossy()),
            None => self.disk.glob(base, pattern),
        };
        self.keeper_of_glob(base, pattern)
            .memo::<Globs>(&(base.to_owned(), Str::from(pattern)), || find().map(Arc::new))
    }

    /// The file that `module/name` or an absolute path stands for, if it exists.
    pub fn find_file(&self, name: &str) -> Option<PathBuf> {
        self.find_in_module(name, "files")
    }

    /// The template that `module/name` or an absolute path stands for, if it exists. `templatedir` comes first.
    pub fn find_template(&self, name: &str) -> Option<PathBuf> {
        let mut shared = self.template_folders().iter().map(|folder| folder.join(name));
        shared.find(|path| self.exists(path)).or_else(|| self.find_in_module(name, "templates"))
    }

    /// Puppet 3's `templatedir`.
    pub fn template_folders(&self) -> &[PathBuf] {
        if self.dialect() == Dialect::Three { &self.layout.templatedir } else { &[] }
    }

    fn find_in_module(&self, name: &str, folder: &str) -> Option<PathBuf> {
        let path = match name.split_once('/')? {
            ("", _) => self.relocated(Path::new(name)).into(),
            (module, file) => self.module(module)?.path.join(folder).join(file.trim_start_matches('/')),
        };
        self.exists(&path).then_some(path)
    }

    /// The value under `key` in the table `T`, made on first use and kept as long as the environment. Errors are not
    /// kept. Threads that race may each run `make`, but all get the same value.
    pub fn memo<T: MemoTable>(
        &self,
        key: &(impl MemoKey<T::Key> + ?Sized),
        make: impl FnOnce() -> Result<T::Value>,
    ) -> Result<T::Value> {
        self.disk.cache.memo::<T>(key, make)
    }

    /// The value under `key`, if it has been made.
    pub fn memoized<T: MemoTable>(&self, key: &(impl MemoKey<T::Key> + ?Sized)) -> Option<T::Value> {
        self.disk.cache.known::<T>(key)
    }

    /// All the values of a table, in no order.
    pub fn all_memoized<T: MemoTable>(&self) -> Vec<T::Value> {
        self.disk.cache.values::<T>()
    }

    /// This environment's one value of a type, for what needs no key.
    pub fn part<T: Default + Send + Sync + 'static>(&self) -> &T {
        self.disk.cache.part(T::default)
    }

    /// The manifests, templates and data files that have been read so far, in no order.
    pub fn sources(&self) -> Vec<Arc<Source>> {
        self.disk.sources()
    }
}
