//! Where the code is: the site that a command is run in, or what a person named.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use kukla_compiler::loader::{Entry, Environment, ModuleClone, Site};
use kukla_model::Str;
use kukla_model::settings::Settings;

use super::Fleet;
use super::checkout::{self, Checkout};

pub enum Place {
    /// Where the settings say, with each node in its own environment or all in this one.
    Configured(Option<Str>),
    Folder(PathBuf),
    Revision(Checkout),
}

/// Where a module that is being worked on gets its dependencies and data.
pub(super) enum Home {
    Configured,
    /// The site in this folder, on whose module path it is.
    Site(PathBuf),
    Alone(ModuleClone),
}

impl Home {
    pub fn of(clone: ModuleClone, settings: &Arc<Settings>) -> Self {
        let holds = |site: Site| {
            let environment = site.environment(&settings.environment);
            environment.is_ok_and(|it| it.module(&clone.module.name).is_some_and(|it| it.path == clone.module.path))
        };
        let configured = || Site::once(settings.clone());
        match clone.site() {
            _ if has_site(settings) && holds(configured()) => Self::Configured,
            Some(root) if holds(configured().rooted_at(root.into())) => Self::Site(root.into()),
            _ => Self::Alone(clone),
        }
    }

    pub fn module_clone(&self) -> Option<&ModuleClone> {
        if let Self::Alone(clone) = self { Some(clone) } else { None }
    }
}

impl Fleet {
    /// The site that a preview is about.
    pub fn site(&self) -> Result<Site> {
        let working = working_folder(&self.settings)?;
        let place = match &self.trial.home {
            None => Place::own(&working, &self.settings),
            Some(Home::Configured) => Place::Configured(None),
            Some(Home::Site(root)) => Place::Folder(root.clone()),
            Some(Home::Alone(clone)) => Place::Folder(clone.module.path.clone()),
        };
        if let Some(folder) = place.folder() {
            tracing::info!("the code is from {}", folder.display());
        }
        place.site(place.is_confdir(&working, &self.settings), Vec::new(), self)
    }
}

impl Place {
    /// The working folder if it holds a site, unless flags lead to another.
    pub fn own(working: &Path, settings: &Arc<Settings>) -> Self {
        let is_confdir = || settings.confdir.canonicalize().is_ok_and(|confdir| confdir == working);
        let is_here = has_code(working) && !is_confdir() && !flags_name_site(settings);
        if is_here { Self::Folder(working.into()) } else { Self::Configured(None) }
    }

    pub fn site(&self, is_confdir: bool, mut flags: Vec<(&str, String)>, fleet: &Fleet) -> Result<Site> {
        let (entry, clone) = (&fleet.trial.entry, fleet.trial.home.as_ref().and_then(Home::module_clone));
        if entry.is_some() || clone.is_some() {
            flags.push(("node_terminus", "plain".into()));
        }
        let site = match clone {
            Some(clone) => {
                let version = self.folder().map_or_else(|| Some(clone.clone()), ModuleClone::around);
                let path = version.context("one side of the comparison is not a module")?.module.path;
                Site::once(fleet.settings_with(&flags)?).in_clone(clone.clone().copied_to(path))
            }
            None => self.whole_site(is_confdir, flags, fleet)?,
        };
        Ok(entry.iter().cloned().fold(site, Site::starting_at))
    }

    fn whole_site(&self, is_confdir: bool, mut flags: Vec<(&str, String)>, fleet: &Fleet) -> Result<Site> {
        match self.folder() {
            None if flags.is_empty() => return Ok(Site::once(fleet.settings.clone())),
            None => {}
            Some(folder) if is_confdir => flags.push(("confdir", folder.display().to_string())),
            Some(folder) if folder.join("environments").is_dir() => {
                flags.push(("environmentpath", folder.join("environments").display().to_string()));
            }
            Some(folder) => return Ok(Site::once(fleet.settings_with(&flags)?).rooted_at(folder.into())),
        }
        Ok(Site::once(fleet.settings_with(&flags)?))
    }

