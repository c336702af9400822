//! What Ruby reads from YAML and the Puppet language has no value for.

use std::fmt;

use crate::value::Rich;
use crate::{Str, Value};

/// It is harmless in a file as long as nobody asks for it, so loading keeps it and its reader decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// `:name`, without the colon.
    Symbol(Str),
    /// An integer beyond 64 bits, as written.
    BigInteger(Str),
    /// A date or a time, as written.
    Time(Str),
}

impl Foreign {
    pub fn text(&self) -> &Str {
        match self {
            Self::Symbol(text) | Self::BigInteger(text) | Self::Time(text) => text,
        }
    }
}

impl Rich for Foreign {
    fn type_name(&self) -> &str {
        match self {
            Self::Symbol(_) => "Runtime[ruby, 'Symbol']",
            Self::BigInteger(_) => "Runtime[ruby, 'Bignum']",
            Self::Time(_) => "Runtime[ruby, 'Time']",
        }
    }

    fn to_wire(&self) -> Value {
        self.text().clone().into()
    }

    fn hash_into(&self, state: &mut dyn std::hash::Hasher) {
        state.write(self.text().as_bytes());
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn std::any::Any).downcast_ref() == Some(self)
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}
