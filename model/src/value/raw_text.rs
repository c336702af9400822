//! A string that is not UTF-8.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Rich, Value};

/// It can be passed around, given to Ruby and sent to an agent, but cannot become part of another string.
pub struct RawText {
    pub bytes: Arc<Vec<u8>>,
    pub printed: Misuse,
}

/// Lets a value tell its compile that it gave a wrong answer, where the caller cannot be given an error.
#[derive(Clone, Default)]
pub struct Misuse(Arc<AtomicBool>);

impl Misuse {
    pub fn report(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn happened(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl RawText {
    /// Ruby counts each stray byte as a character.
    pub fn length(&self) -> usize {
        self.bytes.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum()
    }
}

impl Rich for RawText {
    fn type_name(&self) -> &str {
        "String (not UTF-8)"
    }

    fn to_wire(&self) -> Value {
        Value::Binary(self.bytes.clone())
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| self.bytes == other.bytes)
    }
}

impl fmt::Display for RawText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.printed.report();
        write!(f, "({} bytes)", self.bytes.len())
    }
}
