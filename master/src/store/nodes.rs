//! Which nodes there are, and how they leave.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::Str;

use super::{Run, Store, exports, index, packed, standing};
use crate::db::{Row, Sql};
use crate::params;

const ACTIVE: &str = "SELECT name, last_heard, facts_time, facts_environment, catalog_time, catalog_environment, report
    FROM nodes WHERE retired < last_heard";

/// No write is on its way for this long, so a retired node's row can then go.
const MOURNING: Duration = Duration::from_secs(24 * 3600);

/// A time that was ahead is put this far back, behind any write that still waits in a backlog.
const REWIND: Duration = Duration::from_secs(60);

const MAX_LABEL: usize = 255;

pub struct NodeState {
    pub name: Str,
    pub last_heard: Timestamp,
    pub facts: Option<Stamp>,
    pub catalog: Option<Stamp>,
    /// JSON, which most queries never read.
    last_run: Option<String>,
}

/// When a document came, and for which environment.
pub struct Stamp {
    pub time: Timestamp,
    pub environment: Str,
}

impl Store {
    /// Those that are not retired, by name.
    pub fn nodes(&self) -> Result<Vec<NodeState>> {
        self.flush()?;
        let rows = self.database.read(|sql| sql.rows(ACTIVE, &[]))?;
        let mut nodes = rows.iter().map(NodeState::read).collect::<Result<Vec<_>>>()?;
        nodes.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        Ok(nodes)
    }

    pub fn node(&self, name: &str) -> Result<Option<NodeState>> {
        self.flush()?;
        let row = self.database.read(|sql| sql.row(&format!("{ACTIVE} AND name = $1"), params![name]))?;
        row.as_ref().map(NodeState::read).transpose()
    }

    /// Withdraws a node's exports, and forgets its facts and catalog. Its next run, if it has one, brings it back.
    /// Returns whether this store or a PuppetDB could know it.
    pub fn retire(&self, name: &str) -> Result<bool> {
        let is_known = self.node(name)?.is_some();
        let now = Timestamp::now();
        self.database.write(|sql| {
            // Another process may hold the node's first facts in its backlog, so even a stranger gets a row.
            hear(sql, name, now)?;
            forget(sql, name, Timestamp::MAX)
        })?;
        self.puppetdb.iter().try_for_each(|puppetdb| puppetdb.deactivate(name))?;
        Ok(is_known || self.puppetdb.is_some())
    }

    pub(super) fn expire_nodes(&self, now: Timestamp) -> Result<()> {
        let before = cutoff(now, self.settings.node_ttl);
        for node in self.nodes()?.iter().filter(|node| node.last_heard < before) {
            self.database.write(|sql| forget(sql, &node.name, before))?;
            tracing::info!(node = %node.name, "retired a node that was silent for `node_ttl`");
        }
        let purge = "DELETE FROM nodes WHERE retired >= last_heard AND retired < $1";
        self.database.write(|sql| sql.execute(purge, params![cutoff(now, MOURNING).as_microsecond()])).map(drop)
    }
}

/// The time before which a thing has outlived `ttl`. With a `ttl` of zero nothing has.
pub(super) fn cutoff(now: Timestamp, ttl: Duration) -> Timestamp {
    now.checked_sub(ttl).ok().filter(|_| !ttl.is_zero()).unwrap_or(Timestamp::UNIX_EPOCH)
}

/// Makes a node's row if need be, and locks it. Every write for a node begins with this.
pub(super) fn hear(sql: &mut dyn Sql, name: &str, time: Timestamp) -> Result<()> {
    let upsert = "INSERT INTO nodes (name, last_heard) VALUES ($1, $2)
        ON CONFLICT (name) DO UPDATE SET last_heard = $2 WHERE nodes.last_heard < $2";
    if sql.execute(upsert, params![name, time.as_microsecond()])? == 0 {
        // A time that is yet to come is from a clock that was ahead, and would outrank every write until then.
        let earlier = |column| format!("{column} = CASE WHEN {column} > $3 THEN $4 ELSE {column} END");
        let columns = ["retired", "facts_time", "catalog_time", "report_time"].map(earlier).join(", ");
        let rewind = format!("UPDATE nodes SET last_heard = $2, {columns} WHERE name = $1 AND last_heard > $3");
        let [heard, now, before] = [time, Timestamp::now(), cutoff(time, REWIND)].map(Timestamp::as_microsecond);
        sql.execute(&rewind, params![name, heard, now, before])?;
    }
    Ok(())
}

/// Retires a node, unless it has been heard since `silent_since`.
pub(super) fn forget(sql: &mut dyn Sql, name: &str, silent_since: Timestamp) -> Result<()> {
    let retire = "UPDATE nodes SET retired = last_heard, facts_time = NULL, facts_environment = NULL,
        catalog_time = NULL, catalog_environment = NULL, report_time = NULL, report = NULL, exports_digest = NULL
        WHERE name = $1 AND last_heard < $2";
    if sql.execute(retire, params![name, silent_since.as_microsecond()])? > 0 {
        index::forget(sql, name)?;
        sql.execute("DELETE FROM facts WHERE node = $1", params![name])?;
        sql.execute("DELETE FROM catalogs WHERE node = $1", params![name])?;
        exports::write(sql, name, &Default::default())?;
        standing::forget(sql, name)?;
    }
    Ok(())
}

/// A node's word, cut to what belongs in a row that every query reads. PostgreSQL would refuse a NUL, and its batch.
pub(super) fn label(text: &str) -> Str {
    text.chars().filter(|character| !character.is_control()).take(MAX_LABEL).collect()
}

impl NodeState {
    pub fn last_run(&self) -> Result<Option<Run>> {
        self.last_run.as_ref().map(|json| packed::parse(json.as_bytes())).transpose()
    }

    fn read(row: &Row) -> Result<Self> {
        let stamp = |at| {
            let stamp = |time| Ok(Stamp { time: Timestamp::from_microsecond(time)?, environment: row.get(at + 1)? });
            row.get::<Option<i64>>(at)?.map(stamp).transpose() as Result<_>
        };
        let last_heard = Timestamp::from_microsecond(row.get(1)?)?;
        Ok(Self { name: row.get(0)?, last_heard, facts: stamp(2)?, catalog: stamp(4)?, last_run: row.get(6)? })
    }
}

impl Stamp {
    pub(super) fn now(environment: &str) -> Self {
        Self { time: Timestamp::now(), environment: label(environment) }
    }
}
