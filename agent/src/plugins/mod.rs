//! The code that modules bring to a node: Ruby under `lib`, and external facts under `facts.d`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::settings::Settings;
use kukla_model::{Hash, Value};

use crate::transaction::{Fallback, Provider, Refusal, System};

pub struct Plugins {
    libraries: Vec<PathBuf>,
    external_facts: Vec<PathBuf>,
    fact_folders: Vec<PathBuf>,
}

impl Plugins {
    /// The plugins of these module folders, then those that were synced from a master.
    pub fn new(settings: &Settings, modules: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let (mut libraries, mut external_facts): (Vec<_>, Vec<_>) =
            modules.into_iter().map(|module| (module.as_ref().join("lib"), module.as_ref().join("facts.d"))).unzip();
        let mut fact_folders: Vec<_> = libraries.iter().map(|library| library.join("facter")).collect();
        fact_folders.extend(settings.factpath.iter().cloned());
        fact_folders.extend(std::env::var_os("FACTERLIB").iter().flat_map(std::env::split_paths));
        libraries.push(settings.libdir.clone());
        external_facts.push(settings.pluginfactdest.clone());
        Self { libraries, external_facts, fact_folders }
    }

    /// Only the plugins that were synced from a master.
    pub fn synced(settings: &Settings) -> Self {
        Self::new(settings, None::<&Path>)
    }

    /// The `lib` folders, in the order in which they are searched.
    pub fn libraries(&self) -> &[PathBuf] {
        &self.libraries
    }

    pub(crate) fn external_fact_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.external_facts.iter().cloned()
    }

    pub(crate) fn fact_files(&self) -> Vec<PathBuf> {
        let files = self.fact_folders.iter().flat_map(|folder| files_in(folder));
        files.filter(|file| file.extension().is_some_and(|extension| extension == "rb")).collect()
    }

    pub(crate) fn ruby_facts(&self, files: &[PathBuf], _core: &Value, _external: &Value) -> Result<Hash> {
        bail!("cannot run the Ruby facts in {files:?}; set `ruby_facts = false` to go on without them")
    }
}

/// The files in a folder that are not hidden, sorted.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}

impl Fallback for Plugins {
    fn prepare(&self, resource: &Resource, _: &Catalog, _: &System) -> Result<Box<dyn Provider>, Refusal> {
        Err(Refusal::Unsupported(format!("{} needs Puppet's Ruby library", resource.reference())))
    }

    fn instances(&self, type_name: &str, _: &Catalog, _: &System) -> Result<Vec<Resource>> {
        bail!("listing {type_name} needs Puppet's Ruby library")
    }
}
