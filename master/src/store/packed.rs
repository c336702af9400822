//! JSON as it rests in the database. LZ4 makes a catalog several times smaller for less than it costs to write it.

use anyhow::{Context, Result};
use kukla_model::Value;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

pub fn pack(json: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(json)
}

#[derive(Debug, thiserror::Error)]
#[error("a stored document is damaged, or nested too deeply")]
pub struct Damaged;

pub fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    lz4_flex::block::decompress_size_prepended(packed).context(Damaged)
}

pub fn unpack_text(packed: &[u8]) -> Result<String> {
    String::from_utf8(unpack(packed)?).ok().context(Damaged)
}

pub fn read<T: DeserializeOwned>(packed: &[u8]) -> Result<T> {
    parse(&unpack(packed)?)
}

/// The error leaves out serde's message, which quotes values.
pub fn parse<'a, T: serde::Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).ok().context(Damaged)
}

/// Data that came as JSON. Written as a `Value`, a hash with the key `__ptype` would be escaped, and read back changed.
pub struct Verbatim<'a>(pub &'a Value);

impl Serialize for Verbatim<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Verbatim)),
            Value::Hash(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, Verbatim(value)))),
            scalar => scalar.serialize(serializer),
        }
    }
}
