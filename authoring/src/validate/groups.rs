//! Sorts files by the environment that they would be loaded in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::Result;
use kukla_compiler::loader::{Environment, Module, is_module_name};
use kukla_model::Map;
use kukla_model::settings::Dialect;

use super::files::{Selection, own_code, own_data};
use super::metadata::Metadata;

pub struct Group {
    pub environment: Arc<Environment>,
    /// Whether all that the code could use is here, so that what is not found does not exist.
    pub is_complete: bool,
    /// Each with the module whose folder it is in.
    pub files: Vec<(PathBuf, Option<Module>)>,
    home: Home,
}

impl Group {
    /// The same files under other settings.
    pub fn moved_to(&self, configured: &Arc<Environment>) -> Result<Self> {
        Sorter::new(configured).group(&self.home, self.files.clone())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Home {
    /// The environment that the settings name.
    Configured,
    /// A site in this folder.
    Checkout(PathBuf),
    /// A module in this folder, which is on no module path.
    Modules(PathBuf),
    Nowhere,
}

struct Sorter<'a> {
    configured: &'a Arc<Environment>,
    own_code: Vec<PathBuf>,
    checkouts: Map<PathBuf, Arc<Environment>>,
}

pub fn sort(selection: &Selection, configured: &Arc<Environment>) -> Result<Vec<Group>> {
    let mut sorter = Sorter::new(configured);
    let data: kukla_model::Set<_> = own_data(configured).into_iter().collect();
    let mut homes: Map<Home, Vec<_>> = Map::default();
    for (folder, files) in &selection.files.iter().chunk_by(|file| file.parent().unwrap_or(file)) {
        let (home, module) = sorter.locate(folder)?;
        for file in files {
            let home = if module.is_none() && data.contains(file) { Home::Configured } else { home.clone() };
            homes.entry(home).or_default().push((file.clone(), module.clone()));
        }
    }
    homes.into_iter().map(|(home, files)| sorter.group(&home, files)).collect()
}

impl<'a> Sorter<'a> {
    fn new(configured: &'a Arc<Environment>) -> Self {
        Self { configured, own_code: own_code(configured).collect(), checkouts: Map::default() }
    }

    fn locate(&mut self, folder: &Path) -> Result<(Home, Option<Module>)> {
        let module = on_module_path(self.configured, folder);
        if module.is_some() || self.own_code.iter().any(|own| folder.starts_with(own)) {
            return Ok((Home::Configured, module));
        }
        let inside = || folder.ancestors().take_while(|above| *above != self.configured.root());
        let (site, module) = (inside().find(|above| is_site(above)), inside().find(|above| is_module(above)));
        let installed = site.map(|root| self.checkout(root)).transpose()?.and_then(|it| on_module_path(&it, folder));
        Ok(match (site, module.and_then(|module| Some((module.parent()?, module)))) {
            (Some(root), module)
                if installed.is_some() || module.is_none_or(|(_, module)| root.starts_with(module)) =>
            {
                (Home::Checkout(root.to_owned()), installed)
            }
            (_, Some((parent, module))) => (Home::Modules(parent.to_owned()), Some(loose_module(module))),
            _ => (Home::Nowhere, None),
        })
    }

    fn checkout(&mut self, root: &Path) -> Result<Arc<Environment>> {
        if let Some(known) = self.checkouts.get(root) {
            return Ok(Arc::clone(known));
        }
        let environment = Arc::new(Environment::of_checkout(self.configured.settings(), root.to_owned())?);
        self.checkouts.insert(root.to_owned(), Arc::clone(&environment));
        Ok(environment)
    }

    fn group(&mut self, home: &Home, files: Vec<(PathBuf, Option<Module>)>) -> Result<Group> {
        let (environment, is_complete) = match home {
            Home::Configured => (Arc::clone(self.configured), true),
            Home::Checkout(root) => {
                let has_path =
                    ["modulepath", "basemodulepath"].iter().any(|it| self.configured.settings().is_given(it));
                let gets_more =
                    root.join("Puppetfile").exists() || (root.join("environment.conf").exists() && !has_path);
                (self.checkout(root)?, !gets_more)
            }
            Home::Modules(folder) => {
                let checked = files.iter().filter_map(|(_, module)| module.clone()).dedup_by(|a, b| a.path == b.path);
                let modules = with_neighbours(folder, checked.collect(), self.configured.dialect());
                (Arc::new(self.configured.of_modules(folder, modules)?), false)
            }
            Home::Nowhere => (Arc::new(self.configured.of_modules(self.configured.root(), Vec::new())?), false),
        };
        Ok(Group { environment, is_complete, files, home: home.clone() })
    }
}

fn on_module_path(environment: &Environment, folder: &Path) -> Option<Module> {
    let parents = environment.modulepath().iter().filter(|parent| folder.starts_with(parent));
    let parent = parents.max_by_key(|parent| parent.as_os_str().len())?;
    let name = folder.strip_prefix(parent).ok()?.iter().next()?;
    Some(Module { name: name.to_string_lossy().as_ref().into(), path: parent.join(name) })
}

fn has_any(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).exists())
}

fn is_site(folder: &Path) -> bool {
    let has_main = || has_any(folder, &["manifests/site.pp", "manifests/default.pp", "manifests/../modules"]);
    let is_installed = folder.parent().is_some_and(|parent| parent.ends_with("modules"));
    has_any(folder, &["environment.conf"])
        || (has_main() && !is_installed && !has_any(folder, &["metadata.json", "manifests/init.pp"]))
}

fn is_module(folder: &Path) -> bool {
    has_any(folder, &["metadata.json", "manifests", "lib/puppet"]) && !is_site(folder)
}

/// A clone may have any name, such as `puppet-ntp`. Only in a folder called `modules` does that name count.
fn loose_module(path: &Path) -> Module {
    let is_installed = path.parent().is_some_and(|parent| parent.ends_with("modules"));
    let declared = (!is_installed).then(|| Metadata::read(path).ok()??.short_name().map(Into::into)).flatten();
    let name = declared.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().as_ref().into());
    Module { name, path: path.to_owned() }
}

/// Dependencies may be among a module's test fixtures, or beside it.
fn with_neighbours(folder: &Path, checked: Vec<Module>, dialect: Dialect) -> Vec<Module> {
    let folders = checked.iter().map(|module| module.path.join("spec/fixtures/modules")).chain([folder.to_owned()]);
    let children =
        folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).sorted());
    let neighbours = children.filter(|path| is_module(path)).map(|path| loose_module(&path)).collect_vec();
    checked.into_iter().chain(neighbours).filter(|module| is_module_name(&module.name, dialect)).collect()
}
