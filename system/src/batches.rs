//! Goes through machines a batch at a time, until too many have failed.

use std::num::NonZeroUsize;

use anyhow::Result;

#[derive(Clone, Copy)]
pub struct Batches {
    /// With none, all are one batch.
    pub size: Option<NonZeroUsize>,
    pub max_failures: usize,
}

impl Batches {
    /// The outcomes in the machines' order. Those that were not tried, at the end, have none.
    pub fn run<M, O>(
        self,
        machines: &[M],
        is_failure: fn(&O) -> bool,
        mut work: impl FnMut(&[M]) -> Result<Vec<O>>,
    ) -> Result<Vec<O>> {
        let mut outcomes = Vec::with_capacity(machines.len());
        let mut failures = 0;
        for batch in machines.chunks(self.size.map_or(usize::MAX, NonZeroUsize::get)) {
            if failures > self.max_failures {
                break;
            }
            let ended = work(batch)?;
            failures += ended.iter().filter(|outcome| is_failure(outcome)).count();
            outcomes.extend(ended);
        }
        Ok(outcomes)
    }
}
