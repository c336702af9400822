//! HOCON. The order of keys shows in catalogs, so values are built from the parser's tree, in the Ruby gem's order.

use hocon_rs::raw::field::ObjectField;
use hocon_rs::raw::raw_object::RawObject;
use hocon_rs::raw::raw_value::RawValue;
use kukla_model::yaml::{Foreign, MAX_DEPTH};
use kukla_model::{Hash, Value};

use crate::{Error, Result, bail};

pub fn parse(text: &str) -> Result<Value> {
    let tree = kukla_model::hocon::parse(text);
    object(&tree.map_err(|error| Error::new(format!("invalid HOCON: {error}")))?, 0)
}

fn object(tree: &RawObject, depth: usize) -> Result<Value> {
    let mut entries = Hash::default();
    for field in &tree.0 {
        let (path, raw) = match field {
            ObjectField::KeyValue { key, value, .. } => (key.as_path(), value),
            ObjectField::Inclusion { .. } => return Err(Error::unsupported("`include` in HOCON is not supported")),
            ObjectField::NewlineComment(_) => continue,
        };
        let Some((key, rest)) = path.split_first() else { continue };
        let nested = rest.iter().rfold(value(raw, depth + path.len())?, |inner, key| Value::hash_of([(*key, inner)]));
        let slot = entries.entry((*key).into()).or_default();
        *slot = over(&nested, slot);
    }
    Ok(entries.into())
}

fn value(raw: &RawValue, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        bail!("HOCON is nested more than {MAX_DEPTH} deep");
    }
    Ok(match raw {
        RawValue::Object(tree) => object(tree, depth)?,
        RawValue::Array(items) => items.0.iter().map(|item| value(item, depth + 1)).collect::<Result<Vec<_>>>()?.into(),
        RawValue::Null => Value::Undef,
        RawValue::Boolean(flag) => (*flag).into(),
        RawValue::Number(number) => {
            let float = number.as_f64().unwrap_or_default();
            match number.as_i64() {
                Some(exact) => exact.into(),
                None if float.fract() != 0.0 => float.into(),
                None if float.abs() < i64::MAX as f64 => (float as i64).into(),
                None => Value::rich(Foreign::BigInteger(number.to_string().into())),
            }
        }
        RawValue::String(text) => text.as_path().join(".").into(),
        RawValue::Concat(parts) => {
            let spaces = parts.get_spaces().iter().map(|space| space.as_deref().unwrap_or_default()).chain([""]);
            let words = parts.get_values().iter().zip(spaces).map(|(part, space)| Ok(word(part)? + space));
            words.collect::<Result<String>>()?.into()
        }
        RawValue::Substitution(_) | RawValue::AddAssign(_) => {
            return Err(Error::unsupported("`${...}` and `+=` in HOCON are not supported"));
        }
    })
}

/// A part of an unquoted text such as `10 seconds`.
fn word(raw: &RawValue) -> Result<String> {
    match raw {
        RawValue::Object(_) | RawValue::Array(_) => {
            Err(Error::unsupported("joining arrays or objects in HOCON is not supported"))
        }
        RawValue::Null | RawValue::Boolean(_) | RawValue::Number(_) => Ok(raw.to_string()),
        _ => Ok(value(raw, 0)?.as_str().unwrap_or_default().to_owned()),
    }
}

/// A repeated key replaces its value, except that two objects merge, with the later one's keys first.
fn over(later: &Value, earlier: &Value) -> Value {
    let (Some(later_entries), Some(earlier_entries)) = (later.as_hash(), earlier.as_hash()) else {
        return later.clone();
    };
    let mut merged = later_entries.clone();
    for (key, old) in earlier_entries {
        merged.entry(key.clone()).and_modify(|new| *new = over(new, old)).or_insert_with(|| old.clone());
    }
    merged.into()
}
