//! What the master remembers of its nodes: facts, the last catalog, exported resources and reports.
//!
//! What a node is told was stored (a report, uploaded facts, its exports) is on disk before the answer. The facts and
//! the catalog of a compile are only a record, so they wait in the `backlog` and are written in batches.

mod awaited;
mod backlog;
mod cause;
mod depth;
mod documents;
mod exports;
mod faults;
mod for_previews;
pub(crate) mod index;
mod json;
mod nodes;
pub(crate) mod packed;
mod puppetdb;
pub(crate) mod query;
mod reports;
mod resource;
mod secrets;
mod stand_in;
mod standing;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use kukla_compiler::inventory::{Export, Filter, Inventory};
use kukla_compiler::redaction::Redactor;
use kukla_model::Value;
use kukla_model::report::Report;
use kukla_model::settings::Settings;
use kukla_system::disk;
use parking_lot::Mutex;

pub(crate) use awaited::await_certified;
pub use cause::{Cause, Stage};
pub use documents::{Sharing, StoredFacts, trusted_from};
pub use nodes::{NodeState, Stamp};
pub use puppetdb::{PuppetServer, as_in_puppetdb};
pub use reports::{CHARTED_HOURS, HourlyRuns, Run};
pub use secrets::{KnownSecrets, Redaction};
pub use stand_in::{Answered, Assignment, Exports, StandIn, shared_settings};
pub use standing::{Disabled, GoodRun, Standing, State};

use crate::db::Database;
use index::resources::Audience;
use puppetdb::PuppetDb;

/// An empty file in `vardir`, so that a restart does not forget that code queries facts.
const FACT_QUERIES_MARK: &str = "code_queries_facts";

const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

pub struct Store {
    database: Arc<Database>,
    settings: Arc<Settings>,
    /// Where there is one, it is told everything too, and it answers collectors and queries.
    puppetdb: Option<PuppetDb>,
    backlog: backlog::Backlog,
    exports: exports::Cache,
    /// For a reader of an earlier release's database: `None` until a query needs a copy with an index.
    upgraded: Option<OnceLock<(Box<Store>, tempfile::TempDir)>>,
    next_indexing: Mutex<Instant>,
    /// Set once no node is found to be awaited.
    is_complete: AtomicBool,
    has_given_facts_to_code: AtomicBool,
    /// When things last expired, by the wall clock and by one that does not jump.
    last_expiry: Mutex<(Timestamp, Instant)>,
}

impl Store {
    pub fn new(database: Arc<Database>, settings: &Arc<Settings>) -> Result<Self> {
        Ok(Self {
            upgraded: (database.read(crate::db::version)? < index::SINCE).then(OnceLock::new),
            database,
            settings: settings.clone(),
            puppetdb: PuppetDb::configured(settings)?,
            backlog: Default::default(),
            exports: Default::default(),
            next_indexing: Mutex::new(Instant::now()),
            is_complete: AtomicBool::new(false),
            has_given_facts_to_code: AtomicBool::new(settings.vardir.join(FACT_QUERIES_MARK).exists()),
            last_expiry: Mutex::new((Timestamp::now(), Instant::now())),
        })
    }

    /// The store of the master that these settings describe, if it has ever run. Opening it changes nothing.
    pub fn open_existing(settings: &Arc<Settings>) -> Result<Option<Arc<Self>>> {
        let database = crate::state::open_existing(settings)?;
        database.map(|database| Self::new(Arc::new(database), settings).map(Arc::new)).transpose()
    }

    pub(crate) fn database(&self) -> &Arc<Database> {
        &self.database
    }

    /// What a compile may ask. As in Puppet, there is nothing without `storeconfigs` or a PuppetDB.
    pub fn inventory(self: &Arc<Self>) -> Option<Arc<dyn Inventory>> {
        (self.settings.storeconfigs || self.puppetdb.is_some()).then(|| self.clone() as _)
    }

    /// Whether a compile has made a query that may read nodes' facts, or could ask a PuppetDB by itself.
    pub fn may_give_facts_to_code(&self) -> bool {
        self.puppetdb.is_some() || self.has_given_facts_to_code.load(Ordering::Relaxed)
    }

    /// Forgets reports older than `report_ttl`, and retires nodes that were silent for `node_ttl`.
    pub fn expire(&self, now: Timestamp) -> Result<()> {
        self.expire_nodes(now)?;
        self.expire_reports(now)
    }

    /// A clock that has just jumped may be wrong, so nothing expires by it until the next time.
    pub fn expire_or_warn(&self) {
        let now = Timestamp::now();
        let (then, instant) = std::mem::replace(&mut *self.last_expiry.lock(), (now, Instant::now()));
        if now.duration_since(then).unsigned_abs().abs_diff(instant.elapsed()) > CLOCK_TOLERANCE {
            return;
        }
        if let Err(error) = self.expire(now) {
            tracing::error!("could not remove old reports and nodes: {error:#}");
        }
    }

    /// Answers a person's query, in PQL or the AST form, from this store.
    pub fn search(&self, query: &Value) -> Result<Value> {
        self.rows(query, Audience::Person)
    }

    /// What `puppetdb_query` would return, without its secrets.
    pub fn preview_query(&self, query: &Value) -> Result<Value> {
        match &self.puppetdb {
            Some(puppetdb) => Ok(Redactor::default().value(&puppetdb.query(query)?)),
            None => self.check_is_complete(None).and_then(|()| self.search(query)),
        }
    }

    fn indexed(&self) -> Result<&Self> {
        let Some(upgraded) = &self.upgraded else { return Ok(self) };
        if let Some((store, _)) = upgraded.get() {
            return Ok(store);
        }
        let (database, folder) = crate::state::upgraded_copy(&self.database)?;
        let store = Self::new(Arc::new(database), &self.settings)?;
        Ok(&upgraded.get_or_init(|| (store.into(), folder)).0)
    }

    /// The `puppetdb` report processor.
    pub fn forward_report(&self, report: &Report) -> Result<()> {
        self.puppetdb.as_ref().map_or(Ok(()), |puppetdb| puppetdb.store_report(report))
    }

    pub fn has_puppetdb(&self) -> bool {
        self.puppetdb.is_some()
    }
}

impl Inventory for Store {
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> kukla_compiler::Result<Vec<Export>> {
        let found = match &self.puppetdb {
            Some(puppetdb) => puppetdb.exported(type_name, filter, asker),
            None => self.check_is_complete(Some(asker)).and_then(|()| self.collect(type_name, filter, asker)),
        };
        found.map_err(|error| kukla_compiler::Error::new(format!("could not collect exported resources: {error:#}")))
    }

    fn query(&self, query: &Value) -> kukla_compiler::Result<Value> {
        if may_read_facts(query)
            && !self.has_given_facts_to_code.swap(true, Ordering::Relaxed)
            && let Err(error) = disk::write(&self.settings.vardir.join(FACT_QUERIES_MARK), "", disk::PUBLIC)
        {
            tracing::debug!("{error:#}");
        }
        let answer = match &self.puppetdb {
            Some(puppetdb) => puppetdb.query(query),
            None => self.check_is_complete(None).and_then(|()| self.rows(query, Audience::Code)),
        };
        answer.map_err(|error| kukla_compiler::Error::new(format!("the query failed: {error:#}")))
    }
}

fn may_read_facts(query: &Value) -> bool {
    match query {
        Value::String(text) => text.contains("fact") || text.contains("inventory"),
        Value::Array(parts) => parts.iter().any(may_read_facts),
        _ => false,
    }
}
