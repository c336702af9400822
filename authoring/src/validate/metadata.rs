//! A module's metadata.json.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_compiler::loader::{Environment, Module, read_source};
use kukla_compiler::source::{Location, Source, Span};
use kukla_compiler::values::{Version, VersionRange};
use kukla_compiler::{Error, Result, memo_table};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Metadata {
    pub name: Option<String>,
    pub version: Option<String>,
    #[serde(default)]
    pub dependencies: Vec<Requirement>,
    #[serde(default)]
    requirements: Vec<Requirement>,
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

    pub fn rules_out_puppet_3(&self) -> bool {
        let last = Version { numbers: [3, 8, 7], ..Version::default() };
        self.requirements.iter().any(|required| required.name == "puppet" && required.excludes(&last))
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
