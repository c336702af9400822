//! Reads a report of any length in bounded memory.
//!
//! A run over many files sends an entry for each. The body waits on disk and is parsed as a stream, and of each kind of
//! entry only the first so many bytes are kept. The status and the metrics still describe the whole run.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read, Seek, Write};

use anyhow::Result;
use axum::extract::Request;
use flate2::read::MultiGzDecoder;
use kukla_model::report::{Level, Log, Report, ResourceStatus};
use kukla_model::{Map, Str};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use tempfile::SpooledTempFile;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::body::{self, Chunks, WithinAllowance};
use crate::{Master, refusal, refuse};

/// A report may be this many times `max_request_size`, which bounds what is kept of it.
const LENGTH_FACTOR: usize = 8;
/// Each of the three kinds of entry may take this part of `max_request_size`.
const SHARES: usize = 4;
const IN_MEMORY: usize = 256 << 10;
const WORTH_STREAMING: u64 = 1 << 20;

/// The bytes that may wait on disk, for all reports together.
static DISK: Semaphore = Semaphore::const_new(2 << 30);

pub struct ReportBody {
    spool: SpooledTempFile,
    is_compressed: bool,
    limit: usize,
    disk: Option<SemaphorePermit<'static>>,
}

impl ReportBody {
    pub async fn read(master: &Master, request: Request) -> Result<Self> {
        let (is_compressed, limit) = (body::is_compressed(request.headers())?, body::large(master));
        let mut this = Self { spool: SpooledTempFile::new(IN_MEMORY), is_compressed, limit, disk: None };
        let mut chunks = Chunks::new(master, request.into_body(), limit.saturating_mul(LENGTH_FACTOR));
        while let Some(chunk) = chunks.next().await? {
            if this.spool.is_rolled() {
                let permit = DISK.try_acquire_many(chunk.len().try_into()?);
                let permit = permit.map_err(|_| refusal!(SERVICE_UNAVAILABLE, "too many long reports are waiting"))?;
                match &mut this.disk {
                    Some(held) => held.merge(permit),
                    None => this.disk = Some(permit),
                }
            }
            this.spool.write_all(&chunk)?;
        }
        Ok(this)
    }

    pub fn parse(mut self) -> Result<Report> {
        self.spool.rewind()?;
        let mut input: Box<dyn Read + '_> = match self.is_compressed {
            true => Box::new(MultiGzDecoder::new(&mut self.spool)),
            false => Box::new(&mut self.spool),
        };
        let mut head = Vec::new();
        if let Err(error) = input.by_ref().take(WORTH_STREAMING).read_to_end(&mut head) {
            refuse!(BAD_REQUEST, "the request cannot be decompressed: {error}");
        }
        if (head.len() as u64) < WORTH_STREAMING {
            return body::parse_json(&head);
        }
        let meter = Meter { limit: self.limit, ..Meter::default() };
        let input = BufReader::new(Metered { input: WithinAllowance(head.as_slice().chain(input)), meter: &meter });
        let mut json = serde_json::Deserializer::from_reader(input);
        let parsed = json.deserialize_map(Whole(&meter)).and_then(|report| json.end().map(|()| report));
        // Serde's own message quotes values.
        let mut report = parsed.map_err(|error| match meter.is_over() {
            true => refusal!(PAYLOAD_TOO_LARGE, "the report is larger than `max_request_size` allows"),
            false => {
                refusal!(BAD_REQUEST, "the JSON cannot be read at line {} column {}", error.line(), error.column())
            }
        })?;
        let count = meter.left_out.get();
        if count > 0 {
            let message = format!("The master left {count} resources and messages out of this long report");
            report.logs.push(Log { time: report.time, ..Log::new(Level::Warning, message) });
        }
        Ok(report)
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Quiet,
    Eventful,
    Failure,
}

/// Counts in bytes of JSON.
#[derive(Default)]
struct Meter {
    limit: usize,
    read: Cell<usize>,
    dropped: Cell<usize>,
    /// By kind.
    kept: [Cell<usize>; 3],
    left_out: Cell<usize>,
}

impl Meter {
    fn is_over(&self) -> bool {
        let read = self.read.get();
        read - self.dropped.get() > self.limit || read > self.limit.saturating_mul(LENGTH_FACTOR)
    }

    /// Decides on the entry that began when `start` bytes had been read.
    fn keeps(&self, kind: Kind, start: usize) -> bool {
        let (size, kept) = (self.read.get() - start, &self.kept[kind as usize]);
        if kept.get() < self.limit / SHARES {
            kept.set(kept.get() + size);
            return true;
        }
        self.dropped.set(self.dropped.get() + size);
        self.left_out.set(self.left_out.get() + 1);
        false
    }
}

struct Metered<'a, R> {
    input: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.meter.read.set(self.meter.read.get() + count);
        if self.meter.is_over() { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(count) }
    }
}

struct Whole<'a>(&'a Meter);

impl<'de> Visitor<'de> for Whole<'_> {
    type Value = Report;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a report")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Report, A::Error> {
        let (mut logs, mut resource_statuses) = (Vec::new(), Map::default());
        let mut others = serde_json::Map::new();
        while let Some(name) = fields.next_key::<String>()? {
            if name == "logs" || name == "resource_statuses" {
                fields.next_value_seed(Entries { meter: self.0, logs: &mut logs, statuses: &mut resource_statuses })?;
            } else {
                others.insert(name, fields.next_value()?);
            }
        }
        Ok(Report { logs, resource_statuses, ..serde_json::from_value(others.into()).map_err(A::Error::custom)? })
    }
}

/// The list of messages, or the hash of resources.
struct Entries<'a> {
    meter: &'a Meter,
    logs: &'a mut Vec<Log>,
    statuses: &'a mut Map<Str, ResourceStatus>,
}

impl<'de> DeserializeSeed<'de> for Entries<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("messages or resources")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut logs: A) -> Result<(), A::Error> {
        loop {
            let start = self.meter.read.get();
            let Some(log) = logs.next_element::<Log>()? else { return Ok(()) };
            if self.meter.keeps(if log.level >= Level::Err { Kind::Failure } else { Kind::Eventful }, start) {
                self.logs.push(log);
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut statuses: A) -> Result<(), A::Error> {
        loop {
            let start = self.meter.read.get();
            let Some((name, status)) = statuses.next_entry::<Str, ResourceStatus>()? else { return Ok(()) };
            let kind = if status.has_failed() {
                Kind::Failure
            } else if status.is_eventful() {
                Kind::Eventful
            } else {
                Kind::Quiet
            };
            if self.meter.keeps(kind, start) {
                self.statuses.insert(name, status);
            }
        }
    }
}
