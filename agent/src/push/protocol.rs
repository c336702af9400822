//! What the two ends of a push say to each other. Each message is one line of JSON.
//!
//! 1. The host prints [`GREETING`].
//! 2. It gets a [`Request`] and the listing of the plugins, and answers with its facts.
//! 3. It gets a bundle, and answers with events and then a tally.
//!
//! Before either answer it may name the files that it lacks, and their bytes then follow with nothing between them.
//! All the while it says that it is alive, so that a long command can be told from a host that has frozen.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use kukla_model::report::Log;
use kukla_model::runs::Tally;
use kukla_model::{Str, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bundle::Blob;

/// The number is the protocol's version.
pub(super) const GREETING: &str = "kukla:ready 2";
const MAX_MESSAGE: u64 = 256 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub node: String,
    pub purpose: Purpose,
    /// Flags for the host's run. Of two with one name, the later wins.
    pub settings: Vec<(String, String)>,
    /// Go on even if the node pulls or is disabled.
    pub force: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// The catalog becomes the node's standing configuration.
    Standing,
    AdHoc,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Alive,
    Missing(Vec<Blob>),
    Facts(Value),
    Event(Event),
    Done(Tally),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Log(Log),
    Started { resource: Str, done: usize, total: usize },
    Tested { resource: Str, in_sync: bool },
    Set { resource: Str, failed: bool },
}

pub(super) fn send(to: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    Ok(to.flush()?)
}

/// `None` if the other end has gone.
pub(super) fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = Vec::new();
    let length = from.take(MAX_MESSAGE).read_until(b'\n', &mut line)?;
    ensure!((length as u64) < MAX_MESSAGE, "a message is larger than {} MiB", MAX_MESSAGE >> 20);
    line.ends_with(b"\n").then(|| serde_json::from_slice(&line).context("a message could not be read")).transpose()
}
