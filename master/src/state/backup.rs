//! The master's whole state as one file, which either kind of database can take.
//!
//! It is gzip, whose checksum shows damage. Inside is a line of JSON for the header, for each row, and for each file,
//! whose bytes follow its line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::ControlFlow::Continue;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use kukla_model::settings::Settings;
use kukla_system::disk::{self, Replacement};
use serde::{Deserialize, Serialize};

use super::tables;
use crate::ca::{self, Authority};
use crate::config::Config;
use crate::db::{self, Database, Location, Param, Sql};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    kukla_backup: u32,
    /// The version of the database that the rows are from.
    database: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Row(String, Vec<Cell>),
    File { folder: Folder, path: PathBuf, mode: u32, size: u64 },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Null,
    Int(i64),
    Real(f64),
    Text(String),
    Bytes { base64: String },
}

/// What a master keeps outside its database, and could not make again.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Folder {
    Publishdir,
    Bucketdir,
    Vardir,
}

/// The rows show one moment, however busy the master is.
pub fn back_up(settings: &Settings, path: &Path) -> Result<()> {
    let location = Location::configured(settings);
    let database = Database::open_existing(location.clone())?;
    let database = database.with_context(|| format!("{location} does not exist; `kukla master` makes it"))?;
    database.verify()?;
    let path = &std::path::absolute(path)?;
    if path.exists() && path.metadata()?.len() > 0 {
        read_header(path).with_context(|| format!("{} would be overwritten", path.display()))?;
    }
    let replacement = Replacement::beside(path, disk::PRIVATE)?;
    let mut out = BufWriter::new(GzEncoder::new(replacement.file(), Compression::fast()));
    database.snapshot(|sql| write_rows(sql, &mut out))?;
    for folder in [Folder::Publishdir, Folder::Bucketdir, Folder::Vardir] {
        folder.write(settings, &mut out)?;
    }
    out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
    replacement.commit(path)
}

/// The database changes in one transaction, so a master may be running on it.
pub fn restore(config: &Arc<Config>, path: &Path) -> Result<()> {
    let settings = &config.settings;
    let (header, mut rest) = read_header(path)?;
    io::copy(&mut rest, &mut io::sink()).with_context(|| format!("{} is damaged or cut short", path.display()))?;
    let database = Arc::new(open_even_if_damaged(&Location::configured(&config.settings))?);
    let mut input = read_header(path)?.1;
    let mut next = database.write_in_bulk(|sql| {
        let is_known = header.kukla_backup == VERSION && header.database <= db::version(sql)?;
        ensure!(is_known, "{} is from a later release of kukla", path.display());
        restore_rows(settings, sql, &mut input)
    })?;
    while let Some(entry) = next {
        let Entry::File { folder, path, mode, size } = entry else { bail!("the backup has a row among its files") };
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "the backup has a file outside its folder");
        let path = folder.root(settings).join(path);
        let replacement = Replacement::beside(&path, mode & 0o777)?;
        io::copy(&mut input.by_ref().take(size), &mut replacement.file())?;
        replacement.commit(&path)?;
        next = read_entry(&mut input)?;
    }
    if config.ca.is_enabled
        && let Some(authority) = Authority::open(config, &database)?
    {
        authority.skip_serials()?;
    }
    super::settle(settings, &database)
}

fn write_rows(sql: &mut dyn Sql, out: &mut impl Write) -> Result<()> {
    let version = db::version(sql)?;
    // It would take the place of the last good backup.
    ensure!(version < super::FIRST_WITH_STARTS || !super::is_blank(sql)?, "the database is empty");
    write_line(out, &Header { kukla_backup: VERSION, database: version })?;
    for table in tables::ALL.iter().filter(|table| table.since <= version) {
        sql.each_row(&table.select(), &[], &mut |row| {
            write_line(out, &Entry::Row(table.name.into(), row.values().iter().map(Cell::of).collect())).map(Continue)
        })?;
    }
    Ok(())
}

