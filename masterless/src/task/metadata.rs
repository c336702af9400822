//! A task's `NAME.json`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kukla_compiler::values::secrets::SecretTexts;
use kukla_model::{Map, Str, Value, text_file};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::Location;

/// The keys that change nothing about a run.
const DESCRIPTIVE: [&str; 4] = ["description", "extensions", "private", "puppet_task_version"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    /// `None` lets any be given.
    pub parameters: Option<Map<Str, Parameter>>,
    pub input_method: Option<InputMethod>,
    pub files: Vec<String>,
    pub supports_noop: bool,
    implementations: Option<Vec<Implementation>>,
    remote: bool,
    #[serde(flatten)]
    others: Map<Str, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub type_text: Option<String>,
    pub default: Option<Value>,
    pub sensitive: bool,
}

#[derive(Clone, Default, Deserialize)]
pub struct Implementation {
    pub name: String,
    pub input_method: Option<InputMethod>,
    #[serde(default)]
    pub files: Vec<String>,
    requirements: Option<Vec<String>>,
    remote: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputMethod {
    Both,
    Environment,
    Stdin,
    Powershell,
}

impl Metadata {
    /// A task needs none.
    pub fn read(path: &Path) -> Result<Self> {
        let Some(text) = text_file::read(path)?.filter(|text| !text.trim().is_empty()) else {
            return Ok(Self::default());
        };
        let metadata: Self = serde_json::from_str(&text).with_context(|| format!("cannot use {}", path.display()))?;
        for key in metadata.others.keys().filter(|key| !DESCRIPTIVE.contains(&key.as_str())) {
            tracing::warn!("{}: the key `{key}` is not known, and has no effect", path.display());
        }
        Ok(metadata)
    }

    /// The first whose requirements the hosts meet.
    pub fn implementation(&self, location: &Location, features: &[String]) -> Result<Implementation> {
        let mut listed = match &self.implementations {
            Some(listed) => listed.clone(),
            None => vec![Implementation { name: location.sole_program()?, ..Implementation::default() }],
        };
        ensure!(!listed.is_empty(), "it lists no implementations");
        listed.retain(|it| !it.remote.unwrap_or(self.remote));
        ensure!(!listed.is_empty(), "it is a remote task, which acts on a device and not on a host");
        let mut lacks = Vec::new();
        for implementation in listed {
            let mut lacking = implementation.requirements.clone().unwrap_or_default();
            lacking.retain(|feature| feature != "shell" && !features.contains(feature));
            if lacking.is_empty() {
                return Ok(implementation);
            }
            lacks.push(format!("{} needs {}", implementation.name, lacking.join(" and ")));
        }
        bail!("{}; `--feature NAME` says that the hosts have one", lacks.join(", and "))
    }

    pub fn secrets_in(&self, given: &Map<Str, Value>) -> SecretTexts {
        let mut secrets = SecretTexts::default();
        for (name, _) in self.parameters.iter().flatten().filter(|(_, parameter)| parameter.sensitive) {
            if let Some(value) = given.get(name) {
                secrets.add_secret(value);
            }
        }
        let escaped: Vec<_> = secrets.texts().filter_map(|text| serde_json::to_string(text).ok()).collect();
        for json in &escaped {
            secrets.add_text(&json[1..json.len() - 1]);
        }
        secrets
    }
}
