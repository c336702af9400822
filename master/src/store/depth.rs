//! How deeply what one node stores may nest, so that it cannot fail another that reads it.
//!
//! A compile's values, and Puppet's JSON, may be 100 levels deep. Each limit leaves room for the next step: a fact is
//! put in a query's rows, those in an exported resource, and that in its collector's catalog.

use kukla_model::Value;

pub const FACT: usize = 64;
pub const PARAMETER: usize = 80;

/// Levels are counted as JSON has them, where some values take two.
pub fn fits(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels >= 1 && items.iter().all(|item| fits(item, levels - 1)),
        Value::Hash(entries) => {
            let is_plain = entries.keys().all(|key| key.as_str().is_some_and(|key| !key.starts_with("__p")));
            let left = levels.checked_sub(if is_plain { 1 } else { 2 });
            left.is_some_and(|left| entries.iter().all(|(key, value)| fits(key, left) && fits(value, left)))
        }
        Value::Sensitive(inner) => levels >= 1 && fits(inner, levels - 1),
        Value::Deferred(call) => levels >= 2 && call.arguments.iter().all(|argument| fits(argument, levels - 2)),
        Value::Rich(rich) => fits(&rich.to_wire(), levels),
        _ => true,
    }
}
