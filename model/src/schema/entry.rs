//! A built-in type is a few words of text until it is first asked for.

use std::sync::OnceLock;

use super::{Schema, TitleRule};
use crate::Str;

pub(super) struct Entry {
    pub name: &'static str,
    properties: &'static str,
    parameters: &'static str,
    keys: &'static str,
    isomorphic: bool,
    title: fn() -> TitleRule,
    schema: OnceLock<Schema>,
}

impl Entry {
    pub const fn new(name: &'static str, properties: &'static str, parameters: &'static str) -> Self {
        let title = || TitleRule::Whole;
        Self { name, properties, parameters, keys: "name", isomorphic: true, title, schema: OnceLock::new() }
    }

    pub const fn keys(mut self, keys: &'static str) -> Self {
        self.keys = keys;
        self
    }

    pub const fn repeatable(mut self) -> Self {
        self.isomorphic = false;
        self
    }

    pub const fn titled(mut self, title: fn() -> TitleRule) -> Self {
        self.title = title;
        self
    }

    pub fn schema(&self) -> &Schema {
        let words = |text: &'static str| text.split_ascii_whitespace().map(Str::from);
        self.schema.get_or_init(|| Schema {
            name: self.name.into(),
            properties: words(self.properties).collect(),
            parameters: words(self.parameters).collect(),
            key_attributes: words(self.keys).collect(),
            isomorphic: self.isomorphic,
            title: (self.title)(),
        })
    }
}
