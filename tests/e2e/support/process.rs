//! Runs programs and checks what they said.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

pub fn kukla(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kukla"));
    command.args(arguments);
    command
}

pub trait Run {
    /// Runs to the end.
    fn run(&mut self) -> Outcome;

    /// Starts in the background, until the result is dropped.
    fn start(&mut self) -> Background;
}

impl Run for Command {
    fn run(&mut self) -> Outcome {
        let output = self.output().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    fn start(&mut self) -> Background {
        let log = NamedTempFile::new().unwrap();
        let stream = || log.as_file().try_clone().unwrap();
        Background {
            child: self.stdin(Stdio::null()).stdout(stream()).stderr(stream()).spawn().unwrap(),
            log,
            has_ended: false,
        }
    }
}

pub struct Outcome {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Either stream holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "`{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// The rows of the table on standard output, with single spaces.
    pub fn rows(&self) -> Vec<String> {
        self.stdout.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{}{}", self.stdout, self.stderr))
    }
}

pub struct Background {
    child: Child,
    log: NamedTempFile,
    has_ended: bool,
}

impl Background {
    /// Both streams so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// Waits for a whole line that holds `text`, and gives the rest of that line.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        wait_until(text, || {
            let ending = self.child.try_wait().unwrap();
            let rest = self.log().split_once(text).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(rest.is_some() || ending.is_none(), "the program ended without saying `{text}`");
            rest
        })
    }

    /// Does nothing once the program has ended, since its id may then be another's.
    pub fn signal(&self, signal: Signal) {
        if !self.has_ended {
            kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
        }
    }

    /// Waits for the end, and gives the exit code.
    pub fn wait(&mut self) -> Option<i32> {
        let status = wait_until("the program's end", || self.child.try_wait().unwrap());
        self.has_ended = true;
        status.code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- a background program said:\n{}", self.log());
        }
    }
}

/// Polls until there is an answer. The deadline only turns a hang into a failure.
#[track_caller]
pub fn wait_until<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
