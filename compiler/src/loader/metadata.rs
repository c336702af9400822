//! A module's metadata.json.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_model::settings::Dialect;
use serde::Deserialize;

use super::{Environment, Module, read_source};
use crate::source::{Location, Source, Span};
use crate::values::{Version, VersionRange};
use crate::{Error, Result, memo_table};

#[derive(Deserialize)]
pub struct Metadata {
    pub name: Option<String>,
    pub version: Option<String>,
    #[serde(default)]
    pub dependencies: Vec<Requirement>,
    #[serde(default)]
    requirements: Vec<Requirement>,
    #[serde(default)]
    operatingsystem_support: serde_json::Value,
    #[serde(skip)]
    source: Option<Arc<Source>>,
}

#[derive(Deserialize)]
pub struct Requirement {
    pub name: String,
    #[serde(alias = "versionRequirement", alias = "version_range")]
    pub version_requirement: Option<String>,
}

memo_table!(Modules: PathBuf => Option<Arc<Metadata>>);

impl Metadata {
    pub fn read(module: &Path) -> Result<Option<Self>> {
        let path = module.join("metadata.json");
        let Some(source) = path.is_file().then(|| read_source(&path)).transpose()? else { return Ok(None) };
        let metadata = serde_json::from_str(&source.text).map_err(|error| {
            Error::new(format!("invalid metadata: {error}")).at(source.at(source.line_span(error.line() as u32)))
        })?;
        Ok(Some(Self { source: Some(source), ..metadata }))
    }

    /// `None` also where the file is invalid, which only one rule need say.
    pub fn of(environment: &Environment, module: &Module) -> Option<Arc<Self>> {
        let read = || Ok(Self::read(&module.path).ok().flatten().map(Arc::new));
        environment.memo::<Modules>(&module.path, read).ok()?
    }

    pub fn short_name(&self) -> Option<&str> {
        self.name.as_deref().map(without_author)
    }

    /// Whether it asks for a later Puppet than any of this dialect.
    pub fn rules_out(&self, dialect: Dialect) -> bool {
        match dialect {
            Dialect::Three => !self.allows(3) && (4..=8).any(|major| self.allows(major)),
            Dialect::Seven => !self.allows(7) && self.allows(8),
            Dialect::Eight => false,
        }
    }

    /// Whether it names the versions that it works with, and Puppet 8 is among them.
    pub fn supports_8(&self) -> bool {
        self.platforms().next().is_some() && self.allows(8)
    }

    fn platforms(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(|required| matches!(required.name.as_str(), "puppet" | "openvox"))
    }

    fn allows(&self, major: u64) -> bool {
        let late = Version { numbers: [major, 99, 0], ..Version::default() };
        let early = Version { numbers: [major, 0, 0], ..Version::default() };
        let fits = |required: &Requirement| !required.excludes(&late) || !required.excludes(&early);
        self.platforms().next().is_none() || self.platforms().any(fits)
    }

    /// Each system that it says it works on, with one of its releases, or none if any will do.
    pub fn systems(&self) -> Vec<(&str, Option<&str>)> {
        let mut systems = Vec::new();
        for system in self.operatingsystem_support.as_array().into_iter().flatten() {
            let Some(name) = system["operatingsystem"].as_str() else { continue };
            match system["operatingsystemrelease"].as_array() {
                Some(releases) => systems.extend(releases.iter().map(|release| (name, release.as_str()))),
                None => systems.push((name, None)),
            }
        }
        systems
    }

    /// Where a string first stands in the file.
    pub fn locate(&self, text: &str) -> Option<Location> {
        let source = self.source.as_ref()?;
        let start = source.text.find(&format!("\"{text}\""));
        Some(source.at(start.map_or_else(Span::default, |start| Span::new(start, start + text.len() + 2))))
    }
}

impl Requirement {
    pub fn module(&self) -> &str {
        without_author(&self.name)
    }

    pub fn excludes(&self, version: &Version) -> bool {
        let range = self.version_requirement.as_deref().and_then(|range| VersionRange::parse(range).ok());
        range.is_some_and(|range| !range.includes(version))
    }
}

fn without_author(name: &str) -> &str {
    name.rsplit(['-', '/']).next().unwrap_or(name)
}
