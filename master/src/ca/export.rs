//! Writes the CA back in Puppet Server's form.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kukla_system::disk::{self, PRIVATE, PUBLIC};

use super::cadir::{Cadir, pem_files};
use super::{Authority, Status, revocation};
use crate::db::{Row, Sql};
use crate::params;
use crate::x509::{Certificate, Serial, to_pem};

impl Authority {
    /// The CA is locked meanwhile, so that the files show one moment.
    pub fn export(&self, cadir: &Cadir) -> Result<()> {
        self.check_is_ours(cadir)?;
        self.change(|sql| {
            let row = sql.row("SELECT private_key, next_serial FROM authority", &[])?.context("there is no CA")?;
            disk::write(&cadir.serial, format!("{:04X}", row.get::<i64>(1)?), PUBLIC)?;
            disk::write(&cadir.bundle, &self.bundle, PUBLIC)?;
            disk::write(&cadir.public_key, to_pem("PUBLIC KEY", &self.certificate().subject.public_key), PUBLIC)?;
            disk::write(&cadir.crl, revocation::current(sql)?.pem, PUBLIC)?;
            disk::write(&cadir.inventory, inventory(sql)?, PUBLIC)?;
            let signed = sql.rows("SELECT holders.name, pem FROM holders JOIN certificates USING (serial)", &[])?;
            replace_folder(&cadir.signed, &signed)?;
            replace_folder(&cadir.requests, &sql.rows("SELECT name, pem FROM certificate_requests", &[])?)?;
            disk::write(&cadir.private_key, row.text(0)?, PRIVATE)?;
            if cadir.root == self.config.settings.cadir {
                sql.execute("UPDATE authority SET cadir_digest = $1", params![cadir.digest()?])?;
            }
            Ok(())
        })?;
        if cadir.notice().exists() {
            fs::remove_file(cadir.notice())?;
        }
        give_to_owner(&cadir.root)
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

fn inventory(sql: &mut dyn Sql) -> Result<String> {
    let query = "SELECT serial, not_before, not_after, name FROM certificates ORDER BY length(serial), serial";
    let line = |row: &Row| {
        let (start, end) = (Status::date(row.get(1)?), Status::date(row.get(2)?));
        Ok(format!("{} {start} {end} /CN={}\n", Serial::from_hex(row.text(0)?)?, row.text(3)?))
    };
    sql.rows(query, &[])?.iter().map(line).collect()
}

/// Makes a folder hold a `NAME.pem` for each row of name and text, and no other.
fn replace_folder(folder: &Path, rows: &[Row]) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("could not create {}", folder.display()))?;
    let mut stale: HashSet<_> = pem_files(folder)?.into_iter().collect();
    for row in rows {
        let path = folder.join(format!("{}.pem", row.text(0)?.replace('/', "_")));
        if !stale.remove(&path) || disk::require(&path)? != row.text(1)? {
            disk::write(&path, row.text(1)?, PUBLIC)?;
        }
    }
    stale.iter().try_for_each(|path| Ok(fs::remove_file(path)?))
}

/// Puppet Server runs as the folder's owner, and could not use what root has written there.
fn give_to_owner(root: &Path) -> Result<()> {
    if nix::unistd::geteuid().is_root() {
        let owner = root.metadata()?;
        for entry in walkdir::WalkDir::new(root).min_depth(1) {
            lchown(entry?.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
    }
    Ok(())
}
