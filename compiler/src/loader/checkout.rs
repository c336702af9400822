//! Loading for `validate` and `diff`, whose code may be installed nowhere, and which go on after a fault.

use std::path::PathBuf;
use std::sync::Arc;

use kukla_model::settings::{Dialect, Settings};

use super::definitions::Main;
use super::disk::{Disk, Presence};
use super::imports::Importer;
use super::inference::Opener;
use super::layout::{Layout, Overrides, environment_folders};
use super::{Entry, Environment, ModuleClone};
use crate::source::Source;
use crate::syntax::{self, ast::Program};
use crate::{Error, Result};

const SITE: &str = "manifests/site.pp";

/// A site's folder that the settings do not name. It may be a directory environment or a classic site.
#[derive(Clone)]
pub(super) struct Folder {
    pub root: PathBuf,
    /// What it is if it shows no sign of either.
    pub is_presumed_classic: bool,
}

impl Folder {
    pub fn layout(&self, disk: &Disk, settings: &Settings) -> Result<Layout> {
        let mut layout = Layout::at(disk, settings, self.root.clone())?;
        if disk.presence(&self.root.join(SITE)) == Presence::File && self.is_classic(disk, settings)? {
            layout.is_classic = true;
            if !settings.is_flag("manifest") {
                layout.entry = Entry::Path(self.root.join(SITE));
            }
            if !settings.is_flag("templatedir") {
                layout.templatedir = vec![self.root.join("templates")];
            }
        }
        Ok(layout)
    }

    /// The dialect has no say, so that two dialects of one folder can be compared.
    fn is_classic(&self, disk: &Disk, settings: &Settings) -> Result<bool> {
        let has = |path: &str| disk.presence(&self.root.join(path)) != Presence::Absent;
        if has("environment.conf") || self.root.parent().is_some_and(|parent| parent.ends_with("environments")) {
            return Ok(false);
        }
        let main = disk.read(&self.root.join(SITE))?.map(|source| syntax::check(&source, Dialect::Three).tree);
        let has_old_habits = has("templates")
            || main.is_some_and(|it| !it.imports.is_empty() || it.nodes.iter().any(|node| node.parent.is_some()));
        let is_site_classic =
            environment_folders(disk, settings)?.is_none() && disk.presence(&settings.manifest) != Presence::Absent;
        if is_site_classic {
            return Ok(true);
        }
        Ok((has_old_habits || self.is_presumed_classic) && !self.has_newer_syntax(disk)?)
    }

    fn has_newer_syntax(&self, disk: &Disk) -> Result<bool> {
        let manifests = disk.glob_files(&self.root, "{manifests,modules/*/manifests}/**/*.pp")?;
        let mut sources = manifests.iter().filter_map(|path| disk.read(path).ok()?);
        Ok(sources.any(|source| syntax::newer_syntax(&source).is_some()))
    }
}

impl Environment {
    /// The site in a folder that the settings do not name. It is classic unless it shows a sign of being newer.
    pub fn of_checkout(settings: &Settings, root: PathBuf) -> Result<Self> {
        let new_disk = &|| Disk::new(None);
        if root.join("puppet.conf").is_file() && root.join(SITE).is_file() {
            let settings = &settings.with("confdir", &root.to_string_lossy())?.reloaded()?;
            if settings.manifest == root.join(SITE) && environment_folders(&new_disk(), settings)?.is_none() {
                return Opener { settings, overrides: &Overrides::default(), new_disk }.open();
            }
        }
        let folder = Some(Folder { root, is_presumed_classic: true });
        Opener { settings, overrides: &Overrides { folder, ..Overrides::default() }, new_disk }.open()
    }

    /// A clone, ahead of this environment's modules. Beside a Puppet 3 site, it is taken for that site's.
    pub fn of_clone(&self, clone: ModuleClone) -> Result<Self> {
        let overrides = &Overrides { clone: Some(clone), ..Overrides::default() };
        let opener = Opener { settings: self.settings(), overrides, new_disk: &|| Disk::new(None) };
        if self.dialect() == Dialect::Three {
            opener.open_in(Dialect::Three, self.reason.clone())
        } else {
            opener.open()
        }
    }

    /// This environment's modules, for files that belong to no site.
    pub fn without_site(&self) -> Result<Self> {
        let layout = Layout {
            root: self.root().to_owned(),
            entry: Entry::Code(Source::new("", "")),
            modulepath: self.modulepath().to_vec(),
            ..Layout::classic(self.settings())
        };
        Self::new(Arc::clone(self.settings()), self.reason.clone(), Disk::new(None), layout, Vec::new())
    }

    /// Makes [`Self::main`] whatever can be loaded of it, and returns the faults on the way.
    pub fn salvage_main(&self) -> Vec<Error> {
        let mut importer = Importer::new(self);
        importer.faults = Some(Vec::new());
        let outcome = self.main.get_or_init(|| Main::load(&mut importer));
        importer.faults.into_iter().flatten().chain(outcome.as_ref().err().cloned()).collect()
    }

    /// The manifests that one imports, directly or not, and the faults on the way.
    pub fn imports_of(&self, program: &Arc<Program>) -> (Vec<Arc<Program>>, Vec<Error>) {
        let mut importer = Importer::new(self);
        importer.faults = Some(Vec::new());
        let outcome = importer.add(Arc::clone(program));
        importer.programs.pop();
        (importer.programs, importer.faults.into_iter().flatten().chain(outcome.err()).collect())
    }
}
