//! Which hosts go when: several at once, in batches, until too many have failed.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use kukla_system::batches::Batches;

use super::ssh::NotStarted;
use super::{Execution, Host, Tally};

pub struct Rollout {
    pub parallel: NonZeroUsize,
    pub batches: Batches,
    /// Of each thread that works on hosts.
    pub stack_size: usize,
}

#[derive(Debug)]
pub enum HostResult {
    Ran(Tally),
    Executed(Execution),
    /// The run was refused, had no catalog, or broke off.
    Failed(String),
    Unreachable(String),
    CannotRun(String),
    /// The rollout stopped before this host's batch.
    NotTried,
}

impl HostResult {
    pub fn of_error(error: &anyhow::Error) -> Self {
        match error.downcast_ref() {
            Some(NotStarted::Unreachable(reason)) => Self::Unreachable(reason.clone()),
            Some(NotStarted::CannotRun(reason)) => Self::CannotRun(reason.clone()),
            None => Self::Failed(format!("{error:#}")),
        }
    }

    /// A host where nothing started says nothing about the code that is being rolled out.
    fn is_failure(&self) -> bool {
        matches!(
            self,
            Self::Failed(_)
                | Self::Ran(Tally { succeeded: false, .. })
                | Self::Executed(Execution { error: Some(_), .. })
        )
    }
}

impl Rollout {
    /// Each host's outcome, in the hosts' order.
    pub fn run(&self, hosts: &[Host], push: impl Fn(&Host) -> HostResult + Sync) -> Result<Vec<HostResult>> {
        let mut outcomes = self.batches.run(hosts, HostResult::is_failure, |batch| self.run_batch(batch, &push))?;
        outcomes.resize_with(hosts.len(), || HostResult::NotTried);
        Ok(outcomes)
    }

    fn run_batch(&self, hosts: &[Host], push: &(impl Fn(&Host) -> HostResult + Sync)) -> Result<Vec<HostResult>> {
        let jobs: Vec<_> = hosts.iter().map(|host| (host, OnceLock::new())).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((host, outcome)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
                outcome.get_or_init(|| push(host));
            }
        };
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().stack_size(self.stack_size).spawn_scoped(scope, work).map(drop);
            (0..self.parallel.get().min(hosts.len())).try_for_each(spawn)
        })?;
        Ok(jobs.into_iter().map(|(_, outcome)| outcome.into_inner().unwrap_or(HostResult::NotTried)).collect())
    }
}
