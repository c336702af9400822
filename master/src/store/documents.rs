//! Each node's latest facts and catalog, kept whole.

use anyhow::Result;
use bytes::Bytes;
use jiff::Timestamp;
use kukla_compiler::node::{Authentication, Trusted};
use kukla_compiler::{Compiled, Serialized};
use kukla_model::catalog::Catalog;
use kukla_model::{Hash, Str, Value};

use super::nodes::{self, Stamp};
use super::{Store, depth, index, packed, resource};
use crate::db::Sql;
use crate::{params, refuse};

pub struct StoredFacts {
    /// A hash.
    pub values: Value,
    pub trusted: Trusted,
    pub environment: Str,
    pub time: Timestamp,
}

/// Whether other nodes may collect what a catalog exports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Shared,
    /// It is a canary's, whose change must reach no other node. Its earlier exports stay.
    Withheld,
}

pub(super) struct Document {
    node: Str,
    stamp: Stamp,
    json: Bytes,
    extra: Extra,
}

enum Extra {
    Trusted(String),
    Transaction(Option<Str>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Facts,
    Catalog,
}

impl Store {
    /// Stores facts that were sent for their own sake.
    pub fn save_facts(&self, node: &Str, environment: &str, values: &Value, trusted: &Trusted) -> Result<()> {
        let document = self.facts_document(node, environment, values, trusted)?;
        // Earlier facts must not come after these, whatever the clock said of them.
        self.flush()?;
        self.database.write(|sql| document.write(sql, &self.settings.certname))
    }

    /// Records the facts that came with a request for a catalog.
    pub fn note_facts(&self, node: &Str, environment: &str, values: &Value, trusted: &Trusted) -> Result<()> {
        self.write_later(self.facts_document(node, environment, values, trusted)?);
        Ok(())
    }

    /// Whether catalogs go on to a PuppetDB, for which [`Self::save_serialized`] is not enough.
    pub fn forwards_catalogs(&self) -> bool {
        self.settings.storeconfigs && self.puppetdb.is_some()
    }

    /// Stores a node's exports, records its catalog, and returns that as JSON.
    pub fn save_catalog(&self, compiled: &Compiled, transaction: Option<&str>, sharing: Sharing) -> Result<Bytes> {
        if let Some(puppetdb) =
            self.puppetdb.as_ref().filter(|_| self.forwards_catalogs() && sharing == Sharing::Shared)
        {
            puppetdb.replace_catalog(compiled, transaction)?;
        }
        self.save_serialized(compiled.serialized()?, transaction, sharing)
    }

    pub fn save_serialized(&self, catalog: Serialized, transaction: Option<&str>, sharing: Sharing) -> Result<Bytes> {
        if self.settings.storeconfigs && sharing == Sharing::Shared {
            self.replace_exports(&catalog.node, &catalog.exports)?;
        }
        let stamp = Stamp::now(&catalog.environment);
        let document = Document::of_catalog(catalog, stamp, transaction);
        let json = document.json.clone();
        self.write_later(document);
        Ok(json)
    }

    pub fn facts(&self, node: &str) -> Result<Option<StoredFacts>> {
        self.flush()?;
        let query = "SELECT facts, trusted, facts_environment, facts_time FROM facts JOIN nodes ON name = node
            WHERE node = $1";
        let Some(row) = self.database.read(|sql| sql.row(query, params![node]))? else { return Ok(None) };
        Ok(Some(StoredFacts {
            values: packed::read(&row.get::<Vec<u8>>(0)?)?,
            trusted: trusted_from(node, &packed::parse(row.text(1)?.as_bytes())?),
            environment: row.get(2)?,
            time: Timestamp::from_microsecond(row.get(3)?)?,
        }))
    }

    /// For a request that brings no facts. A node that has not been here yet may be known to PuppetDB.
    pub fn last_facts(&self, node: &str) -> Result<Option<Value>> {
        match (self.facts(node)?, &self.puppetdb) {
            (None, Some(puppetdb)) => Ok(puppetdb.facts_and_trusted(node)?.map(|(facts, _)| facts)),
            (stored, _) => Ok(stored.map(|facts| facts.values)),
        }
    }

    /// The last catalog that a node was sent, without its `Sensitive` values.
    pub fn catalog(&self, node: &str) -> Result<Option<Catalog>> {
        self.flush()?;
        let Some(json) = self.catalog_json(node)? else { return Ok(None) };
        let mut catalog: Catalog = packed::parse(&json)?;
        for resource in &mut catalog.resources {
            resource::redact(resource);
        }
        Ok(Some(catalog))
    }

    pub(super) fn catalog_json(&self, node: &str) -> Result<Option<Vec<u8>>> {
        let query = "SELECT catalog FROM catalogs WHERE node = $1";
        let packed: Option<Vec<u8>> = self.database.read(|sql| sql.value(query, params![node]))?;
        packed.as_deref().map(packed::unpack).transpose()
    }

