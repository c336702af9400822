//! The embedded database. Its write-ahead log lets `kukla ca` use it while the master runs.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kukla_system::disk;
use rusqlite::CachedStatement;
use rusqlite::types::ValueRef;

use super::{Connection, Durability, Param, Row, Sql};

/// How long to wait for another process to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Sqlite {
    connection: rusqlite::Connection,
    durability: Durability,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        create_private(path)?;
        let connection = rusqlite::Connection::open(path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        Ok(Self { connection, durability: Durability::Synced })
    }

    /// SQLite takes `$2` for a name and numbers names as they first appear, so each is bound by its own digits.
    fn bound(&self, text: &str, params: &[Param<'_>]) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(text)?;
        for index in 1..=statement.parameter_count() {
            let number = statement.parameter_name(index).and_then(|name| name.strip_prefix('$')?.parse::<usize>().ok());
            let param = number.and_then(|number| params.get(number.checked_sub(1)?));
            let value = match param.context("a query lacks a parameter")? {
                Param::Null => ValueRef::Null,
                Param::Int(number) => ValueRef::Integer(*number),
                Param::Real(number) => ValueRef::Real(*number),
                Param::Text(text) => text.as_ref().into(),
                Param::Bytes(bytes) => ValueRef::Blob(bytes),
            };
            statement.raw_bind_parameter(index, value)?;
        }
        Ok(statement)
    }
}

/// SQLite gives its log the mode of the main file. A file that exists must not be opened here: closing any descriptor
/// of it would release the locks that this process's other connections hold.
fn create_private(path: &Path) -> Result<()> {
    disk::create_parent(path)?;
    match OpenOptions::new().write(true).create_new(true).mode(disk::PRIVATE).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

impl Sql for Sqlite {
    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.bound(statement, params)?.raw_execute()? as u64)
    }

    fn rows(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut statement = self.bound(query, params)?;
        let width = statement.column_count();
        let read =
            |row: &rusqlite::Row<'_>| (0..width).map(|at| owned(row.get_ref(at)?)).collect::<Result<_>>().map(Row);
        statement.raw_query().and_then(read).collect()
    }

    fn script(&mut self, statements: &str) -> Result<()> {
        Ok(self.connection.execute_batch(statements)?)
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, durability: Durability) -> Result<()> {
        if self.durability != durability {
            self.script(match durability {
                Durability::Synced => "PRAGMA synchronous = FULL",
                Durability::Buffered => "PRAGMA synchronous = NORMAL",
            })?;
            self.durability = durability;
        }
        self.execute("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn is_alive(&mut self) -> bool {
        true
    }
}

fn owned(value: ValueRef<'_>) -> Result<Param<'static>> {
    Ok(match value {
        ValueRef::Null => Param::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(_) => value.as_str()?.to_owned().into(),
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
    })
}
