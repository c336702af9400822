//! Where a compile spent its time. It costs one branch when it is not asked for.

use std::time::{Duration, Instant};

use kukla_model::{Map, Str};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Category {
    Class,
    Define,
    Template,
    Function,
    Lookup,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub calls: u32,
    /// Without the time of the timed things that it ran.
    pub own: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub timings: Map<(Category, Str), Timing>,
    /// What ran in a Ruby worker, and why.
    pub ruby: Map<(Category, Str), String>,
    nested: Duration,
}

/// A timed thing that is running.
pub struct Stopwatch {
    started: Instant,
    /// The time of the timed things before it at its level.
    earlier: Duration,
}

impl Profile {
    pub fn start(&mut self) -> Stopwatch {
        Stopwatch { started: Instant::now(), earlier: std::mem::take(&mut self.nested) }
    }

    pub fn stop(&mut self, watch: Stopwatch, category: Category, name: &str) {
        let elapsed = watch.started.elapsed();
        let timing = self.timings.entry((category, name.into())).or_default();
        timing.calls += 1;
        timing.own += elapsed.saturating_sub(self.nested);
        self.nested = watch.earlier + elapsed;
    }
}
