//! Whom the running task works for, so that threads and memory are shared out by node and environment.

use std::sync::Arc;

use anyhow::Result;
use kukla_model::Str;
use kukla_model::allowance::{self, Allowance, Memory, Stop};

use crate::refusal;

tokio::task_local! {
    static CURRENT: Arc<Client>;
}

/// The sender of one request.
pub struct Client {
    /// Empty for all strangers.
    pub node: Str,
    /// As the URL names it.
    pub environment: Str,
    pub allowance: Arc<Allowance>,
}

/// Stops the work for a request when it is dropped, as a handler is once its connection has closed.
pub struct Presence(Arc<Client>);

impl Client {
    pub fn new(memory: &Arc<Memory>, node: Str, environment: Str) -> Arc<Self> {
        Arc::new(Self { allowance: Arc::new(Allowance::new(memory.reservation(node.clone()))), node, environment })
    }

    /// The master's own chores have no limit.
    pub fn current() -> Arc<Self> {
        let own = |_| Self::new(&Memory::new(usize::MAX, usize::MAX), Str::new(), Str::new());
        CURRENT.try_with(Arc::clone).unwrap_or_else(own)
    }

    pub async fn serve<T>(self: Arc<Self>, handler: impl Future<Output = T>) -> T {
        CURRENT.scope(self, handler).await
    }

    pub fn presence(self: Arc<Self>) -> Presence {
        Presence(self)
    }

    /// Runs a job within the allowance. If that made it fail, the error says so, in whatever words the job had put it.
    pub fn run<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = self.allowance.enter(|| {
            allowance::check()?;
            job()
        });
        outcome.map_err(|error| match self.allowance.stopped() {
            None => error,
            Some(stop @ Stop::TooLarge(_)) if let Some(fault) = error.downcast_ref::<kukla_compiler::Error>() => {
                kukla_compiler::Error::from(stop).maybe_at(fault.location.as_ref()).into()
            }
            Some(stop) => refused(stop),
        })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.allowance.stop(Stop::Abandoned);
    }
}

pub fn refused(stop: Stop) -> anyhow::Error {
    match stop {
        Stop::TooLarge(_) | Stop::PartTooLarge(..) => refusal!(PAYLOAD_TOO_LARGE, "{stop}"),
        Stop::Busy | Stop::Abandoned => refusal!(SERVICE_UNAVAILABLE, "{stop}"),
    }
}
