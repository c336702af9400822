//! Notices an SQLite file that was deleted, replaced or damaged while it is open.
//!
//! SQLite would go on writing to the file that it opened, and reading from its cache, and all would be lost at the stop.

use std::fs::{Metadata, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Result, anyhow, ensure};
use kukla_system::disk;
use parking_lot::Mutex;

use super::sqlite::{self, LOG, Sqlite};
use super::{Sql, Unavailable};
use crate::params;

pub struct Watch {
    path: PathBuf,
    log: PathBuf,
    inode: Inode,
    /// The files as this process last left or verified them.
    known: Mutex<Option<Sighting>>,
    start: OnceLock<String>,
    /// What was found wrong. Only a restart clears it, since the cache may hold pages of the damaged file.
    damage: OnceLock<String>,
}

type Inode = (u64, u64);

#[derive(Clone, Copy)]
struct Sighting {
    modified: SystemTime,
    size: u64,
    log_inode: Option<Inode>,
    log_size: u64,
}

impl Watch {
    /// Makes the file if need be. SQLite gives its log the same mode. A file that exists must not be opened here:
    /// closing any descriptor of it would release the locks that this process's other connections hold.
    pub fn create(path: &Path) -> Result<Self> {
        disk::create_parent(path)?;
        if let Err(error) = OpenOptions::new().write(true).create_new(true).mode(disk::PRIVATE).open(path)
            && error.kind() != ErrorKind::AlreadyExists
        {
            return Err(error.into());
        }
        Ok(Self {
            path: path.to_owned(),
            log: sqlite::beside(&path.canonicalize()?, LOG),
            inode: inode(&path.metadata()?),
            known: Mutex::new(None),
            start: OnceLock::new(),
            damage: OnceLock::new(),
        })
    }

    pub fn expect_start(&self, token: String) {
        self.start.get_or_init(|| token);
    }

    /// Costs one `stat`, so every use of the database begins with it.
    pub fn check_place(&self) -> Result<Metadata> {
        if let Some(damage) = self.damage.get() {
            return Err(self.fault(&format!("is damaged ({damage})")));
        }
        let file = self.path.metadata().ok().filter(|file| inode(file) == self.inode);
        file.ok_or_else(|| self.fault("was deleted or replaced"))
    }

    /// For the holder of the writing connection. Only a checkpoint should change the file or shorten its log, and
    /// other programs seldom make one.
    pub fn check_contents(&self) -> Result<()> {
        let mut known = self.known.lock();
        let (Some(before), Some(start)) = (*known, self.start.get()) else { return Ok(()) };
        let now = self.sight(Some(before))?;
        if (now.modified, now.size) != (before.modified, before.size) || now.log_size < before.log_size {
            if let Err(error) = self.verify(start) {
                self.damage.get_or_init(|| format!("{error:#}"));
                self.check_place()?;
            }
            *known = Some(now);
        }
        Ok(())
    }

    pub fn note_own_write(&self) -> Result<()> {
        let mut known = self.known.lock();
        *known = Some(self.sight(*known)?);
        Ok(())
    }

    pub fn note_failure(&self, error: anyhow::Error) -> anyhow::Error {
        if !sqlite::is_damage(&error) {
            return error;
        }
        self.damage.get_or_init(|| error.to_string());
        error.context(Unavailable)
    }

    fn sight(&self, before: Option<Sighting>) -> Result<Sighting> {
        let (file, log) = (self.check_place()?, self.log.metadata().ok());
        let log_inode = log.as_ref().map(inode);
        if before.is_some_and(|before| before.log_inode.is_some() && before.log_inode != log_inode) {
            return Err(self.fault("has lost its write-ahead log"));
        }
        Ok(Sighting { modified: file.modified()?, size: file.len(), log_inode, log_size: log.map_or(0, |it| it.len()) })
    }

    /// A new connection has no cache to hide what is on the disk.
    fn verify(&self, start: &str) -> Result<()> {
        let sql: &mut dyn Sql = &mut Sqlite::open(&self.path)?;
        sqlite::verify(sql)?;
        let has_start = sql.row("SELECT 1 FROM starts WHERE token = $1", params![start])?.is_some();
        ensure!(has_start, "another database was copied over it");
        Ok(())
    }

    fn fault(&self, what: &str) -> anyhow::Error {
        anyhow!("{} {what}; stop the master, restore a backup if need be, and start it", self.path.display())
            .context(Unavailable)
    }
}

fn inode(file: &Metadata) -> Inode {
    (file.dev(), file.ino())
}
