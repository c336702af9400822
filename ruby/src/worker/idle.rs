//! The workers that no compile is using. All pools share one list, so that their number has one bound.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::process::Process;

/// A worker that hears nothing for this long ends itself, so that unused environments cost no memory. One that has
/// been idle for half as long is not handed out, lest it end during the compile.
pub const LIMIT: Duration = Duration::from_secs(7200);

/// The one that has been idle longest is first. A worker is never stopped while this is locked.
static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

struct Idle {
    pool: u64,
    process: Process,
    since: Instant,
}

pub fn take(pool: u64) -> Option<Process> {
    loop {
        let mut all = IDLE.lock();
        let place = all.iter().rposition(|idle| idle.pool == pool)?;
        let mut idle = all.remove(place);
        drop(all);
        if idle.since.elapsed() < LIMIT / 2 && idle.process.is_running() {
            return Some(idle.process);
        }
    }
}

/// If that makes more than `most`, the one that has been idle longest ends.
pub fn put(pool: u64, process: Process, most: usize) {
    let mut all = IDLE.lock();
    all.push(Idle { pool, process, since: Instant::now() });
    let _surplus = (all.len() > most).then(|| all.remove(0));
    drop(all);
}

pub fn end_all(pool: u64) {
    let _ended: Vec<_> = IDLE.lock().extract_if(.., |idle| idle.pool == pool).collect();
}
