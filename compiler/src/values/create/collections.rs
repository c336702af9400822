//! Conversions to arrays and hashes.

use std::sync::Arc;

use kukla_model::{Hash, Value};

use crate::values::{Items, iterate};
use crate::{Result, bail};

/// The longest path that `Hash(..., 'tree')` follows.
const DEEPEST: usize = 100;

pub(super) fn array(arguments: &[Value]) -> Result<Option<Value>> {
    Ok(match arguments {
        [array @ Value::Array(_)] | [array @ Value::Array(_), Value::Bool(_)] => Some(array.clone()),
        [item, Value::Bool(true)] => Some(vec![item.clone()].into()),
        [from] | [from, Value::Bool(false)] => match from {
            Value::Binary(bytes) => Some(Value::array(bytes.iter().copied().map(i64::from))),
            _ => iterate(from).map(Items::into_vec).transpose()?.map(Into::into),
        },
        _ => None,
    })
}

pub(super) fn hash(arguments: &[Value]) -> Result<Option<Value>> {
    Ok(match arguments {
        [hash @ Value::Hash(_)] => Some(hash.clone()),
        [Value::Array(items)] if let Some(pairs) = pairs(items) => Some(Value::hash_of(pairs)),
        [from] => match iterate(from).map(Items::into_vec).transpose()?.as_deref().map(<[_]>::as_chunks) {
            Some((pairs, [])) => Some(Value::hash_of(pairs.iter().cloned().map(|[key, value]| (key, value)))),
            Some(_) => bail!("a Hash cannot be made from an odd number of keys and values"),
            None => None,
        },
        [Value::Array(items), Value::String(option)] if !items.is_empty() => match (pairs(items), option.as_str()) {
            (Some(pairs), "tree") => tree(pairs, |value| value),
            (Some(pairs), "hash_tree") => tree(pairs, indexed),
            _ => None,
        },
        _ => None,
    })
}

fn pairs(items: &[Value]) -> Option<Vec<(Value, Value)>> {
    let pair =
        |item: &Value| if let [key, value] = item.as_array()? { Some((key.clone(), value.clone())) } else { None };
    items.iter().map(pair).collect()
}

/// Builds nested hashes from `[path, value]` pairs, such as those of `tree_each`.
fn tree(pairs: Vec<(Value, Value)>, prepare: fn(Value) -> Value) -> Option<Value> {
    let mut root = Value::from(Hash::default());
    for (path, value) in pairs {
        match (path.as_array()?, &mut root) {
            ([], Value::Hash(entries)) => {
                let added =
                    if let Value::Array(items) = value { Value::hash_of((0..).zip(items.to_vec())) } else { value };
                Arc::make_mut(entries).extend(added.as_hash()?.clone());
            }
            (path, root) if path.len() <= DEEPEST => *path.iter().try_fold(root, slot)? = prepare(value),
            _ => return None,
        }
    }
    Some(root)
}

fn slot<'a>(container: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match container {
        Value::Hash(entries) => {
            Some(Arc::make_mut(entries).entry(key.clone()).or_insert_with(|| Hash::default().into()))
        }
        Value::Array(items) => {
            let items = Arc::make_mut(items);
            let index = usize::try_from(key.as_int()?).ok()?;
            if index == items.len() {
                items.push(Value::Undef);
            }
            items.get_mut(index)
        }
        _ => None,
    }
}

/// Turns arrays into hashes with their indices as keys.
fn indexed(value: Value) -> Value {
    match value {
        Value::Array(items) => Value::hash_of((0..).zip(items.iter().cloned().map(indexed))),
        other => other,
    }
}
