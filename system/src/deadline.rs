//! The time by which a run must end. Whatever can wait for long asks here.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static END: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Holds for this thread until it is dropped.
pub struct Deadline {
    outer: Option<Instant>,
}

#[derive(Debug, thiserror::Error)]
#[error("the run took longer than `runtimeout`")]
pub struct Overdue;

impl Deadline {
    /// An earlier deadline still holds. Zero sets none.
    pub fn within(limit: Duration) -> Self {
        Self::set(END.get().into_iter().chain(end_of(limit)).min())
    }

    /// For what must be done even when the time is up.
    pub fn anew(limit: Duration) -> Self {
        Self::set(end_of(limit))
    }

    fn set(end: Option<Instant>) -> Self {
        Self { outer: END.replace(end) }
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        END.set(self.outer);
    }
}

fn end_of(limit: Duration) -> Option<Instant> {
    Instant::now().checked_add(limit).filter(|_| !limit.is_zero())
}

/// `None` if there is no deadline.
pub fn remaining() -> Option<Duration> {
    END.get().map(|end| end.saturating_duration_since(Instant::now()))
}

pub fn check() -> Result<(), Overdue> {
    if remaining() == Some(Duration::ZERO) { Err(Overdue) } else { Ok(()) }
}

pub fn sleep(time: Duration) -> Result<(), Overdue> {
    std::thread::sleep(time.min(remaining().unwrap_or(time)));
    check()
}
