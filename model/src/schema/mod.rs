//! What a compile needs to know about a resource type: its attributes, and what identifies a resource of it.

mod builtin;
mod entry;
mod puppet3;
pub mod stand_in;
mod title;

use serde::{Deserialize, Serialize};

pub use builtin::{builtin, builtin_names, is_core, is_replaceable, of};
pub use title::{TitleError, TitlePattern, TitleRule, TitleValues};

use crate::{Set, Str};

/// The attributes that every resource type, class and defined type accepts.
pub const METAPARAMETERS: [&str; 11] =
    ["alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage", "subscribe", "tag"];

pub fn is_metaparameter(name: &str) -> bool {
    METAPARAMETERS.contains(&name)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    /// In lower case.
    pub name: Str,
    /// The attributes that describe state, in the order that an agent brings them into line.
    pub properties: Set<Str>,
    /// The attributes that only steer how that is done.
    pub parameters: Set<Str>,
    /// The attributes that together identify a resource, sorted by name as in Puppet's uniqueness key.
    pub key_attributes: Vec<Str>,
    /// Whether two resources with equal key attributes are duplicates. Two `exec`s may run the same command.
    pub isomorphic: bool,
    pub title: TitleRule,
}

impl Schema {
    /// Whether a resource of this type may set the attribute. `name` and the metaparameters always count.
    pub fn accepts(&self, attribute: &str) -> bool {
        self.properties.contains(attribute)
            || self.parameters.contains(attribute)
            || attribute == "name"
            || is_metaparameter(attribute)
    }

    /// The type's own attributes, without the metaparameters.
    pub fn attributes(&self) -> impl Iterator<Item = &Str> {
        self.properties.iter().chain(&self.parameters)
    }

    /// The attribute that `name` stands for: the only key attribute, or else `name` itself.
    pub fn namevar(&self) -> &str {
        match self.key_attributes.as_slice() {
            [only] => only,
            _ => "name",
        }
    }
}
