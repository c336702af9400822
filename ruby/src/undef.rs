//! Puppet 3 has two kinds of nothing. Its `undef` is Ruby's `:undef`, and Ruby's `nil` is [`Value::nil`].
//!
//! Where a value stands for Ruby's own, as in a message or in `format`, `Value::Undef` is `nil` in every dialect.

use kukla_model::Value;

use crate::format::Symbol;

pub fn symbol() -> Value {
    Value::rich(Symbol("undef".into()))
}

/// A value of Puppet 3's, as Ruby has it.
pub fn to_ruby(value: &Value) -> Value {
    replace(value, |leaf| if leaf.is_undef() { Some(symbol()) } else { leaf.is_nil().then_some(Value::Undef) })
}

/// A value of Ruby's, as Puppet 3 has it.
pub fn from_ruby(value: &Value) -> Value {
    replace(value, |leaf| match leaf.as_rich() {
        Some(Symbol(name)) if name == "undef" => Some(Value::Undef),
        _ => leaf.is_undef().then(Value::nil),
    })
}

type Replacement = fn(&Value) -> Option<Value>;

/// An array or a hash that holds nothing to replace stays the very same value.
fn replace(value: &Value, new: Replacement) -> Value {
    match value {
        _ if !holds(value, new) => value.clone(),
        Value::Array(items) => Value::array(items.iter().map(|item| replace(item, new))),
        Value::Hash(entries) => {
            Value::hash_of(entries.iter().map(|(key, item)| (replace(key, new), replace(item, new))))
        }
        leaf => new(leaf).unwrap_or_default(),
    }
}

fn holds(value: &Value, new: Replacement) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, new)),
        Value::Hash(entries) => entries.iter().any(|(key, item)| holds(key, new) || holds(item, new)),
        leaf => new(leaf).is_some(),
    }
}
