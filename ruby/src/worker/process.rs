//! One `ruby` process, and the socket to it.

use std::io::{self, BufRead, BufReader, ErrorKind, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use kukla_model::allowance::Wait;
use nix::sys::signal::{Signal, killpg};
use nix::time::ClockId;
use nix::unistd::Pid;

use super::{MAX_MESSAGE, WorkerError, shim};

/// Where the packages of Puppet and OpenVox put their Ruby.
const PACKAGED_RUBY: &str = "/opt/puppetlabs/puppet/bin/ruby";

/// Longer lines of a worker's output are logged in pieces.
const MAX_LINE: u64 = 8192;

/// Only the memory that a worker has beyond this counts against its request.
const USUAL_MEMORY: usize = 128 << 20;

pub struct Process {
    /// A guest is not ours to watch or to stop.
    child: Option<Child>,
    socket: BufReader<UnixStream>,
    time_limit: Duration,
    stops_its_group: bool,
}

impl Process {
    pub fn start(time_limit: Duration) -> Result<Self, WorkerError> {
        Self::spawn(shim_command()?, time_limit).map_err(WorkerError::Start)
    }

    /// The commands that it starts end with it.
    pub fn start_in_own_group(time_limit: Duration) -> Result<Self, WorkerError> {
        let mut command = shim_command()?;
        command.process_group(0);
        let mut process = Self::spawn(command, time_limit).map_err(WorkerError::Start)?;
        process.stops_its_group = true;
        Ok(process)
    }

    /// Runs a program on the Ruby that is most likely to have Puppet's library. A Ctrl-C does not reach it.
    pub fn for_library(program: &str, time_limit: Duration) -> Result<Self, WorkerError> {
        let ruby = which::which(PACKAGED_RUBY).or_else(|_| which::which("ruby")).map_err(|_| WorkerError::NoRuby)?;
        let mut command = Command::new(ruby);
        command.args(["--encoding=UTF-8", "-e", program]).process_group(0);
        Self::spawn(command, time_limit).map_err(WorkerError::Start)
    }

    /// Messages have a socket to themselves, so nothing that Ruby code prints can be taken for one.
    fn spawn(mut command: Command, time_limit: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let timeout = Some(time_limit).filter(|limit| !limit.is_zero());
        ours.set_read_timeout(Some(Wait::TICK))?;
        ours.set_write_timeout(timeout)?;
        let (output, printer) = io::pipe()?;
        std::thread::Builder::new().name("ruby output".into()).spawn(move || log_lines(output))?;
        let child = command.stdin(OwnedFd::from(theirs)).stdout(printer.try_clone()?).stderr(printer).spawn()?;
        Ok(Self { child: Some(child), socket: BufReader::new(ours), time_limit, stops_its_group: false })
    }

    /// One that was started by another, and has connected. It may take as long as it likes.
    pub(super) fn guest(socket: UnixStream) -> Self {
        Self { child: None, socket: BufReader::new(socket), time_limit: Duration::ZERO, stops_its_group: false }
    }

    pub(super) fn is_guest(&self) -> bool {
        self.child.is_none()
    }

    pub(super) fn time_limit(&self) -> Duration {
        self.time_limit
    }

    pub fn id(&self) -> Option<u32> {
        self.child.as_ref().map(Child::id)
    }

    pub fn cpu(&self) -> Option<Duration> {
        let clock = ClockId::pid_cpu_clock_id(Pid::from_raw(self.id()?.cast_signed())).ok()?;
        clock.now().ok().map(Duration::from)
    }

    /// For the answers from now on.
    pub fn set_time_limit(&mut self, time_limit: Duration) -> io::Result<()> {
        self.time_limit = time_limit;
        self.socket.get_ref().set_read_timeout(Some(time_limit))
    }

    pub fn is_running(&mut self) -> bool {
        self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    pub fn send(&mut self, message: &[u8]) -> Result<(), WorkerError> {
        self.socket.get_mut().write_all(message).map_err(|error| self.failure(&error))
    }

    pub fn receive(&mut self) -> Result<Vec<u8>, WorkerError> {
        let mut length = [0; 4];
        self.fill(&mut length)?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_MESSAGE {
            return Err(WorkerError::TooLarge);
        }
        let mut message = vec![0; length];
        self.fill(&mut message)?;
        Ok(message)
    }

    fn fill(&mut self, mut buffer: &mut [u8]) -> Result<(), WorkerError> {
        let mut wait = Wait::default();
        let mut silent_since = None;
        while !buffer.is_empty() {
            match self.socket.read(buffer) {
                Ok(0) => return Err(self.failure(&ErrorKind::UnexpectedEof.into())),
                Ok(length) => buffer = &mut buffer[length..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let silence = silent_since.get_or_insert_with(Instant::now).elapsed() + Wait::TICK;
                    if !self.time_limit.is_zero() && silence >= self.time_limit {
                        return Err(WorkerError::TimedOut(self.time_limit));
                    }
                    wait.go_on(self.memory().unwrap_or(0).saturating_sub(USUAL_MEMORY))?;
                }
                Err(error) => return Err(self.failure(&error)),
            }
        }
        Ok(())
    }

    fn memory(&self) -> Option<usize> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id()?)).ok()?;
        let kilobytes: usize = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
        Some(kilobytes << 10)
    }

    fn failure(&mut self, error: &io::Error) -> WorkerError {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => WorkerError::TimedOut(self.time_limit),
            _ => WorkerError::Crashed(self.stop().unwrap_or_else(|error| error.to_string())),
        }
    }

    /// Says how it ended.
    fn stop(&mut self) -> io::Result<String> {
        // Once it has been waited for, its number may be another's.
        let stops_its_group = self.stops_its_group && self.is_running();
        let Some(child) = &mut self.child else { return Ok("it has left".into()) };
        if stops_its_group {
            killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL)?;
        }
        child.kill()?;
        Ok(child.wait()?.to_string())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::warn!("a Ruby worker could not be stopped: {error}");
        }
    }
}

/// The Ruby that runs modules' code.
pub fn find_ruby() -> Result<PathBuf, WorkerError> {
    which::which("ruby").or_else(|_| which::which(PACKAGED_RUBY)).map_err(|_| WorkerError::NoRuby)
}

fn shim_command() -> Result<Command, WorkerError> {
    let mut command = Command::new(find_ruby()?);
    command.args(["--disable-gems", "--encoding=UTF-8", "-e", shim::BOOT, "-e", "Kukla::Channel.serve_until_idle"]);
    Ok(command)
}

fn log_lines(output: PipeReader) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        tracing::warn!("Ruby printed: {}", String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
}
