//! A module that is worked on by itself, in a folder of any name, such as `puppet-nginx`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Str, Value, yaml};

use super::disk::{Disk, read_source};
use super::layout::{Layout, is_module_name, modules_in};
use super::{Entry, Metadata, Module};
use crate::source::Source;
use crate::{Result, syntax};

const FIXTURES: &str = "spec/fixtures/modules";
/// How many manifests are read to learn a module's name.
const MAX_SAMPLES: usize = 8;

#[derive(Clone, Debug)]
pub struct ModuleClone {
    pub module: Module,
    /// The folder whose surroundings hold the dependencies.
    original: PathBuf,
    has_neighbours: bool,
}

impl ModuleClone {
    /// The nearest module at or above an absolute path, unless a site is nearer.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().take_while(|above| !is_site(above)).find_map(Self::at)
    }

    pub fn at(folder: &Path) -> Option<Self> {
        is_module(folder).then(|| Self { module: named(folder), original: folder.into(), has_neighbours: true })
    }

    /// Leaves out the modules beside it.
    pub fn without_neighbours(self) -> Self {
        Self { has_neighbours: false, ..self }
    }

    /// Another version of it, with the same surroundings.
    pub fn copied_to(self, path: PathBuf) -> Self {
        Self { module: Module { path, ..self.module }, ..self }
    }

    /// Whether it says what it is called. A folder that has only `manifests` may as well be a site.
    pub fn is_evident(&self) -> bool {
        let path = &self.module.path;
        !path.join("manifests").exists() || has_any(path, &MODULE_MARKS) || name_in_code(path).is_some()
    }

    pub fn has_fixtures(&self) -> bool {
        self.module.path.join(FIXTURES).is_dir()
    }

    /// The site whose folder it is in.
    pub fn site(&self) -> Option<&Path> {
        self.original.ancestors().find(|above| is_site(above))
    }

    pub fn metadata(&self) -> Option<Metadata> {
        Metadata::read(&self.module.path).ok()?
    }

    /// The oldest of 7 and 8 that it supports.
    pub fn dialect(&self) -> Dialect {
        let needs_8 = self.metadata().is_some_and(|metadata| metadata.rules_out(Dialect::Seven));
        if needs_8 { Dialect::Eight } else { Dialect::Seven }
    }

    pub(super) fn layout(&self, disk: &Disk, settings: &Settings) -> Result<Layout> {
        let of_site = self.site().map(|root| Layout::at(disk, settings, root.into())).transpose()?;
        // The clone needs no environment of the name that is asked for.
        let configured = Layout::configured(disk, settings).unwrap_or_else(|_| Layout::classic(settings));
        let further = of_site.into_iter().chain([configured]).flat_map(|layout| layout.modulepath);
        Ok(Layout {
            is_classic: false,
            root: self.module.path.clone(),
            entry: Entry::Code(Source::new("", "")),
            modulepath: self.near_folders(settings).into_iter().chain(further).unique().collect(),
            config_version: None,
            clone: Some(self.clone()),
            ..Layout::classic(settings)
        })
    }

    fn near_folders(&self, settings: &Settings) -> Vec<PathBuf> {
        let asked = if settings.is_flag("modulepath") { settings.modulepath.clone() } else { Vec::new() };
        asked.into_iter().chain([self.module.path.join(FIXTURES)]).collect()
    }

    /// Those that come before the rest of the module path.
    pub(super) fn modules(&self, disk: &Disk, settings: &Settings) -> Result<Vec<Module>> {
        let mut modules = vec![self.module.clone()];
        for folder in self.near_folders(settings) {
            modules.extend(modules_in(disk, std::slice::from_ref(&folder), settings.compatibility)?);
            modules.extend(subfolders(&folder).filter(|path| is_module(path)).map(|path| named(&path)));
        }
        modules.extend(self.linked_fixtures(disk)?);
        if let Some(parent) = self.original.parent().filter(|_| self.has_neighbours) {
            // A module's Ruby is run, so what others have left in a shared folder such as /tmp is not taken.
            let owner = |path: &Path| path.symlink_metadata().ok().map(|it| it.uid());
            let is_trusted = |path: &Path| [Some(0), owner(&self.original)].contains(&owner(path));
            modules.extend(subfolders(parent).filter(|it| is_trusted(it) && is_module(it)).map(|it| named(&it)));
        }
        modules.retain(|module| is_module_name(&module.name, settings.compatibility));
        Ok(modules)
    }

    /// The folders of the clone that `rake spec_prep` would link among the fixtures.
    fn linked_fixtures(&self, disk: &Disk) -> Result<Vec<Module>> {
        let list = disk.read(&self.module.path.join(".fixtures.yml"))?.and_then(|file| yaml::load(&file.text).ok());
        let links = list.as_ref().and_then(|list| list.get("fixtures")?.get("symlinks")?.as_hash());
        let linked = |(name, target): (&Value, &Value)| {
            let path = self.module.path.join(target.as_str()?.strip_prefix("#{source_dir}/")?);
            path.is_dir().then_some(Module { name: name.as_str()?.into(), path })
        };
        Ok(links.into_iter().flat_map(|links| links.iter()).filter_map(linked).collect())
    }
}

