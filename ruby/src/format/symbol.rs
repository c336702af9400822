//! A Ruby symbol inside a Puppet value. Templates put them there, mostly as hash keys.

use std::any::Any;
use std::fmt;
use std::hash::Hasher;

use kukla_model::value::Rich;
use kukla_model::{Str, Value};

pub struct Symbol(pub Str);

impl Symbol {
    /// `:default` is Puppet's `default`.
    pub fn value(name: &str) -> Value {
        if name == "default" { Value::Default } else { Value::rich(Self(name.into())) }
    }
}

impl Rich for Symbol {
    fn type_name(&self) -> &str {
        "Symbol"
    }

    fn to_wire(&self) -> Value {
        self.0.clone().into()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }

    fn hash_into(&self, state: &mut dyn Hasher) {
        state.write(self.0.as_bytes());
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
