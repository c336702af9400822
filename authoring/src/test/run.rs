//! Starts RSpec, and serves its processes until it ends.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result};
use kukla_compiler::STACK_SIZE;
use kukla_model::settings::Settings;
use serde_json::json;

use super::environments::{Environments, Reads};
use super::server::Server;
use super::{Suite, catalogs, library};

pub struct Options {
    /// For RSpec, before the paths.
    pub arguments: Vec<String>,
    /// How many processes; by default the size of the suite decides.
    pub jobs: Option<usize>,
    pub allows_unsupported: bool,
    pub notes_reads: bool,
}

pub struct Runner {
    settings: Settings,
    options: Options,
    interrupted: Arc<AtomicBool>,
}

pub struct Ended {
    pub status: u8,
    pub(super) reads: Reads,
}

impl Runner {
    /// From now on a Ctrl-C is left to RSpec, which still needs answers while it winds up.
    pub fn new(settings: Settings, options: Options) -> Result<Self> {
        let interrupted = Arc::default();
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted))?;
        Ok(Self { settings, options, interrupted })
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn run(&self, suite: &Suite) -> Result<Ended> {
        let scratch = tempfile::Builder::new().prefix("kukla-test").permissions(owner_only()).tempdir()?;
        let scratch = scratch.path();
        library::unpack(&scratch.join("ruby"))?;
        std::fs::create_dir(scratch.join("var"))?;
        let environments = Environments::new(&self.settings, &suite.root, scratch)?;
        let socket = scratch.join("socket");
        let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen at {}", socket.display()))?;
        let mut rspec = self.command(suite, scratch)?.spawn().context("Ruby could not be started")?;
        let has_ended = AtomicBool::new(false);
        let status = thread::scope(|scope| {
            scope.spawn(|| {
                for socket in listener.incoming().flatten().take_while(|_| !has_ended.load(Ordering::SeqCst)) {
                    let serve =
                        || Server::serve(&environments, socket).inspect_err(|error| tracing::error!("{error:#}"));
                    if let Err(error) = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, serve) {
                        tracing::error!("cannot start a thread: {error}");
                    }
                }
            });
            let status = rspec.wait();
            has_ended.store(true, Ordering::SeqCst);
            UnixStream::connect(&socket).and(status)
        })?;
        let status = status.code().and_then(|code| code.try_into().ok()).unwrap_or(1);
        Ok(Ended { status, reads: environments.into_reads() })
    }

    fn command(&self, suite: &Suite, scratch: &Path) -> Result<Command> {
        let options = json!({
            "socket": scratch.join("socket").to_string_lossy(),
            "vardir": scratch.join("var").to_string_lossy(),
            "jobs": self.options.jobs,
            "cores": thread::available_parallelism().map_or(1, usize::from),
            "kept_catalogs": catalogs::MAX_KEPT,
            "allow_unsupported": self.options.allows_unsupported,
            "watch": self.options.notes_reads,
        });
        let library = scratch.join("ruby");
        let mut command = Command::new(kukla_ruby::worker::find_ruby()?);
        command.current_dir(&suite.root).args(["--encoding=UTF-8", "-I"]).arg(&library);
        command.arg(library.join(library::PROGRAM)).arg(options.to_string()).args(&self.options.arguments);
        for target in &suite.targets {
            command.arg(format!("./{}{}", target.path.strip_prefix(&suite.root)?.display(), target.filter));
        }
        Ok(command)
    }
}

/// Whoever can reach the socket can run code as this user.
fn owner_only() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}
