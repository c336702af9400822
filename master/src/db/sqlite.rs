//! The embedded database. Its write-ahead log lets `kukla ca` use it while the master runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use kukla_system::disk;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, ErrorCode, OpenFlags};

use super::{Connection, Dialect, Param, Row, Sql, Transaction, Visit};

/// How long to wait for another process to finish writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// What SQLite adds to the file's name for its write-ahead log, and for that log's index.
pub const LOG: &str = "-wal";
const LOG_INDEX: &str = "-shm";

pub struct Sqlite {
    connection: rusqlite::Connection,
    is_synced: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Damage(String);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")?;
        Ok(Self { connection, is_synced: true })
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

pub fn verify(sql: &mut dyn Sql) -> Result<()> {
    match sql.value::<String>("PRAGMA quick_check(1)", &[])?.filter(|finding| finding != "ok") {
        Some(finding) => Err(Damage(finding.replace('\n', " ")).into()),
        None => Ok(()),
    }
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    error.is::<Damage>() || matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Renames a database with its log, by adding to its name. Whoever still has it open notices.
pub fn set_aside(path: &Path, suffix: &str) -> Result<PathBuf> {
    let aside = beside(path, suffix);
    disk::remove(&beside(&aside, LOG))?;
    fs::rename(path, &aside).with_context(|| format!("could not rename {}", path.display()))?;
    if beside(path, LOG).exists() {
        fs::rename(beside(path, LOG), beside(&aside, LOG))?;
    }
    disk::remove(&beside(path, LOG_INDEX))?;
    Ok(aside)
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Sql for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.bound(statement, params)?.raw_execute()? as u64)
    }

    fn each_row(&mut self, query: &str, params: &[Param<'_>], visit: &mut Visit<'_>) -> Result<()> {
        for row in self.bound(query, params)?.raw_query().and_then(read) {
            if visit(row?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn script(&mut self, statements: &str) -> Result<()> {
        Ok(self.connection.execute_batch(statements)?)
    }
}

impl Connection for Sqlite {
    fn begin(&mut self, kind: Transaction) -> Result<()> {
        let is_synced = kind != Transaction::Buffered;
        if self.is_synced != is_synced {
            self.script(if is_synced { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" })?;
            self.is_synced = is_synced;
        }
        self.execute(if kind == Transaction::Snapshot { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[])?;
        Ok(())
    }

    fn is_alive(&mut self) -> bool {
        true
    }
}

fn read(row: &rusqlite::Row<'_>) -> Result<Row> {
    (0..row.as_ref().column_count()).map(|at| owned(row.get_ref(at)?)).collect::<Result<_>>().map(Row)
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
