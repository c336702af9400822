//! Copies what PuppetDB knows and the master's own store does not, so that PuppetDB can be left at any time.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use kukla_compiler::Compiled;
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::{Set, Str, Value};
use serde::Deserialize;
use serde_json::json;

use super::PuppetDb;
use crate::store::documents::Document;
use crate::store::{Stamp, Store, nodes, trusted_from};

/// PuppetDB takes a catalog from its queue a while after this store has it.
const QUEUE_TIME: SignedDuration = SignedDuration::from_mins(10);

#[derive(Deserialize)]
struct NodeRow {
    certname: Str,
    catalog_timestamp: Option<Timestamp>,
    catalog_environment: Option<Str>,
}

/// What PuppetDB has of one node.
struct Known {
    resources: Vec<Resource>,
    facts: Option<(Value, Value)>,
}

impl Store {
    pub fn copy_puppetdb_or_warn(&self) {
        if let Some(puppetdb) = self.puppetdb.as_ref().filter(|_| self.forwards_catalogs())
            && let Err(error) = self.copy(puppetdb)
        {
            tracing::warn!("could not copy PuppetDB's nodes to the master's own store: {error:#}");
        }
    }

    fn copy(&self, puppetdb: &PuppetDb) -> Result<()> {
        let active: Vec<NodeRow> = puppetdb.ask(&json!(["from", "nodes"]))?;
        let awaited: Set<Str> = self.awaited()?.into_iter().collect();
        for node in &active {
            let name = &node.certname;
            if !awaited.contains(name) && !self.lags(node)? {
                continue;
            }
            let resources = puppetdb.ask(&json!(["from", "resources", ["=", "certname", name]]))?;
            let known = Known { resources, facts: puppetdb.facts_and_trusted(name)? };
            if let Err(error) = self.take(node, known) {
                tracing::warn!(node = %name, "could not copy a node from PuppetDB: {error:#}");
            }
        }
        // A PuppetDB that knows no node has more likely lost them.
        if active.is_empty() {
            return Ok(());
        }
        let active: Set<&Str> = active.iter().map(|node| &node.certname).collect();
        let settled = Timestamp::now().checked_sub(QUEUE_TIME)?;
        for node in self.nodes()?.iter().filter(|node| !active.contains(&node.name)) {
            let silent_since = match &node.catalog {
                Some(_) => settled,
                None if awaited.contains(&node.name) => Timestamp::MAX,
                None => continue,
            };
            self.database.write(|sql| nodes::forget(sql, &node.name, silent_since))?;
        }
        if !awaited.is_empty() && self.awaited()?.is_empty() {
            tracing::info!("the master's own store has caught up with PuppetDB");
        }
        Ok(())
    }

    fn lags(&self, node: &NodeRow) -> Result<bool> {
        Ok(match (node.catalog_timestamp, self.node(&node.certname)?.and_then(|own| own.catalog)) {
            (Some(theirs), Some(ours)) => theirs.duration_since(ours.time) > QUEUE_TIME,
            (theirs, _) => theirs.is_some(),
        })
    }

    fn take(&self, node: &NodeRow, known: Known) -> Result<()> {
        let name = &node.certname;
        // The node may have run here meanwhile.
        if self.node(name)?.is_some_and(|own| own.catalog.is_some()) && !self.lags(node)? {
            return Ok(());
        }
        let environment = node.catalog_environment.clone().unwrap_or_else(|| self.settings.environment.clone());
        let time = node.catalog_timestamp.unwrap_or_else(Timestamp::now);
        let stamp = || Stamp { time, environment: nodes::label(&environment) };
        let (exports, resources) = known.resources.into_iter().partition(|resource| resource.exported);
        let catalog = Catalog { name: name.clone(), environment: environment.clone(), resources, ..Catalog::default() };
        let catalog = Compiled { catalog, exports, profile: None }.serialized()?;
        if let Some((values, trusted)) = &known.facts {
            let facts = Document::of_facts(name, stamp(), values, &trusted_from(name, trusted).to_value())?;
            self.database.write_buffered(|sql| facts.write(sql, &self.settings.certname))?;
        }
        self.replace_exports(name, &catalog.exports)?;
        self.database
            .write_buffered(|sql| Document::of_catalog(catalog, stamp(), None).write(sql, &self.settings.certname))
    }
}
