//! Loading for `validate`, whose code may be installed nowhere, and which goes on after a fault.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::settings::Settings;

use super::definitions::Main;
use super::disk::Disk;
use super::imports::Importer;
use super::layout::Layout;
use super::{Entry, Environment, Module};
use crate::source::Source;
use crate::syntax::ast::Program;
use crate::{Error, Result};

impl Environment {
    /// The site in a folder that the settings do not name. It is classic unless it shows a sign of being newer.
    pub fn of_checkout(settings: &Arc<Settings>, root: PathBuf) -> Result<Self> {
        let disk = Disk::new(None);
        let mut layout = Layout::at(&disk, settings, root)?;
        let is_newer = layout.root.join("environment.conf").exists()
            || layout.root.parent().is_some_and(|parent| parent.ends_with("environments"));
        layout.is_classic = !is_newer;
        Self::with_layout(Arc::clone(settings), disk, layout, Vec::new())
    }

    /// Modules that belong to no site, ahead of an environment's. They might be meant for a classic site.
    pub fn of_modules(&self, folder: &Path, modules: Vec<Module>) -> Result<Self> {
        let layout = Layout {
            root: folder.to_owned(),
            entry: Entry::Code(Source::new("", "")),
            modulepath: self.modulepath().to_vec(),
            ..Layout::classic(self.settings())
        };
        Self::with_layout(Arc::clone(self.settings()), Disk::new(None), layout, modules)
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
