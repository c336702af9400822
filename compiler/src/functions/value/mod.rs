//! The functions of Puppet that work on values alone, and declare nothing.

mod collections;
mod commands;
mod digests;
mod files;
mod navigation;
mod numbers;
mod ordering;
mod patterns;
mod scanf;
mod text;
mod traversal;
mod typing;

use kukla_model::Value;

pub(super) use commands::output;
pub(super) use digests::{hex_digest, rand_count};
pub(super) use files::contents;
pub(super) use navigation::get;
pub(super) use patterns::{regex, substitute};
pub(super) use text::{joined, shell_words};
pub(super) use typing::spelled_type;

use super::Builtin;
use crate::types::Type;
use crate::values;
use crate::values::Reference;

pub(super) static TOPICS: [&[Builtin]; 12] = [
    collections::ALL,
    commands::ALL,
    digests::ALL,
    files::ALL,
    navigation::ALL,
    numbers::ALL,
    ordering::ALL,
    patterns::ALL,
    scanf::ALL,
    text::ALL,
    traversal::ALL,
    typing::ALL,
];

/// What Puppet's oldest functions see of an argument. Undef is an empty string, unless it is inside a collection.
pub(super) fn legacy_argument(value: &Value) -> Value {
    if value.is_undef() { "".into() } else { simplified(value) }
}

/// Patterns, bytes, times, versions and references become text.
fn simplified(value: &Value) -> Value {
    match value {
        Value::Array(items) => Value::array(items.iter().map(simplified)),
        Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, value)| (simplified(key), simplified(value)))),
        Value::Regex(_) | Value::Binary(_) => values::text(value).into(),
        Value::Rich(_) if Type::Scalar.is_instance(value) => values::text(value).into(),
        _ => Type::of(value).and_then(Reference::to).map_or_else(|| value.clone(), |reference| reference.text().into()),
    }
}
