//! Named configurations: bundles that are compiled once, signed, and pulled by many nodes from a master or a share.

mod merge;
mod publish;
mod pull;
mod seal;
mod signature;

use std::io::Read;

use anyhow::{Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kukla_model::Str;
use kukla_model::settings::Settings;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use publish::{Destination, Publication, Published};
pub use pull::pull;
pub use seal::Reader;

use crate::bundle::Bundle;
use seal::Sealed;

/// The most bytes of a document, which is held in memory. Its files are streamed, and have no limit.
const MAX_DOCUMENT: u64 = 256 << 20;
/// The most bytes of a checksum file.
pub(crate) const MAX_CHECKSUM: u64 = 4 << 10;

/// What a publisher signs. The name and the time keep it from passing for another configuration, or for a later one.
#[derive(Serialize, Deserialize)]
struct Statement {
    name: Str,
    published: Timestamp,
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Plain(Box<Bundle>),
    Sealed(Sealed),
}

impl Statement {
    /// Reads a document, provided that a publisher signed it under this name.
    fn verified(document: &[u8], name: &str, settings: &Settings) -> Result<Self> {
        let statement: Self = serde_json::from_str(signature::verify(document, settings)?.get())?;
        ensure!(statement.name == name, "it was signed as `{}`", statement.name);
        Ok(statement)
    }

    fn into_bundle(self, settings: &Settings) -> Result<Bundle> {
        Ok(match self.content {
            Content::Plain(bundle) => *bundle,
            Content::Sealed(sealed) => serde_json::from_slice(&sealed.open(&self.name, settings)?)?,
        })
    }
}

/// Bytes, which JSON holds as base64.
struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

pub(crate) fn read_at_most(limit: u64, from: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than {limit} bytes");
    Ok(bytes)
}
