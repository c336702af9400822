//! The master's database: an SQLite file, or a PostgreSQL server that several masters share.
//!
//! Each query is written once, in the SQL that both understand, with parameters `$1`, `$2`... Columns are `BIGINT`,
//! `DOUBLE PRECISION`, `TEXT` or `BYTEA`. Every call blocks, so none belongs on an I/O thread unless
//! the database [is prompt](Database::is_prompt).

mod migrate;
mod pool;
mod postgresql;
mod sqlite;
mod value;
mod watch;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};
use kukla_model::settings::Settings;
use parking_lot::Mutex;

pub use migrate::version;
pub use sqlite::{is_damage, set_aside};
pub use value::{Column, Param, Row};

use pool::Pool;
use watch::Watch;

/// The most connections that one process holds to read with, or to PostgreSQL at all.
const MAX_CONNECTIONS: usize = 16;

/// How long to wait for the one caller who is finding out whether the server is back.
const PROBE_WAIT: Duration = Duration::from_millis(100);

/// The parameters of a query, from anything that converts to a [`Param`].
#[macro_export]
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::db::Param::from($value)),*] };
}

pub struct Database {
    location: Location,
    pool: Pool,
    /// SQLite takes one writer at a time. Queueing for one connection spares them its sleep-and-retry.
    sqlite_writer: Option<Pool>,
    watch: Option<Watch>,
    /// While the server is away, only the holder of `probe` waits for it, so that requests do not pile up.
    is_away: AtomicBool,
    probe: Mutex<()>,
}

/// Marks an error as a fault of the database as a whole, and not of one query.
#[derive(Debug, thiserror::Error)]
#[error("the database is unavailable")]
pub struct Unavailable;

/// Where a database is. It has no `Debug`, because a URL may hold a password.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    /// A `postgres://` URL, and a PEM file of authorities that may vouch for the server besides the system's.
    Server {
        url: String,
        authorities: PathBuf,
    },
}

impl Location {
    pub fn configured(settings: &Settings) -> Self {
        match &settings.database_url {
            Some(url) => Self::Server { url: url.reveal().into(), authorities: settings.localcacert.clone() },
            None => Self::File(settings.database_file.clone()),
        }
    }
}

/// Without the password.
impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Server { url, .. } => f.write_str(&postgresql::describe(url)),
        }
    }
}

/// For the rare expression that the two spell differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// A subquery for the items of a parameter that is a JSON array of texts.
    pub fn texts(self, parameter: usize) -> String {
        match self {
            Self::Sqlite => format!("SELECT value FROM json_each(${parameter})"),
            Self::Postgres => format!("SELECT json_array_elements_text(${parameter}::json)"),
        }
    }

    /// The same for whole numbers.
    pub fn numbers(self, parameter: usize) -> String {
        self.texts(parameter) + if self == Self::Postgres { "::bigint" } else { "" }
    }

    /// The database's own time, which all masters agree on, in milliseconds since 1970.
    pub fn now(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
            Self::Postgres => "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Transaction {
    Synced,
    Buffered,
    Bulk,
    Snapshot,
}

impl Database {
    /// Connects, creating the file if need be, and brings the tables up to date.
    pub fn open(location: Location) -> Result<Self> {
        Self::connect(location, migrate::run)
    }

    /// Connects without changing anything. `None` if there is no such file.
    pub fn open_existing(location: Location) -> Result<Option<Self>> {
        match location {
            Location::File(path) if !path.exists() => Ok(None),
            location => Self::connect(location, migrate::check).map(Some),
        }
    }

    fn connect(location: Location, prepare: fn(&Self) -> Result<()>) -> Result<Self> {
        let failure = match &location {
            Location::File(path) => format!("could not open the database {}", path.display()),
            Location::Server { .. } => "could not open the database that `database_url` names".to_owned(),
        };
        let watch = match &location {
            Location::File(path) => Some(Watch::create(path).context(failure.clone())?),
            Location::Server { .. } => None,
        };
        let database = Self {
            location,
            pool: Pool::new(MAX_CONNECTIONS),
            sqlite_writer: watch.is_some().then(|| Pool::new(1)),
            watch,
            is_away: AtomicBool::new(false),
            probe: Mutex::new(()),
        };
        prepare(&database).context(failure)?;
        Ok(database)
    }

