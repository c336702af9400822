//! Where an environment's manifests and modules are, in a classic site or in directory environments.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::settings::{Dialect, Kind, Limit, Settings, parse_conf};
use kukla_model::{Map, Str};

use super::ModuleClone;
use super::checkout::Folder;
use super::deployed::{FindDeployed, Replacement};
use super::disk::{Disk, Presence};
use super::glob::{is_pattern, normalize};
use crate::source::{Location, Source};
use crate::{Error, Result, bail};

/// Where a compile starts.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A manifest, or a folder of them.
    Path(PathBuf),
    Code(Arc<Source>),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub name: Str,
    pub path: PathBuf,
}

/// What a command chooses, whatever the settings and `environment.conf` say.
#[derive(Clone, Default)]
pub(super) struct Overrides {
    pub entry: Option<Entry>,
    pub folder: Option<Folder>,
    pub clone: Option<ModuleClone>,
    pub deployed: Option<FindDeployed>,
    pub skips_version: bool,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub is_classic: bool,
    pub root: PathBuf,
    pub entry: Entry,
    pub modulepath: Vec<PathBuf>,
    pub templatedir: Vec<PathBuf>,
    pub config_version: Option<String>,
    pub data_provider: Option<Str>,
    /// Where `environment.conf` asks for it.
    pub future_parser: Option<Location>,
    pub timeout: Limit,
    /// Set where `root` is a module, and not a site.
    pub clone: Option<ModuleClone>,
    pub replacement: Option<Replacement>,
}

impl Module {
    /// The name that one of its files stands for.
    pub fn namespace(&self, file: &Path) -> Option<String> {
        super::placement::namespace(&Path::new(&*self.name).join(file.strip_prefix(&self.path).ok()?))
    }
}

impl Entry {
    /// A site may lack its manifest, but one that was asked for by name must exist.
    fn resolve(self, disk: &Disk) -> Result<Self> {
        let Self::Path(path) = self else { return Ok(self) };
        match std::path::absolute(&path) {
            Ok(absolute) if disk.presence(&absolute) != Presence::Absent => Ok(Self::Path(normalize(&absolute))),
            _ => bail!("there is no manifest {}", path.display()),
        }
    }
}

impl Layout {
    pub fn find(disk: &Disk, settings: &Settings, overrides: &Overrides) -> Result<Self> {
        let mut layout = match overrides {
            Overrides { clone: Some(clone), .. } => clone.layout(disk, settings)?,
            Overrides { deployed: Some(find), .. } if let Some(deployed) = find(&settings.environment)? => {
                deployed.layout(disk, settings)?
            }
            Overrides { folder: Some(folder), .. } => folder.layout(disk, settings)?,
            _ => Self::configured(disk, settings)?,
        };
        layout.config_version.take_if(|_| overrides.skips_version);
        if let Some(entry) = &overrides.entry {
            layout.entry = entry.clone().resolve(disk)?;
        }
        Ok(layout)
    }

    /// The environment that the `environment` setting names.
    pub fn configured(disk: &Disk, settings: &Settings) -> Result<Self> {
        let name = settings.environment.as_str();
        // Listing the others would make this environment change whenever one of them comes or goes.
        let mut own = settings.environmentpath.iter().map(|folder| folder.join(name));
        let folders = match own.find(|root| is_environment_name(name) && disk.presence(root) == Presence::Folder) {
            Some(root) => Some(Map::from_iter([(name.into(), root)])),
            None => environment_folders(disk, settings)?,
        };
        let Some(folders) = folders else { return Ok(Self::classic(settings)) };
        if settings.has_environment_section() {
            let error = Error::new(format!("{} has a section [{name}]", settings.config.display()));
            return Err(
                error.help("this site has directory environments, so move those settings to `environment.conf`")
            );
        }
        let root = match (folders.get(name), settings.environmentpath.first()) {
            (Some(root), _) => root.clone(),
            // Puppet has this one even where its folder is missing.
            (None, Some(folder)) if name == "production" => folder.join(name),
            _ => {
                let error = Error::new(format!("environment `{name}` was not found"));
                let looked = format!("looked in {}", join_paths(&settings.environmentpath));
                return Err(error.note(looked).suggest(name, folders.keys()));
            }
        };
        Self::at(disk, settings, root)
    }

    /// The directory environment in a folder.
    pub fn at(disk: &Disk, settings: &Settings, root: PathBuf) -> Result<Self> {
        let mut layout = Self::directory(settings, root);
        layout.read_conf(disk, settings)?;
        if settings.is_flag("modulepath") {
            layout.modulepath = settings.modulepath.clone();
        }
        if settings.is_flag("manifest") {
            layout.entry = Entry::Path(settings.manifest.clone());
        }
        Ok(layout)
    }

