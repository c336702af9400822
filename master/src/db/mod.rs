//! The master's database: an SQLite file, or a PostgreSQL server that several masters share.
//!
//! Each query is written once, in the SQL that both understand, with parameters `$1`, `$2`... Columns are `BIGINT`,
//! `DOUBLE PRECISION`, `TEXT` or `BYTEA`. Every call blocks, so none belongs on an I/O thread unless
//! the database [is prompt](Database::is_prompt).

mod migrate;
mod postgresql;
mod sqlite;
mod value;

use std::path::PathBuf;

use anyhow::{Context, Result};
use kukla_model::settings::Settings;
use parking_lot::{Condvar, Mutex};

pub use value::{Column, Param, Row};

/// The most connections that one process holds to read with, or to PostgreSQL at all.
const MAX_CONNECTIONS: usize = 16;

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
}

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

/// For the rare expression that the two spell differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Durability {
    Synced,
    Buffered,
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
        let sqlite_writer = matches!(location, Location::File(_)).then(|| Pool::new(1));
        let database = Self { location, pool: Pool::new(MAX_CONNECTIONS), sqlite_writer };
        prepare(&database).with_context(|| match &database.location {
            Location::File(path) => format!("could not open the database {}", path.display()),
            Location::Server { .. } => "could not open the database that `database_url` names".to_owned(),
        })?;
        Ok(database)
    }

    pub fn dialect(&self) -> Dialect {
        match self.location {
            Location::File(_) => Dialect::Sqlite,
            Location::Server { .. } => Dialect::Postgres,
        }
    }

    /// Whether reading one row takes less time than handing that to another thread.
    pub fn is_prompt(&self) -> bool {
        self.dialect() == Dialect::Sqlite && !self.pool.slots.lock().idle.is_empty()
    }

    /// Runs queries that change nothing. Each sees all that was committed before it began.
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.pool.with(&self.location, |connection| work(connection))
    }

    /// Runs a transaction, which an error undoes. Once this returns, the change survives a loss of power.
    ///
    /// PostgreSQL runs transactions side by side: where a write depends on a read, first lock a row by updating it.
    pub fn write<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.transact(Durability::Synced, work)
    }

    /// As [`Self::write`], without waiting for the disk: the change survives a kill of the master, not a loss of power.
    pub fn write_buffered<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.transact(Durability::Buffered, work)
    }

    fn transact<T>(&self, durability: Durability, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.sqlite_writer.as_ref().unwrap_or(&self.pool).with(&self.location, |connection| {
            connection.begin(durability)?;
            let outcome = work(connection).and_then(|value| connection.script("COMMIT").map(|()| value));
            if outcome.is_err() {
                // This fails only where the transaction is already over, and the first error says why.
                let _ = connection.script("ROLLBACK");
            }
            outcome
        })
    }
}

/// A connection, inside [`Database::read`] or [`Database::write`].
pub trait Sql {
    /// Returns the number of rows changed.
    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64>;

    fn rows(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<Row>>;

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
    fn begin(&mut self, durability: Durability) -> Result<()>;

    fn is_alive(&mut self) -> bool;
}

struct Pool {
    slots: Mutex<Slots>,
    freed: Condvar,
}

struct Slots {
    idle: Vec<Box<dyn Connection>>,
    free: usize,
}

/// Gives its slot back even if the work panics. The connection is then dropped, which undoes its transaction.
struct Lease<'a>(&'a Pool);

impl Pool {
    fn new(size: usize) -> Self {
        Self { slots: Mutex::new(Slots { idle: Vec::new(), free: size }), freed: Condvar::new() }
    }

    fn with<T>(&self, location: &Location, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let (_lease, idle) = self.lease();
        let mut connection = match (idle.and_then(|mut idle| idle.is_alive().then_some(idle)), location) {
            (Some(connection), _) => connection,
            (None, Location::File(path)) => Box::new(sqlite::Sqlite::open(path)?),
            (None, Location::Server { url, authorities }) => Box::new(postgresql::Postgres::connect(url, authorities)?),
        };
        let outcome = work(&mut *connection);
        self.slots.lock().idle.push(connection);
        outcome
    }

    fn lease(&self) -> (Lease<'_>, Option<Box<dyn Connection>>) {
        let mut slots = self.slots.lock();
        self.freed.wait_while(&mut slots, |slots| slots.free == 0);
        slots.free -= 1;
        (Lease(self), slots.idle.pop())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.slots.lock().free += 1;
        self.0.freed.notify_one();
    }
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
