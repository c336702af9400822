//! One compile's use of one worker.

use std::sync::Arc;
use std::time::Instant;

use kukla_model::Value;
use parking_lot::{Mutex, MutexGuard};

use super::process::Process;
use super::{Pool, Request, WorkerError, decode, encode};
use crate::question::Question;
use crate::{Host, HostError};

/// The worker goes back to its pool when this is dropped, unless it has failed.
pub struct Session {
    pool: Arc<Pool>,
    id: i64,
    /// Locked only to send or receive, because a host's answer may make requests of its own.
    state: Mutex<State>,
}

struct State {
    process: Option<Process>,
    /// The values that Ruby knows only by number.
    handles: Vec<Value>,
    /// The host's errors that are on their way through Ruby.
    errors: Vec<Option<HostError>>,
    open_requests: usize,
}

impl Session {
    pub(super) fn new(pool: Arc<Pool>, process: Process, id: i64) -> Self {
        let state = State { process: Some(process), handles: Vec::new(), errors: Vec::new(), open_requests: 0 };
        Self { pool, id, state: Mutex::new(state) }
    }

    /// Makes a request, and answers the worker's questions until it returns.
    pub fn request(&self, request: Request, host: &mut dyn Host) -> Result<Value, WorkerError> {
        let (name, arguments) = request.into_call();
        let message: Vec<_> = [name.into(), self.id.into()].into_iter().chain(arguments).collect();
        self.send(&message)?;
        self.state().open_requests += 1;
        let outcome = self.converse(host);
        let mut state = self.state();
        state.open_requests -= 1;
        if !matches!(outcome, Ok(_) | Err(WorkerError::Raised { .. } | WorkerError::Host(_))) {
            state.process = None;
        }
        outcome
    }

    fn converse(&self, host: &mut dyn Host) -> Result<Value, WorkerError> {
        let (start, limit) = (Instant::now(), self.pool.config.time_limit);
        loop {
            let mut message = self.receive()?;
            let (kind, body) = message.split_first_mut().ok_or(WorkerError::Garbled)?;
            match (kind.as_str().unwrap_or_default(), body) {
                ("return", [value]) => return Ok(std::mem::take(value)),
                ("raise", [Value::String(message), origin]) => {
                    let (message, origin) = (message.to_string(), origin.as_str().map(String::from));
                    return Err(WorkerError::Raised { message, origin });
                }
                ("rethrow", [Value::Int(id)]) => return Err(self.take_error(*id)),
                ("tell", [Value::String(news), Value::Array(arguments)]) => {
                    answer(host, news, arguments).map_err(|_| WorkerError::Garbled)?;
                }
                ("ask", [Value::String(question), Value::Array(arguments)]) => {
                    match answer(host, question, arguments) {
                        Ok(value) => self.send(&["answer".into(), value])?,
                        Err(error) => self.send_error(host.exception_for(&error), error)?,
                    }
                }
                _ => return Err(WorkerError::Garbled),
            }
            // The socket's own timeout never fires for code that keeps asking.
            if !limit.is_zero() && start.elapsed() > limit {
                return Err(WorkerError::TimedOut(limit));
            }
        }
    }

    fn send_error(&self, exception: &str, error: HostError) -> Result<(), WorkerError> {
        let mut state = self.state();
        if state.process.is_none() {
            // A nested request lost the worker, and this error says how.
            return Err(WorkerError::Host(error));
        }
        let message = ["error".into(), state.errors.len().into(), exception.into(), error.to_string().into()];
        state.errors.push(Some(error));
        drop(state);
        self.send(&message)
    }

    fn take_error(&self, id: i64) -> WorkerError {
        let error = usize::try_from(id).ok().and_then(|id| self.state().errors.get_mut(id)?.take());
        error.map_or(WorkerError::Garbled, WorkerError::Host)
    }

    fn send(&self, message: &[Value]) -> Result<(), WorkerError> {
        let mut state = self.state();
        let bytes = encode::message(message, &mut state.handles)?;
        state.process()?.send(&bytes).inspect_err(|_| state.process = None)
    }

    fn receive(&self) -> Result<Vec<Value>, WorkerError> {
        let mut state = self.state();
        decode::message(&state.process()?.receive()?, &state.handles).ok_or(WorkerError::Garbled)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

fn answer(host: &mut dyn Host, name: &str, arguments: &[Value]) -> Result<Value, HostError> {
    let question = Question::decode(name, arguments);
    host.answer(question.ok_or_else(|| format!("Ruby code asked for `{name}` with arguments that it does not take"))?)
}

impl State {
    fn process(&mut self) -> Result<&mut Process, WorkerError> {
        self.process.as_mut().ok_or_else(|| WorkerError::Crashed("earlier in this compile".into()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut state = self.state();
        if let Some(process) = state.process.take().filter(|_| state.open_requests == 0) {
            self.pool.give_back(process);
        }
    }
}
