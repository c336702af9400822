//! Reads bodies within limits of size, time and memory, and writes JSON answers.

use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use anyhow::Result;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use bstr::ByteSlice;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use http_body_util::BodyExt;
use kukla_model::allowance::{self, Reservation};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use crate::client::{self, Client};
use crate::{Master, refusal, refuse};

pub const JSON: &str = "application/json";
/// The limit for all but facts, reports and backups.
pub const SMALL: usize = 1 << 20;

/// Each byte earns a client this much more time, so it must average a kilobyte a second.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);
/// Smaller answers fit in one packet anyway.
const WORTH_COMPRESSING: usize = 1024;
/// Smaller JSON cannot take much memory, and is quicker to parse whole.
const WORTH_CHECKING: usize = 256 << 10;

/// A body as it arrives.
pub struct Chunks {
    body: Body,
    limit: usize,
    received: usize,
    patience: Duration,
    deadline: Instant,
}

impl Chunks {
    pub fn new(master: &Master, body: Body, limit: usize) -> Self {
        let patience = master.config.settings.client_timeout;
        Self { body, limit, received: 0, patience, deadline: Instant::now() + patience }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        check_size(usize::try_from(self.body.size_hint().lower())?.saturating_add(self.received), self.limit)?;
        let frame = timeout_at(self.deadline, self.body.frame()).await;
        let Some(frame) = frame.map_err(|_| refusal!(REQUEST_TIMEOUT, "the request came too slowly"))? else {
            return Ok(None);
        };
        let frame = frame.map_err(|error| refusal!(BAD_REQUEST, "the request broke off: {error}"))?;
        let chunk = frame.into_data().unwrap_or_default();
        self.received = self.received.saturating_add(chunk.len());
        check_size(self.received, self.limit)?;
        let earned = TIME_PER_BYTE * u32::try_from(chunk.len())?;
        self.deadline = (self.deadline + earned).min(Instant::now() + self.patience);
        Ok(Some(chunk))
    }

    async fn discard(mut self) {
        while let Ok(Some(_)) = self.next().await {}
    }
}

/// A whole body, perhaps still compressed. Decoding takes time, and is left to the thread that does the work.
#[derive(Clone)]
pub struct Upload {
    bytes: Vec<u8>,
    is_compressed: bool,
    limit: usize,
}

impl Upload {
    /// Facts or a report, up to `max_request_size`.
    pub async fn large(master: &Master, request: Request) -> Result<Self> {
        Self::read(master, request, large(master)).await
    }

