//! Sorts files by the environment that they would be loaded in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::Result;
use kukla_compiler::loader::{Environment, Module, ModuleClone, is_site};
use kukla_model::Map;

use super::files::{Selection, own_code, own_data};

#[derive(Clone)]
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
    /// The module in this folder, which is on no module path, and those beside it that need nothing else.
    Clone(PathBuf),
    Nowhere,
}

struct Sorter<'a> {
    configured: &'a Arc<Environment>,
    own_code: Vec<PathBuf>,
    checkouts: Map<PathBuf, Arc<Environment>>,
    clones: Map<PathBuf, Arc<Environment>>,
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

/// The file need not exist.
pub fn of_file(file: &Path, configured: &Arc<Environment>) -> Result<Group> {
    let mut sorter = Sorter::new(configured);
    let (home, module) = sorter.locate(file.parent().unwrap_or(file))?;
    let is_own_data = module.is_none() && own_data(configured).iter().any(|data| data == file);
    sorter.group(if is_own_data { &Home::Configured } else { &home }, vec![(file.to_owned(), module)])
}

impl<'a> Sorter<'a> {
    fn new(configured: &'a Arc<Environment>) -> Self {
        Self { configured, own_code: own_code(configured).collect(), checkouts: Map::default(), clones: Map::default() }
    }

    fn locate(&mut self, folder: &Path) -> Result<(Home, Option<Module>)> {
        let module = on_module_path(self.configured, folder);
        if module.is_some() || self.own_code.iter().any(|own| folder.starts_with(own)) {
            return Ok((Home::Configured, module));
        }
        let inside = || folder.ancestors().take_while(|above| *above != self.configured.root());
        let (site, clone) = (inside().find(|above| is_site(above)), inside().find_map(ModuleClone::at));
        let installed = site.map(|root| self.checkout(root)).transpose()?.and_then(|it| on_module_path(&it, folder));
        Ok(match (site, clone) {
            (Some(root), clone)
                if installed.is_some() || clone.as_ref().is_none_or(|it| root.starts_with(&it.module.path)) =>
            {
                (Home::Checkout(root.to_owned()), installed)
            }
            (_, Some(clone)) => (Home::Clone(self.home_of(&clone)?), Some(clone.module)),
            _ => (Home::Nowhere, None),
        })
    }

    /// Clones share an environment where each would have the same modules, so that those are read once.
    fn home_of(&mut self, clone: &ModuleClone) -> Result<PathBuf> {
        let Module { name, path } = &clone.module;
        let is_shared = |environment: &Environment| {
            let is_alike = |other: &ModuleClone| {
                other.module.path.parent() == path.parent()
                    && !other.has_fixtures()
                    && other.dialect() == clone.dialect()
            };
            !clone.has_fixtures()
                && environment.module(name).is_some_and(|module| module.path == *path)
                && environment.module_clone().is_some_and(is_alike)
        };
        if let Some((home, _)) = self.clones.iter().find(|(home, environment)| *home == path || is_shared(environment))
        {
            return Ok(home.clone());
        }
        self.clones.insert(path.clone(), Arc::new(self.configured.of_clone(clone.clone())?));
        Ok(path.clone())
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
            Home::Clone(folder) => {
                if let Some(clone) = ModuleClone::at(folder).filter(|_| !self.clones.contains_key(folder)) {
                    self.clones.insert(folder.clone(), Arc::new(self.configured.of_clone(clone)?));
                }
                (Arc::clone(self.clones.get(folder).unwrap_or(self.configured)), false)
            }
            Home::Nowhere => (Arc::new(self.configured.without_site()?), false),
        };
        Ok(Group { environment, is_complete, files, home: home.clone() })
    }
}

pub fn on_module_path(environment: &Environment, folder: &Path) -> Option<Module> {
    let parents = environment.modulepath().iter().filter(|parent| folder.starts_with(parent));
    let parent = parents.max_by_key(|parent| parent.as_os_str().len())?;
    let name = folder.strip_prefix(parent).ok()?.iter().next()?;
    Some(Module { name: name.to_string_lossy().as_ref().into(), path: parent.join(name) })
}
