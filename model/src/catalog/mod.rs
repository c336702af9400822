//! A compiled catalog.

mod view;

use serde::{Deserialize, Deserializer, Serialize};

pub use view::{CatalogView, ResourceView, Stream};

use crate::{Map, Str, Value};

/// The value of `catalog_format` that Puppet 7 and 8 write.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Catalog {
    #[serde(default)]
    pub tags: Vec<Str>,
    pub name: Str,
    /// The time of the compile, or what `config_version` printed.
    #[serde(default)]
    pub version: Value,
    pub code_id: Option<Str>,
    pub catalog_uuid: Option<Str>,
    #[serde(default)]
    pub catalog_format: u32,
    /// 3 for a catalog that means what it would to Puppet 3's agent. Puppet has no such field.
    pub compatibility: Option<u8>,
    /// Any of its values may have been made from a decrypted one. Puppet has no such field.
    #[serde(default)]
    pub holds_secrets: bool,
    pub environment: Str,
    /// In manifest order, containers included.
    pub resources: Vec<Resource>,
    /// Containment only. Ordering is in the parameters `before`, `require`, `notify` and `subscribe`.
    pub edges: Vec<Edge>,
    #[serde(default)]
    pub classes: Vec<Str>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Resource {
    /// With each segment capitalised: `File`, `Apache::Vhost`.
    #[serde(rename = "type")]
    pub type_name: Str,
    pub title: Str,
    #[serde(default)]
    pub tags: Vec<Str>,
    pub file: Option<Str>,
    pub line: Option<u32>,
    #[serde(default)]
    pub exported: bool,
    #[serde(default)]
    pub kind: Kind,
    /// References are text such as `File[/etc/motd]`. The name variable is absent where it equals the title.
    #[serde(default, deserialize_with = "revived")]
    pub parameters: Map<Str, Value>,
    /// The parameters that were `Sensitive` as a whole. `parameters` holds them unwrapped.
    #[serde(default)]
    pub sensitive_parameters: Vec<Str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Class,
    DefinedType,
    CompilableType,
    #[default]
    #[serde(other)]
    Unknown,
}

/// `source` contains `target`. Both are references such as `Class[Ntp]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge<Text = Str> {
    pub source: Text,
    pub target: Text,
}

impl Catalog {
    pub fn is_of_puppet_3(&self) -> bool {
        self.compatibility == Some(3)
    }
}

impl Resource {
    pub fn reference(&self) -> Str {
        reference(&self.type_name, &self.title)
    }
}

/// Whether a parameter is this boolean, or its text.
pub fn is_set(resource: &Resource, name: &str, wanted: bool) -> bool {
    let value = resource.parameters.get(name);
    value.and_then(|value| value.as_bool().or_else(|| value.as_str()?.parse().ok())) == Some(wanted)
}

/// `File[/etc/motd]` from its two parts.
pub fn reference(type_name: &str, title: &str) -> Str {
    let mut text = Str::with_capacity(type_name.len() + title.len() + 2);
    for part in [type_name, "[", title, "]"] {
        text.push_str(part);
    }
    text
}

/// The type and the title of `File[/etc/motd]`.
pub fn split_reference(text: &str) -> Option<(&str, &str)> {
    let (type_name, title) = text.strip_suffix(']')?.split_once('[')?;
    (!type_name.is_empty() && !type_name.contains(']') && !title.is_empty()).then_some((type_name, title))
}

/// `apache::vhost` as a catalog spells it: `Apache::Vhost`.
pub fn capitalize_segments(name: &str) -> Str {
    let mut text = Str::from(name);
    let letters = text.make_mut();
    letters.make_ascii_lowercase();
    let after_colons = name.bytes().zip(1..).filter(|&(byte, _)| byte == b':').map(|(_, next)| next);
    for start in std::iter::once(0).chain(after_colons) {
        if let Some(initial) = letters.get_mut(start..=start) {
            initial.make_ascii_uppercase();
        }
    }
    text
}

fn revived<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<Str, Value>, D::Error> {
    let mut parameters = Map::<Str, Value>::deserialize(deserializer)?;
    for value in parameters.values_mut() {
        *value = std::mem::take(value).revived();
    }
    Ok(parameters)
}
