//! Runs other programs: with no input, with a time limit that covers their children, and as another user.

mod watch;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::memfd::{MFdFlags, memfd_create};
use rustix::fs::{Gid, Uid};
use rustix::thread;

pub use watch::{MAX_OUTPUT, kill_family};

use crate::deadline;
use watch::Stream;

/// How long a provider's tool may take. Installing a large package over a slow line is the worst case.
const TOOL_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program, then its arguments.
    pub words: Vec<String>,
    /// Changes to our own environment; `None` removes a variable.
    pub environment: Vec<(String, Option<String>)>,
    pub directory: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub input: Option<Vec<u8>>,
    /// Put standard error among standard output.
    pub merge_output: bool,
    pub credentials: Credentials,
}

/// Whom a command runs as. What is `None` stays as it is for the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub other_groups: Option<Vec<u32>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the command exceeded its timeout of {} s", .0.as_secs_f64())]
pub struct TimedOut(Duration);

#[derive(Debug)]
pub struct Output {
    /// The exit code, or 128 plus the signal that ended the command.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Command {
    /// A tool whose output will be parsed, so it runs in the C locale.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::in_user_locale(words).env("LANG", "C").env("LC_ALL", "C")
    }

    pub fn in_user_locale(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self {
            words: words.into_iter().map(|word| word.as_ref().to_owned()).collect(),
            environment: ["HOME", "USER", "LOGNAME"].map(|name| (name.to_owned(), None)).into(),
            directory: None,
            timeout: Some(TOOL_TIMEOUT),
            input: None,
            merge_output: false,
            credentials: Credentials::default(),
        }
    }

    /// A command line from a manifest.
    pub fn shell(line: &str) -> Self {
        Self { merge_output: true, ..Self::new(["/bin/sh", "-c", line]) }
    }

    pub fn args(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.words.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), Some(value.to_owned())));
        self
    }

    /// What the command printed, if it succeeded.
    pub fn run(&self) -> Result<String> {
        let output = self.output()?;
        if output.code != 0 {
            bail!("`{}` returned {}: {}", self.words.join(" "), output.code, output.complaint());
        }
        Ok(output.text())
    }

    pub fn succeeds(&self) -> Result<bool> {
        Ok(self.output()?.code == 0)
    }

    /// A daemon that keeps the output open holds nothing up. The run's [`deadline`] holds besides the timeout.
    pub fn output(&self) -> Result<Output> {
        deadline::check()?;
        let (program, arguments) = self.words.split_first().context("the command is empty")?;
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let mut command = std::process::Command::new(program);
        command.args(arguments).process_group(0).stdin(self.stdin()?).stdout(to_stdout.try_clone()?);
        command.stderr(if self.merge_output { &to_stdout } else { &to_stderr }.try_clone()?);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        let child =
            self.credentials.assumed(|| Ok(command.spawn()?)).with_context(|| format!("could not run `{program}`"))?;
        drop((command, to_stdout, to_stderr));
        let mut streams = [stdout, stderr].map(Stream::new);
        let limit = self.timeout.into_iter().chain(deadline::remaining()).min();
        let Some(status) = watch::wait(child, &mut streams, limit)? else {
            deadline::check()?;
            return Err(TimedOut(limit.unwrap_or_default()).into());
        };
        let [stdout, stderr] = streams.each_mut().map(Stream::take_bytes);
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default());
        Ok(Output { code, stdout, stderr })
    }

    fn stdin(&self) -> Result<Stdio> {
        let Some(input) = &self.input else { return Ok(Stdio::null()) };
        let file =
            memfd_create("kukla", MFdFlags::MFD_CLOEXEC).context("could not make a file for a command's input")?;
        let mut file = File::from(file);
        file.write_all(input)?;
        file.rewind()?;
        Ok(file.into())
    }
}

impl Credentials {
    /// Does the work on a thread that has given up the agent's rights for good. Linux keeps credentials per thread,
    /// and a process that the thread starts inherits them, supplementary groups included.
    pub fn assumed<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if *self == Self::default() {
            return work();
        }
        let as_them = || {
            if let Some(groups) = &self.other_groups {
                thread::set_thread_groups(&groups.iter().map(|&id| Gid::from_raw(id)).collect::<Vec<_>>())?;
            }
            self.group.map(Gid::from_raw).map(|id| thread::set_thread_res_gid(id, id, id)).transpose()?;
            self.user.map(Uid::from_raw).map(|id| thread::set_thread_res_uid(id, id, id)).transpose()?;
            work()
        };
        std::thread::scope(|scope| scope.spawn(as_them).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Output {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Everything that the command printed.
    pub fn complaint(&self) -> String {
        String::from_utf8_lossy(&[&self.stdout[..], &self.stderr].concat()).trim().to_owned()
    }
}
