//! A file that answers in place of the store, for a compile away from the master.

use std::path::Path;

use anyhow::{Context, Result};
use kukla_compiler::inventory::{Export, Filter};
use kukla_model::catalog::{Resource, capitalize_segments};
use kukla_model::{Hash, Map, Str, Value, yaml};
use kukla_system::disk;
use serde::Deserialize;

use super::{exports, resource};

/// Each answer is `None` where the file does not give it.
#[derive(Default)]
pub struct StandIn {
    pub server_facts: Map<Str, Value>,
    extensions: Map<Str, Hash>,
    /// By type, in the order of collection.
    exports: Option<Map<Str, Vec<Export>>>,
    queries: Vec<Query>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Contents {
    version: Option<u32>,
    server_facts: Map<Str, Value>,
    extensions: Map<Str, Hash>,
    exports: Option<Map<Str, Vec<Resource>>>,
    queries: Vec<Query>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    query: Value,
    answer: Value,
}

impl StandIn {
    /// Reads YAML or JSON.
    pub fn read(path: &Path) -> Result<Self> {
        let text = disk::require(path)?;
        Self::parse(text.trim_start_matches('\u{feff}')).with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let data = serde_json::to_value(yaml::load(text)?)?;
        let Contents { version, server_facts, extensions, exports, queries } = serde_json::from_value(data)?;
        anyhow::ensure!(version.is_none_or(|version| version == 1), "only `version: 1` is known");
        Ok(Self { server_facts, extensions, exports: exports.map(by_type), queries })
    }

    pub fn extensions(&self, node: &str) -> Option<&Hash> {
        self.extensions.get(node)
    }

    pub fn has_exports(&self) -> bool {
        self.exports.is_some()
    }

    pub fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Option<Vec<Export>> {
        Some(exports::select(self.exports.as_ref()?.get(type_name).map_or(&[], Vec::as_slice), filter, asker))
    }

    /// The query must be written as the code writes it.
    pub fn query(&self, query: &Value) -> Option<&Value> {
        self.queries.iter().find(|known| known.query == *query).map(|known| &known.answer)
    }
}

fn by_type(by_node: Map<Str, Vec<Resource>>) -> Map<Str, Vec<Export>> {
    let mut by_type = Map::<Str, Vec<Export>>::default();
    for (node, resources) in by_node {
        for mut export in resources {
            export.type_name = capitalize_segments(&export.type_name);
            let given = export.parameters.get("tag").into_iter().flat_map(Value::flattened).filter_map(Value::as_str);
            let tags = export.tags.iter().map(Str::as_str).chain(given).chain([export.type_name.as_str()]);
            export.tags = tags.map(|tag| tag.to_lowercase().into()).collect();
            let exports = by_type.entry(export.type_name.clone()).or_default();
            exports.push(Export { node: node.clone(), resource: resource::normalised(export) });
        }
    }
    by_type.values_mut().for_each(|exports| exports.sort_by(resource::collection_order));
    by_type
}
