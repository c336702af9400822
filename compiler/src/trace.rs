//! Whether the running work has read something that differs in its environment's [`Counterpart`](crate::loader::Counterpart).
//!
//! Most reads are of what an earlier compile made and kept. So what is kept remembers whether its making read a
//! difference, and passes that on to each reader.

use std::cell::Cell;

use crate::Result;

thread_local! {
    static HAS_READ_DIFFERENCE: Cell<bool> = const { Cell::new(false) };
}

/// A value that is kept from one compile to the next.
pub struct Traced<T> {
    value: T,
    differs: bool,
}

impl<T> Traced<T> {
    pub fn make(make: impl FnOnce() -> Result<T>) -> Result<Self> {
        let (value, differs) = apart(make);
        note_if(differs);
        Ok(Self { value: value?, differs })
    }

    #[inline]
    pub fn get(&self) -> &T {
        note_if(self.differs);
        &self.value
    }
}

/// Runs some work, and tells whether it read a difference. The work around it does not learn of that.
pub fn apart<T>(work: impl FnOnce() -> T) -> (T, bool) {
    let outer = HAS_READ_DIFFERENCE.replace(false);
    let outcome = work();
    (outcome, HAS_READ_DIFFERENCE.replace(outer))
}

#[inline]
pub fn note_if(differs: bool) {
    if differs {
        HAS_READ_DIFFERENCE.set(true);
    }
}

pub fn has_read_difference() -> bool {
    HAS_READ_DIFFERENCE.get()
}