    fn facts_document(&self, node: &Str, environment: &str, values: &Value, trusted: &Trusted) -> Result<Document> {
        let trusted = trusted.to_value();
        let document = Document::of_facts(node, Stamp::now(environment), values, &trusted)?;
        self.puppetdb.iter().try_for_each(|puppetdb| puppetdb.replace_facts(node, environment, values, &trusted))?;
        Ok(document)
    }
}

/// Reads the hash of `$trusted`, of which any part may be missing.
pub fn trusted_from(node: &str, hash: &Value) -> Trusted {
    Trusted {
        authenticated: Authentication::Remote,
        certname: hash.get("certname").and_then(Value::as_str).unwrap_or(node).into(),
        extensions: hash.get("extensions").and_then(Value::as_hash).cloned().unwrap_or_default(),
        external: hash.get("external").filter(|it| !it.as_hash().is_some_and(Hash::is_empty)).cloned(),
    }
}

impl Document {
    pub fn of_facts(node: &Str, stamp: Stamp, values: &Value, trusted: &Value) -> Result<Self> {
        if let Some((name, _)) =
            values.as_hash().into_iter().flatten().find(|(_, fact)| !depth::fits(fact, depth::FACT))
        {
            let name = nodes::label(name.as_str().unwrap_or_default());
            refuse!(BAD_REQUEST, "the fact `{name}` is nested more than {} levels deep", depth::FACT);
        }
        let json = sonic_rs::to_vec(&packed::Verbatim(values))?.into();
        Ok(Self { node: node.clone(), stamp, json, extra: Extra::Trusted(serde_json::to_string(trusted)?) })
    }

    pub fn of_catalog(catalog: Serialized, stamp: Stamp, transaction: Option<&str>) -> Self {
        let extra = Extra::Transaction(transaction.map(nodes::label));
        Self { node: catalog.node, stamp, json: catalog.json.into(), extra }
    }

    pub fn key(&self) -> (Str, Kind) {
        (self.node.clone(), if matches!(self.extra, Extra::Trusted(_)) { Kind::Facts } else { Kind::Catalog })
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    /// Does nothing if a later one is stored already, or the node was retired since.
    pub fn write(self, sql: &mut dyn Sql, producer: &str) -> Result<()> {
        let (node, time, environment) = (&self.node, self.stamp.time.as_microsecond(), &self.stamp.environment);
        nodes::hear(sql, node, self.stamp.time)?;
        match self.extra {
            Extra::Trusted(trusted) => {
                let claim = "UPDATE nodes SET facts_time = $2, facts_environment = $3, facts_producer = $4
                    WHERE name = $1 AND retired < $2 AND COALESCE(facts_time, 0) < $2";
                if sql.execute(claim, params![node, time, environment, producer])? > 0 {
                    write_facts(sql, node, &self.json, trusted)?;
                }
            }
            Extra::Transaction(transaction) => {
                let claim = "UPDATE nodes SET catalog_time = $2, catalog_environment = $3, catalog_producer = $4,
                    catalog_transaction = $5 WHERE name = $1 AND retired < $2 AND COALESCE(catalog_time, 0) < $2";
                if sql.execute(claim, params![node, time, environment, producer, transaction.as_ref()])? > 0 {
                    write_catalog(sql, node, &self.json)?;
                }
            }
        }
        Ok(())
    }
}

fn write_facts(sql: &mut dyn Sql, node: &str, json: &[u8], trusted: String) -> Result<()> {
    let old = index::facts::stored(sql, node)?;
    if old.as_ref().is_some_and(|old| old.facts.as_bytes() == json && old.trusted == trusted) {
        return Ok(());
    }
    let upsert = "INSERT INTO facts VALUES ($1, $2, $3)
        ON CONFLICT (node) DO UPDATE SET trusted = excluded.trusted, facts = excluded.facts";
    sql.execute(upsert, params![node, &trusted, packed::pack(json)])?;
    let new = index::facts::Document { facts: String::from_utf8_lossy(json).into(), trusted };
    index::facts::update(sql, node, old.as_ref(), Some(&new))
}

fn write_catalog(sql: &mut dyn Sql, node: &str, json: &[u8]) -> Result<()> {
    let row = params![node, index::resources::catalog_digest(json), packed::pack(json)];
    if sql.execute("UPDATE catalogs SET catalog = $3 WHERE node = $1 AND digest = $2", row)? > 0 {
        return Ok(());
    }
    let upsert = "INSERT INTO catalogs VALUES ($1, $2, $3)
        ON CONFLICT (node) DO UPDATE SET digest = excluded.digest, catalog = excluded.catalog";
    sql.execute(upsert, row)?;
    index::resources::note_change(sql, node)
}
