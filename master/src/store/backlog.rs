//! Facts and catalogs that wait to be written, so that a compile does not wait for the database.

use std::collections::BTreeMap;

use anyhow::Result;
use kukla_model::Str;
use parking_lot::Mutex;

use super::Store;
use super::documents::{Document, Kind};

/// Whoever adds past this many bytes writes the backlog, which holds compiles to the pace of the database.
const MAX_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Backlog {
    waiting: Mutex<Waiting>,
    /// Held through a write, so that a reader who flushes also waits for a batch that is already on its way.
    writing: Mutex<()>,
}

#[derive(Default)]
struct Waiting {
    /// In order of name, so that masters which share a database lock its rows in the same order.
    documents: BTreeMap<(Str, Kind), Document>,
    bytes: usize,
}

impl Store {
    pub(super) fn write_later(&self, document: Document) {
        let mut waiting = self.backlog.waiting.lock();
        waiting.bytes += document.size();
        let replaced = waiting.documents.insert(document.key(), document);
        waiting.bytes -= replaced.as_ref().map_or(0, Document::size);
        let is_full = waiting.bytes > MAX_BYTES;
        drop(waiting);
        if is_full {
            self.flush_or_warn();
        }
    }

    /// Writes all that waits. A batch that fails is dropped: each node's next run replaces its part anyway.
    pub fn flush(&self) -> Result<()> {
        let _writing = self.backlog.writing.lock();
        let batch = std::mem::take(&mut *self.backlog.waiting.lock()).documents;
        if batch.is_empty() {
            return Ok(());
        }
        let catalogs = batch.keys().filter(|(_, kind)| *kind == Kind::Catalog);
        let nodes: Vec<_> = catalogs.map(|(node, _)| node.clone()).collect();
        let producer = &self.settings.certname;
        self.database
            .write_buffered(|sql| batch.into_values().try_for_each(|document| document.write(sql, producer)))?;
        self.index_catalogs(&nodes)
    }

    pub fn flush_or_warn(&self) {
        if let Err(error) = self.flush() {
            tracing::error!("could not store the facts and catalogs of the last compiles: {error:#}");
        }
    }
}
