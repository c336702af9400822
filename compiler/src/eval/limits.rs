//! Bounds on what one compile may use, so that runaway code ends in an error and harms no other compile.

use std::time::{Duration, Instant};

use kukla_model::Value;

use super::Evaluator;
use crate::{Result, bail};

/// The stack that a thread needs to compile. Only the part that is used takes memory.
pub const STACK_SIZE: usize = 256 << 20;

/// Expressions within expressions, through calls, classes and templates.
const MAX_DEPTH: u32 = 5_000;
const MAX_ITERATIONS: u64 = 50_000_000;
const MAX_DURATION: Duration = Duration::from_secs(300);
pub const MAX_RESOURCES: usize = 500_000;
pub const MAX_STRING_BYTES: usize = 256 << 20;
pub const MAX_ITEMS: usize = 10_000_000;
pub const MAX_VALUE_DEPTH: usize = 200;

pub struct Budget {
    depth: u32,
    iterations: u64,
    started: Instant,
}

impl Default for Budget {
    fn default() -> Self {
        Self { depth: 0, iterations: 0, started: Instant::now() }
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

    /// Counts one run of a lambda or a function.
    pub(super) fn count_iteration(&mut self) -> Result<()> {
        self.budget.iterations += 1;
        if self.budget.iterations > MAX_ITERATIONS {
            bail!("lambdas and functions ran more than {MAX_ITERATIONS} times in one compile");
        }
        if self.budget.iterations.is_multiple_of(1024) && self.budget.started.elapsed() > MAX_DURATION {
            bail!("the compile took more than {} seconds", MAX_DURATION.as_secs());
        }
        Ok(())
    }
}

pub fn check_string(bytes: usize) -> Result<()> {
    if bytes > MAX_STRING_BYTES {
        bail!("a string grew past {} MiB", MAX_STRING_BYTES >> 20);
    }
    Ok(())
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        bail!("a value grew past {MAX_ITEMS} items");
    }
    Ok(())
}

/// Refuses a value that is too deep or too large to walk. Shared parts count each time that they appear.
pub fn check_value(value: &Value) -> Result<()> {
    measure(value, 0, &mut 0)
}

fn measure(value: &Value, depth: usize, items: &mut usize) -> Result<()> {
    *items += 1;
    check_items(*items)?;
    if depth > MAX_VALUE_DEPTH {
        bail!("a value is nested more than {MAX_VALUE_DEPTH} levels deep");
    }
    let mut inner = |value| measure(value, depth + 1, items);
    match value {
        Value::Array(values) => values.iter().try_for_each(inner),
        Value::Hash(entries) => entries.iter().try_for_each(|(key, value)| inner(key).and_then(|()| inner(value))),
        Value::Deferred(call) => call.arguments.iter().try_for_each(inner),
        Value::Sensitive(value) => inner(value),
        _ => Ok(()),
    }
}
