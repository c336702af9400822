//! Real `ruby` processes, for the code that only Ruby can run.
//!
//! Each environment has a [`Pool`]. A compile takes a [`Session`] from it at first need and keeps it to the end, so
//! one worker sees all of that compile's calls. Requests nest: while one is open, the worker asks its
//! [`Host`](crate::Host) questions, and answering them may make more requests. The Ruby side is in `ruby/shim/`.

mod decode;
mod encode;
mod foreign;
mod idle;
mod objects;
mod pool;
mod process;
mod request;
mod session;
mod shim;
mod template;

use std::time::Duration;

pub use foreign::Foreign;
pub use pool::{Config, Pool};
pub use process::{Process, find_ruby};
pub use request::{Plugin, Request};
pub use session::Session;
pub use shim::{BOOT as SHIM_BOOT, sources as shim_sources};

use crate::HostError;

/// How deeply a value may nest on its way to or from Ruby.
const MAX_DEPTH: usize = 256;

/// The size of the longest message, in bytes.
const MAX_MESSAGE: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("no `ruby` was found on PATH or in a Puppet or OpenVox install")]
    NoRuby,
    #[error("Ruby could not be started: {0}")]
    Start(std::io::Error),
    #[error("the Ruby worker ended unexpectedly ({0})")]
    Crashed(String),
    #[error("the Ruby worker did not finish within {0:?}, and was stopped")]
    TimedOut(Duration),
    #[error(transparent)]
    Stopped(#[from] kukla_model::allowance::Stop),
    #[error("the Ruby worker sent a message that makes no sense")]
    Garbled,
    #[error("a value for Ruby is nested more than {MAX_DEPTH} deep or is larger than 256 MiB")]
    TooLarge,
    /// An exception that nothing rescued, and the `file:line` that raised it.
    #[error("{message}")]
    Raised { message: String, origin: Option<String>, author: Author },
    /// The host's own error, which nothing rescued.
    #[error("{0}")]
    Host(HostError),
}

/// Whose words an exception's message is in.
#[derive(Clone, Copy, Debug)]
pub enum Author {
    /// They would be the same under Puppet.
    Code,
    Shim,
    /// Under Puppet there might have been no exception.
    Unsupported,
}
