//! Where a compile spent its time. It costs one branch when it is not asked for.

use std::time::{Duration, Instant};

use kukla_model::{Map, Str};

use super::Evaluator;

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

impl Evaluator {
    #[inline]
    pub fn timed<T>(&mut self, category: Category, name: &str, run: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.profile.as_mut().map(|profile| (Instant::now(), std::mem::take(&mut profile.nested)));
        let result = run(self);
        if let (Some((start, earlier)), Some(profile)) = (start, &mut self.profile) {
            let elapsed = start.elapsed();
            let timing = profile.timings.entry((category, name.into())).or_default();
            timing.calls += 1;
            timing.own += elapsed.saturating_sub(profile.nested);
            profile.nested = earlier + elapsed;
        }
        result
    }

    pub fn went_to_ruby(&mut self, category: Category, name: &str, reason: &str) {
        if let Some(profile) = &mut self.profile {
            profile.ruby.entry((category, name.into())).or_insert_with(|| reason.into());
        }
    }
}
