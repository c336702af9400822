//! JSON as Ruby reads it: with comments, with any character after a backslash, and with its idea of an integer.

use serde_json::Result;
use serde_json::value::RawValue;

use crate::yaml::Foreign;
use crate::{Map, Str, Value};

pub fn load(text: &str) -> Result<Value> {
    load_standard(text).or_else(|_| load_standard(&standard(text)))
}

fn load_standard(text: &str) -> Result<Value> {
    with_integers(text.trim(), serde_json::from_str(text)?)
}

/// Blanks out comments, and drops each backslash that starts no escape. Lines keep their numbers.
fn standard(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    let mut is_in_string = false;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if !is_in_string && first == '/' {
            let Some(comment) = comment_at(rest) else { return out + rest };
            out.extend(comment.chars().map(|c| if c == '\n' { c } else { ' ' }));
            length = comment.len();
        } else if is_in_string && first == '\\' {
            if rest[1..].starts_with(['"', '\\', 'b', 'f', 'n', 'r', 't', 'u']) {
                length = 2;
                out.push_str(&rest[..length]);
            }
        } else {
            is_in_string ^= first == '"';
            out.push(first);
        }
        rest = &rest[length..];
    }
    out
}

/// One that does not end is none.
fn comment_at(text: &str) -> Option<&str> {
    let (_, closer) = [("//", "\n"), ("/*", "*/")].into_iter().find(|(opener, _)| text.starts_with(opener))?;
    Some(&text[..2 + text[2..].find(closer)? + closer.len()])
}

/// `-0` and integers beyond 64 bits were read as floats, so the text of each float that may be one is looked at.
fn with_integers(text: &str, read: Value) -> Result<Value> {
    Ok(match &read {
        _ if !may_hide_integer(&read) => read,
        Value::Array(items) => {
            let texts: Vec<&RawValue> = serde_json::from_str(text)?;
            let items = texts.iter().zip(items.iter()).map(|(text, item)| with_integers(text.get(), item.clone()));
            items.collect::<Result<Vec<_>>>()?.into()
        }
        Value::Hash(entries) => {
            let texts: Map<Str, &RawValue> = serde_json::from_str(text)?;
            let values = texts.values().zip(entries.values());
            let values = values.map(|(text, value)| with_integers(text.get(), value.clone()));
            Value::hash_of(entries.keys().cloned().zip(values.collect::<Result<Vec<_>>>()?))
        }
        _ if text.contains(['.', 'e', 'E']) => read,
        _ => text.parse().map_or_else(|_| Value::rich(Foreign::BigInteger(text.into())), Value::Int),
    })
}

fn may_hide_integer(value: &Value) -> bool {
    match value {
        Value::Float(number) => number.abs() >= i64::MAX as f64 || (*number == 0.0 && number.is_sign_negative()),
        Value::Array(items) => items.iter().any(may_hide_integer),
        Value::Hash(entries) => entries.values().any(may_hide_integer),
        _ => false,
    }
}
