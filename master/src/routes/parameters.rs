//! The parameters of a request, from its URL and its form.

use std::borrow::Cow;

use anyhow::Result;

use crate::refusal;

/// More than any agent sends, with a long `ignore` list.
const MAX_PARAMETERS: usize = 1000;

#[derive(Debug)]
pub struct Parameters<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Parameters<'a> {
    /// The URL's come first, since those are what `auth.conf` has judged.
    pub fn new(uri: &'a axum::http::Uri, form: &'a [u8]) -> Self {
        let query = uri.query().unwrap_or_default().as_bytes();
        Self(form_urlencoded::parse(query).chain(form_urlencoded::parse(form)).take(MAX_PARAMETERS).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn environment(&self) -> Result<&str> {
        self.get("environment").ok_or_else(|| refusal!(BAD_REQUEST, "An environment parameter must be specified"))
    }

    pub fn parsed<T>(&self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let parsed = |text| parse(text).ok_or_else(|| refusal!(BAD_REQUEST, "`{name}` cannot be `{text}`"));
        self.get(name).map(parsed).transpose()
    }
}
