//! Typed access to one object of a HOCON document.

use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde_json::Value as Json;

/// An absent section is empty.
#[derive(Clone, Copy)]
pub struct Section<'a>(pub &'a Json);

impl<'a> Section<'a> {
    pub fn has(self, key: &str) -> bool {
        !self.0[key].is_null()
    }

    pub fn inner(self, key: &str) -> Self {
        Self(&self.0[key])
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Section<'a>)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), Self(value)))
    }

    /// The items of a list. A single value is a list of one.
    pub fn items(self) -> impl Iterator<Item = Section<'a>> {
        let items = match self.0 {
            Json::Null => &[],
            Json::Array(items) => items.as_slice(),
            one => std::slice::from_ref(one),
        };
        items.iter().map(Self)
    }

    pub fn texts(self) -> Result<Vec<String>> {
        self.items().map(|item| item.0.as_str().map(String::from).context("expected text or a list of texts")).collect()
    }

    pub fn text(self, key: &str) -> Result<Option<&'a str>> {
        match &self.0[key] {
            Json::Null => Ok(None),
            Json::String(text) => Ok(Some(text)),
            _ => bail!("`{key}` must be a single value"),
        }
    }

    pub fn parsed<T: FromStr>(self, key: &str) -> Result<Option<T>> {
        self.text(key)?.map(|text| text.parse().ok().with_context(|| format!("`{key}` cannot be `{text}`"))).transpose()
    }

    pub fn flag(self, key: &str) -> Result<Option<bool>> {
        match self.text(key)? {
            None => Ok(None),
            Some("true" | "yes" | "on") => Ok(Some(true)),
            Some("false" | "no" | "off") => Ok(Some(false)),
            Some(other) => bail!("`{key}` must be true or false, not `{other}`"),
        }
    }

    /// Refuses any other key, since a rule that is half understood may allow too much.
    pub fn allow_only(self, known: &[&str]) -> Result<()> {
        match self.entries().find(|(key, _)| !known.contains(key)) {
            Some((key, _)) => bail!("`{key}` is not supported"),
            None => Ok(()),
        }
    }
}
