//! Keeps the master's state in one piece: across a change of database, and through a backup.
//!
//! Each start of a master leaves a random token in its database, and a note of both in `vardir`. A database that is
//! blank, or is elsewhere and lacks the token, would lose or fork the state. It is filled from the last one, or refused.

mod backup;
mod tables;

use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::settings::Settings;
use kukla_system::disk;
use serde::{Deserialize, Serialize};

pub use backup::{back_up, restore};

use crate::db::{self, Database, Location, Sql};
use crate::params;

const NOTE: &str = "last_database.json";
const VERSION: u32 = 1;
/// The version of the database that added the tokens.
const FIRST_WITH_STARTS: usize = 3;

/// Where the state was at the master's last start.
#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    place: Place,
    token: String,
    /// The CA was handed back to Puppet Server, so a file that is gone was deleted on purpose.
    is_exported: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    /// Relative to `vardir` if it is inside, so that a copy of the folder does not speak of the original's.
    File(PathBuf),
    Server(String),
}

/// For a master, which brings the state over from the file that it used before.
pub fn open_or_move(settings: &Settings) -> Result<Arc<Database>> {
    let database = Database::open(Location::configured(settings))?;
    database.verify()?;
    if let Some(file) = left_behind(settings, &database)? {
        carry_over(settings, &file, &database).with_context(|| format!("could not carry over {}", file.display()))?;
    }
    Ok(Arc::new(database))
}

/// For a command, which must not take the state from under a running master.
pub fn open(settings: &Settings) -> Result<Arc<Database>> {
    let database = Database::open(Location::configured(settings))?;
    check_is_here(settings, &database)?;
    Ok(Arc::new(database))
}

/// For a reader. It changes nothing, and is `None` if there is no such file.
pub fn open_existing(settings: &Settings) -> Result<Option<Database>> {
    let Some(database) = Database::open_existing(Location::configured(settings))? else { return Ok(None) };
    if database.read(db::version)? >= FIRST_WITH_STARTS {
        check_is_here(settings, &database)?;
    }
    Ok(Some(database))
}

fn check_is_here(settings: &Settings, database: &Database) -> Result<()> {
    if let Some(file) = left_behind(settings, database)? {
        bail!("the master's state is still in {}; the master carries it over when it next starts", file.display());
    }
    Ok(())
}

/// Records that the state is in this database from now on.
pub fn settle(settings: &Settings, database: &Database) -> Result<()> {
    let token = uuid::Uuid::new_v4().to_string();
    database.write(|sql| sql.execute("INSERT INTO starts VALUES ($1)", params![&token]))?;
    database.expect_start(token.clone());
    let note = Note { version: VERSION, place: Place::configured(settings), token, is_exported: false };
    // A master with a server for its database may have no folder to write to.
    if let Err(error) = note.write(settings) {
        tracing::warn!("{error:#}");
    }
    Ok(())
}

pub(crate) fn has_started_in(vardir: &Path) -> bool {
    vardir.join(NOTE).exists()
}

pub(crate) fn note_export(settings: &Settings) -> Result<()> {
    match Note::read(settings)? {
        Some(note) => Note { is_exported: true, ..note }.write(settings),
        None => Ok(()),
    }
}

