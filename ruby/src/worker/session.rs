//! One compile's use of one worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kukla_model::settings::Dialect;
use kukla_model::value::Misuse;
use kukla_model::{Value, allowance};
use parking_lot::{Mutex, MutexGuard};

use super::objects::Objects;
use super::process::Process;
use super::{Author, Pool, Request, WorkerError, decode, encode};
use crate::question::{Question, ScopeQuestion};
use crate::{Host, HostError, undef};

/// The worker goes back to its pool when this is dropped, unless it has failed.
pub struct Session {
    pool: Arc<Pool>,
    id: i64,
    to_ruby: Conversion,
    from_ruby: Conversion,
    /// Hears if a string that Ruby made, and that is not UTF-8, becomes part of another.
    pub raw_text_printed: Misuse,
    /// Locked only to send or receive, because a host's answer may make requests of its own.
    state: Mutex<State>,
}

/// Of the language's values, on their way to or from Ruby.
type Conversion = fn(&Value) -> Value;

#[derive(Default)]
struct State {
    process: Option<Process>,
    /// The values that Ruby knows only by number.
    handles: Vec<Value>,
    objects: Objects,
    /// The host's errors that are on their way through Ruby.
    errors: Vec<Option<HostError>>,
    open_requests: usize,
    round_trips: u32,
}

impl Session {
    pub(super) fn new(pool: Arc<Pool>, process: Process, id: i64) -> Self {
        let state = State { process: Some(process), ..State::default() };
        let [to_ruby, from_ruby]: [Conversion; 2] = match pool.config.dialect {
            Dialect::Three => [undef::to_ruby, undef::from_ruby],
            Dialect::Seven | Dialect::Eight => [Value::clone; 2],
        };
        Self { pool, id, to_ruby, from_ruby, raw_text_printed: Misuse::default(), state: Mutex::new(state) }
    }

    /// Makes a request, and answers the worker's questions until it returns.
    pub fn request(&self, request: Request, host: &mut dyn Host) -> Result<Value, WorkerError> {
        let convert = if request.gives_values() { self.from_ruby } else { Value::clone };
        let (name, arguments) = request.into_call(self.to_ruby);
        let message: Vec<_> = [name.into(), self.id.into()].into_iter().chain(arguments).collect();
        allowance::check()?;
        self.send(&message)?;
        self.state().open_requests += 1;
        let outcome = self.converse(host).map(|reply| convert(&reply));
        let mut state = self.state();
        state.open_requests -= 1;
        if state.open_requests == 0 && !state.is_guest() {
            state.objects = Objects::default();
        }
        if !matches!(outcome, Ok(_) | Err(WorkerError::Raised { .. } | WorkerError::Host(_))) {
            state.process = None;
        }
        outcome
    }

    /// For a guest, which leads: answers its questions until it returns something.
    pub fn listen(&self, host: &mut dyn Host) -> Result<Value, WorkerError> {
        self.converse(host)
    }

    /// Answers what a guest has returned. After that, neither side knows any array or hash by its number.
    pub fn reply(&self, value: Value) -> Result<(), WorkerError> {
        self.send(&["answer".into(), value])?;
        self.state().objects = Objects::default();
        Ok(())
    }

    /// What the worker has used since it started.
    pub fn cpu(&self) -> Duration {
        self.state().process.as_ref().and_then(Process::cpu).unwrap_or_default()
    }

    /// The requests and answers that the worker has been sent.
    pub fn round_trips(&self) -> u32 {
        self.state().round_trips
    }

    fn converse(&self, host: &mut dyn Host) -> Result<Value, WorkerError> {
        let (start, limit) = (Instant::now(), self.state().process()?.time_limit());
        loop {
            let mut message = self.receive()?;
            let changes = self.state().objects.take_changes();
            if !changes.is_empty() {
                let changes = changes.into_iter().map(|change| (self.from_ruby)(&change)).collect();
                host.answer(ScopeQuestion::ReplaceValues { changes }.into()).map_err(WorkerError::Host)?;
            }
            let (kind, body) = message.split_first_mut().ok_or(WorkerError::Garbled)?;
            match (kind.as_str().unwrap_or_default(), body) {
                ("return", [value]) => return Ok(std::mem::take(value)),
                ("raise", [Value::String(message), origin, author]) => {
                    let author = match author.as_str() {
                        Some("code") => Author::Code,
                        Some("shim") => Author::Shim,
                        _ => Author::Unsupported,
                    };
                    let (message, origin) = (message.to_string(), origin.as_str().map(String::from));
                    return Err(WorkerError::Raised { message, origin, author });
                }
                ("rethrow", [Value::Int(id)]) => return Err(self.take_error(*id)),
                ("tell", [Value::String(news), Value::Array(arguments)]) => {
                    self.answer(host, news, arguments).map_err(|_| WorkerError::Garbled)?;
                }
                ("ask", [Value::String(question), Value::Array(arguments)]) => {
                    match self.answer(host, question, arguments) {
                        Ok(value) => self.send(&["answer".into(), value])?,
                        Err(error) => self.send_error(host.exception_for(&error), error)?,
                    }
                }
                _ => return Err(WorkerError::Garbled),
            }
            // Code that keeps asking is never waited for.
            allowance::check()?;
            if !limit.is_zero() && start.elapsed() > limit {
                return Err(WorkerError::TimedOut(limit));
            }
        }
    }

    fn answer(&self, host: &mut dyn Host, name: &str, arguments: &[Value]) -> Result<Value, HostError> {
        let arguments: Vec<_> = arguments.iter().map(self.from_ruby).collect();
        let Some(question) = Question::decode(name, &arguments) else {
            return Err(format!("Ruby code asked for `{name}` with arguments that it does not take").into());
        };
        let convert = if question.gives_values() { self.to_ruby } else { Value::clone };
        Ok(convert(&host.answer(question)?))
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
        let state = &mut *self.state();
        let bytes = encode::message(message, &mut state.handles, &mut state.objects)?;
        state.round_trips += 1;
        state.process()?.send(&bytes).inspect_err(|_| state.process = None)
    }

    fn receive(&self) -> Result<Vec<Value>, WorkerError> {
        let state = &mut *self.state();
        decode::message(&state.process()?.receive()?, &state.handles, &mut state.objects, &self.raw_text_printed)
            .ok_or(WorkerError::Garbled)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl State {
    fn is_guest(&self) -> bool {
        self.process.as_ref().is_some_and(Process::is_guest)
    }

    fn process(&mut self) -> Result<&mut Process, WorkerError> {
        self.process.as_mut().ok_or_else(|| WorkerError::Crashed("earlier in this compile".into()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut state = self.state();
        if let Some(process) = state.process.take().filter(|process| state.open_requests == 0 && !process.is_guest()) {
            self.pool.give_back(process);
        }
    }
}
