//! Collects a command's output until it ends, and ends it when its time is up or its request is stopped.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use kukla_model::allowance::Wait;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// How long a command has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// Only the end of a longer output is kept.
pub const MAX_OUTPUT: usize = 64 << 20;
const BLOCK: usize = 64 << 10;
/// A command can make its pipe hold a megabyte. One more read finds the end.
const LAST_READS: usize = (1 << 20) / BLOCK + 1;

/// A command's standard output or standard error.
pub struct Stream {
    /// `None` once all writers have gone.
    pipe: Option<PipeReader>,
    kept: VecDeque<u8>,
}

/// Waits for a child that leads a process group. `None` if it had to be ended.
pub fn wait(mut child: Child, streams: &mut [Stream], limit: Option<Duration>) -> Result<Option<ExitStatus>> {
    let group = Pid::from_raw(child.id().cast_signed());
    let (ended, is_running) = io::pipe()?;
    let waiter = std::thread::Builder::new().spawn(move || {
        let _is_running = is_running;
        child.wait()
    })?;
    let mut wait = Wait::default();
    if !collect(streams, &ended, limit, || wait.go_on(0).is_ok())? {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            // This fails only when the whole group has already ended.
            if killpg(group, signal).is_ok() {
                collect(streams, &ended, Some(GRACE), || true)?;
            }
        }
        return Ok(None);
    }
    for stream in streams {
        stream.read_rest()?;
    }
    Ok(Some(waiter.join().map_err(|_| anyhow!("could not wait for the command"))??))
}

/// Reads until `ended` closes, and says whether it did in time.
fn collect(
    streams: &mut [Stream],
    ended: &PipeReader,
    limit: Option<Duration>,
    mut is_wanted: impl FnMut() -> bool,
) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        let rest = limit.map(|limit| limit.saturating_sub(began.elapsed()));
        if rest == Some(Duration::ZERO) {
            return Ok(false);
        }
        let open = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let ready = readable(open.chain([ended]), Some(rest.map_or(Wait::TICK, |rest| rest.min(Wait::TICK))))?;
        if ready.last() == Some(&true) {
            return Ok(true);
        } else if !is_wanted() {
            return Ok(false);
        }
        for (stream, is_ready) in streams.iter_mut().filter(|stream| stream.pipe.is_some()).zip(ready) {
            if is_ready {
                stream.read()?;
            }
        }
    }
}

fn readable<'a>(pipes: impl IntoIterator<Item = &'a PipeReader>, limit: Option<Duration>) -> io::Result<Vec<bool>> {
    let mut pipes: Vec<_> = pipes.into_iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
    let timeout = limit.map_or(PollTimeout::NONE, |limit| limit.try_into().unwrap_or(PollTimeout::MAX));
    loop {
        match poll(&mut pipes, timeout) {
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
            Ok(_) => return Ok(pipes.iter().map(|pipe| pipe.any() != Some(false)).collect()),
        }
    }
}

impl Stream {
    pub fn new(pipe: PipeReader) -> Self {
        Self { pipe: Some(pipe), kept: VecDeque::new() }
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.kept).into()
    }

    fn read(&mut self) -> io::Result<()> {
        let mut block = [0; BLOCK];
        let length = self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut block))?;
        if length == 0 {
            self.pipe = None;
        }
        self.kept.drain(..(self.kept.len() + length).saturating_sub(MAX_OUTPUT));
        self.kept.extend(&block[..length]);
        Ok(())
    }

    /// Takes what is in the pipe, and waits for nothing that a daemon may add.
    fn read_rest(&mut self) -> io::Result<()> {
        for _ in 0..LAST_READS {
            if readable(&self.pipe, Some(Duration::ZERO))? != [true] {
                break;
            }
            self.read()?;
        }
        Ok(())
    }
}

/// A daemon that still has the pipe would die of SIGPIPE. So a reader stays for as long as it does, and keeps nothing.
impl Drop for Stream {
    fn drop(&mut self) {
        let Some(pipe) = self.pipe.take() else { return };
        let mut reader = Command::new("/bin/sh");
        reader.args(["-c", "exec 3<&0; exec cat <&3 &"]).env_clear().current_dir("/").process_group(0);
        // Without one the daemon fares as it does under Puppet.
        let _ = reader.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
}

/// Kills the group that a process leads, and those of its children that have left it, as Puppet's commands do.
pub fn kill_family(leader: u32) {
    let parent = format!("\nPPid:\t{leader}\n");
    let mut family = vec![leader.cast_signed()];
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(id) = process.file_name().to_str().and_then(|name| name.parse().ok())
            && std::fs::read_to_string(process.path().join("status")).is_ok_and(|status| status.contains(&parent))
        {
            family.push(id);
        }
    }
    for id in family {
        // This fails for a child that leads no group.
        let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
    }
}
