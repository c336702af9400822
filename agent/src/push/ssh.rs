//! Connects with the system's `ssh`, and starts kukla at the other end.
//!
//! The remote command is a constant. Whatever varies goes through standard input, so no shell ever reads it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use kukla_model::checksum::Kind;

use super::Host;
use super::pipe::Pipe;
use super::protocol::GREETING;

const BOOTSTRAP: &str = include_str!("bootstrap.sh");
/// ssh's exit code for a fault of its own.
const SSH_FAILED: i32 = 255;
/// How much a login script may print, and how much of standard error is shown.
pub(super) const MAX_NOISE: u64 = 64 << 10;
/// How long the other end has to clean up once the conversation is over.
pub(super) const FAREWELL: Duration = Duration::from_secs(10);
pub(super) const NO_SHELL: &str = "could not start a shell";

pub struct Transport {
    pub binary: Binary,
    /// Words for ssh. They come before ours, so they win.
    pub ssh_arguments: Vec<String>,
    /// For the hosts that name none.
    pub user: Option<String>,
    pub port: Option<u16>,
    pub sudo: bool,
    /// How long a host may be silent.
    pub timeout: Duration,
}

/// The build of kukla that hosts run.
pub struct Binary {
    path: PathBuf,
    size: u64,
    /// Worked out while the first connection is being made.
    sha256: OnceLock<io::Result<String>>,
}

/// Why nothing started on a host.
#[derive(Debug, thiserror::Error)]
pub(super) enum NotStarted {
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    CannotRun(String),
}

pub(super) struct Connection {
    pub input: Pipe<ChildStdin>,
    pub output: BufReader<Pipe<ChildStdout>>,
    pub process: Process,
}

/// It comes last in a connection, so the pipes are closed by the time that it waits.
pub(super) struct Process {
    child: Child,
    /// A file, because a shared connection (`ControlPersist`) would hold a pipe open.
    errors: File,
}

impl Binary {
    pub fn at(path: PathBuf) -> Result<Self> {
        let metadata = File::open(&path).and_then(|file| file.metadata());
        let metadata = metadata.with_context(|| format!("could not read {}", path.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", path.display());
        Ok(Self { path, size: metadata.len(), sha256: OnceLock::new() })
    }

    fn sha256(&self) -> Result<&str> {
        let sha256 = self.sha256.get_or_init(|| Kind::Sha256.of_file(&self.path));
        sha256.as_deref().map_err(|error| anyhow!("could not read {}: {error}", self.path.display()))
    }
}

impl Transport {
    /// A connection whose other end has greeted us. `uploading` is called if the host lacks the binary.
    pub(super) fn connect(&self, host: &Host, uploading: impl Fn()) -> Result<Connection> {
        let mut connection = self.open(host, BOOTSTRAP)?;
        connection.starting(|connection| self.start(connection, uploading))?;
        Ok(connection)
    }

    /// Has the host's `/bin/sh` run a constant script.
    pub(super) fn open(&self, host: &Host, script: &'static str) -> Result<Connection> {
        Connection::open(self.command(host, script), self.timeout)
    }

    fn start(&self, connection: &mut Connection, uploading: impl Fn()) -> Result<()> {
        // A write fails only when ssh has ended, and reading then finds out why.
        let _ = writeln!(connection.input, "{} {}", self.binary.sha256()?, self.binary.size);
        let mut platform = None;
        for line in (&mut connection.output).take(MAX_NOISE).split(b'\n') {
            let line = line?;
            match String::from_utf8_lossy(&line).as_ref() {
                GREETING => return Ok(()),
                "kukla:send" => {
                    uploading();
                    let mut binary = File::open(&self.binary.path)?.take(self.binary.size);
                    if let Some(error) = io::copy(&mut binary, &mut connection.input).err().filter(is_silence) {
                        return Err(error.into());
                    }
                }
                other if other.starts_with("kukla:ready") => {
                    return Err(NotStarted::CannotRun("the binary is of another version of kukla".into()).into());
                }
                other => platform = other.strip_prefix("kukla:host ").map(String::from).or(platform),
            }
        }
        let reason = platform.map(|it| format!("the binary does not run on this {it} host (--binary names another)"));
        Err(connection.why_not_started(reason.as_deref().unwrap_or(NO_SHELL)).into())
    }

    fn command(&self, host: &Host, script: &str) -> Command {
        let mut command = Command::new("ssh");
        if let Some(user) = host.user.as_ref().or(self.user.as_ref()) {
            command.args(["-l", user]);
        }
        if let Some(port) = host.port.or(self.port) {
            command.args(["-p", &port.to_string()]);
        }
        command.args(&self.ssh_arguments).args(["-T", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=30"]);
        let sudo = if self.sudo { "sudo -n -H -- " } else { "" };
        command.args(["--", &host.address, &format!("exec {sudo}/bin/sh -c '{}'", one_line(script))]);
        command
    }
}

impl Connection {
    fn open(mut command: Command, timeout: Duration) -> Result<Self> {
        let errors = tempfile::tempfile().context("could not make a temporary file")?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = command.spawn().context("could not run `ssh`")?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("ssh has no pipes")?;
        let process = Process { child, errors };
        Ok(Self { input: Pipe::new(input, timeout)?, output: BufReader::new(Pipe::new(output, timeout)?), process })
    }

    /// Does a step before anything runs on the host. One that falls silent then is unreachable.
    pub fn starting<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match step(self) {
            Err(error) if error.downcast_ref().is_some_and(is_silence) => {
                self.process.kill()?;
                Err(NotStarted::Unreachable(error.to_string()).into())
            }
            outcome => outcome,
        }
    }

    /// `reason` holds unless ssh itself failed.
    pub fn why_not_started(&mut self, reason: &str) -> NotStarted {
        match self.process.end() {
            (Some(SSH_FAILED), said) => NotStarted::Unreachable(said),
            (_, said) => NotStarted::CannotRun(format!("{reason}: {said}")),
        }
    }
}

impl Process {
    /// All that has been said on standard error.
    pub fn errors(&self) -> &File {
        &self.errors
    }

    /// Spares the wait for a host that will not say farewell.
    pub fn kill(&mut self) -> io::Result<()> {
        self.child.kill()
    }

    /// Waits for ssh, and gives its exit code and what was said on standard error.
    pub fn end(&mut self) -> (Option<i32>, String) {
        let began = Instant::now();
        while began.elapsed() < FAREWELL && matches!(self.child.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(1));
        }
        let code = self.child.kill().and_then(|()| self.child.wait()).ok().and_then(|status| status.code());
        let mut said = Vec::new();
        // What cannot be read back would only have explained another fault.
        let _ = self.errors.rewind().and_then(|()| (&self.errors).take(MAX_NOISE).read_to_end(&mut said));
        (code, String::from_utf8_lossy(&said).replace('\r', "").trim().into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

pub(super) fn is_silence(error: &io::Error) -> bool {
    error.kind() == ErrorKind::TimedOut
}

/// A host that has stopped listening has said why, and that is the better error.
pub(super) fn unless_gone(sent: Result<()>) -> Result<()> {
    let is_gone =
        |error: &anyhow::Error| error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe);
    sent.or_else(|error| if is_gone(&error) { Ok(()) } else { Err(error) })
}

fn one_line(script: &str) -> String {
    script.lines().filter(|line| !line.starts_with('#')).map(str::trim).join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scripts_are_safe_in_single_quotes_for_every_login_shell() {
        for script in [super::BOOTSTRAP, crate::push::shell::RECEIVER] {
            assert!(!super::one_line(script).contains(['\'', '\\', '!', '\n']));
        }
    }
}
