//! The code that modules bring to a node: Ruby under `lib`, and external facts under `facts.d`.

mod helper;
mod provider;
mod ruby;
mod sync;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
pub(crate) use helper::Helper;
use itertools::Itertools;
use kukla_model::Value;
use kukla_model::settings::Settings;
use kukla_model::value::Deferred;
pub(crate) use ruby::Ruby;
pub use sync::sync;

use crate::facts::Gathering;
use crate::modules::Library;

/// The plugins of one run. Ruby starts only when one of them needs it, and ends when this is dropped.
pub struct Plugins {
    /// Where modules in any language are.
    pub library: Library,
    external_facts: Vec<PathBuf>,
    fact_folders: Vec<PathBuf>,
    helper: Rc<Helper>,
    gathering: RefCell<Option<Rc<Gathering>>>,
    has_catalog: Cell<bool>,
}

impl Plugins {
    /// The plugins of these module folders, then those that were synced from a master.
    pub fn new(settings: &Settings, modules: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let modules: Vec<PathBuf> = modules.into_iter().map(|module| module.as_ref().into()).collect();
        let each = |folder: &'static str| modules.iter().map(move |module| module.join(folder));
        let mut fact_folders: Vec<_> = each("lib/facter").chain(settings.factpath.iter().cloned()).collect();
        fact_folders.extend(std::env::var_os("FACTERLIB").iter().flat_map(std::env::split_paths));
        let libraries = each("lib").chain([settings.libdir.clone()]).collect();
        let modulepath = modules.iter().filter_map(|module| module.parent()).unique().map(Into::into).collect();
        Self {
            library: Library::new(settings, &modules),
            external_facts: each("facts.d").chain([settings.pluginfactdest.clone()]).collect(),
            fact_folders,
            helper: Helper::new(settings, libraries, modulepath).into(),
            gathering: None.into(),
            has_catalog: false.into(),
        }
    }

    /// The plugins of a module path, on which the first module of each name wins.
    pub fn on_path(settings: &Settings, modulepath: &[PathBuf]) -> Self {
        let modules = modulepath.iter().flat_map(|folder| entries_of(folder)).filter(|path| path.is_dir());
        Self::new(settings, modules.unique_by(|module| module.file_name().map(ToOwned::to_owned)))
    }

    /// Only the plugins that were synced from a master.
    pub fn synced(settings: &Settings) -> Self {
        Self::new(settings, None::<&Path>)
    }

    /// The folders that hold the modules.
    pub fn modulepath(&self) -> &[PathBuf] {
        &self.helper.modulepath
    }

    /// Whether Puppet's library can be loaded. This starts Ruby.
    pub fn has_library(&self) -> bool {
        self.helper.start().is_ok()
    }

    /// Calls a Ruby function, whose arguments are already resolved.
    pub fn call_function(&self, call: &Deferred) -> Result<Value> {
        let result = self.helper.ask::<Value>(("call", &call.name, &call.arguments));
        self.log_aside();
        Ok(result.with_context(|| format!("the Ruby function `{}` failed", call.name))?.revived())
    }

    pub(crate) fn external_fact_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.external_facts.iter().cloned()
    }

    pub(crate) fn fact_files(&self, more_folders: &[PathBuf]) -> Vec<PathBuf> {
        let files = self.fact_folders.iter().chain(more_folders).unique().flat_map(|folder| files_in(folder));
        files.filter(|file| file.extension().is_some_and(|extension| extension == "rb")).collect()
    }

    /// The facts that were gathered with these plugins. It can gather those that nothing has read so far.
    pub fn gathering(&self) -> Option<Rc<Gathering>> {
        self.gathering.borrow().clone()
    }

    pub(crate) fn keep_gathering(&self, gathering: &Rc<Gathering>) {
        self.gathering.replace(Some(Rc::clone(gathering)));
    }

    /// Sets the facts that Ruby code finds, where they were gathered with other plugins.
    pub(crate) fn know_facts(&self, facts: Value) {
        self.helper.know_facts(facts, Vec::new());
    }

    pub(crate) fn helper(&self) -> Rc<Helper> {
        Rc::clone(&self.helper)
    }

    fn log_aside(&self) {
        for (level, message) in self.helper.take_logs() {
            self.helper.show(level, message);
        }
    }
}

/// The files in a folder that are not hidden, sorted.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    entries_of(folder).filter(|path| path.is_file()).collect()
}

/// What is in a folder and not hidden, sorted.
fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path()).sorted()
}
