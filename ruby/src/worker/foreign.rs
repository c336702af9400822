//! Ruby objects that Puppet has no type for.

use std::fmt;

use kukla_model::value::Rich;
use kukla_model::{Str, Value};

/// An object that stays in its worker until the compile ends. Elsewhere it is the text that it prints as.
pub struct Foreign {
    pub(super) id: i64,
    pub(super) class: Str,
    pub(super) text: Str,
}

impl Rich for Foreign {
    fn type_name(&self) -> &str {
        &self.class
    }

    fn to_wire(&self) -> Value {
        self.text.clone().into()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        other.type_name() == self.class && other.to_wire() == self.to_wire()
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
