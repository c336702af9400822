//! Bounds on what one compile may use, so that runaway code ends in an error and harms no other compile.

use std::time::{Duration, Instant};

use kukla_model::{Value, allowance};

use super::Evaluator;
use crate::values::limits::Extents;
use crate::{Result, bail};

/// The stack that a thread needs to compile. Only the part that is used takes memory.
pub const STACK_SIZE: usize = 256 << 20;

/// Expressions within expressions, through calls, classes and templates.
const MAX_DEPTH: u32 = 5_000;
const MAX_ITERATIONS: u64 = 10_000_000;
const MAX_DURATION: Duration = Duration::from_secs(300);

pub struct Budget {
    depth: u32,
    iterations: u64,
    started: Instant,
    extents: Extents,
}

impl Default for Budget {
    fn default() -> Self {
        Self { depth: 0, iterations: 0, started: Instant::now(), extents: Extents::default() }
    }
}

impl Evaluator {
    #[inline]
    pub(super) fn deeper<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.budget.depth == MAX_DEPTH {
            bail!("evaluation is nested more than {MAX_DEPTH} levels deep; is there endless recursion?");
        }
        self.budget.depth += 1;
        let result = run(self);
        self.budget.depth -= 1;
        result
    }

    /// Refuses a value that is too deep or too large to walk.
    pub(crate) fn bounded(&mut self, value: Value) -> Result<Value> {
        self.budget.extents.check(&value)?;
        Ok(value)
    }

    /// Counts one run of a lambda or a function.
    pub(super) fn count_iteration(&mut self) -> Result<()> {
        self.budget.iterations += 1;
        if self.budget.iterations > MAX_ITERATIONS {
            bail!("lambdas and functions ran more than {MAX_ITERATIONS} times in one compile");
        }
        if self.budget.iterations.is_multiple_of(1024) && self.budget.started.elapsed() > MAX_DURATION {
            bail!("the compile took more than {} seconds", MAX_DURATION.as_secs());
        }
        Ok(allowance::check()?)
    }
}
