//! Rust values into [`Value`].

use std::sync::Arc;

use super::{Hash, Value};
use crate::Str;
use crate::regex::Regex;

macro_rules! from {
    ($($source:ty => $variant:ident),* $(,)?) => {
        $(impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        })*
    };
}

from! {
    bool => Bool,
    i32 => Int,
    u32 => Int,
    i64 => Int,
    f64 => Float,
    Str => String,
    Vec<Value> => Array,
    Hash => Hash,
    Regex => Regex,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        // `push_str` copies in bulk, where `Str::from` copies byte by byte.
        let mut copy = Str::with_capacity(text.len());
        copy.push_str(text);
        Self::String(copy)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Undef, Into::into)
    }
}

impl Value {
    pub fn array(items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::Array(Arc::new(items.into_iter().map(Into::into).collect()))
    }

    pub fn hash_of(entries: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>) -> Self {
        Self::Hash(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}
