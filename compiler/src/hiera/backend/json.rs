//! JSON, with Ruby's idea of which numbers are integers.

use kukla_model::yaml::Foreign;
use kukla_model::{Map, Str, Value};
use serde_json::Result;
use serde_json::value::RawValue;

pub fn parse(text: &str) -> Result<Value> {
    with_integers(text.trim(), serde_json::from_str(text)?)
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
