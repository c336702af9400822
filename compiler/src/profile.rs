//! Where a compile spent its CPU. It costs one branch when it is not asked for.

use std::ops::{Add, Sub};
use std::time::Duration;

use kukla_model::{Map, Str};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Category {
    Class,
    Define,
    Template,
    Function,
    Lookup,
    Command,
    /// One that `pure_commands` names, and whose output had not been kept yet.
    PureCommand,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Of the compiling thread, its worker and its commands together.
    pub cpu: Duration,
    /// How often the compile waited for its worker.
    pub round_trips: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub calls: u32,
    /// Without the cost of the timed things that it ran.
    pub own: Cost,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub timings: Map<(Category, Str), Timing>,
    /// What ran in a Ruby worker, and why.
    pub ruby: Map<(Category, Str), String>,
    nested: Cost,
}

/// A timed thing that is running.
pub struct Stopwatch {
    started: Cost,
    /// The cost of the timed things before it at its level.
    earlier: Cost,
}

impl Profile {
    /// `worker` is what the compile's worker has cost so far.
    pub fn start(&mut self, worker: Cost) -> Stopwatch {
        Stopwatch { started: Cost::so_far(worker), earlier: std::mem::take(&mut self.nested) }
    }

    pub fn stop(&mut self, watch: Stopwatch, worker: Cost, category: Category, name: &str) {
        let spent = Cost::so_far(worker) - watch.started;
        let timing = self.timings.entry((category, name.into())).or_default();
        timing.calls += 1;
        timing.own = timing.own + (spent - self.nested);
        self.nested = watch.earlier + spent;
    }
}

impl Cost {
    fn so_far(worker: Self) -> Self {
        let thread = ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default();
        let children = getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| usage.user_time() + usage.system_time());
        let commands = Duration::from_micros(children.map_or(0, |time| time.num_microseconds().unsigned_abs()));
        Self { cpu: thread + commands + worker.cpu, ..worker }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cpu: self.cpu + other.cpu, round_trips: self.round_trips + other.round_trips }
    }
}

impl Sub for Cost {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.saturating_sub(other.cpu),
            round_trips: self.round_trips.saturating_sub(other.round_trips),
        }
    }
}
