//! Reads Puppet Server's HOCON files as one JSON value. Every scalar becomes text, since HOCON converts them freely.

use anyhow::{Result, anyhow, ensure};
use hocon_rs::raw::field::ObjectField;
use hocon_rs::raw::raw_object::RawObject;
use hocon_rs::raw::raw_value::RawValue;
use hocon_rs::{Config, ConfigOptions};
use serde_json::Value as Json;

#[derive(Default)]
pub struct Document(Json);

pub fn parse(text: &str) -> Result<RawObject> {
    let tree = kukla_model::hocon::parse(text).map_err(|error| anyhow!("this is not HOCON: {error}"))?;
    // An included file that is not found would be passed over in silence, with any rules in it.
    ensure!(!has_include(&tree), "`include` is not supported; put that file in conf.d, where every file is read");
    Ok(tree)
}

impl Document {
    /// Later trees override earlier ones, and `${...}` sees them all and the environment variables.
    pub fn merged(trees: impl IntoIterator<Item = RawObject>) -> Result<Self> {
        let mut config = Config::new(Some(ConfigOptions::new(true, Vec::new())));
        for tree in trees {
            config.add_object(tree);
        }
        Ok(Self(as_text(config.resolve().map_err(|error| anyhow!("{error}"))?)))
    }

    /// The value at a dotted path, or null.
    pub fn get(&self, path: &str) -> &Json {
        path.split('.').fold(&self.0, |value, key| &value[key])
    }
}

fn has_include(tree: &RawObject) -> bool {
    fn within(value: &RawValue) -> bool {
        match value {
            RawValue::Object(tree) => has_include(tree),
            RawValue::Array(items) => items.0.iter().any(within),
            RawValue::Concat(parts) => parts.get_values().iter().any(within),
            RawValue::AddAssign(value) => within(value),
            _ => false,
        }
    }
    tree.0.iter().any(|field| match field {
        ObjectField::Inclusion { .. } => true,
        ObjectField::KeyValue { value, .. } => within(value),
        ObjectField::NewlineComment(_) => false,
    })
}

fn as_text(value: Json) -> Json {
    match value {
        Json::Bool(_) | Json::Number(_) => value.to_string().into(),
        Json::Array(items) => items.into_iter().map(as_text).collect(),
        Json::Object(fields) => fields.into_iter().map(|(key, value)| (key, as_text(value))).collect(),
        Json::Null | Json::String(_) => value,
    }
}
