//! The idle workers of one environment.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use kukla_model::schema::METAPARAMETERS;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Str, Value};
use parking_lot::Mutex;

use super::process::Process;
use super::{Session, WorkerError, encode, shim};

/// A worker that hears nothing for this long ends itself, so that unused environments cost no memory. One that has
/// been idle for half as long is not handed out, lest it end during the compile.
const IDLE_LIMIT: Duration = Duration::from_secs(7200);

#[derive(Clone, Debug)]
pub struct Config {
    pub environment: Str,
    /// The `lib` folders of the environment and its modules, in the order that `require` searches them.
    pub libs: Vec<Str>,
    pub puppet_version: Str,
    pub dialect: Dialect,
    /// How long one request may take. Zero means no limit.
    pub time_limit: Duration,
}

/// Holds at most as many workers as there have been compiles at one time. They end when it is dropped.
pub struct Pool {
    pub(super) config: Config,
    idle: Mutex<Vec<(Process, Instant)>>,
    sessions: AtomicI64,
    /// The latest of each thread.
    open: Mutex<Map<ThreadId, Weak<Session>>>,
}

impl Pool {
    pub fn new(config: Config) -> Self {
        Self { config, idle: Mutex::default(), sessions: AtomicI64::new(0), open: Mutex::default() }
    }

    /// Takes an idle worker, or starts one.
    pub fn session(self: &Arc<Self>) -> Result<Arc<Session>, WorkerError> {
        let id = self.sessions.fetch_add(1, Ordering::SeqCst);
        let idle = std::iter::from_fn(|| self.idle.lock().pop())
            .find_map(|(mut idle, since)| (since.elapsed() < IDLE_LIMIT / 2 && idle.is_running()).then_some(idle));
        let process = idle.map_or_else(|| self.start(), Ok)?;
        let session = Arc::new(Session::new(Arc::clone(self), process, id));
        self.open.lock().insert(thread::current().id(), Arc::downgrade(&session));
        Ok(session)
    }

    /// Starts the first worker ahead of its use. If it cannot start, that use will say so.
    pub fn warm_up(&self) {
        let mut idle = self.idle.lock();
        if idle.is_empty() && self.sessions.load(Ordering::SeqCst) == 0 {
            idle.extend(self.start().map(|process| (process, Instant::now())));
        }
    }

    /// For a request that keeps no state. In the middle of a compile it borrows that compile's worker.
    pub fn any_session(self: &Arc<Self>) -> Result<Arc<Session>, WorkerError> {
        let own = self.open.lock().get(&thread::current().id()).and_then(Weak::upgrade);
        own.map_or_else(|| self.session(), Ok)
    }

    pub(super) fn give_back(&self, process: Process) {
        self.idle.lock().push((process, Instant::now()));
    }

    fn start(&self) -> Result<Process, WorkerError> {
        let Config { environment, libs, puppet_version, dialect, time_limit } = self.config.clone();
        let setup = Value::hash_of([
            ("parts", Value::hash_of(shim::sources())),
            ("eager", Value::array(shim::eager(dialect))),
            ("environment", environment.into()),
            ("libs", Value::array(libs)),
            ("puppet_version", puppet_version.into()),
            ("idle_limit", IDLE_LIMIT.as_secs_f64().into()),
            ("metaparameters", Value::array(METAPARAMETERS)),
            ("debug", tracing::enabled!(tracing::Level::DEBUG).into()),
        ]);
        let mut process = Process::start(time_limit)?;
        process.send(&encode::message(&[setup], &mut Vec::new())?)?;
        Ok(process)
    }
}
