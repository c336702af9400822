//! Why a value is not of a type. What is inside a `Sensitive` is never described.

use kukla_model::value::Key;
use kukla_model::{Hash, Value};

use super::{Member, Type, entry_types, or_any};
use crate::Error;
use crate::issue::{Checked, Issue};
use crate::values::{literal, quoted};

/// Longer strings and types would bury the message.
const LONGEST_SHOWN: usize = 200;

impl Type {
    /// A phrase such as "expects Integer[1], got 0", which names the innermost part that does not fit.
    pub fn mismatch(&self, value: &Value) -> String {
        self.inner_mismatch(value).unwrap_or_else(|| {
            let spelled_out = self.to_string();
            let expected = if spelled_out.len() > LONGEST_SHOWN { self.brief() } else { spelled_out };
            // A value of the wrong kind may be a secret, and its kind says enough. So may one given for a `Sensitive`.
            let is_scalar = matches!(value, Value::String(_) | Value::Int(_) | Value::Float(_));
            let is_withheld = self.wants_secret() || is_scalar && !self.takes_kind_of(value);
            let actual = if is_withheld { value.type_name().into() } else { Self::describe(value) };
            format!("expects {expected}, got {actual}")
        })
    }

    /// The error for a value that is not of this type. The message starts with `subject`.
    #[cold]
    pub fn refusal(&self, subject: &str, checked: Checked, value: &Value) -> Error {
        let issue = Issue::WrongType { checked, expected: self.clone(), value: value.clone() };
        Error::new(format!("{subject} {}", self.mismatch(value))).because(issue)
    }

    /// A value's kind, and the value itself if it is short and no secret.
    pub fn describe(value: &Value) -> String {
        let kind = value.type_name();
        match value {
            Value::String(text) if text.len() > LONGEST_SHOWN => format!("{kind} of length {}", text.chars().count()),
            Value::Array(items) => format!("{kind} of size {}", items.len()),
            Value::Hash(entries) => format!("{kind} of size {}", entries.len()),
            Value::String(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_) => format!("{kind} {}", literal(value)),
            _ => Type::of(value).map_or_else(|| kind.into(), |ty| format!("Type[{}]", ty.brief())),
        }
    }

    fn inner_mismatch(&self, value: &Value) -> Option<String> {
        match (self.resolved(), value) {
            (Self::Optional(Some(inner)) | Self::NotUndef(Some(inner)), _) => inner.inner_mismatch(value),
            (Self::Variant(members), _) => {
                let mut reasons = members.iter().filter_map(|member| member.inner_mismatch(value));
                reasons.next().filter(|_| reasons.next().is_none())
            }
            (Self::Array(element, _), Value::Array(items)) => item_mismatch(items, |_| or_any(element)),
            (Self::Tuple(tuple), Value::Array(items)) if tuple.length().allows(items.len()) => {
                item_mismatch(items, |index| tuple.at(index))
            }
            (Self::Hash(entry, _), Value::Hash(entries)) => {
                let (key_type, value_type) = entry_types(entry);
                entries.iter().find_map(|(key, value)| {
                    within(key_type, key, || "key".into())
                        .or_else(|| within(value_type, value, || format!("entry {}", literal(key))))
                })
            }
            (Self::Struct(members), Value::Hash(entries)) => struct_mismatch(members, entries),
            _ => None,
        }
    }

    /// Whether it is a type of some strings, for a string, or likewise for a number.
    pub fn takes_kind_of(&self, value: &Value) -> bool {
        match (self.resolved(), value) {
            (Self::Optional(Some(inner)) | Self::NotUndef(Some(inner)), _) => inner.takes_kind_of(value),
            (Self::Variant(members), _) => members.iter().any(|member| member.takes_kind_of(value)),
            (Self::String(_) | Self::Literal(_) | Self::Enum { .. } | Self::Pattern(_), Value::String(_))
            | (Self::Integer(_), Value::Int(_))
            | (Self::Float(_), Value::Float(_)) => true,
            _ => false,
        }
    }

    fn wants_secret(&self) -> bool {
        match self.resolved() {
            Self::Optional(Some(inner)) | Self::NotUndef(Some(inner)) => inner.wants_secret(),
            Self::Variant(members) => members.iter().any(Self::wants_secret),
            other => matches!(other, Self::Sensitive(_)),
        }
    }
}

fn within(ty: &Type, value: &Value, place: impl FnOnce() -> String) -> Option<String> {
    (!ty.is_instance(value)).then(|| format!("{} {}", place(), ty.mismatch(value)))
}

fn item_mismatch<'a>(items: &[Value], type_at: impl Fn(usize) -> &'a Type) -> Option<String> {
    items.iter().enumerate().find_map(|(index, item)| within(type_at(index), item, || format!("index {index}")))
}

fn struct_mismatch(members: &[Member], entries: &Hash) -> Option<String> {
    if let Some(stray) = entries.keys().find(|key| members.iter().all(|member| key.as_str() != Some(&member.name))) {
        return Some(format!("does not expect the key {}", literal(stray)));
    }
    members.iter().find_map(|member| match entries.get(&Key(&member.name)) {
        Some(value) => within(&member.value, value, || format!("entry {}", quoted(&member.name))),
        None => member.required.then(|| format!("expects a value for the key {}", quoted(&member.name))),
    })
}
