//! Values beyond plain data.

use std::any::Any;
use std::fmt;
use std::hash::Hasher;

use super::Value;
use crate::Str;

/// A value whose insides only its maker knows. `Display` gives what interpolating it into a string gives.
pub trait Rich: Any + fmt::Display + Send + Sync {
    fn type_name(&self) -> &str;

    /// The hash with a `__ptype` entry that stands for this value in rich JSON.
    fn to_wire(&self) -> Value;

    fn equals(&self, other: &dyn Rich) -> bool;

    /// Must agree with `equals`.
    fn hash_into(&self, state: &mut dyn Hasher) {
        state.write(self.type_name().as_bytes());
    }

    /// Another value that this one passes for, except in print.
    fn underlying(&self) -> Option<&dyn Rich> {
        None
    }
}

/// A function call that the agent makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deferred {
    pub name: Str,
    pub arguments: Vec<Value>,
    /// A catalog tells an empty list of arguments from none.
    has_list: bool,
}

impl Deferred {
    pub fn new(name: Str, arguments: Option<Vec<Value>>) -> Self {
        Self { name, has_list: arguments.is_some(), arguments: arguments.unwrap_or_default() }
    }

    pub fn argument_list(&self) -> Option<&[Value]> {
        self.has_list.then_some(&self.arguments)
    }
}

/// A rich value as it came off the wire: a hash with a `__ptype` entry, for a type that this crate does not know.
pub struct Tagged(pub Value);

impl Rich for Tagged {
    fn type_name(&self) -> &str {
        self.0.get("__ptype").and_then(Value::as_str).unwrap_or("Object")
    }

    fn to_wire(&self) -> Value {
        self.0.clone()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        self.0 == other.to_wire()
    }
}

impl fmt::Display for Tagged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.get("__pvalue").and_then(Value::as_str).unwrap_or(self.type_name()))
    }
}

/// Ruby's `nil` inside an array or a hash in Puppet 3, where `undef` is a symbol and so another value.
pub(super) struct Nil;

impl Rich for Nil {
    fn type_name(&self) -> &str {
        "NilClass"
    }

    fn to_wire(&self) -> Value {
        Value::Undef
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).is::<Self>()
    }
}

impl fmt::Display for Nil {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}
