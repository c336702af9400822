//! Keeps the CA's files in Puppet Server's form. They are written while the CA is locked, before the change commits.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_system::disk::{self, PRIVATE, PUBLIC};

use super::cadir::{Cadir, pem_files};
use super::{Authority, Status, revocation, serials, takeover};
use crate::db::{Row, Sql};
use crate::params;
use crate::x509::{Certificate, Serial, to_pem};

const SIGNED: &str = "SELECT holders.name, pem FROM holders JOIN certificates USING (serial)";
const REQUESTS: &str = "SELECT name, pem FROM certificate_requests";
const INVENTORY: &str = "SELECT serial, not_before, not_after, name FROM certificates";

/// What a transaction may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent<'a> {
    Nothing,
    Name(&'a str),
    Everything,
}

impl Authority {
    /// Reads what is new in the cadir, and writes what masters with other folders have changed.
    pub fn update_cadir(&self) -> Result<()> {
        let digest = self.cadir.digest()?;
        if self.database.read(|sql| is_behind(sql, &digest))? == Some(false) {
            return Ok(());
        }
        self.locked(|sql| self.mirrored(sql, Extent::Nothing, |_| Ok(())))
    }

    /// Writes the private key too, which hands the CA to Puppet Server.
    pub fn export(&self, cadir: &Cadir) -> Result<()> {
        self.check_is_ours(cadir)?;
        self.change(|sql| {
            let private_key: String = sql.value("SELECT private_key FROM authority", &[])?.context("there is no CA")?;
            cadir.put(&cadir.bundle, &self.bundle)?;
            cadir.put(&cadir.public_key, &to_pem("PUBLIC KEY", &self.certificate().subject.public_key))?;
            self.write_all(sql, cadir)?;
            disk::write(&cadir.private_key, private_key, PRIVATE)?;
            cadir.give_to_owner(&cadir.private_key)
        })?;
        disk::remove(&cadir.notice())?;
        if cadir.root == self.cadir.root {
            crate::state::note_export(&self.config.settings)?;
        }
        Ok(())
    }

    /// What another program has put in the folder is read first, so that it is not overwritten.
    pub(super) fn mirrored<T>(
        &self,
        sql: &mut dyn Sql,
        extent: Extent<'_>,
        work: impl FnOnce(&mut dyn Sql) -> Result<T>,
    ) -> Result<T> {
        let digest = self.cadir.digest()?;
        let was_behind = is_behind(sql, &digest)?;
        if was_behind.is_none() {
            takeover::merge(sql, &self.cadir, &self.signer)?;
        }
        let first_serial = serials::next(sql)?;
        let value = work(sql)?;
        let (written, is_behind) = match (extent, was_behind) {
            (Extent::Name(name), Some(is_behind)) => (self.write_name(sql, name, first_serial), is_behind),
            _ => (self.write_all(sql, &self.cadir), false),
        };
        // A read-only folder does not stop the master.
        if let Err(error) = &written {
            self.unwritable_cadir.call_once(|| tracing::error!("the CA's files are falling behind: {error:#}"));
        }
        sql.execute("DELETE FROM cadirs WHERE digest = $1", params![digest])?;
        if extent != Extent::Nothing || was_behind.is_none() {
            sql.execute("UPDATE cadirs SET is_behind = 1", &[])?;
        }
        note_digest(sql, &self.cadir, is_behind || written.is_err())?;
        Ok(value)
    }