const MODULE_MARKS: [&str; 3] = ["metadata.json", "Modulefile", "manifests/init.pp"];
/// `lib/puppet` alone says nothing: /var has one.
const PLUGIN_FOLDERS: [&str; 5] =
    ["lib/facter", "lib/puppet/functions", "lib/puppet/parser/functions", "lib/puppet/provider", "lib/puppet/type"];

pub fn is_site(folder: &Path) -> bool {
    let has_main = || has_any(folder, &["manifests/site.pp", "manifests/default.pp", "manifests/../modules"]);
    has_any(folder, &["environment.conf"]) || (has_main() && !is_installed(folder) && !has_any(folder, &MODULE_MARKS))
}

pub fn is_module(folder: &Path) -> bool {
    let has_code = || ["functions", "types", "plans"].iter().any(|it| manifests(&folder.join(it)).next().is_some());
    let is_marked = has_any(folder, &MODULE_MARKS) || has_any(folder, &["manifests"]);
    // A module's `manifests` may have a folder `types`, and is not another module for that.
    let is_inner = || folder.ancestors().any(|above| above.ends_with("manifests") || has_any(above, &MODULE_MARKS));
    (is_marked || has_any(folder, &PLUGIN_FOLDERS) || has_code() && !is_inner()) && !is_site(folder)
}

fn has_any(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).exists())
}

fn is_installed(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with("modules"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted()
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| path.is_dir())
}

fn manifests(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| path.extension().is_some_and(|extension| extension == "pp"))
}

/// In a folder called `modules`, a valid name of the folder counts, as it does for the loader.
fn named(path: &Path) -> Module {
    let folder = Str::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
    let is_valid = is_module_name(&folder, Dialect::Seven);
    let declared = || Metadata::read(path).ok()??.short_name().map(Str::from);
    let name = match is_installed(path) && is_valid {
        true => folder,
        false => declared().or_else(|| name_in_code(path)).unwrap_or_else(|| without_author(&folder)),
    };
    Module { name, path: path.into() }
}

fn without_author(folder: &str) -> Str {
    folder.rsplit('-').find(|part| is_module_name(part, Dialect::Seven)).unwrap_or(folder).into()
}

/// The name under which most of the module's first files would be where they belong.
fn name_in_code(path: &Path) -> Option<Str> {
    let others = ["manifests", "functions", "types"].into_iter().flat_map(|folder| {
        let folder = path.join(folder);
        manifests(&folder).chain(subfolders(&folder).flat_map(|inner| manifests(&inner)))
    });
    let name_in = |file: PathBuf| {
        let program = syntax::check(&read_source(&file).ok()?, Dialect::Seven).tree;
        let name = program.definitions().next()?.name.to_ascii_lowercase();
        let module = Module { name: name.split("::").next()?.into(), path: path.into() };
        (module.namespace(&file)? == *name).then_some(module.name)
    };
    let votes = others.take(MAX_SAMPLES).filter_map(name_in).counts();
    let folder = without_author(&path.file_name()?.to_string_lossy());
    votes.into_iter().max_by_key(|(name, count)| (*count, *name == folder, name.clone())).map(|(name, _)| name)
}
