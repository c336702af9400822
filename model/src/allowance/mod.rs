//! What one request to a master may use, and whether its answer is still wanted.
//!
//! The thread that works for a request enters its [`Allowance`]. Code that can grow or wait without end checks it as it
//! goes, and passes wherever none is entered. Memory is what the thread has allocated and not freed, as the binary's
//! allocator counts it. The first [`Stop`] stands, so code that rescues the error cannot go on to a wrong result.

mod memory;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use memory::{Memory, Reservation};

/// A thread reserves this far ahead, so that most checks are one comparison.
const STEP: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the request needs more than {} MB of memory, the limit that `max_request_memory` sets", .0 >> 20)]
    TooLarge(usize),
    #[error("{} need more than {} MB of memory", .0, .1 >> 20)]
    PartTooLarge(&'static str, usize),
    #[error("the requests in progress hold all the memory that `max_total_memory` leaves for this node")]
    Busy,
    #[error("the client has gone")]
    Abandoned,
}

pub struct Allowance {
    reservation: Mutex<Reservation>,
    stop: OnceLock<Stop>,
    is_waiting: AtomicBool,
}

/// A thread's work for a request.
struct Job {
    allowance: Arc<Allowance>,
    /// What the thread's count would be if the request held nothing.
    baseline: isize,
    /// What the process that it waits for holds.
    outside: usize,
}

thread_local! {
    static JOB: RefCell<Option<Job>> = const { RefCell::new(None) };
    /// The thread's count up to which memory is reserved.
    static RESERVED: Cell<isize> = const { Cell::new(isize::MAX) };
    /// The count that the part of the work under [`at_most`] must not pass.
    static CEILING: Cell<Option<(isize, Stop)>> = const { Cell::new(None) };
}

impl Allowance {
    pub fn new(reservation: Reservation) -> Self {
        Self { reservation: Mutex::new(reservation), stop: OnceLock::new(), is_waiting: AtomicBool::new(false) }
    }

    /// Does work for the request on this thread.
    pub fn enter<T>(self: &Arc<Self>, work: impl FnOnce() -> T) -> T {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                JOB.set(None);
                RESERVED.set(isize::MAX);
                CEILING.set(None);
            }
        }
        let baseline = allocated().saturating_sub_unsigned(self.held());
        JOB.set(Some(Job { allowance: Arc::clone(self), baseline, outside: 0 }));
        RESERVED.set(isize::MIN);
        let _leave = Leave;
        work()
    }

    /// Makes sure that the request may hold this much in all.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        self.reservation.lock().grow_to(bytes).map_err(|stop| self.stop(stop))
    }

    /// The most that the request has held.
    pub fn held(&self) -> usize {
        self.reservation.lock().bytes()
    }

    /// Returns the reason that stands.
    pub fn stop(&self, reason: Stop) -> Stop {
        *self.stop.get_or_init(|| reason)
    }

    pub fn stopped(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    /// Whether its thread has been in one [`Wait`] for a while.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting.load(Ordering::Relaxed)
    }
}

/// Fails once the thread's request holds too much.
#[inline]
pub fn check_memory() -> Result<(), Stop> {
    if allocated() <= RESERVED.get() { Ok(()) } else { reserve_more() }
}

/// Also fails once its client has gone.
#[inline]
pub fn check() -> Result<(), Stop> {
    check_memory()?;
    stopped().map_or(Ok(()), Err)
}

#[inline]
pub fn stopped() -> Option<Stop> {
    JOB.with_borrow(|job| job.as_ref()?.allowance.stopped())
}

/// Holds a part of the work to a limit of its own. `what` is a plural, such as "the facts".
pub fn at_most<T>(bytes: usize, what: &'static str, work: impl FnOnce() -> T) -> T {
    let outer = CEILING.replace(Some((allocated().saturating_add_unsigned(bytes), Stop::PartTooLarge(what, bytes))));
    let outcome = work();
    CEILING.set(outer);
    outcome
}

/// Counts an answer against its node for as long as that takes to read it.
pub fn hold(bytes: usize) -> Option<Reservation> {
    JOB.with_borrow(|job| Some(job.as_ref()?.allowance.reservation.lock().split_off(bytes)))
}

/// A wait for another process. Whoever waits wakes after each [`Wait::TICK`] to ask whether to go on.
#[derive(Default)]
pub struct Wait {
    first_woken: Option<Instant>,
}

impl Wait {
    pub const TICK: Duration = Duration::from_millis(100);

    /// `outside` is the memory that the other process holds for the request.
    pub fn go_on(&mut self, outside: usize) -> Result<(), Stop> {
        let is_long = self.first_woken.get_or_insert_with(Instant::now).elapsed() >= Self::TICK;
        note_wait(is_long, outside);
        reserve_more()
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if self.first_woken.is_some() {
            note_wait(false, 0);
        }
    }
}

fn note_wait(is_waiting: bool, outside: usize) {
    JOB.with_borrow_mut(|job| {
        if let Some(job) = job {
            job.allowance.is_waiting.store(is_waiting, Ordering::Relaxed);
            job.outside = outside;
        }
    });
}

#[cold]
fn reserve_more() -> Result<(), Stop> {
    JOB.with_borrow(|job| {
        let Some(Job { allowance, baseline, outside }) = job else { return Ok(()) };
        let count = allocated();
        RESERVED.set(isize::MIN);
        if let Some((ceiling, stop)) = CEILING.get()
            && count > ceiling
        {
            allowance.stop(stop);
        }
        if let Some(stop) = allowance.stopped() {
            return Err(stop);
        }
        allowance.reserve(usize::try_from(count - baseline).unwrap_or(0) + outside + STEP)?;
        RESERVED.set(count.saturating_add_unsigned(STEP));
        Ok(())
    })
}

#[inline]
fn allocated() -> isize {
    alloc_metrics::thread_metrics().allocated_bytes
}
