//! How PostgreSQL compares and prints JSON, which shows through in PuppetDB's answers.

use std::cmp::Ordering;

use kukla_model::Value;

/// A total order: by kind first, and among arrays or hashes by size.
pub fn order(left: &Value, right: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::String(_) => (1, 0),
        Value::Int(_) | Value::Float(_) => (2, 0),
        Value::Bool(flag) => (3, usize::from(*flag)),
        Value::Array(items) => (4, items.len()),
        Value::Hash(entries) => (5, entries.len()),
        _ => (0, 0),
    };
    match (left, right, number(left).zip(number(right))) {
        (Value::String(left), Value::String(right), _) => left.cmp(right),
        (.., Some((left, right))) => left.total_cmp(&right),
        _ => rank(left).cmp(&rank(right)),
    }
}

pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) => number(left) == number(right),
        _ => left == right,
    }
}

/// The operator `@>`: whether `whole` has every item and entry of `part`.
pub fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Array(items), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| contains(item, wanted)))
        }
        (Value::Hash(entries), Value::Hash(wanted)) => {
            wanted.iter().all(|(key, wanted)| entries.get(key).is_some_and(|value| contains(value, wanted)))
        }
        _ => equal(whole, part),
    }
}

/// With a space after each comma and colon, and shorter keys first.
pub fn text(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(", ")),
        Value::Hash(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_key(|(key, _)| key.as_str().map(|key| (key.len(), key)));
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{}: {}", text(key), text(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        scalar => serde_json::json!(scalar).to_string(),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}
