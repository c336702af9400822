//! Runs blocking work off the I/O threads, in fair turns, and turns it away when too much is waiting.

mod turns;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::client::Client;
use crate::refusal;
use turns::Turns;

/// How often the jobs that wait look for a slot that a slow one has given up.
const REVIEW_INTERVAL: Duration = Duration::from_millis(50);
/// A thread ends after a job that held more, which makes the allocator give that memory back to the system.
const LARGE_JOB: usize = 64 << 20;

/// It returns the step that hands over its outcome, which is taken once its place is free.
type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

pub struct Queue(Arc<Shared>);

struct Shared {
    name: &'static str,
    slots: usize,
    stack: usize,
    state: Mutex<State>,
}

struct State {
    turns: Turns<Job>,
    /// The last has the warmest caches.
    idle_threads: Vec<Sender<(Arc<Client>, Job)>>,
    reviewed: Instant,
}

/// Takes a job out of the queue if its client leaves before its turn.
struct Place<'a>(&'a Shared, &'a Arc<Client>);

impl Queue {
    pub fn new(name: &'static str, slots: usize, waiting: usize, stack: usize) -> Self {
        let state = State { turns: Turns::new(slots, waiting), idle_threads: Vec::new(), reviewed: Instant::now() };
        Self(Arc::new(Shared { name, slots, stack, state: Mutex::new(state) }))
    }

    /// The jobs that are running or waiting.
    pub fn load(&self) -> usize {
        self.0.state.lock().turns.load()
    }

    /// A panic fails its own job alone.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (name, client) = (self.0.name, Client::current());
        let (sender, mut outcome) = oneshot::channel();
        let own = client.clone();
        let job: Job = Box::new(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| own.run(job)));
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("a {name} job crashed")));
            Box::new(move || {
                let _ = sender.send(outcome);
            })
        });
        let full = |_| refusal!(SERVICE_UNAVAILABLE, "the master's {name} queue is full");
        if self.0.add(&client, job) {
            return outcome.await.map_err(full)?;
        }
        let _place = Place(&self.0, &client);
        loop {
            match timeout(REVIEW_INTERVAL, &mut outcome).await {
                Ok(outcome) => return outcome.map_err(full)?,
                Err(_) => self.0.review(),
            }
        }
    }
}

impl Shared {
    /// Returns whether nothing is left waiting.
    fn add(self: &Arc<Self>, client: &Arc<Client>, job: Job) -> bool {
        let mut state = self.state.lock();
        state.turns.add(client.clone(), job);
        self.start_jobs(&mut state);
        !state.turns.has_waiting()
    }

    fn review(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.reviewed.elapsed() >= REVIEW_INTERVAL {
            self.start_jobs(&mut state);
        }
    }

    fn start_jobs(self: &Arc<Self>, state: &mut State) {
        state.reviewed = Instant::now();
        while let Some((client, job)) = state.turns.next(state.reviewed) {
            let thread = state.idle_threads.pop().or_else(|| self.start_thread());
            if thread.is_none_or(|thread| thread.send((client.clone(), job)).is_err()) {
                state.turns.finish(&client);
            }
        }
    }

    fn start_thread(self: &Arc<Self>) -> Option<Sender<(Arc<Client>, Job)>> {
        let (sender, jobs) = channel::<(Arc<Client>, Job)>();
        let (shared, own) = (self.clone(), sender.clone());
        let work = move || {
            for (client, job) in jobs {
                let hand_over = job();
                let mut state = shared.state.lock();
                state.turns.finish(&client);
                let stays = state.idle_threads.len() < shared.slots && client.allowance.held() < LARGE_JOB;
                if stays {
                    state.idle_threads.push(own.clone());
                }
                shared.start_jobs(&mut state);
                drop(state);
                drop(client);
                hand_over();
                if !stays {
                    return;
                }
            }
        };
        let thread = std::thread::Builder::new().name(self.name.into()).stack_size(self.stack).spawn(work);
        thread.inspect_err(|error| tracing::error!("could not start a {} thread: {error}", self.name)).ok()?;
        Some(sender)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.state.lock().turns.withdraw(self.1);
    }
}

/// Runs short work on files or the database.
pub async fn blocking<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let client = Client::current();
    tokio::task::spawn_blocking(move || client.run(job)).await?
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::refusal::Refusal;

    #[tokio::test]
    async fn a_full_queue_refuses_and_a_crash_frees_its_place() {
        let queue = Queue::new("test", 1, 0, 1 << 20);
        let (release, held) = channel::<()>();
        let mut first = Box::pin(queue.run(move || Ok(held.recv().is_err())));
        assert!((&mut first).now_or_never().is_none());
        let refused = queue.run(|| Ok(())).await.unwrap_err();
        assert_eq!(refused.downcast_ref::<Refusal>().unwrap().status, 503);
        drop(release);
        assert!(first.await.unwrap());
        assert_eq!(queue.run::<()>(|| panic!("on purpose")).await.unwrap_err().to_string(), "a test job crashed");
        assert_eq!(queue.run(|| Ok(7)).await.unwrap(), 7);
    }
}
