//! Chooses an environment's dialect where `compatibility` does not.

use std::fmt;
use std::sync::Arc;

use kukla_model::settings::{Dialect, FUTURE_PARSER, Settings};

use super::definitions::Main;
use super::disk::{Disk, Presence};
use super::imports::Importer;
use super::layout::{Layout, Overrides};
use super::{Entry, Environment, ModuleClone};
use crate::source::Location;
use crate::{Error, Result, syntax};

/// Why an environment has its dialect.
#[derive(Clone)]
pub(super) enum Reason {
    Setting,
    DirectoryEnvironment,
    CommandLine,
    Clone(Dialect),
    /// Nothing could be compiled, so there is nothing to go by.
    NoManifest,
    NewerSyntax(Location),
    Classic,
    /// The main manifests do not load, so they may yet turn out to be newer.
    BrokenClassic,
    Remembered,
}

impl Reason {
    pub fn is_conclusive(&self) -> bool {
        matches!(self, Self::DirectoryEnvironment | Self::CommandLine | Self::NewerSyntax(_) | Self::Classic)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Setting => "`compatibility` says so",
            Self::DirectoryEnvironment => "this is a directory environment",
            Self::CommandLine => "the command line names the code",
            Self::Clone(Dialect::Eight) => "the module's metadata.json asks for it",
            Self::Clone(_) => "this is a module by itself",
            Self::NoManifest => "the site has no main manifest",
            Self::NewerSyntax(location) => return write!(f, "{location} has syntax that Puppet 3 lacks"),
            Self::Classic | Self::BrokenClassic => "the site has the classic layout",
            Self::Remembered => "that was inferred before",
        })
    }
}

/// Opens one environment, in any dialect. The dialect decides some of the layout, so each attempt starts afresh.
pub(super) struct Opener<'a> {
    pub settings: &'a Settings,
    pub overrides: &'a Overrides,
    pub new_disk: &'a dyn Fn() -> Disk,
}

impl Opener<'_> {
    pub fn open(&self) -> Result<Environment> {
        let settings = self.settings;
        if settings.is_given("compatibility") {
            return self.open_in(settings.compatibility, Reason::Setting);
        }
        if let Some(dialect) = self.overrides.clone.as_ref().map(ModuleClone::dialect) {
            return self.open_in(dialect, Reason::Clone(dialect));
        }
        let disk = Disk::new(None);
        let layout = Layout::find(&disk, settings, self.overrides)?;
        let has_manifest = matches!(&layout.entry, Entry::Path(path) if disk.presence(path) != Presence::Absent);
        let reason = if self.overrides.entry.is_some() || settings.is_flag("manifest") {
            Reason::CommandLine
        } else if !layout.is_classic {
            Reason::DirectoryEnvironment
        } else if !has_manifest && !settings.has_classifier() {
            Reason::NoManifest
        } else {
            return self.judge_by_syntax();
        };
        self.open_in(Dialect::Seven, reason)
    }

    /// The trial is kept if it loads, so that a Puppet 3 site is parsed once.
    fn judge_by_syntax(&self) -> Result<Environment> {
        let trial = self.open_in(Dialect::Three, Reason::Classic)?;
        let mut importer = Importer::new(&trial);
        importer.faults = Some(Vec::new());
        let main = Main::load(&mut importer);
        let mut faults = importer.faults.unwrap_or_default();
        faults.extend(main.as_ref().err().cloned());
        if faults.is_empty() {
            trial.main.get_or_init(|| main);
            return Ok(trial);
        }
        match faults.iter().find_map(|fault| syntax::newer_syntax(&fault.location.as_ref()?.source)) {
            Some(location) => self.open_in(Dialect::Seven, Reason::NewerSyntax(location)),
            None => {
                let environment = self.open_in(Dialect::Three, Reason::BrokenClassic)?;
                environment.watch_sources_of(&trial);
                Ok(environment)
            }
        }
    }

    pub fn open_in(&self, dialect: Dialect, reason: Reason) -> Result<Environment> {
        let settings = Arc::new(self.settings.in_dialect(dialect)?);
        let disk = (self.new_disk)();
        let layout = Layout::find(&disk, &settings, self.overrides)?;
        let environment = Environment::new(settings, reason, disk, layout, Vec::new())?;
        if let Err(error) = environment.check_settings() {
            environment.refuse_compiles(error);
        }
        Ok(environment)
    }
}

impl Environment {
    pub fn dialect(&self) -> Dialect {
        self.settings().compatibility
    }

    /// Which dialect was chosen and why, as a sentence for a person.
    pub fn describe_dialect(&self) -> String {
        let (version, reason) = (self.dialect().as_str(), &self.reason);
        match reason {
            Reason::Setting => format!("the dialect is Puppet {version}, as {reason}"),
            _ => format!("the dialect is Puppet {version}, as {reason}; `compatibility` can choose another"),
        }
    }

    /// What is already known to fail every compile.
    pub fn refusal(&self) -> Option<&Error> {
        self.main.get()?.as_ref().err()
    }

    /// Its files are still served, under the rules of its dialect.
    pub(super) fn refuse_compiles(&self, error: Error) {
        self.main.get_or_init(|| Err(error));
    }

    /// So that an edit of the code that was judged has it judged anew.
    pub(super) fn watch_sources_of(&self, judged: &Self) {
        for source in judged.sources() {
            self.read(&*source.path).ok();
        }
    }

    fn check_settings(&self) -> Result<()> {
        self.settings().check_for_compiling()?;
        match &self.layout.future_parser {
            Some(location) if self.dialect() == Dialect::Three => {
                let message = format!("the setting `parser` {FUTURE_PARSER}");
                Err(Error::new(message).at(location.clone()))
            }
            _ => Ok(()),
        }
    }
}