    /// Reads a whole file for damage. A server looks after itself.
    pub fn verify(&self) -> Result<()> {
        match &self.location {
            Location::File(path) => {
                self.read(sqlite::verify).with_context(|| format!("{} is damaged; restore a backup", path.display()))
            }
            Location::Server { .. } => Ok(()),
        }
    }

    /// From now on, a file that another program writes to is trusted only if it is whole and still has this start.
    pub fn expect_start(&self, token: String) {
        if let Some(watch) = &self.watch {
            watch.expect_start(token);
        }
    }

    /// Fails unless a write could be trusted to the database now.
    pub fn check(&self) -> Result<()> {
        self.using(self.sqlite_writer.as_ref().unwrap_or(&self.pool), |connection| match &self.watch {
            Some(watch) => watch.check_contents(),
            None => connection.script("SELECT 1"),
        })
    }

    pub fn dialect(&self) -> Dialect {
        match self.location {
            Location::File(_) => Dialect::Sqlite,
            Location::Server { .. } => Dialect::Postgres,
        }
    }

    /// Whether reading one row takes less time than handing that to another thread.
    pub fn is_prompt(&self) -> bool {
        self.dialect() == Dialect::Sqlite && self.pool.has_free_place()
    }

    /// Runs queries that change nothing. Each sees all that was committed before it began.
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.using(&self.pool, |connection| work(connection))
    }

    /// Runs queries that all see one moment, and may take long. Writers are not held up.
    pub fn snapshot<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.using(&self.pool, |connection| transact(connection, Transaction::Snapshot, work))
    }

    /// Runs a transaction, which an error undoes. Once this returns, the change survives a loss of power.
    ///
    /// PostgreSQL runs transactions side by side: where a write depends on a read, first lock a row by updating it.
    pub fn write<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.commit(Transaction::Synced, work)
    }

    /// As [`Self::write`], without waiting for the disk: the change survives a kill of the master, not a loss of power.
    pub fn write_buffered<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.commit(Transaction::Buffered, work)
    }

    /// As [`Self::write`], for work that may take long. Only one such transaction runs at a time.
    pub fn write_in_bulk<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.commit(Transaction::Bulk, work)
    }

    /// Reads while no other process can write to the file, which `work` may therefore take away.
    pub fn lock_out_writers<T>(self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.using(&self.pool, |connection| transact(connection, Transaction::Bulk, work))
    }

    fn commit<T>(&self, kind: Transaction, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.using(self.sqlite_writer.as_ref().unwrap_or(&self.pool), |connection| {
            let Some(watch) = &self.watch else { return transact(connection, kind, work) };
            watch.check_contents()?;
            let value = transact(connection, kind, work)?;
            watch.note_own_write()?;
            Ok(value)
        })
    }

    fn using<T>(&self, pool: &Pool, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let lease = pool.lease()?;
        if let Some(watch) = &self.watch {
            watch.check_place()?;
            return lease.with(&self.location, work).map_err(|error| watch.note_failure(error));
        }
        let probe = self.is_away.load(Relaxed).then(|| self.probe.try_lock_for(PROBE_WAIT).context(Unavailable));
        let _probe = probe.transpose()?;
        let outcome = lease.with(&self.location, work);
        self.is_away.store(outcome.as_ref().is_err_and(anyhow::Error::is::<Unavailable>), Relaxed);
        outcome
    }
}

fn transact<T>(
    connection: &mut dyn Connection,
    kind: Transaction,
    work: impl FnOnce(&mut dyn Sql) -> Result<T>,
) -> Result<T> {
    let outcome = connection.begin(kind).and_then(|()| work(connection));
    let outcome = outcome.and_then(|value| connection.end("COMMIT").map(|()| value));
    if outcome.is_err() {
        // This fails only where the transaction is already over, and the first error says why.
        let _ = connection.end("ROLLBACK");
    }
    outcome
}