    pub fn classic(settings: &Settings) -> Self {
        Self {
            is_classic: true,
            root: settings.confdir.clone(),
            entry: Entry::Path(settings.manifest.clone()),
            modulepath: settings.modulepath.clone(),
            templatedir: settings.templatedir.clone(),
            config_version: settings.config_version.as_deref().map(String::from),
            data_provider: None,
            future_parser: None,
            timeout: settings.environment_timeout,
            clone: None,
            replacement: None,
        }
    }

    fn directory(settings: &Settings, root: PathBuf) -> Self {
        Self {
            is_classic: false,
            entry: Entry::Path(normalize(&root.join(&*settings.default_manifest))),
            modulepath: [root.join("modules")].into_iter().chain(settings.basemodulepath.clone()).collect(),
            root,
            config_version: None,
            ..Self::classic(settings)
        }
    }

    fn read_conf(&mut self, disk: &Disk, settings: &Settings) -> Result<()> {
        let Some(source) = disk.read(&self.root.join("environment.conf"))? else { return Ok(()) };
        let place = |line: usize| source.at(source.line_span(line as u32));
        let entries = parse_conf(&source.text).map_err(|(line, message)| Error::new(message).at(place(line)))?;
        for entry in entries.iter().filter(|entry| entry.section == "main") {
            if entry.name == "parser" && entry.value == "future" {
                self.future_parser = Some(place(entry.line));
            }
            self.set(disk, settings, entry.name, entry.value).map_err(|error| error.at(place(entry.line)))?;
        }
        Ok(())
    }

    fn set(&mut self, disk: &Disk, settings: &Settings, name: &str, value: &str) -> Result<()> {
        let value = || settings.interpolate(value);
        match name {
            "modulepath" => self.modulepath = self.folders(disk, &value()?)?,
            "manifest" if settings.disable_per_environment_manifest => {}
            "manifest" => self.entry = Entry::Path(normalize(&self.root.join(value()?))),
            "config_version" => {
                let command = Some(value()?).filter(|command| !command.is_empty());
                self.config_version = command.map(|command| self.root.join(command).display().to_string());
            }
            "environment_timeout" => match Limit::parse(&value()?) {
                Some(timeout) => self.timeout = timeout,
                None => bail!("`environment_timeout` must be a duration or `unlimited`"),
            },
            "environment_data_provider" => self.data_provider = Some(value()?.into()),
            "rich_data" if value()? == "false" => {
                return Err(crate::Error::unsupported(
                    "`rich_data = false` would change results, and is not supported",
                ));
            }
            "static_catalogs" | "rich_data" | "parser" => {}
            _ => tracing::warn!("{}/environment.conf: `{name}` is not a setting of this file", self.root.display()),
        }
        Ok(())
    }

    fn folders(&self, disk: &Disk, list: &str) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for item in list.split(':').filter(|item| !item.is_empty()) {
            let matches = if is_pattern(item) { disk.glob(&self.root, item)? } else { vec![self.root.join(item)] };
            folders.extend(matches.iter().map(|folder| normalize(folder)));
        }
        Ok(folders)
    }

    /// In the order of the module path. The first module of a name hides the others.
    pub fn modules(&self, disk: &Disk, settings: &Settings) -> Result<Vec<Module>> {
        let mut modules = self.clone.as_ref().map_or(Ok(Vec::new()), |clone| clone.modules(disk, settings))?;
        modules.extend(modules_in(disk, &self.modulepath, settings.compatibility)?);
        Ok(modules)
    }
}

pub(super) fn modules_in(disk: &Disk, parents: &[PathBuf], dialect: Dialect) -> Result<Vec<Module>> {
    let folders = subfolders(disk, parents, |name| is_module_name(name, dialect))?;
    Ok(folders.into_iter().map(|(name, path)| Module { name, path }).collect())
}

/// Each directory environment, or `None` for a classic site.
pub(super) fn environment_folders(disk: &Disk, settings: &Settings) -> Result<Option<Map<Str, PathBuf>>> {
    let folders = subfolders(disk, &settings.environmentpath, is_environment_name)?;
    let is_chosen = settings.is_given("environmentpath") && !settings.environmentpath.is_empty();
    Ok((is_chosen || !folders.is_empty()).then_some(folders))
}

fn subfolders(disk: &Disk, parents: &[PathBuf], is_valid: impl Fn(&str) -> bool) -> Result<Map<Str, PathBuf>> {
    let mut found = Map::default();
    for parent in parents {
        for child in disk.children(parent)?.iter() {
            if child.presence == Presence::Folder && is_valid(&child.name) {
                found.entry(child.name.clone()).or_insert_with(|| parent.join(&*child.name));
            }
        }
    }
    Ok(found)
}

pub fn is_environment_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn is_module_name(name: &str, dialect: Dialect) -> bool {
    if dialect == Dialect::Three {
        return !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    }
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

pub(super) fn join_paths(paths: &[impl AsRef<Path>]) -> String {
    itertools::join(paths.iter().map(|path| path.as_ref().display()), ":")
}
