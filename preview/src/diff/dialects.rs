//! Which differences between a catalog of Puppet 3 and a later one an agent would not notice.
//!
//! Puppet 3 writes a number as a string, and an array of one as its item. Nearly every attribute takes either form.

use itertools::Itertools;
use kukla_compiler::values::text;
use kukla_model::Value;
use kukla_model::catalog::Resource;

/// An agent refuses anything but a string for these.
const ONLY_STRINGS: [(&str, &str); 3] = [("File", "content"), ("File", "mode"), ("Exec", "umask")];
/// The order of their items means nothing.
const SETS: [&str; 5] = ["before", "notify", "require", "subscribe", "tag"];

pub fn is_same(resource: &Resource, name: &str, old: &Value, new: &Value) -> bool {
    if SETS.contains(&name) {
        let members =
            |value: &Value| value.flattened().filter(|it| !it.is_undef()).map(text).sorted().dedup().collect_vec();
        return members(old) == members(new);
    }
    match (resource.type_name.as_str(), name) {
        // An array is the words of a command that meets no shell.
        ("Exec", "command") => false,
        attribute if ONLY_STRINGS.contains(&attribute) => unwrapped(old) == unwrapped(new),
        _ => is_alike(unwrapped(old), unwrapped(new)),
    }
}

fn unwrapped(value: &Value) -> &Value {
    if let Some([only]) = value.as_array() { only } else { value }
}

fn is_alike(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| is_alike(old, new))
        }
        (Value::Hash(old), Value::Hash(new)) => {
            let is_in_new = |(key, value)| new.iter().any(|(other, its)| is_alike(key, other) && is_alike(value, its));
            old.len() == new.len() && old.iter().all(is_in_new)
        }
        (Value::String(spelling), scalar @ (Value::Int(_) | Value::Float(_) | Value::Bool(_)))
        | (scalar @ (Value::Int(_) | Value::Float(_) | Value::Bool(_)), Value::String(spelling)) => {
            *spelling == text(scalar)
        }
        _ => old == new,
    }
}