pub type Visit<'a> = dyn FnMut(Row) -> Result<ControlFlow<()>> + 'a;

/// A connection, inside [`Database::read`] or [`Database::write`].
pub trait Sql {
    fn dialect(&self) -> Dialect;

    /// Returns the number of rows changed.
    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64>;

    /// Visits rows that need not fit in memory together.
    fn each_row(&mut self, query: &str, params: &[Param<'_>], visit: &mut Visit<'_>) -> Result<()>;

    fn rows(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.each_row(query, params, &mut |row| {
            rows.push(row);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(rows)
    }

    /// Runs several statements that have no parameters.
    fn script(&mut self, statements: &str) -> Result<()>;
}

impl dyn Sql + '_ {
    pub fn row(&mut self, query: &str, params: &[Param<'_>]) -> Result<Option<Row>> {
        Ok(self.rows(query, params)?.into_iter().next())
    }

    /// The first column of the first row, if there is a row.
    pub fn value<T: Column>(&mut self, query: &str, params: &[Param<'_>]) -> Result<Option<T>> {
        self.row(query, params)?.map(|row| row.get(0)).transpose()
    }

    /// The first column of every row.
    pub fn column<T: Column>(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<T>> {
        self.rows(query, params)?.iter().map(|row| row.get(0)).collect()
    }
}

trait Connection: Sql + Send {
    fn begin(&mut self, kind: Transaction) -> Result<()>;

    fn end(&mut self, statement: &str) -> Result<()> {
        self.script(statement)
    }

    fn is_alive(&mut self) -> bool;
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(folder: &tempfile::TempDir) -> Database {
        Database::open(Location::File(folder.path().join("data/kukla.sqlite3"))).unwrap()
    }

    #[test]
    fn parameters_bind_by_number_and_an_error_undoes_its_transaction() {
        let folder = tempfile::tempdir().unwrap();
        let database = open(&folder);
        database.write(|sql| sql.script("CREATE TABLE pairs (name TEXT, size BIGINT)")).unwrap();
        let insert = "INSERT INTO pairs (size, name) VALUES ($2, $1)";
        database.write_buffered(|sql| sql.execute(insert, params!["kept", 7])).unwrap();
        let failed = database.write(|sql| sql.execute(insert, params!["undone", None::<i64>]).and(sql.script("?")));
        assert!(failed.is_err());
        let rows = open(&folder).read(|sql| sql.rows("SELECT name, size FROM pairs", &[])).unwrap();
        let pairs: Vec<(String, i64)> = rows.iter().map(|row| (row.get(0).unwrap(), row.get(1).unwrap())).collect();
        assert_eq!(pairs, [("kept".to_owned(), 7)]);
    }

    #[test]
    fn a_panic_undoes_its_transaction_and_frees_the_writer() {
        let folder = tempfile::tempdir().unwrap();
        let database = open(&folder);
        let create = |sql: &mut dyn Sql| sql.script("CREATE TABLE once (name TEXT)");
        let panicking = || database.write::<()>(|sql| create(sql).map(|()| panic!("in a transaction")));
        assert!(std::thread::scope(|scope| scope.spawn(panicking).join()).is_err());
        database.write(create).unwrap();
    }

    #[test]
    fn a_task_may_read_any_number_of_times_without_yielding() {
        let folder = tempfile::tempdir().unwrap();
        let database = open(&folder);
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            for _ in 0..500 {
                assert_eq!(database.read(|sql| sql.value("SELECT 1", &[])).unwrap(), Some(1_i64));
            }
        });
    }

    #[test]
    fn every_file_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let _database = open(&folder);
        let files = std::fs::read_dir(folder.path().join("data")).unwrap();
        let modes: Vec<_> = files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
        assert_eq!(modes, [0o600; 3]);
    }

    #[test]
    fn tables_from_a_later_release_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        open(&folder).write(|sql| sql.execute("UPDATE schema_version SET version = 9999", &[])).unwrap();
        let error = Database::open(Location::File(folder.path().join("data/kukla.sqlite3"))).err().unwrap();
        assert!(format!("{error:#}").contains("a later release"), "{error:#}");
    }
}
