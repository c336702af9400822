//! The tables that queries read. They are made from the stored documents, and can always be made again.
//!
//! Facts and reports are indexed in the transaction that stores them. A changed catalog is only noted in `unindexed`
//! there, and indexed next, because nodes share the rows of their resources. After a migration or a restore everything
//! is noted. The master works that off bit by bit, and a query first finishes the kinds that it reads.

pub mod facts;
pub mod reports;
pub mod resources;

use std::borrow::Cow;
use std::time::{Duration, Instant};

use anyhow::Result;
use kukla_model::Str;

use super::Store;
use crate::db::{Dialect, Param, Sql};
use crate::params;

/// The version of the database that added them.
pub const SINCE: usize = 4;

pub const TABLES: [&str; 9] = [
    "unindexed",
    "indexed_facts",
    "indexed_resources",
    "node_resources",
    "indexed_catalogs",
    "indexed_reports",
    "latest_reports",
    "report_environments",
    "events",
];

/// Documents to a transaction, so that reports do not wait long for the database.
const BATCH: usize = 64;
/// How long the master works on the index at a time.
const TURN: Duration = Duration::from_millis(500);
const REST: Duration = Duration::from_secs(60);
const ROWS_PER_STATEMENT: usize = 500;

const NOTE_EVERYTHING: &str = "
    INSERT INTO unindexed SELECT 'facts', node FROM facts WHERE true ON CONFLICT DO NOTHING;
    INSERT INTO unindexed SELECT 'catalogs', node FROM catalogs WHERE true ON CONFLICT DO NOTHING;
    INSERT INTO unindexed SELECT CASE WHEN received = report_time THEN 'latest reports' ELSE 'reports' END, id
        FROM reports LEFT JOIN nodes ON name = node WHERE true ON CONFLICT DO NOTHING";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Everything,
    Facts,
    LatestReports,
    Catalogs,
    Reports,
}

impl Part {
    /// Catalogs come before reports, because they tell which of a report's texts are secret.
    const ALL: [Self; 5] = [Self::Everything, Self::Facts, Self::Catalogs, Self::LatestReports, Self::Reports];

    fn name(self) -> &'static str {
        ["everything", "facts", "latest reports", "catalogs", "reports"][self as usize]
    }
}

/// For a transaction that has replaced the documents.
pub fn note_everything(sql: &mut dyn Sql) -> Result<()> {
    note(sql, Part::Everything, "")
}

/// The update locks a note that is there already, so that nobody takes it before the document can be read.
pub fn note(sql: &mut dyn Sql, part: Part, name: &str) -> Result<()> {
    let upsert = "INSERT INTO unindexed VALUES ($1, $2) ON CONFLICT (kind, name) DO UPDATE SET name = excluded.name";
    sql.execute(upsert, params![part.name(), name])?;
    Ok(())
}

/// For a node that is being retired, while it still has its documents.
pub fn forget(sql: &mut dyn Sql, node: &str) -> Result<()> {
    if crate::db::version(sql)? >= SINCE {
        let old = facts::stored(sql, node)?;
        facts::update(sql, node, old.as_ref(), None)?;
        sql.execute("DELETE FROM latest_reports WHERE node = $1", params![node])?;
        note(sql, Part::Catalogs, node)?;
    }
    Ok(())
}

impl Store {
    /// For the master, about once a second. With nothing to do, it rests.
    pub fn index_or_warn(&self) {
        let mut next_turn = self.next_indexing.lock();
        let start = Instant::now();
        if start < *next_turn {
            return;
        }
        match self.catch_up_until(&Part::ALL[1..], Some(start + TURN)) {
            Ok(false) => return,
            Ok(true) => {}
            Err(error) => tracing::error!("could not bring the index for queries up to date: {error:#}"),
        }
        *next_turn = start + REST;
    }

