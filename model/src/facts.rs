//! A node's facts, as they cross the wire and as people keep them in files.

use std::borrow::Cow;
use std::path::Path;

use anyhow::anyhow;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Str, Value, text_file, yaml};

/// The `facts_format` of a request that has a [`Freshness`]. Any other master refuses it, and so never compiles from
/// a stale fact.
pub const PARTLY_STALE: &str = "application/vnd.kukla.facts+json";
/// On every answer of a master that takes [`PARTLY_STALE`].
pub const TAKES_STALE_HEADER: &str = "x-kukla-stale-facts";
/// Beside a catalog: the positions in [`Freshness::fresh`] of the facts that it was compiled from.
pub const READ_HEADER: &str = "x-kukla-facts-read";

/// The facts that cost a node something to gather. A compile that reads a stale one is refused with status 409.
#[derive(Default, Serialize, Deserialize)]
pub struct Freshness {
    pub fresh: Vec<Pattern>,
    pub stale: Vec<Pattern>,
}

impl Freshness {
    pub fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.stale.is_empty()
    }
}

/// The name of a fact or, with a `*` at its end, how several names start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern(pub Str);

impl Pattern {
    pub fn prefix(&self) -> Option<&str> {
        self.0.strip_suffix('*')
    }

    /// Whether code that reads this name may mean such a fact.
    pub fn covers(&self, name: &str) -> bool {
        match self.prefix() {
            Some(prefix) => as_variable(name).starts_with(&*as_variable(prefix)),
            None => self.0.len() == name.len() && as_variable(&self.0) == as_variable(name),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other.prefix().unwrap_or(&other.0)) || other.covers(self.prefix().unwrap_or(&self.0))
    }
}

/// A template reads the fact `mtu_br-0` as `@mtu_br_0`.
pub fn as_variable(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return name.into();
    }
    name.bytes().map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' }).collect()
}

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
