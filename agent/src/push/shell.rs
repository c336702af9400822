//! Runs one program on a host with nothing but its shell, so any Unix will do and nothing stays there.
//!
//! The files go first, and the host names their folder. A script then starts the program: secrets are in that script
//! alone, never in a file or a command line. It marks the start and the end of the output, which keeps out what ssh and
//! login scripts say, tells the program's exit code from ssh's, and spares the wait for a daemon that was started.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kukla_system::command::{MAX_OUTPUT, Output};
use memchr::memmem;

use super::ssh::{Connection, FAREWELL, MAX_NOISE, NO_SHELL, NotStarted, is_silence, unless_gone};
use super::{Host, Transport};

pub(super) const RECEIVER: &str = include_str!("shell.sh");
/// How often standard error is looked at while the program is silent.
const TICK: Duration = Duration::from_millis(100);
/// How long ssh has to end by itself, which it does unless a daemon keeps the output open.
const HANGING_UP: Duration = Duration::from_secs(1);

/// A file that the program needs.
#[derive(Clone)]
pub struct Upload {
    /// Below the folder.
    pub path: String,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

#[derive(Default)]
pub struct Call {
    /// The program, then its arguments.
    pub words: Vec<String>,
    /// The names must be fit for a shell.
    pub environment: Vec<(String, String)>,
    pub input: String,
}

/// `call` is given the folder of the files.
pub fn execute(
    transport: &Transport,
    host: &Host,
    files: &[Upload],
    call: impl FnOnce(&str) -> Result<Call>,
) -> Result<Output> {
    let mut connection = transport.open(host, RECEIVER)?;
    let folder = connection.starting(|connection| upload(connection, files))?;
    let mark = format!("kukla-{}", uuid::Uuid::new_v4().simple());
    let script = script(&folder, files, &call(&folder)?, &mark)?;
    connection.starting(|connection| unless_gone(connection.input.write_all(script.as_bytes()).map_err(Into::into)))?;
    collect(connection, &mark)
}

fn upload(connection: &mut Connection, files: &[Upload]) -> Result<String> {
    // One byte more, so that even empty files get a folder.
    let padding: &[u8] = if files.is_empty() { b"" } else { b"\n" };
    let parts = || files.iter().map(|file| file.content.as_slice()).chain([padding]);
    let size = format!("{}\n", parts().map(<[u8]>::len).sum::<usize>());
    let sent = [size.as_bytes()].into_iter().chain(parts()).try_for_each(|part| connection.input.write_all(part));
    unless_gone(sent.map_err(Into::into))?;
    let mut has_shell = false;
    for line in (&mut connection.output).take(MAX_NOISE).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        if let Some(folder) = line.strip_prefix("kukla:folder ") {
            return Ok(folder.into());
        }
        has_shell |= line.starts_with("kukla:host ");
    }
    let reason = if has_shell { "could not write the task's files" } else { NO_SHELL };
    Err(connection.why_not_started(reason).into())
}

/// It is one block, so that a part of it, from a connection that broke, does nothing.
fn script(folder: &str, files: &[Upload], call: &Call, mark: &str) -> Result<String> {
    let mut script = String::from("{\n");
    let mut start = 1;
    for file in files {
        let path = format!("{folder}/{}", file.path);
        let parent = quoted(&Path::new(&path).parent().unwrap_or(folder.as_ref()).to_string_lossy())?;
        let (path, size, mode) = (quoted(&path)?, file.content.len(), if file.is_executable { 755 } else { 644 });
        let content = match size {
            0 => "true".into(),
            _ => format!("tail -c +{start} \"$kukla_folder/.files\" 2>/dev/null | head -c {size}"),
        };
        writeln!(script, "mkdir -p {parent} && {content} >{path} && chmod {mode} {path} || exit")?;
        start += size;
    }
    writeln!(script, "echo {mark}; echo {mark} >&2\nprintf %s {} | (", quoted(&call.input)?)?;
    for (name, value) in &call.environment {
        writeln!(script, "export {name}={}", quoted(value)?)?;
    }
    let words = call.words.iter().map(|word| quoted(word)).collect::<Result<Vec<_>>>()?;
    writeln!(script, "exec {}\n)\nkukla_code=$?; kukla_clean", words.join(" "))?;
    writeln!(script, "echo {mark}0 >&2; echo {mark}$kukla_code\n}}")?;
    Ok(script)
}

fn quoted(text: &str) -> Result<String> {
    Ok(shlex::try_quote(text).context("a shell cannot be given a NUL")?.into())
}

