//! The workers of one environment.

use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};
use std::time::Duration;

use kukla_model::schema::METAPARAMETERS;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Str, Value};
use parking_lot::Mutex;

use super::process::Process;
use super::{Session, WorkerError, encode, idle, shim};

static POOLS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Debug)]
pub struct Config {
    pub environment: Str,
    /// The `lib` folders of the environment and its modules, in the order that `require` searches them.
    pub libs: Vec<Str>,
    pub puppet_version: Str,
    pub dialect: Dialect,
    /// How long one request may take. Zero means no limit.
    pub time_limit: Duration,
    /// How many workers all pools together keep between compiles.
    pub max_idle: usize,
    /// A server's worker takes the commands that it started with it when it ends. Others stay within reach of Ctrl-C.
    pub is_for_server: bool,
}

/// Holds at most as many workers as there have been compiles at one time. They end when it is dropped.
pub struct Pool {
    pub(super) config: Config,
    id: u64,
    sessions: AtomicI64,
    /// The latest of each thread.
    open: Mutex<Map<ThreadId, Weak<Session>>>,
}

impl Pool {
    pub fn new(config: Config) -> Self {
        let id = POOLS.fetch_add(1, Ordering::SeqCst);
        Self { config, id, sessions: AtomicI64::new(0), open: Mutex::default() }
    }

    /// Takes an idle worker, or starts one.
    pub fn session(self: &Arc<Self>) -> Result<Arc<Session>, WorkerError> {
        let id = self.sessions.fetch_add(1, Ordering::SeqCst);
        let process = idle::take(self.id).map_or_else(|| self.start(), Ok)?;
        let session = Arc::new(Session::new(Arc::clone(self), process, id));
        let mut open = self.open.lock();
        open.retain(|_, session| session.strong_count() > 0);
        open.insert(thread::current().id(), Arc::downgrade(&session));
        Ok(session)
    }

    /// For a request that keeps no state. In the middle of a compile it borrows that compile's worker.
    pub fn any_session(self: &Arc<Self>) -> Result<Arc<Session>, WorkerError> {
        let own = self.open.lock().get(&thread::current().id()).and_then(Weak::upgrade);
        own.map_or_else(|| self.session(), Ok)
    }

    pub(super) fn give_back(&self, process: Process) {
        idle::put(self.id, process, self.config.max_idle);
    }

    /// Gives the shim to a Ruby that another has started. It never joins the pool.
    pub fn guest(self: &Arc<Self>, socket: UnixStream) -> Result<Session, WorkerError> {
        Ok(Session::new(Arc::clone(self), self.set_up(Process::guest(socket))?, 0))
    }

    fn start(&self) -> Result<Process, WorkerError> {
        let Config { time_limit, is_for_server, .. } = self.config;
        self.set_up(if is_for_server { Process::start_in_own_group(time_limit) } else { Process::start(time_limit) }?)
    }

    fn set_up(&self, mut process: Process) -> Result<Process, WorkerError> {
        let Config { environment, libs, puppet_version, dialect, .. } = self.config.clone();
        let setup = Value::hash_of([
            ("parts", Value::hash_of(shim::sources())),
            ("eager", Value::array(shim::eager(dialect))),
            ("environment", environment.into()),
            ("libs", Value::array(libs)),
            ("puppet_version", puppet_version.into()),
            ("idle_limit", idle::LIMIT.as_secs_f64().into()),
            ("metaparameters", Value::array(METAPARAMETERS)),
            ("debug", tracing::enabled!(tracing::Level::DEBUG).into()),
        ]);
        process.send(&encode::message(&[setup], &mut Vec::new(), &mut Default::default())?)?;
        Ok(process)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        idle::end_all(self.id);
    }
}