/// Returns the entry after the last row.
fn restore_rows(settings: &Settings, sql: &mut dyn Sql, input: &mut impl BufRead) -> Result<Option<Entry>> {
    for table in tables::ALL.iter().rev().filter(|table| !table.only_grows) {
        sql.execute(&format!("DELETE FROM {}", table.name), &[])?;
    }
    loop {
        match read_entry(input)? {
            Some(Entry::Row(name, cells)) => {
                let table = tables::ALL.iter().find(|table| table.name == name).context("it has an unknown table")?;
                let row = cells.into_iter().map(Cell::into_param).collect::<Result<Vec<_>>>()?;
                table.insert(sql, &row)?;
                if name == "authority" {
                    ca::reconcile(settings, sql, &row)?;
                }
            }
            next => {
                // Running masters must read the exports again.
                sql.execute("UPDATE export_revisions SET revision = revision + 1", &[])?;
                crate::store::index::note_everything(sql)?;
                return Ok(next);
            }
        }
    }
}

fn open_even_if_damaged(location: &Location) -> Result<Database> {
    let opened = Database::open(location.clone()).and_then(|database| database.verify().map(|()| database));
    match (opened, location) {
        (Err(error), Location::File(path)) if db::is_damage(&error) => {
            tracing::warn!("the damaged database is now {}", db::set_aside(path, ".damaged")?.display());
            Database::open(location.clone())
        }
        (opened, _) => opened,
    }
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    Ok(out.write_all(b"\n")?)
}

fn read_header(path: &Path) -> Result<(Header, impl BufRead + use<>)> {
    let file = File::open(path).with_context(|| format!("could not read {}", path.display()))?;
    let mut input = BufReader::new(GzDecoder::new(file));
    let mut line = String::new();
    let header = input.by_ref().take(1024).read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok());
    Ok((header.with_context(|| format!("{} is not a file of `kukla store backup`", path.display()))?, input))
}

/// The error leaves out serde's message, which quotes values.
fn read_entry(input: &mut impl BufRead) -> Result<Option<Entry>> {
    let mut line = String::new();
    if input.read_line(&mut line)? == 0 {
        return Ok(None);
    }
    serde_json::from_str(&line).ok().context("the backup has a line that cannot be read").map(Some)
}

impl Cell {
    fn of(param: &Param<'_>) -> Self {
        match param {
            Param::Null => Self::Null,
            Param::Int(number) => Self::Int(*number),
            Param::Real(number) => Self::Real(*number),
            Param::Text(text) => Self::Text(text.to_string()),
            Param::Bytes(bytes) => Self::Bytes { base64: BASE64_STANDARD.encode(bytes) },
        }
    }

    fn into_param(self) -> Result<Param<'static>> {
        Ok(match self {
            Self::Null => Param::Null,
            Self::Int(number) => number.into(),
            Self::Real(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Bytes { base64 } => BASE64_STANDARD.decode(base64)?.into(),
        })
    }
}

impl Folder {
    fn root(self, settings: &Settings) -> &Path {
        match self {
            Self::Publishdir => &settings.publishdir,
            Self::Bucketdir => &settings.bucketdir,
            Self::Vardir => &settings.vardir,
        }
    }

    fn write(self, settings: &Settings, out: &mut impl Write) -> Result<()> {
        let root = self.root(settings);
        let start = if matches!(self, Self::Vardir) { root.join(crate::DIALECTS) } else { root.to_owned() };
        for entry in walkdir::WalkDir::new(start).follow_links(true).sort_by_file_name() {
            // What is absent was never made, or has just been replaced.
            let entry = match entry {
                Err(error) if error.io_error().is_some_and(|it| it.kind() == io::ErrorKind::NotFound) => continue,
                entry => entry?,
            };
            if !entry.file_type().is_file() {
                continue;
            }
            let file = match File::open(entry.path()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file.with_context(|| format!("could not read {}", entry.path().display()))?,
            };
            let (metadata, path) = (file.metadata()?, entry.path().strip_prefix(root)?.to_owned());
            let size = metadata.len();
            write_line(out, &Entry::File { folder: self, path, mode: metadata.permissions().mode(), size })?;
            ensure!(io::copy(&mut file.take(size), out)? == size, "{} shrank meanwhile", entry.path().display());
        }
        Ok(())
    }
}