    pub fn named(name: &str, working: &Path, settings: &Arc<Settings>) -> Result<Self> {
        let (kind, name) = match name.split_once(':') {
            Some((kind @ ("dir" | "env" | "git"), name)) => (kind, name),
            _ => (kind_of(name, working, settings)?, name),
        };
        Ok(match kind {
            "git" => Self::Revision(Checkout::new(working, name)?),
            "env" => Self::Configured(Some(Site::once(settings.clone()).environment(name)?.name().into())),
            _ => {
                let folder = Path::new(name).canonicalize().ok().filter(|path| path.is_dir());
                Self::Folder(folder.with_context(|| format!("{name} is not a folder"))?)
            }
        })
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Configured(_) => None,
            Self::Folder(folder) | Self::Revision(Checkout { folder, .. }) => Some(folder),
        }
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        if let Self::Revision(checkout) = self { Some(checkout) } else { None }
    }

    pub fn is_confdir(&self, working: &Path, settings: &Settings) -> bool {
        let Some(folder) = self.folder() else { return false };
        let original = if self.checkout().is_some() { working } else { folder };
        folder.join("puppet.conf").is_file() || settings.confdir.canonicalize().is_ok_and(|it| it == original)
    }
}

/// The folder of the module or the site that a command is run in, unless that is the configured site.
pub fn code_here(settings: &Arc<Settings>) -> Result<Option<PathBuf>> {
    if let Some(clone) = clone_here(settings)? {
        return Ok(Some(clone.module.path));
    }
    let configured = Site::once(settings.clone()).environment(&settings.environment);
    let is_configured = |folder: &Path| configured.is_ok_and(|it| it.root().starts_with(folder));
    Ok(Place::own(&working_folder(settings)?, settings).folder().filter(|it| !is_configured(it)).map(PathBuf::from))
}

/// The module that a command is run in, unless flags lead to a site.
pub(super) fn clone_here(settings: &Arc<Settings>) -> Result<Option<ModuleClone>> {
    let clone = ModuleClone::around(&std::env::current_dir()?).filter(ModuleClone::is_evident);
    Ok(clone.filter(|_| !flags_name_site(settings)))
}

fn flags_name_site(settings: &Arc<Settings>) -> bool {
    let has_flag = |names: &[&str]| names.iter().any(|name| settings.is_flag(name));
    has_flag(&["codedir", "environmentpath", "manifest"]) || has_flag(&["confdir", "environment"]) && has_site(settings)
}

pub(super) fn has_site(settings: &Arc<Settings>) -> bool {
    let environment = Site::once(settings.clone()).environment(&settings.environment);
    environment.is_ok_and(|environment| require_site(&environment).is_ok())
}

/// r10k names environments after branches, so a name may well be both. That is never guessed.
fn kind_of(name: &str, working: &Path, settings: &Arc<Settings>) -> Result<&'static str> {
    let is_environment = Site::once(settings.clone()).environment(name).is_ok_and(|it| !it.is_classic());
    let is_revision = checkout::commit(working, name).is_some();
    let kinds = [("dir", Path::new(name).is_dir()), ("env", is_environment), ("git", is_revision)];
    match kinds.into_iter().filter(|(_, fits)| *fits).map(|(kind, _)| kind).collect_vec()[..] {
        [] => bail!("`{name}` is not a folder, an environment or a git revision"),
        [kind] => Ok(kind),
        ref kinds => bail!("say which is meant: {}", kinds.iter().map(|kind| format!("`{kind}:{name}`")).join(" or ")),
    }
}

/// The current folder, or `confdir` where that lies within it and holds code.
pub fn working_folder(settings: &Settings) -> Result<PathBuf> {
    let current = std::env::current_dir()?;
    let confdir = settings.confdir.canonicalize().ok().filter(|it| settings.is_flag("confdir") && has_code(it));
    Ok(confdir.filter(|confdir| confdir.starts_with(&current)).unwrap_or(current))
}

/// A module has `manifests` too, but is no site.
fn has_code(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    let is_module = || ModuleClone::at(folder).is_some_and(|clone| clone.is_evident());
    let has_manifests = has("manifests/site.pp") || has("manifests") && !is_module();
    has_manifests || has("environment.conf") || has("environments") || has("code/environments")
}

/// With no manifest and no classifier, every node compiles to nothing, and a check would pass on that.
pub fn require_site(environment: &Environment) -> Result<()> {
    let Entry::Path(manifest) = environment.entry() else { return Ok(()) };
    let is_filled = |path: &Path| path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    let is_classified = environment.settings().has_classifier();
    // Puppet's packages come with an empty environment, whose `environment.conf` has only comments.
    let is_configured = || {
        let text = std::fs::read_to_string(environment.root().join("environment.conf")).unwrap_or_default();
        text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
    };
    ensure!(
        is_filled(manifest) || is_filled(&environment.root().join("manifests")) || is_classified || is_configured(),
        "there is no site: nothing is in {}; run this in the site's folder, or name that with `--confdir`",
        manifest.display()
    );
    Ok(())
}
