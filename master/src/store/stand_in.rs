//! A file that answers in place of the master, for a compile away from it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kukla_compiler::classify::Classification;
use kukla_compiler::inventory::{Export, Filter};
use kukla_compiler::redaction::Redactor;
use kukla_compiler::values;
use kukla_model::catalog::{Resource, capitalize_segments};
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Hash, Map, Str, Value, yaml};
use kukla_system::disk;
use serde::{Deserialize, Serialize};

use super::{exports, resource};

const VERSION: u32 = 2;

/// The settings that change what code does, and that mean the same on any machine.
const SHARED_SETTINGS: [&str; 11] = [
    "compatibility",
    "data_binding_terminus",
    "digest_algorithm",
    "disable_per_environment_manifest",
    "immutable_node_data",
    "storeconfigs",
    "strict",
    "strict_hostname_checking",
    "strict_variables",
    "stringify_facts",
    "trusted_node_data",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StandIn {
    version: Option<u32>,
    pub settings: Map<Str, Value>,
    pub server_facts: Map<Str, Value>,
    pub extensions: Map<Str, Hash>,
    pub nodes: Map<Str, Assignment>,
    /// By exporting node. `None` where the file does not say.
    pub exports: Option<Map<Str, Vec<Resource>>>,
    pub queries: Vec<Answered>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answered {
    /// As the code writes it.
    pub query: Value,
    pub answer: Value,
}

/// What the master's classifier and its `trusted_external_command` say of a node.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assignment {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<Str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub classes: Map<Str, Map<Str, Value>>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub parameters: Map<Str, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external: Option<Value>,
    /// Why they failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// All nodes' exports, by type and in the order of collection.
pub struct Exports(Map<Str, Vec<Export>>);

impl StandIn {
    /// Reads YAML or JSON.
    pub fn read(path: &Path) -> Result<Self> {
        let text = disk::require(path)?;
        Self::parse(text.trim_start_matches('\u{feff}')).with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let data: serde_json::Value =
            serde_json::from_str(text).or_else(|_| anyhow::Ok(serde_json::to_value(yaml::load(text)?)?))?;
        let version = data["version"].as_u64().unwrap_or(1);
        ensure!((1..=VERSION.into()).contains(&version), "this release reads it up to `version: {VERSION}`");
        Ok(serde_json::from_value(data)?)
    }

    pub fn into_json(self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&Self { version: Some(VERSION), ..self })?)
    }

    pub fn query(&self, query: &Value) -> Option<&Value> {
        self.queries.iter().find(|known| known.query == *query).map(|known| &known.answer)
    }

    /// Adds the master's settings, unless these give their own.
    pub fn add_settings(&self, mut own: Settings) -> Result<Settings> {
        for (name, value) in &self.settings {
            if !SHARED_SETTINGS.contains(&name.as_str()) {
                bail!("`{name}` is not taken from a master; those are {}", SHARED_SETTINGS.join(", "));
            } else if !own.is_given(name) {
                own = own.with(name, &values::text(value))?;
            }
        }
        Ok(own)
    }
}

/// Those that a compile elsewhere must have too. The dialect may have been inferred.
pub fn shared_settings(settings: &Settings, dialect: Option<Dialect>) -> Map<Str, Value> {
    let is_shared = |name: &str| SHARED_SETTINGS.contains(&name) && (settings.is_given(name) || name == "storeconfigs");
    let given = settings.values().into_iter().filter(|(name, _)| is_shared(name));
    let dialect = dialect.map(|dialect| ("compatibility", dialect.as_str().into()));
    let mut shared: Map<Str, Value> = given.chain(dialect).map(|(name, value)| (name.into(), value)).collect();
    shared.sort_keys();
    shared
}

impl Assignment {
    pub fn of(classification: Result<Classification>, external: Option<Value>) -> Self {
        match classification {
            Ok(Classification { environment, classes, parameters }) => {
                Self { environment: Some(environment), classes, parameters, external, error: None }
            }
            Err(error) => Self { error: Some(format!("{error:#}")), ..Self::default() },
        }
    }

    pub(crate) fn without_secrets(self) -> Self {
        let redactor = Redactor::default();
        let hide = |parameters: Map<Str, Value>| redactor.resource(&Resource { parameters, ..Resource::default() });
        Self {
            classes: self.classes.into_iter().map(|(name, given)| (name, hide(given).parameters)).collect(),
            parameters: hide(self.parameters).parameters,
            external: self.external.map(|external| redactor.value(&external)),
            ..self
        }
    }
}

impl Exports {
    pub fn new(by_node: Map<Str, Vec<Resource>>) -> Self {
        let mut by_type = Map::<Str, Vec<Export>>::default();
        for (node, resources) in by_node {
            for mut export in resources {
                export.type_name = capitalize_segments(&export.type_name);
                let given = export.parameters.get("tag").into_iter().flat_map(Value::flattened);
                let tags = export.tags.iter().map(Str::as_str).chain(given.filter_map(Value::as_str));
                export.tags = tags.chain([export.type_name.as_str()]).map(|tag| tag.to_lowercase().into()).collect();
                let exports = by_type.entry(export.type_name.clone()).or_default();
                exports.push(Export { node: node.clone(), resource: resource::normalised(export) });
            }
        }
        for exports in by_type.values_mut() {
            exports.sort_by(resource::collection_order);
        }
        Self(by_type)
    }

    /// What a collector gets.
    pub fn select(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Vec<Export> {
        exports::select(self.0.get(type_name).map_or(&[], Vec::as_slice), filter, asker)
    }
}
