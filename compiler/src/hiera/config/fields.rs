//! Reads one mapping of `hiera.yaml`, with errors that point into the file.

use std::sync::Arc;

use kukla_model::value::Key;
use kukla_model::{Hash, Str, Value};

use crate::source::Source;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub entries: &'a Hash,
    source: &'a Arc<Source>,
}

impl<'a> Fields<'a> {
    pub fn new(value: &'a Value, source: &'a Arc<Source>) -> Result<Self> {
        let Some(entries) = value.as_hash() else {
            let error = Error::new(format!("hiera.yaml has {value:?} where it should have a mapping"));
            return Err(error.at(super::locate(source, value.as_str().unwrap_or("hierarchy"))));
        };
        Ok(Self { entries, source })
    }

    pub fn error(self, near: &str, message: impl Into<String>) -> Error {
        Error::new(message).at(super::locate(self.source, near))
    }

    pub fn allow_only(self, known: &[&str]) -> Result<Self> {
        let mut keys = self.entries.keys().map(|key| key.as_str().unwrap_or_default());
        match keys.find(|key| !known.contains(key)) {
            Some(key) => Err(self.error(key, format!("hiera.yaml has no key `{key}` here")).suggest(key, known)),
            None => Ok(self),
        }
    }

    /// A null counts as absent.
    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.entries.get(&Key(key)).filter(|value| !value.is_undef())
    }

    /// The one of these keys that is present.
    pub fn one_of<'k>(self, keys: &[&'k str]) -> Result<Option<&'k str>> {
        let mut present = keys.iter().copied().filter(|key| self.get(key).is_some());
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => {
                Err(self.error(second, format!("`{first}` and `{second}` exclude each other")))
            }
            (first, _) => Ok(first),
        }
    }

    pub fn text(self, key: &str) -> Result<Option<Str>> {
        self.get(key).map(|value| self.as_text(key, value)).transpose()
    }

    pub fn required_text(self, key: &str) -> Result<Str> {
        self.text(key)?.ok_or_else(|| self.error("hierarchy", format!("a level of the hierarchy has no `{key}`")))
    }

    fn as_text(self, key: &str, value: &Value) -> Result<Str> {
        match value {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            _ => Err(self.error(key, format!("`{key}` expects a string that is not empty, got {}", value.type_name()))),
        }
    }

    pub fn list(self, key: &str) -> Result<Option<&'a [Value]>> {
        let list =
            |value: &'a Value| value.as_array().ok_or_else(|| self.error(key, format!("`{key}` expects a list")));
        self.get(key).map(list).transpose()
    }

    pub fn texts(self, key: &str) -> Result<Option<Vec<Str>>> {
        self.list(key)?.map(|items| items.iter().map(|item| self.as_text(key, item)).collect()).transpose()
    }

    pub fn text_or_texts(self, key: &str) -> Result<Option<Vec<Str>>> {
        match self.get(key) {
            Some(Value::Array(_)) => self.texts(key),
            _ => Ok(self.text(key)?.map(|text| vec![text])),
        }
    }

    pub fn mapping(self, key: &str) -> Result<Option<Self>> {
        self.get(key).map(|value| Self::new(value, self.source)).transpose()
    }

    pub fn mappings(self, key: &str) -> Result<Option<Vec<Self>>> {
        self.list(key)?.map(|items| items.iter().map(|item| Self::new(item, self.source)).collect()).transpose()
    }
}