fn collect(connection: Connection, mark: &str) -> Result<Output> {
    let Connection { input, mut output, mut process } = connection;
    drop(input);
    output.get_mut().set_timeout(TICK);
    let mut streams = [(); 2].map(|()| Marked::new(mark));
    let mut last_seen_running = Instant::now();
    let finished = loop {
        let [stdout, stderr] = &mut streams;
        let has_hung_up = match output.fill_buf() {
            Ok(bytes) => {
                let length = bytes.len();
                stdout.add(bytes);
                output.consume(length);
                length == 0
            }
            Err(error) if is_silence(&error) => false,
            Err(error) => return Err(error.into()),
        };
        if has_hung_up {
            process.end();
        }
        stderr.catch_up(process.errors())?;
        if stdout.end.is_none() {
            last_seen_running = Instant::now();
        }
        let patience = if stderr.code().is_some() { HANGING_UP } else { FAREWELL };
        if streams.iter().any(Marked::is_too_long) {
            process.kill()?;
            bail!("it printed more than {} MiB, and was cut off", MAX_OUTPUT >> 20);
        } else if has_hung_up || last_seen_running.elapsed() > patience {
            break streams[0].code();
        }
    };
    process.kill()?;
    let [stdout, stderr] = streams;
    let Some(code) = finished else {
        if stdout.start.is_none() {
            return Err(NotStarted::CannotRun(format!("could not start it: {}", process.end().1)).into());
        }
        // What the program itself said may hold a secret.
        bail!("the connection ended while it ran");
    };
    ensure!(stderr.start.is_some(), "its standard error did not arrive");
    Ok(Output { code, stdout: stdout.into_content(), stderr: stderr.into_content() })
}

/// A stream of noise, the mark and a line end, the content, the mark with an exit code and a line end, and more noise.
struct Marked<'a> {
    mark: &'a [u8],
    bytes: Vec<u8>,
    start: Option<usize>,
    end: Option<usize>,
}

impl<'a> Marked<'a> {
    fn new(mark: &'a str) -> Self {
        Self { mark: mark.as_bytes(), bytes: Vec::new(), start: None, end: None }
    }

    fn add(&mut self, more: &[u8]) {
        let from = self.bytes.len().saturating_sub(self.mark.len() - 1);
        self.bytes.extend(more);
        for place in memmem::find_iter(&self.bytes[from..], self.mark).map(|place| from + place) {
            match self.start {
                None => self.start = Some(place + self.mark.len() + 1),
                Some(_) => self.end = self.end.or(Some(place)),
            }
        }
    }

    fn catch_up(&mut self, file: &File) -> io::Result<()> {
        let mut block = vec![0; 64 << 10];
        while self.code().is_none() && !self.is_too_long() {
            match file.read_at(&mut block, self.bytes.len() as u64)? {
                0 => break,
                length => self.add(&block[..length]),
            }
        }
        Ok(())
    }

    fn is_too_long(&self) -> bool {
        self.end.unwrap_or(self.bytes.len()) > self.start.unwrap_or(0) + MAX_OUTPUT + self.mark.len()
    }

    fn code(&self) -> Option<i32> {
        let rest = self.bytes.get(self.end? + self.mark.len()..)?;
        str::from_utf8(&rest[..memchr::memchr(b'\n', rest)?]).ok()?.parse().ok()
    }

    fn into_content(mut self) -> Vec<u8> {
        self.bytes.truncate(self.end.unwrap_or(usize::MAX));
        self.bytes.drain(..self.start.unwrap_or(0).min(self.bytes.len()));
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marks_are_found_wherever_the_stream_is_cut() {
        let stream = b"banner\nMARK\nno line endMARK255\nlater";
        for size in 1..stream.len() {
            let mut marked = Marked::new("MARK");
            for chunk in stream.chunks(size) {
                marked.add(chunk);
            }
            assert_eq!((marked.code(), marked.into_content()), (Some(255), b"no line end".to_vec()));
        }
    }

    #[test]
    fn a_script_that_is_cut_short_runs_nothing() {
        let call = Call { words: vec!["echo".into(), "ran".into()], ..Call::default() };
        let script = script("", &[], &call, "MARK").unwrap();
        for length in 0..=script.len() {
            let output = std::process::Command::new("sh").args(["-c", &script[..length]]).output().unwrap();
            assert_eq!(!output.stdout.is_empty(), length >= script.trim_end().len(), "{}", &script[..length]);
        }
    }
}
