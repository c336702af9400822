//! References to resources, once they are the value of an attribute.
//!
//! In code `File['/a']` is a type. As an attribute's value it becomes a [`Reference`], which still passes for that
//! type but prints as `File[/a]`.

use std::fmt;
use std::sync::Arc;

use kukla_model::catalog::capitalize_segments;
use kukla_model::names::unrooted;
use kukla_model::value::{RawText, Rich};
use kukla_model::{Str, Value};

use crate::values::types::Type;
use crate::{Result, bail};

#[derive(Clone)]
pub struct Reference {
    pub type_name: Str,
    pub title: Str,
    as_type: Type,
}

impl Reference {
    /// `None` for a type that is not of one resource or class.
    pub fn to(target: &Type) -> Option<Self> {
        let (type_name, title): (Str, Str) = match target {
            Type::Class(Some(name)) => ("Class".into(), class_title(name)),
            Type::Resource { type_name: Some(kind), title: Some(name) } if kind == "Class" => {
                (kind.clone(), class_title(name))
            }
            Type::Resource { type_name: Some(kind), title } => (kind.clone(), title.clone().unwrap_or_default()),
            _ => return None,
        };
        let as_type = match target {
            Type::Class(_) => Type::Resource { type_name: Some(type_name.clone()), title: Some(title.clone()) },
            _ => target.clone(),
        };
        Some(Self { type_name, title, as_type })
    }

    pub fn text(&self) -> Str {
        kukla_model::catalog::reference(&self.type_name, &self.title)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl Rich for Reference {
    fn type_name(&self) -> &str {
        self.as_type.type_name()
    }

    fn to_wire(&self) -> Value {
        self.text().into()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        self.as_type.equals(other)
    }

    fn hash_into(&self, state: &mut dyn std::hash::Hasher) {
        self.as_type.hash_into(state);
    }

    fn underlying(&self) -> Option<&dyn Rich> {
        Some(&self.as_type)
    }
}

/// `apache::mod` is `Class[Apache::Mod]`.
pub fn class_title(name: &str) -> Str {
    if name.is_empty() { "main".into() } else { capitalize_segments(unrooted(name)) }
}

/// A value as an attribute holds it.
#[inline]
pub fn as_attribute(value: Value) -> Result<Value> {
    if matches!(value, Value::Array(_) | Value::Hash(_) | Value::Rich(_)) { with_references(value) } else { Ok(value) }
}

fn with_references(value: Value) -> Result<Value> {
    if value.is_nil() {
        return Ok(Value::Undef);
    }
    let converted = replace_rich(&value, &mut |rich| {
        if rich.type_name() == "Iterator" {
            bail!("an Iterator cannot be an attribute's value; turn it into an array with `Array(...)`");
        }
        let is_converted = rich.as_rich::<Reference>().is_some();
        Ok(rich.as_rich().filter(|_| !is_converted).and_then(Reference::to).map(Value::rich))
    });
    Ok(converted?.unwrap_or(value))
}

/// A value as a finished catalog holds it: references are text, and an array that has any is flat.
pub fn as_data(value: Value) -> Result<Value> {
    let is_reference = |item: &Value| item.as_rich::<Reference>().is_some();
    let text = |item: &Value| item.as_rich().map(|reference: &Reference| Value::from(reference.text()));
    let is_nested = value.as_array().is_some_and(|items| items.iter().any(|item| item.as_array().is_some()));
    let value =
        if is_nested && value.flattened().any(is_reference) { Value::array(value.flattened().cloned()) } else { value };
    Ok(replace_rich(&value, &mut |rich| Ok(text(rich).or_else(|| as_binary(rich))))?.unwrap_or(value))
}

/// A string that is not UTF-8 reaches the agent as a `Binary`.
pub fn with_binaries(value: Value) -> Value {
    replace_rich(&value, &mut |rich| Ok(as_binary(rich))).ok().flatten().unwrap_or(value)
}

fn as_binary(value: &Value) -> Option<Value> {
    value.as_rich::<RawText>().map(RawText::to_wire)
}

/// Replaces rich values inside arrays and hashes. It copies nothing, and gives `None`, where none is replaced.
fn replace_rich(value: &Value, replace: &mut impl FnMut(&Value) -> Result<Option<Value>>) -> Result<Option<Value>> {
    match value {
        Value::Rich(_) => replace(value),
        Value::Sensitive(secret) if secret.as_rich::<RawText>().is_some() => Ok(replace(secret)?.map(Value::sensitive)),
        Value::Array(items) => {
            let mut copy = None;
            for (position, item) in items.iter().enumerate() {
                if let Some(new) = replace_rich(item, replace)?
                    && let Some(slot) = copy.get_or_insert_with(|| items.to_vec()).get_mut(position)
                {
                    *slot = new;
                }
            }
            Ok(copy.map(Value::from))
        }
        Value::Hash(entries) => {
            let mut copy = None;
            for (position, (key, item)) in entries.iter().enumerate() {
                let new_key = replace_rich(key, replace)?;
                let new_item = replace_rich(item, replace)?;
                if new_key.is_some() || new_item.is_some() {
                    let copy = copy.get_or_insert_with(|| Vec::from_iter(kukla_model::Hash::clone(entries)));
                    if let Some(slot) = copy.get_mut(position) {
                        *slot = (new_key.unwrap_or_else(|| key.clone()), new_item.unwrap_or_else(|| item.clone()));
                    }
                }
            }
            Ok(copy.map(|entries| Value::Hash(Arc::new(entries.into_iter().collect()))))
        }
        _ => Ok(None),
    }
}
