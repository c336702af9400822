//! Which values a legacy function gets as they are: those with no regex, Binary or rich value but a reference in them.

use std::any::Any;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use kukla_model::Value;

use super::Reference;

/// The large collections that are known to be plain. Not walking them again keeps a loop that passes one linear.
#[derive(Default)]
pub struct PlainValues(HashMap<usize, Weak<dyn Any + Send + Sync>>);

impl PlainValues {
    const WORTH_REMEMBERING: usize = 256;

    pub fn contains(&mut self, value: &Value) -> bool {
        let is_plain = match value {
            _ if Self::address(value).is_some_and(|address| self.0.contains_key(&address)) => return true,
            Value::Array(items) => items.iter().all(|item| self.contains(item)),
            Value::Hash(entries) => entries.iter().all(|(key, value)| self.contains(key) && self.contains(value)),
            Value::Regex(_) | Value::Binary(_) => return false,
            Value::Rich(_) => return value.as_rich::<Reference>().is_some(),
            _ => return true,
        };
        if is_plain {
            self.remember(value);
        }
        is_plain
    }

    /// Only a large collection has one.
    fn address(value: &Value) -> Option<usize> {
        match value {
            Value::Array(items) if items.len() > Self::WORTH_REMEMBERING => Some(Arc::as_ptr(items).addr()),
            Value::Hash(entries) if entries.len() > Self::WORTH_REMEMBERING => Some(Arc::as_ptr(entries).addr()),
            _ => None,
        }
    }

    /// The weak pointer keeps the address from being used again, and makes a change in place move the value.
    fn remember(&mut self, value: &Value) {
        match (Self::address(value), value) {
            (Some(address), Value::Array(items)) => self.0.insert(address, Arc::downgrade(items) as Weak<_>),
            (Some(address), Value::Hash(entries)) => self.0.insert(address, Arc::downgrade(entries) as Weak<_>),
            _ => None,
        };
    }
}
