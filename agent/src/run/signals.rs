//! What signals do. SIGTERM and SIGINT end the process at once, unless a catalog is being applied: then the resource
//! at hand is finished and the run is reported first. A second one does not wait.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
static IS_REQUESTED: AtomicBool = AtomicBool::new(false);
static IS_WOKEN: AtomicBool = AtomicBool::new(false);

/// The calling thread is unparked whenever a periodic agent should stop sleeping: to run, or to end.
pub fn watch() -> Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2])?;
    let sleeper = std::thread::current();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        // SIGUSR2 asks Puppet to reopen its log files, of which kukla has none.
        for signal in signals.forever().filter(|&signal| signal != SIGUSR2) {
            if matches!(signal, SIGTERM | SIGINT) {
                stop(signal);
            }
            IS_WOKEN.store(true, Ordering::SeqCst);
            sleeper.unpark();
        }
    })?;
    Ok(())
}

/// Whether any signal has come since this was last asked.
pub(super) fn take_waking() -> bool {
    IS_WOKEN.swap(false, Ordering::SeqCst)
}

fn stop(signal: i32) {
    if IS_REQUESTED.swap(true, Ordering::SeqCst) || !IS_DEFERRED.load(Ordering::SeqCst) {
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
    tracing::info!("Stopping after the resource at hand");
}

/// From now on, a signal to stop only sets [`stop_requested`].
pub(super) fn defer_stop() {
    IS_DEFERRED.store(true, Ordering::SeqCst);
}

pub(super) fn allow_stop() {
    IS_DEFERRED.store(false, Ordering::SeqCst);
}

pub(super) fn stop_requested() -> bool {
    IS_REQUESTED.load(Ordering::SeqCst)
}
