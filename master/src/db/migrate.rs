//! Brings the tables to the version that this release expects.

use anyhow::{Result, bail};

use super::{Database, Dialect, Sql};
use crate::params;

/// A database's version is the number of these that it has run. Add to the end; never edit one that was released.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_authority.sql"),
    include_str!("migrations/002_store.sql"),
    include_str!("migrations/003_continuity.sql"),
    include_str!("migrations/004_fleet.sql"),
    include_str!("migrations/005_deployments.sql"),
];

/// Later versions only added tables that a reader does not need.
const OLDEST_READABLE: usize = 2;

/// For a reader, who must leave the tables as the running master expects them.
pub fn check(database: &Database) -> Result<()> {
    if !(OLDEST_READABLE..=MIGRATIONS.len()).contains(&database.read(version)?) {
        bail!("its tables are from another release of kukla; use the release that the master runs");
    }
    Ok(())
}

pub fn version(sql: &mut dyn Sql) -> Result<usize> {
    Ok(sql.value("SELECT version FROM schema_version", &[])?.unwrap_or(0))
}

pub fn run(database: &Database) -> Result<()> {
    database.write_in_bulk(|sql| {
        sql.script("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)")?;
        let version = version(sql)?;
        let Some(pending) = MIGRATIONS.get(version..) else {
            bail!(
                "a later release of kukla wrote it: its version is {version}, and this one knows {}",
                MIGRATIONS.len()
            );
        };
        if !pending.is_empty() {
            for migration in pending {
                match database.dialect() {
                    Dialect::Sqlite => sql.script(migration)?,
                    // Both have SQLite keep a table in the order of its key, which PostgreSQL cannot do.
                    Dialect::Postgres => {
                        sql.script(&migration.replace(" WITHOUT ROWID", "").replace(" INTEGER ", " BIGINT "))?
                    }
                }
            }
            sql.execute("DELETE FROM schema_version", &[])?;
            sql.execute("INSERT INTO schema_version VALUES ($1)", params![MIGRATIONS.len()])?;
        }
        Ok(())
    })
}
