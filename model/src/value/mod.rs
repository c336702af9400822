//! The values of the Puppet language. They are immutable and cheap to clone, so all threads share them.

mod convert;
mod identity;
mod raw_text;
mod rich;
mod wire;

use std::any::Any;
use std::hash::{Hash as StdHash, Hasher};
use std::sync::Arc;

pub use raw_text::{Misuse, RawText};
pub use rich::{Deferred, Rich, Tagged};

use crate::regex::Regex;
use crate::yaml::Foreign;
use crate::{Map, Str};

/// A value. `==` is the strict equality of hash keys (`1` is not `1.0`, `'a'` is not `'A'`), not Puppet's operator.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Undef,
    Default,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str),
    Array(Arc<Vec<Value>>),
    Hash(Arc<Hash>),
    Regex(Regex),
    Binary(Arc<Vec<u8>>),
    Sensitive(Arc<Value>),
    Deferred(Arc<Deferred>),
    /// A type, a resource reference, a time, a version: whatever only the compiler looks inside.
    Rich(Arc<dyn Rich>),
}

/// A Puppet hash. Look a string key up with [`Key`] or [`Value::get`].
pub type Hash = Map<Value, Value>;

/// What stands for a `Sensitive` value wherever it would be printed.
pub const REDACTED: &str = "Sensitive [value redacted]";

impl Value {
    pub fn sensitive(value: Value) -> Self {
        Self::Sensitive(Arc::new(value))
    }

    pub fn rich(value: impl Rich) -> Self {
        Self::Rich(Arc::new(value))
    }

    /// Puppet 3's `nil`, which Ruby code and Hiera's data can hold and which is not `undef`.
    pub fn nil() -> Self {
        Self::rich(rich::Nil)
    }

    /// Puppet's integers have 64 bits with a sign, but a fact may use them all for its size, and keeps its digits.
    pub fn unsigned(number: u64) -> Self {
        i64::try_from(number).map_or_else(|_| Self::rich(Foreign::BigInteger(number.to_string().into())), Self::Int)
    }

    /// What [`Self::unsigned`] made of a number that is too large for an `Int`.
    pub fn as_huge_int(&self) -> Option<u64> {
        if let Some(Foreign::BigInteger(digits)) = self.as_rich() { digits.parse().ok() } else { None }
    }

    pub fn is_nil(&self) -> bool {
        self.as_rich::<rich::Nil>().is_some()
    }

    pub fn is_undef(&self) -> bool {
        matches!(self, Self::Undef)
    }

    /// Everything but `undef` and `false` is true, in Puppet as in Ruby.
    pub fn is_truthy(&self) -> bool {
        !matches!(self, Self::Undef | Self::Bool(false))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_hash(&self) -> Option<&Hash> {
        if let Self::Hash(entries) = self { Some(entries) } else { None }
    }

    pub fn as_rich<T: Rich>(&self) -> Option<&T> {
        let Self::Rich(value) = self else { return None };
        (&**value as &dyn Any).downcast_ref().or_else(|| (value.underlying()? as &dyn Any).downcast_ref())
    }

    /// The entry under a string key, if this is a hash that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_hash()?.get(&Key(key))
    }

    /// The value inside a `Sensitive`, or the value itself.
    pub fn unwrapped(&self) -> &Value {
        if let Self::Sensitive(inner) = self { inner } else { self }
    }

    /// The items of nested arrays in order; any other value is its own only item.
    pub fn flattened(&self) -> impl Iterator<Item = &Value> {
        let mut current = std::slice::from_ref(self).iter();
        let mut outer = Vec::new();
        std::iter::from_fn(move || {
            loop {
                match current.next() {
                    Some(Self::Array(items)) => {
                        let rest = std::mem::replace(&mut current, items.iter());
                        if rest.len() > 0 {
                            outer.push(rest);
                        }
                    }
                    Some(item) => return Some(item),
                    None => current = outer.pop()?,
                }
            }
        })
    }

    /// The name of the value's Puppet type, without parameters.
    pub fn type_name(&self) -> &str {
        match self {
            Self::Undef => "Undef",
            Self::Default => "Default",
            Self::Bool(_) => "Boolean",
            Self::Int(_) => "Integer",
            Self::Float(_) => "Float",
            Self::String(_) => "String",
            Self::Array(_) => "Array",
            Self::Hash(_) => "Hash",
            Self::Regex(_) => "Regexp",
            Self::Binary(_) => "Binary",
            Self::Sensitive(_) => "Sensitive",
            Self::Deferred(_) => "Deferred",
            Self::Rich(value) => value.type_name(),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undef, Self::Undef) | (Self::Default, Self::Default) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Hash(a), Self::Hash(b)) => a == b,
            (Self::Regex(a), Self::Regex(b)) => a == b,
            (Self::Binary(a), Self::Binary(b)) => a == b,
            (Self::Sensitive(a), Self::Sensitive(b)) => a == b,
            (Self::Deferred(a), Self::Deferred(b)) => a == b,
            (Self::Rich(a), Self::Rich(b)) => a.equals(b.underlying().unwrap_or(&**b)),
            _ => false,
        }
    }
}

impl Eq for Value {}

impl StdHash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::String(text) => Key(text).hash(state),
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Array(items) => items.hash(state),
            Self::Binary(bytes) => bytes.hash(state),
            Self::Regex(regex) => regex.source().hash(state),
            Self::Sensitive(inner) => inner.hash(state),
            Self::Rich(value) => value.hash_into(state),
            // Equal hashes may differ in order, so only their size can be hashed cheaply.
            Self::Hash(entries) => entries.len().hash(state),
            Self::Undef | Self::Default | Self::Deferred(_) => {}
        }
    }
}

/// Written by hand so that no `{:?}` can print a secret.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Undef => f.write_str("undef"),
            Self::Default => f.write_str("default"),
            Self::Sensitive(_) => f.write_str(REDACTED),
            Self::Binary(bytes) => write!(f, "Binary({} bytes)", bytes.len()),
            Self::Regex(regex) => write!(f, "/{}/", regex.source()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            Self::Array(value) => value.fmt(f),
            Self::Hash(value) => value.fmt(f),
            Self::Deferred(value) => value.fmt(f),
            Self::Rich(value) => write!(f, "{value}"),
        }
    }
}

/// A string key for a [`Hash`] that allocates nothing: `hash.get(&Key("name"))`.
#[derive(Clone, Copy, StdHash)]
pub struct Key<'a>(pub &'a str);

impl indexmap::Equivalent<Value> for Key<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}
