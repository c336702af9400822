//! A node's facts, as they cross the wire and as people keep them in files.

use std::path::Path;

use anyhow::anyhow;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Str, Value, text_file, yaml};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub name: Str,
    /// A hash.
    pub values: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expiration: Option<Timestamp>,
}

impl Facts {
    /// Facts gathered just now.
    pub fn new(name: Str, values: Value) -> Self {
        let now = Timestamp::now();
        Self { name, values, timestamp: Some(now), expiration: now.checked_add(SignedDuration::from_mins(30)).ok() }
    }

    /// Reads JSON or YAML that holds either the facts themselves or `{name, values}`.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::parse(&text_file::require(path)?)
            .map_err(|why| anyhow!("cannot read facts from {}: {why}", path.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let data = serde_json::from_str(text).or_else(|_| yaml::load_dump(text)).map_err(|error| error.to_string())?;
        let (name, values) = match (data.get("name").and_then(Value::as_str), data.get("values")) {
            (Some(name), Some(values)) => (name.into(), values.clone()),
            _ => (Str::new(), data),
        };
        match values {
            Value::Hash(_) => Ok(Self { name, values, timestamp: None, expiration: None }),
            other => Err(format!("expected a Hash, found {}", other.type_name())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_may_be_bare_or_wrapped() {
        let dumped = "--- !ruby/object:Puppet::Node::Facts\nname: web\nvalues:\n  kernel: Linux\n";
        for text in [r#"{"kernel": "Linux", "name": "x"}"#, r#"{"name": "a", "values": {"kernel": "Linux"}}"#, dumped] {
            assert_eq!(Facts::parse(text).unwrap().values.get("kernel"), Some(&"Linux".into()));
        }
        assert_eq!(Facts::parse("[1]").unwrap_err(), "expected a Hash, found Array");
    }
}
