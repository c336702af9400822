//! The parameters of a request, from its URL and its form.

use anyhow::Result;
use bstr::{ByteSlice, ByteVec};

use crate::refusal;

/// More than any agent sends, with a long `ignore` list.
const MAX_PARAMETERS: usize = 1000;

#[derive(Debug)]
pub struct Parameters(Vec<(String, String)>);

/// Undoes the escapes of a form. Facts are long and full of them, and `form_urlencoded` takes twice as long.
pub fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut plain = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        if let [b'%', high, low, rest @ ..] = text
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            plain.push((high * 16 + low) as u8);
            text = rest;
        } else {
            plain.push(if *first == b'+' { b' ' } else { *first });
            text = rest;
        }
    }
    plain
}

impl Parameters {
    /// The URL's come first, since those are what `auth.conf` has judged.
    pub fn new(uri: &axum::http::Uri, form: &[u8]) -> Self {
        let query = uri.query().unwrap_or_default().as_bytes();
        let pairs = query.split_str("&").chain(form.split_str("&")).filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once_str("=").unwrap_or((pair, b"")));
        let text = |escaped| unescaped(escaped).into_string_lossy();
        Self(pairs.map(|(name, value)| (text(name), text(value))).take(MAX_PARAMETERS).collect())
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// The rules of `auth.conf` read a query with `form_urlencoded`, and must see what the routes see.
        #[test]
        fn a_form_is_read_as_the_rules_read_it(form in "([&=+%a2Fé]|%2B|%c3|%A9|%25){0,20}") {
            let expected: Vec<_> = form_urlencoded::parse(form.as_bytes()).into_owned().collect();
            prop_assert_eq!(Parameters::new(&Default::default(), form.as_bytes()).0, expected);
        }
    }
}
