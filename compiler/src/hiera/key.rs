//! Keys with dots, which dig into a value: `users.amy.groups.0`, `sysctl."net.ipv4.ip_forward"`.

use kukla_model::Value;

use crate::{Error, Result, bail};

/// A key or a variable's name, split at its unquoted dots.
pub struct DottedKey<'a> {
    pub text: &'a str,
    pub root: &'a str,
    /// Strings and integers.
    pub segments: Vec<Value>,
}

impl<'a> DottedKey<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut key = Self { text, root: text, segments: Vec::new() };
        if memchr::memchr3(b'.', b'"', b'\'', text.as_bytes()).is_none() {
            return Ok(key);
        }
        let malformed = || Error::new(format!("syntax error in the key `{text}`: check its dots and quotes"));
        let (root, mut rest) = segment(text).ok_or_else(malformed)?;
        key.root = root.text;
        while !rest.is_empty() {
            let (next, after) = rest.strip_prefix('.').and_then(segment).ok_or_else(malformed)?;
            let index = next.text.parse::<i64>().ok().filter(|_| !next.is_quoted);
            key.segments.push(index.map_or_else(|| next.text.into(), Value::Int));
            rest = after;
        }
        Ok(key)
    }

    /// The module whose own data may hold this key.
    pub fn module(&self) -> Option<&'a str> {
        let colon = self.root.as_bytes().windows(2).position(|pair| pair == b"::")?;
        self.root.get(..colon)
    }

    /// Follows the segments from the value of the root.
    pub fn dig<'v>(&self, value: &'v Value) -> Result<Option<&'v Value>> {
        let mut current = value;
        for segment in &self.segments {
            let next = match (current, segment) {
                (Value::Undef, _) => None,
                (Value::Hash(entries), _) => entries.get(segment),
                (Value::Array(items), Value::Int(index)) => usize::try_from(*index).ok().and_then(|at| items.get(at)),
                _ => bail!("cannot read {segment:?} of `{}`: expected a Hash, got {}", self.text, current.type_name()),
            };
            let Some(next) = next else { return Ok(None) };
            current = next;
        }
        Ok(Some(current))
    }

    /// The smallest value of the root in which `dig` finds `value`.
    pub fn bury(&self, value: Value) -> Result<Value> {
        const MAX_INDEX: usize = 1_000_000;
        self.segments.iter().rev().try_fold(value, |inner, segment| match segment.as_int().map(usize::try_from) {
            None => Ok(Value::hash_of([(segment.clone(), inner)])),
            Some(Ok(index @ ..=MAX_INDEX)) => Ok(Value::array(std::iter::repeat_n(Value::Undef, index).chain([inner]))),
            Some(_) => bail!("an index in `{}` is not between 0 and {MAX_INDEX}", self.text),
        })
    }

    /// The root and the segments, as a `data_dig` function takes them.
    pub fn to_array(&self) -> Value {
        Value::array(std::iter::once(self.root.into()).chain(self.segments.iter().cloned()))
    }
}

struct Segment<'a> {
    text: &'a str,
    is_quoted: bool,
}

/// Takes one segment off the front. Space around a segment is not part of it.
fn segment(text: &str) -> Option<(Segment<'_>, &str)> {
    for quote in ['"', '\''] {
        if let Some(opened) = text.trim_start().strip_prefix(quote) {
            let (inner, rest) = opened.split_once(quote).filter(|(inner, _)| !inner.is_empty())?;
            return Some((Segment { text: inner, is_quoted: true }, rest.trim_start()));
        }
    }
    let (bare, rest) = text.split_at(text.find(['.', '"', '\'']).unwrap_or(text.len()));
    (!bare.is_empty()).then(|| (Segment { text: bare.trim(), is_quoted: false }, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_keep_dots_and_digits_as_text() {
        let key = DottedKey::parse(r#"'a.b::c'. d .0."1""#).unwrap();
        assert_eq!((key.root, key.module()), ("a.b::c", Some("a.b")));
        assert_eq!(key.segments, ["d".into(), 0.into(), "1".into()]);
        assert_eq!(key.dig(&key.bury(7.into()).unwrap()).unwrap(), Some(&7.into()));
    }

    #[test]
    fn stray_dots_and_quotes_are_errors() {
        for text in [".a", "a.", "a..b", "a'b", "'a", "a.''", "'a'b"] {
            assert!(DottedKey::parse(text).is_err(), "{text}");
        }
    }
}
