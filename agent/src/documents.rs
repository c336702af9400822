//! A node's standing configuration, kept in `$vardir/documents`.
//!
//! A new document is saved as `pending` before it is applied, and becomes `current` when that succeeds. Every step
//! replaces one whole file, and `current` is never moved away, so a kill at any moment leaves something to enforce.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;
use kukla_model::{Set, Str};
use kukla_system::disk::{self, PRIVATE};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::bundle::Tree;

const FORMAT: u32 = 1;

pub struct Document {
    pub catalog: Catalog,
    pub origin: Origin,
    pub saved: Timestamp,
    /// Of a pending document that a run has applied in part, the resources that are left.
    pub unfinished: Option<Set<Str>>,
}

/// Where a document came from, and so where its `puppet:` files and plugins are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Origin {
    Master,
    /// Applied with `--enforce`.
    Local {
        modulepath: Vec<PathBuf>,
    },
    /// Sent together with its files, as by a push.
    Bundle {
        tree: Tree,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Restored by hand, and enforced in place of anything newer until it is released.
    Held,
    /// Received, but not yet applied without failures.
    Pending,
    /// The last that was applied without failures.
    Current,
    /// A copy of current.
    Backup,
    /// What current replaced.
    Previous,
}

/// A document on disk. The checksum covers the catalog's text.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    format: u32,
    origin: Origin,
    saved: Timestamp,
    sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unfinished: Option<Set<Str>>,
    #[serde(borrow)]
    catalog: &'a RawValue,
}

impl Document {
    pub fn new(catalog: Catalog, origin: Origin) -> Self {
        Self { catalog, origin, saved: Timestamp::now(), unfinished: None }
    }

    /// Whether both ask for the same state. A catalog's version and id differ with every compile.
    pub fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.catalog, &other.catalog);
        let same_resources = a.resources.len() == b.resources.len()
            && a.resources
                .iter()
                .zip(&b.resources)
                .all(|(a, b)| (&a.type_name, &a.title, &a.parameters) == (&b.type_name, &b.title, &b.parameters));
        same_resources && a.edges == b.edges && a.environment == b.environment && self.origin == other.origin
    }

    fn encode(&self, unfinished: Option<Set<Str>>) -> Result<Vec<u8>> {
        let catalog = &*serde_json::value::to_raw_value(&self.catalog)?;
        let (origin, sha256) = (self.origin.clone(), checksum(catalog));
        Ok(serde_json::to_vec(&Stored { format: FORMAT, origin, saved: self.saved, sha256, unfinished, catalog })?)
    }

    fn decode(text: &str) -> Result<Self> {
        let Stored { format, origin, saved, sha256, unfinished, catalog } = serde_json::from_str(text)?;
        ensure!(format == FORMAT, "it has format {format}, and this version of kukla reads only {FORMAT}");
        ensure!(sha256 == checksum(catalog), "its catalog does not match its checksum");
        Ok(Self { catalog: serde_json::from_str(catalog.get())?, origin, saved, unfinished })
    }
}

fn checksum(catalog: &RawValue) -> String {
    hex::encode(digest(&SHA256, catalog.get().as_bytes()))
}

impl Slot {
    pub const ALL: [Self; 5] = [Self::Held, Self::Pending, Self::Current, Self::Backup, Self::Previous];

    pub fn name(self) -> &'static str {
        ["held", "pending", "current", "backup", "previous"][self as usize]
    }
}

/// The folder of documents. Whoever changes it must hold the run lock.
pub struct Documents(PathBuf);

impl Documents {
    pub fn new(settings: &Settings) -> Self {
        Self(settings.vardir.join("documents"))
    }

    fn path(&self, slot: Slot) -> PathBuf {
        self.0.join(slot.name()).with_extension("json")
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.path(slot).exists()
    }

    pub fn read(&self, slot: Slot) -> Result<Option<Document>> {
        let path = self.path(slot);
        let document = disk::read(&path)?.map(|text| Document::decode(&text)).transpose();
        document.with_context(|| format!("{} cannot be used", path.display()))
    }

    /// The document to enforce when no new one has come. A damaged one is passed over, unless it is held.
    pub fn standing(&self) -> Result<Option<(Slot, Document)>> {
        Ok(match self.read(Slot::Held)? {
            Some(held) => Some((Slot::Held, held)),
            None => self.first_sound(&[Slot::Pending, Slot::Current, Slot::Backup]),
        })
    }

    /// The last document that was applied without failures.
    pub fn applied(&self) -> Option<Document> {
        self.first_sound(&[Slot::Current, Slot::Backup]).map(|(_, document)| document)
    }

    fn first_sound(&self, slots: &[Slot]) -> Option<(Slot, Document)> {
        let read = |slot| self.read(slot).inspect_err(|error| tracing::warn!("{error:#}")).ok().flatten();
        slots.iter().find_map(|&slot| Some((slot, read(slot)?)))
    }

    pub fn write(&self, slot: Slot, document: &Document) -> Result<()> {
        disk::write(&self.path(slot), document.encode(None)?, PRIVATE)
    }

    pub fn write_pending(&self, document: &Document, unfinished: Option<&Set<Str>>) -> Result<()> {
        disk::write(&self.path(Slot::Pending), document.encode(unfinished.cloned())?, PRIVATE)
    }

    /// Makes the pending document current. `replaced` is the one that was, if it differs.
    pub fn promote(&self, replaced: Option<&Document>) -> Result<()> {
        replaced.map_or(Ok(()), |document| self.write(Slot::Previous, document))?;
        let current = self.path(Slot::Current);
        std::fs::rename(self.path(Slot::Pending), &current)
            .with_context(|| format!("could not write {}", current.display()))?;
        disk::write(&self.path(Slot::Backup), disk::require(&current)?, PRIVATE)
    }

    /// The backup goes with current, or it would take its place.
    pub fn remove(&self, slot: Slot) -> Result<()> {
        if slot == Slot::Current {
            disk::remove(&self.path(Slot::Backup))?;
        }
        disk::remove(&self.path(slot)).map(drop)
    }
}
