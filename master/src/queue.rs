//! Runs blocking work off the I/O threads, and turns it away when too much is waiting.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, oneshot};

use crate::refusal;

/// Threads keep caches, so they outlive the lulls between requests.
const THREAD_LIFE: Duration = Duration::from_secs(3600);

pub struct Queue {
    name: &'static str,
    /// Only its pool of blocking threads is used, which starts them as they are needed. `None` once dropped.
    threads: Option<Runtime>,
    places: Arc<Semaphore>,
    capacity: usize,
}

impl Queue {
    pub fn new(name: &'static str, threads: usize, waiting: usize, stack: usize) -> Result<Self> {
        let mut builder = Builder::new_current_thread();
        builder.thread_name(name).thread_stack_size(stack).thread_keep_alive(THREAD_LIFE);
        let capacity = threads.saturating_add(waiting).min(Semaphore::MAX_PERMITS);
        let threads = builder.max_blocking_threads(threads).build()?;
        Ok(Self { name, threads: Some(threads), places: Arc::new(Semaphore::new(capacity)), capacity })
    }

    /// The jobs that are running or waiting.
    pub fn load(&self) -> usize {
        self.capacity - self.places.available_permits()
    }

    /// A job whose client has left before its turn is not run. A panic fails its own job alone.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let full = || refusal!(SERVICE_UNAVAILABLE, "the master's {} queue is full", self.name);
        let place = self.places.clone().try_acquire_owned().map_err(|_| full())?;
        let (sender, outcome) = oneshot::channel();
        self.threads.as_ref().ok_or_else(full)?.spawn_blocking(move || {
            if !sender.is_closed() {
                let outcome = job();
                drop(place);
                let _ = sender.send(outcome);
            }
        });
        outcome.await.with_context(|| format!("a {} job crashed", self.name))?
    }
}

/// A job that never ends must not keep the master from stopping.
impl Drop for Queue {
    fn drop(&mut self) {
        self.threads.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Runs short work on files or the database.
pub async fn blocking<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(job).await?
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::refusal::Refusal;

    #[tokio::test]
    async fn a_full_queue_refuses_and_a_crash_frees_its_place() {
        let queue = Queue::new("test", 1, 0, 1 << 20).unwrap();
        let (release, held) = std::sync::mpsc::channel::<()>();
        let mut first = Box::pin(queue.run(move || Ok(held.recv().is_err())));
        assert!((&mut first).now_or_never().is_none());
        let refused = queue.run(|| Ok(())).await.unwrap_err();
        assert_eq!(refused.downcast_ref::<Refusal>().unwrap().status, 503);
        drop(release);
        assert!(first.await.unwrap());
        assert_eq!(queue.run::<()>(|| panic!("on purpose")).await.unwrap_err().to_string(), "a test job crashed");
        while queue.load() > 0 {
            tokio::task::yield_now().await;
        }
        assert_eq!(queue.run(|| Ok(7)).await.unwrap(), 7);
    }
}