    /// Returns whether all of the index was up to date already.
    pub(super) fn catch_up(&self, parts: &[Part]) -> Result<bool> {
        self.catch_up_until(parts, None)
    }

    /// Indexes those of these nodes' catalogs that have changed.
    pub(super) fn index_catalogs(&self, nodes: &[Str]) -> Result<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        let list = self.database.dialect().texts(2);
        let query = format!("SELECT name FROM unindexed WHERE kind = $1 AND name IN ({list})");
        let nodes = serde_json::to_string(nodes)?;
        let changed: Vec<Str> = self.database.read(|sql| sql.column(&query, params![Part::Catalogs.name(), nodes]))?;
        changed.chunks(BATCH).try_for_each(|names| self.index(Part::Catalogs, names.into()))
    }

    fn catch_up_until(&self, parts: &[Part], deadline: Option<Instant>) -> Result<bool> {
        if self.database.read(|sql| sql.row("SELECT 1 FROM unindexed LIMIT 1", &[]))?.is_none() {
            return Ok(true);
        }
        let query = "SELECT name FROM unindexed WHERE kind = $1 ORDER BY name LIMIT $2";
        for &part in [Part::Everything].iter().chain(parts) {
            while deadline.is_none_or(|deadline| Instant::now() < deadline) {
                let names: Vec<Str> = self.database.read(|sql| sql.column(query, params![part.name(), BATCH]))?;
                if names.is_empty() {
                    break;
                }
                self.index(part, names)?;
            }
        }
        Ok(false)
    }

    fn index(&self, part: Part, mut names: Vec<Str>) -> Result<()> {
        // Rows are locked in the order in which a backlog locks them.
        names.sort_unstable();
        let work = |sql: &mut dyn Sql| {
            sql.execute("UPDATE index_lock SET turns = turns + 1", &[])?;
            for name in &names {
                if sql.execute("DELETE FROM unindexed WHERE kind = $1 AND name = $2", params![part.name(), name])? > 0 {
                    index_one(sql, part, name)?;
                }
            }
            Ok(())
        };
        if part == Part::Everything { self.database.write_in_bulk(work) } else { self.database.write_buffered(work) }
    }
}

fn index_one(sql: &mut dyn Sql, part: Part, name: &str) -> Result<()> {
    let outcome = match part {
        Part::Everything => {
            for table in TABLES {
                sql.execute(&format!("DELETE FROM {table}"), &[])?;
            }
            sql.script(NOTE_EVERYTHING)
        }
        Part::Facts => facts::add_stored(sql, name),
        Part::Catalogs => resources::update(sql, name),
        Part::LatestReports | Part::Reports => reports::add_stored(sql, name),
    };
    match outcome {
        // It would otherwise hold up every query for ever.
        Err(error) if error.is::<super::packed::Damaged>() => {
            tracing::warn!("queries leave out {name} among the {}: {error}", part.name());
            Ok(())
        }
        outcome => outcome,
    }
}

/// Runs `INSERT INTO table VALUES rows conflict`, with few round trips to a server.
fn insert(sql: &mut dyn Sql, table: &str, rows: &[Vec<Param<'_>>], conflict: &str) -> Result<()> {
    let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
    let statement = |count: usize| {
        let row = |row| (1..=width).map(|at| format!("${}", row * width + at)).collect::<Vec<_>>().join(", ");
        format!("INSERT INTO {table} VALUES ({}) {conflict}", (0..count).map(row).collect::<Vec<_>>().join("), ("))
    };
    if sql.dialect() == Dialect::Sqlite {
        let statement = statement(1);
        for row in rows {
            sql.execute(&statement, row)?;
        }
    } else {
        for rows in rows.chunks(ROWS_PER_STATEMENT) {
            sql.execute(&statement(rows.len()), &rows.concat())?;
        }
    }
    Ok(())
}

/// PostgreSQL's text cannot hold a NUL. PuppetDB replaces it in the same way.
pub fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}