    fn write_all(&self, sql: &mut dyn Sql, cadir: &Cadir) -> Result<()> {
        write_serial(sql, cadir)?;
        if !cadir.bundle.exists() {
            cadir.put(&cadir.bundle, &self.bundle)?;
        }
        cadir.put(&cadir.crl, &revocation::current(sql)?.pem)?;
        write_inventory(sql, cadir)?;
        for (folder, query) in [(&cadir.signed, SIGNED), (&cadir.requests, REQUESTS)] {
            fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))?;
            cadir.give_to_owner(folder)?;
            let mut stale: HashSet<_> = pem_files(folder)?.into_iter().collect();
            for row in sql.rows(query, &[])? {
                let path = file_of(folder, row.text(0)?);
                cadir.put_with(&path, row.text(1)?, |path, text| disk::write_unsynced(path, text, PUBLIC))?;
                stale.remove(&path);
            }
            for path in stale {
                disk::remove(&path)?;
            }
        }
        Ok(())
    }

    fn write_name(&self, sql: &mut dyn Sql, name: &str, first_serial: i64) -> Result<()> {
        let cadir = &self.cadir;
        let next = write_serial(sql, cadir)?;
        if next != first_serial {
            let serial = Serial::from_number(next - 1);
            let rows = sql.rows(&format!("{INVENTORY} WHERE serial = $1"), params![serial.as_str()])?;
            cadir.add_to_inventory(&rows.iter().map(inventory_line).collect::<Result<String>>()?)?;
        }
        let queries = [format!("{SIGNED} WHERE holders.name = $1"), format!("{REQUESTS} WHERE name = $1")];
        for (folder, query) in [&cadir.signed, &cadir.requests].into_iter().zip(queries) {
            let path = file_of(folder, name);
            if let Some(row) = sql.row(&query, params![name])? {
                cadir.put_with(&path, row.text(1)?, |path, text| disk::write_unsynced(path, text, PUBLIC))?;
            } else if path.exists() {
                disk::remove(&path)?;
            }
        }
        Ok(())
    }

    /// Another CA's key must never be overwritten.
    fn check_is_ours(&self, cadir: &Cadir) -> Result<()> {
        let is_ours = match disk::read(&cadir.bundle)? {
            Some(bundle) => {
                let public_key = &self.certificate().subject.public_key;
                Certificate::all_in(&bundle)?.iter().any(|it| it.subject.public_key == *public_key)
            }
            None => !cadir.private_key.exists() && pem_files(&cadir.signed)?.is_empty(),
        };
        ensure!(is_ours, "{} holds another CA", cadir.root.display());
        Ok(())
    }
}

/// `None` if the folder has something that the database may lack.
fn is_behind(sql: &mut dyn Sql, digest: &str) -> Result<Option<bool>> {
    sql.value("SELECT is_behind FROM cadirs WHERE digest = $1", params![digest])
}

pub fn note_digest(sql: &mut dyn Sql, cadir: &Cadir, is_behind: bool) -> Result<()> {
    let statement = "INSERT INTO cadirs VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET is_behind = $2";
    sql.execute(statement, params![cadir.digest()?, is_behind])?;
    Ok(())
}

fn write_serial(sql: &mut dyn Sql, cadir: &Cadir) -> Result<i64> {
    let next = serials::next(sql)?;
    cadir.put(&cadir.serial, &format!("{next:04X}"))?;
    Ok(next)
}

/// Puppet's own lines stay as they are.
fn write_inventory(sql: &mut dyn Sql, cadir: &Cadir) -> Result<()> {
    let text = disk::read(&cadir.inventory)?.unwrap_or_default();
    let serial_of = |line: &str| Serial::from_hex(line.strip_prefix("0x")?.split(' ').next()?).ok();
    let listed: HashSet<_> = text.lines().filter_map(serial_of).collect();
    let mut missing = String::from(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    for row in sql.rows(&format!("{INVENTORY} ORDER BY length(serial), serial"), &[])? {
        if !listed.contains(&Serial::from_hex(row.text(0)?)?) {
            missing.push_str(&inventory_line(&row)?);
        }
    }
    cadir.add_to_inventory(&missing)
}

fn inventory_line(row: &Row) -> Result<String> {
    let (start, end) = (Status::date(row.get(1)?), Status::date(row.get(2)?));
    Ok(format!("{} {start} {end} /CN={}\n", Serial::from_hex(row.text(0)?)?, row.text(3)?))
}

pub fn file_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{}.pem", name.replace('/', "_")))
}

impl Cadir {
    pub(super) fn put(&self, path: &Path, text: &str) -> Result<()> {
        self.put_with(path, text, |path, text| disk::write(path, text, PUBLIC))
    }

    fn put_with(&self, path: &Path, text: &str, write: fn(&Path, &str) -> Result<()>) -> Result<()> {
        if fs::read(path).ok().as_deref() != Some(text.as_bytes()) {
            write(path, text)?;
            self.give_to_owner(path)?;
        }
        Ok(())
    }

    fn add_to_inventory(&self, lines: &str) -> Result<()> {
        let file = OpenOptions::new().append(true).create(true).open(&self.inventory);
        let written = file.and_then(|mut file| file.write_all(lines.as_bytes()));
        written.with_context(|| format!("could not write {}", self.inventory.display()))?;
        self.give_to_owner(&self.inventory)
    }

    /// Puppet Server runs as the folder's owner, and could not use what root has written there.
    fn give_to_owner(&self, path: &Path) -> Result<()> {
        if nix::unistd::geteuid().is_root()
            && let Ok(owner) = self.root.metadata()
        {
            lchown(path, Some(owner.uid()), Some(owner.gid()))?;
        }
        Ok(())
    }
}
