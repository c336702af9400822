//! Brings the tables to the version that this release expects.

use anyhow::{Result, bail};

use super::{Database, Dialect};
use crate::params;

/// A database's version is the number of these that it has run. Add to the end; never edit one that was released.
const MIGRATIONS: &[&str] = &[include_str!("migrations/001_authority.sql"), include_str!("migrations/002_store.sql")];

/// The PostgreSQL advisory lock under which masters that start together take turns: "kukla" in ASCII.
const LOCK: i64 = 0x6b_75_6b_6c_61;

/// For a reader, who must leave the tables as the running master expects them.
pub fn check(database: &Database) -> Result<()> {
    let version: Option<usize> = database.read(|sql| sql.value("SELECT version FROM schema_version", &[]))?;
    if version != Some(MIGRATIONS.len()) {
        bail!("its tables are from another release of kukla; use the release that the master runs");
    }
    Ok(())
}

pub fn run(database: &Database) -> Result<()> {
    database.write(|sql| {
        if database.dialect() == Dialect::Postgres {
            sql.execute("SELECT pg_advisory_xact_lock($1)", params![LOCK])?;
        }
        sql.script("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)")?;
        let version: usize = sql.value("SELECT version FROM schema_version", &[])?.unwrap_or(0);
        let Some(pending) = MIGRATIONS.get(version..) else {
            bail!(
                "a later release of kukla wrote it: its version is {version}, and this one knows {}",
                MIGRATIONS.len()
            );
        };
        if !pending.is_empty() {
            pending.iter().try_for_each(|migration| sql.script(migration))?;
            sql.execute("DELETE FROM schema_version", &[])?;
            sql.execute("INSERT INTO schema_version VALUES ($1)", params![MIGRATIONS.len()])?;
        }
        Ok(())
    })
}
