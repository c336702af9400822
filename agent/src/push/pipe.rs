//! A pipe to ssh that does not wait for ever.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// A read or a write fails with [`ErrorKind::TimedOut`] when no byte has moved for this long.
pub(super) struct Pipe<T> {
    end: T,
    timeout: Duration,
}

impl<T: AsFd> Pipe<T> {
    pub fn new(end: T, timeout: Duration) -> io::Result<Self> {
        fcntl(&end, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { end, timeout })
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    fn when_ready(&mut self, flags: PollFlags, mut work: impl FnMut(&mut T) -> io::Result<usize>) -> io::Result<usize> {
        loop {
            match work(&mut self.end) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            let timeout = self.timeout.try_into().unwrap_or(PollTimeout::MAX);
            if poll(&mut [PollFd::new(self.end.as_fd(), flags)], timeout)? == 0 {
                let message = format!("the host has not answered for {} s", self.timeout.as_secs());
                return Err(io::Error::new(ErrorKind::TimedOut, message));
            }
        }
    }
}

impl<T: AsFd + Read> Read for Pipe<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLIN, |end| end.read(buffer))
    }
}

impl<T: AsFd + Write> Write for Pipe<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLOUT, |end| end.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.end.flush()
    }
}
