//! Nodes that ran under another server, and whose exports and facts this store has yet to learn.
//!
//! A collector that found only some exports would purge the rest, so while a node is awaited, none runs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use jiff::Timestamp;
use kukla_compiler::Serialized;
use kukla_compiler::inventory::{Export, Filter, Inventory};
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};

use super::{Audience, Store};
use crate::db::Sql;
use crate::params;
use crate::x509::Certificate;

/// In place of the digest of a node's exports, so that its next compile, or its retirement, ends the wait.
const AWAITED: &str = "awaited";
/// Stands for all nodes on a master that has no CA to list them. No certname has capitals.
const UNLISTED: &str = "PuppetDB";
const NAMES_SHOWN: usize = 5;

/// Awaits each node that has a good certificate and no catalog here.
pub fn await_certified(sql: &mut dyn Sql, settings: &Settings) -> Result<()> {
    if !settings.storeconfigs {
        return Ok(());
    }
    let query = "SELECT holders.name, pem FROM holders JOIN certificates USING (serial)
        WHERE serial NOT IN (SELECT serial FROM revocations) AND not_after > $1 ORDER BY holders.name";
    // The master has a certificate whether or not it runs an agent.
    let own = &settings.certname;
    let runs_agent = settings.reportdir.join(own.as_str()).exists()
        || settings.vardir.join(format!("yaml/facts/{own}.yaml")).exists();
    for row in sql.rows(query, params![Timestamp::now()])? {
        let name: Str = row.get(0)?;
        if (name != *own || runs_agent) && !Certificate::from_pem(row.text(1)?)?.subject.is_reader() {
            await_node(sql, &name)?;
        }
    }
    Ok(())
}

fn await_node(sql: &mut dyn Sql, name: &str) -> Result<()> {
    let upsert = "INSERT INTO nodes (name, last_heard, exports_digest) VALUES ($1, $2, $3)
        ON CONFLICT (name) DO UPDATE SET exports_digest = $3
        WHERE nodes.catalog_time IS NULL AND nodes.exports_digest IS NULL AND nodes.retired < nodes.last_heard";
    sql.execute(upsert, params![name, Timestamp::now().as_microsecond(), AWAITED])?;
    Ok(())
}

impl Store {
    /// For a master's start: until a PuppetDB has been copied, it may know more than this store.
    pub fn await_puppetdb(&self) -> Result<()> {
        if !self.forwards_catalogs() {
            return Ok(());
        }
        self.database.write(|sql| match sql.row("SELECT 1 FROM authority", &[])? {
            Some(_) => await_certified(sql, &self.settings),
            None => await_node(sql, UNLISTED),
        })
    }

    /// After a compile has failed. Nodes that both export and collect would wait for each other for ever, so an awaited
    /// one is compiled again with what is known so far. That catalog is stored, and not sent.
    pub fn learn_exports(
        self: &Arc<Self>,
        node: &Str,
        compile: impl FnOnce(Arc<dyn Inventory>) -> kukla_compiler::Result<Serialized>,
    ) -> Result<()> {
        if self.settings.storeconfigs
            && self.puppetdb.is_none()
            && self.still_awaited()?.contains(node)
            && let Ok(catalog) = compile(Arc::new(Partial(self.clone())))
        {
            self.save_serialized(catalog, None, super::Sharing::Shared)?;
        }
        Ok(())
    }

    pub(super) fn check_is_complete(&self, asker: Option<&str>) -> Result<()> {
        let mut names = self.still_awaited()?;
        names.retain(|name| Some(name.as_str()) != asker);
        let more = match names.len() {
            0 => return Ok(()),
            count if count > NAMES_SHOWN => format!(" and {} more", count - NAMES_SHOWN),
            _ => String::new(),
        };
        names.truncate(NAMES_SHOWN);
        bail!(
            "the store has yet to hear from {}{more} since it took over, so its answer would be partial; wait for \
             their runs, or `kukla node retire` those that are gone",
            names.join(", ")
        )
    }

    pub(super) fn awaited(&self) -> Result<Vec<Str>> {
        let query = "SELECT name FROM nodes WHERE exports_digest = $1 ORDER BY name";
        self.database.read(|sql| sql.column(query, params![AWAITED]))
    }

    /// Nodes come to be awaited only at a start, so a complete store stays so.
    fn still_awaited(&self) -> Result<Vec<Str>> {
        if self.is_complete.load(Relaxed) {
            return Ok(Vec::new());
        }
        let names = self.awaited()?;
        self.is_complete.store(names.is_empty(), Relaxed);
        Ok(names)
    }
}

/// Answers with what there is. Its errors are never shown.
struct Partial(Arc<Store>);

impl Inventory for Partial {
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> kukla_compiler::Result<Vec<Export>> {
        self.0.collect(type_name, filter, asker).map_err(|error| kukla_compiler::Error::new(error.to_string()))
    }

    fn query(&self, query: &Value) -> kukla_compiler::Result<Value> {
        self.0.rows(query, Audience::Code).map_err(|error| kukla_compiler::Error::new(error.to_string()))
    }
}
