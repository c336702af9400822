//! Which files to check.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use kukla_compiler::hiera::{LayerName, holdings};
use kukla_compiler::loader::{Entry, Environment, is_module, is_site, normalize};
use kukla_compiler::{Error, Result};
use kukla_model::Set;
use walkdir::{DirEntry, WalkDir};

/// Folders of a module that no compile reads code from.
const NOT_CODE: [&str; 5] = ["files", "pkg", "spec", "tasks", "vendor"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Manifest,
    RubyManifest,
    Ruby,
    Epp,
    Erb,
    /// YAML, JSON or HOCON.
    Data,
}

impl Kind {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "pp" => Self::Manifest,
            "rb" if is_among_manifests(path) => Self::RubyManifest,
            "rb" => Self::Ruby,
            "epp" => Self::Epp,
            "erb" => Self::Erb,
            "yaml" | "yml" | "eyaml" | "json" | "conf" => Self::Data,
            _ => return None,
        })
    }

    pub fn is_puppet(self) -> bool {
        matches!(self, Self::Manifest | Self::Epp)
    }
}

/// A site may itself lie below a folder of that name, so a module's `lib` in between rules it out.
fn is_among_manifests(path: &Path) -> bool {
    path.iter().rev().take_while(|part| *part != "lib").any(|part| part == "manifests")
}

/// What was asked for, as absolute paths.
#[derive(Default)]
pub struct Selection {
    roots: Set<PathBuf>,
    is_explicit: bool,
    pub files: Vec<PathBuf>,
    /// How many of Bolt's plans were left out. No compile reads them.
    pub plans: usize,
}

impl Selection {
    pub fn new(paths: &[PathBuf], environment: &Environment) -> Result<Self> {
        Self::of(paths, || everything(environment), |_| true)
    }

    pub fn of_puppet_code(paths: &[PathBuf], environment: &Environment) -> Result<Self> {
        Self::of(paths, || site_paths(environment), Kind::is_puppet)
    }

    fn of(paths: &[PathBuf], all: impl FnOnce() -> Vec<PathBuf>, is_wanted: fn(Kind) -> bool) -> Result<Self> {
        let is_explicit = !paths.is_empty();
        let paths = if is_explicit { paths.to_vec() } else { all() };
        let absolute = |path: &PathBuf| match path.exists().then(|| std::path::absolute(path)) {
            Some(Ok(absolute)) => Ok(normalize(&absolute)),
            _ => Err(Error::new(format!("there is no file {}", path.display()))),
        };
        let roots: Vec<_> = paths.iter().map(absolute).try_collect()?;
        let (plans, files): (Vec<_>, _) = below(&roots, is_wanted)?.into_iter().partition(|file| is_plan(file));
        Ok(Self { files, plans: plans.len(), roots: roots.into_iter().collect(), is_explicit })
    }

    pub fn names(&self, file: &Path) -> bool {
        self.roots.contains(file)
    }

    /// Whether a folder, or something in it, was asked for by name.
    pub fn points_into(&self, folder: &Path) -> bool {
        self.is_explicit && self.roots.iter().any(|root| root.starts_with(folder))
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.roots.contains(folder))
    }
}

/// The environment's manifests and modules.
fn site_paths(environment: &Environment) -> Vec<PathBuf> {
    let modules = environment.modules().iter().map(|module| module.path.clone());
    own_code(environment).chain(modules).filter(|path| path.exists()).collect()
}

/// Where an environment has code outside modules.
pub fn own_code(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let manifests = match environment.entry() {
        Entry::Path(path) if environment.is_classic() && path.is_file() => path.parent(),
        Entry::Path(path) => Some(path.as_path()),
        Entry::Code(_) => None,
    };
    let shared = ["functions", "types", "lib"].map(|folder| environment.root().join(folder));
    manifests.map(Path::to_owned).into_iter().chain(shared).chain(environment.template_folders().to_vec())
}

/// The configuration and the data files of the global and the environment's layer.
pub fn own_data(environment: &Environment) -> Vec<PathBuf> {
    let layers = [LayerName::Global, LayerName::Environment].map(|layer| holdings(environment, &layer));
    let data = layers.iter().flatten().flat_map(|holdings| holdings.files.keys().cloned());
    let configurations = [environment.settings().hiera_config.clone(), Some(environment.root().join("hiera.yaml"))];
    configurations.into_iter().flatten().chain(data).collect()
}

/// Unlike [`site_paths`], this has the data, and the folders on the module path that the loader passes over.
fn everything(environment: &Environment) -> Vec<PathBuf> {
    let paths = own_code(environment).chain(environment.modulepath().to_vec()).chain(own_data(environment));
    paths.filter(|path| path.exists()).collect()
}

/// Each path that is no folder, and the files of the wanted kinds below the others.
fn below(paths: &[PathBuf], is_wanted: fn(Kind) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(may_hold_code) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && Kind::of(entry.path()).is_some_and(is_wanted) => {
                    files.push(entry.into_path());
                }
                Err(error) if !error.path().is_some_and(Path::is_symlink) => return Err(Error::new(error.to_string())),
                _ => {}
            }
        }
    }
    Ok(files.into_iter().unique().collect())
}

fn may_hold_code(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_in_module = || entry.path().parent().is_some_and(is_top);
    entry.depth() == 0 || !(name.starts_with('.') || (NOT_CODE.contains(&&*name) && is_in_module()))
}

pub fn is_plan(file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).take_while(|folder| !folder.ends_with("manifests"));
    let is_for_plans = |folder: &Path| folder.ends_with("plans") && folder.parent().is_some_and(is_top);
    // A whole site may lie in a folder called `plans`.
    file.iter().any(|part| part == "plans")
        && folders.find(|folder| is_for_plans(folder) || is_top(folder)).is_some_and(is_for_plans)
}

fn is_top(folder: &Path) -> bool {
    is_module(folder) || is_site(folder)
}