/// The file that holds the state, if this database is new. It is an error if the state is beyond reach.
fn left_behind(settings: &Settings, database: &Database) -> Result<Option<PathBuf>> {
    let (here, is_new) = (Place::configured(settings), database.read(is_blank)?);
    let note = Note::read(settings)?;
    let last = match note.as_ref().map(|note| &note.place) {
        Some(Place::File(path)) => Some(settings.vardir.join(path)),
        Some(Place::Server(_)) => None,
        None => Some(settings.database_file.clone()),
    };
    if let Some(file) = last.filter(|file| is_new && Place::of_file(settings, file) != here)
        && file.exists()
        && !Database::open(Location::File(file.clone()))?.read(is_blank)?
    {
        return Ok(Some(file));
    }
    let Some(note) = note else { return Ok(None) };
    let (location, path) = (Location::configured(settings), Note::path(settings));
    let way_out = format!("To go on without that state, remove {}", path.display());
    if note.place == here {
        ensure!(
            !is_new || (note.is_exported && matches!(here, Place::File(_))),
            "the database {location} is gone or empty, and held this master's state; `kukla store restore FILE` \
             brings back a backup. {way_out}"
        );
    } else if database.read(|sql| sql.row("SELECT 1 FROM starts WHERE token = $1", params![&note.token]))?.is_none() {
        let last = match note.place {
            Place::File(path) => settings.vardir.join(path).display().to_string(),
            Place::Server(name) => name,
        };
        bail!(
            "this master's state is in {last}, and {location} does not have it. To move it, run `kukla store backup \
             FILE` with the old setting, and `kukla store restore FILE` with the new. {way_out}"
        );
    }
    Ok(None)
}

fn is_blank(sql: &mut dyn Sql) -> Result<bool> {
    let query = "SELECT 1 FROM authority UNION ALL SELECT 1 FROM starts UNION ALL SELECT 1 FROM nodes LIMIT 1";
    Ok(sql.row(query, &[])?.is_none())
}

/// The file is locked until it has been renamed, so that nothing is acknowledged there after the copy.
fn carry_over(settings: &Settings, file: &Path, database: &Database) -> Result<()> {
    let source = Database::open(Location::File(file.to_owned()))?;
    source.verify()?;
    let aside = source.lock_out_writers(|from| {
        database.write_in_bulk(|to| {
            ensure!(is_blank(to)?, "another master has just begun to use the new database");
            copy(from, to, |_| true)
        })?;
        db::set_aside(file, ".moved")
    })?;
    let location = Location::configured(settings);
    tracing::info!("carried the master's state over to {location}; the old database is now {}", aside.display());
    Ok(())
}

/// The store of an earlier release as this one has it, without the CA, in a file that lasts as long as its folder.
pub(crate) fn upgraded_copy(database: &Database) -> Result<(Database, tempfile::TempDir)> {
    let folder = tempfile::tempdir()?;
    let upgraded = Database::open(Location::File(folder.path().join("copy.sqlite3")))?;
    database.snapshot(|from| upgraded.write_in_bulk(|to| copy(from, to, |table| !table.only_grows)))?;
    Ok((upgraded, folder))
}

fn copy(from: &mut dyn Sql, to: &mut dyn Sql, is_wanted: fn(&tables::Table) -> bool) -> Result<()> {
    let version = db::version(from)?;
    for table in tables::ALL.iter().filter(|table| table.since <= version && is_wanted(table)) {
        from.each_row(&table.select(), &[], &mut |row| table.insert(to, row.values()).map(Continue))?;
    }
    crate::store::index::note_everything(to)
}

impl Note {
    fn path(settings: &Settings) -> PathBuf {
        settings.vardir.join(NOTE)
    }

    fn read(settings: &Settings) -> Result<Option<Self>> {
        let path = Self::path(settings);
        let Some(text) = disk::read(&path)? else { return Ok(None) };
        let note = serde_json::from_str::<Self>(&text).ok().filter(|note| note.version == VERSION);
        note.with_context(|| format!("{} is damaged, or from a later release", path.display())).map(Some)
    }

    fn write(&self, settings: &Settings) -> Result<()> {
        disk::write(&Self::path(settings), serde_json::to_vec(self)?, disk::PUBLIC)
    }
}

impl Place {
    fn configured(settings: &Settings) -> Self {
        match Location::configured(settings) {
            Location::File(path) => Self::of_file(settings, &path),
            server => Self::Server(server.to_string()),
        }
    }

    fn of_file(settings: &Settings, path: &Path) -> Self {
        Self::File(path.strip_prefix(&settings.vardir).unwrap_or(path).to_owned())
    }
}
