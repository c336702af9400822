//! Most of a fact's time goes to waiting for a command, so facts are gathered on several threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use kukla_system::deadline::{self, Deadline};

const THREADS: usize = 8;

/// The results are in the order of the items. Each thread has the caller's deadline and log.
pub(super) fn map<T: Sync, U: Send + Sync>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for turn in turns.take_while(|&turn| turn < items.len()) {
            results[turn].get_or_init(|| work(&items[turn]));
        }
    };
    let rest = deadline::remaining().map(|rest| rest.max(Duration::from_nanos(1)));
    let log = tracing::dispatcher::get_default(Clone::clone);
    let help = || {
        let _deadline = rest.map(Deadline::within);
        tracing::dispatcher::with_default(&log, take_turns);
    };
    std::thread::scope(|scope| {
        for _ in 1..items.len().min(THREADS) {
            // If no thread can be had, this one does all the work.
            std::thread::Builder::new().spawn_scoped(scope, help).ok();
        }
        take_turns();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