    pub async fn read(master: &Master, request: Request, limit: usize) -> Result<Self> {
        let is_compressed = is_compressed(request.headers())?;
        let (mut chunks, mut bytes) = (Chunks::new(master, request.into_body(), limit), Vec::new());
        let client = Client::current();
        while let Some(chunk) = chunks.next().await? {
            bytes.extend_from_slice(&chunk);
            if let Err(stop) = client.allowance.reserve(bytes.len()) {
                drop(bytes);
                chunks.discard().await;
                return Err(client::refused(stop));
            }
        }
        Ok(Self { bytes, is_compressed, limit })
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        if !self.is_compressed {
            return Ok(self.bytes);
        }
        decompressed(MultiGzDecoder::new(&self.bytes[..]), self.limit)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T> {
        parse_json(&self.bytes()?)
    }
}

/// Stops whatever reads from it, once that has used too much memory.
pub struct WithinAllowance<R>(pub R);

impl<R: Read> Read for WithinAllowance<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        allowance::check_memory().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

pub fn is_compressed(headers: &HeaderMap) -> Result<bool> {
    match headers.get(header::CONTENT_ENCODING).map(HeaderValue::as_bytes) {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip") => Ok(true),
        Some(_) => refuse!(UNSUPPORTED_MEDIA_TYPE, "a request can be compressed only with gzip"),
    }
}

/// The limit for facts and reports.
pub fn large(master: &Master) -> usize {
    master.config.settings.max_request_size.saturating_mul(1 << 20)
}

pub fn decompressed(decoder: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    let read = WithinAllowance(decoder).take((limit as u64).saturating_add(1)).read_to_end(&mut plain);
    check_size(read.map_err(|error| refusal!(BAD_REQUEST, "the request cannot be decompressed: {error}"))?, limit)?;
    Ok(plain)
}

pub fn content_type(headers: &HeaderMap) -> &str {
    headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The error gives only a place, because serde's own message quotes values.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = bytes.to_str_lossy();
    let parsed = if text.len() < WORTH_CHECKING {
        serde_json::from_str(&text)
    } else {
        serde_json::from_reader(BufReader::new(WithinAllowance(text.as_bytes())))
    };
    parsed.map_err(|error| {
        let (line, column) = (error.line(), error.column());
        match error.is_data() && !error.to_string().starts_with("missing field") {
            true => refusal!(BAD_REQUEST, "the JSON has a value of the wrong kind at line {line} column {column}"),
            false => refusal!(BAD_REQUEST, "the JSON cannot be read: {error}"),
        }
    })
}

/// Reads a refused request's body. Closing on it unread would reset the connection, and lose the reason.
pub async fn discard(master: &Master, body: Body) {
    Chunks::new(master, body, SMALL).discard().await;
}

fn check_size(size: usize, limit: usize) -> Result<()> {
    if size > limit {
        refuse!(PAYLOAD_TOO_LARGE, "the request is larger than {} kB, the limit for its kind", limit >> 10);
    }
    Ok(())
}

/// The items of a header such as `Accept`, in order, without those of quality zero.
pub fn accepted(headers: &HeaderMap, name: header::HeaderName) -> impl Iterator<Item = &str> {
    let items = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok()).flat_map(|it| it.split(','));
    items.filter_map(|item| {
        let mut parts = item.split(';').map(str::trim);
        let is_zero = |part: &str| part.strip_prefix("q=").is_some_and(|quality| quality.parse() == Ok(0.0));
        parts.next().filter(|_| !parts.any(is_zero))
    })
}

/// How a client takes its JSON.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Identity,
    Gzip,
}

impl Encoding {
    pub fn wanted(master: &Master, headers: &HeaderMap) -> Self {
        let is_wanted = accepted(headers, header::ACCEPT_ENCODING).any(|it| it == "gzip");
        if is_wanted && master.config.listener.compresses { Self::Gzip } else { Self::Identity }
    }

    pub fn answer(self, content_type: &'static str, value: &impl Serialize) -> Result<Response> {
        self.send(content_type, sonic_rs::to_vec(value)?.into())
    }

    pub fn send(self, content_type: &'static str, json: Bytes) -> Result<Response> {
        Ok(self.encode(json)?.response(content_type))
    }

    pub fn encode(self, json: Bytes) -> Result<Encoded> {
        if matches!(self, Self::Identity) || json.len() < WORTH_COMPRESSING {
            return Ok(Encoded(Self::Identity, json));
        }
        let mut encoder = GzEncoder::new(Vec::with_capacity(json.len() / 4), Compression::fast());
        encoder.write_all(&json)?;
        Ok(Encoded(self, encoder.finish()?.into()))
    }
}

#[derive(Clone)]
pub struct Encoded(Encoding, Bytes);

impl Encoded {
    pub fn response(self, content_type: &'static str) -> Response {
        let content_type = (header::CONTENT_TYPE, content_type);
        let body = Bytes::from_owner(Unsent { _memory: allowance::hold(self.1.len()), bytes: self.1 });
        match self.0 {
            Encoding::Identity => ([content_type], body).into_response(),
            Encoding::Gzip => ([content_type, (header::CONTENT_ENCODING, "gzip")], body).into_response(),
        }
    }
}

/// An answer takes memory until its client has read it.
struct Unsent {
    bytes: Bytes,
    _memory: Option<Reservation>,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
