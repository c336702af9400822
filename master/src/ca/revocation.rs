//! Revokes certificates and keeps the revocation list.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use kukla_model::Str;

use super::{Authority, Signer, holder, serials, set_holder, takeover};
use crate::db::Sql;
use crate::x509::{Certificate, RevocationList, Serial};
use crate::{params, refusal, refuse};

/// A list is signed again, or its owner warned, this long before it expires.
const MARGIN: SignedDuration = SignedDuration::from_hours(180 * 24);

pub struct Revocations {
    /// Our list, then those of the authorities above.
    pub pem: String,
    pub updated: Timestamp,
}

impl Authority {
    pub fn is_revoked(&self, certificate: &Certificate) -> Result<bool> {
        let is_ours = certificate.issuer_name == self.certificate().subject_name;
        Ok(is_ours && self.database.read(|sql| is_revoked(sql, &certificate.serial))?)
    }

    /// As [`Self::is_revoked`], for what a peer shows. One that was lost with a restore is put on record again.
    pub fn is_revoked_on_sight(&self, certificate: &Certificate) -> Result<bool> {
        let own = self.certificate();
        if certificate.issuer_name != own.subject_name {
            return Ok(false);
        }
        let name = &certificate.subject.name;
        let query = "SELECT (SELECT revoked FROM revocations WHERE serial = $1),
            (SELECT name FROM certificates WHERE serial = $1)";
        let row = self.database.read(|sql| sql.row(query, params![certificate.serial.as_str()]))?;
        let row = row.context("the database gave no answer")?;
        let recorded: Option<Str> = row.get(1)?;
        if row.get::<Option<i64>>(0)?.is_some() {
            return Ok(true);
        }
        // A peer may send any certificate after its own.
        if recorded.as_ref() == Some(name)
            || certificate.subject_name == own.subject_name
            || !certificate.is_signed_by(own)
        {
            return Ok(false);
        }
        if recorded.is_none()
            && let Err(error) = self.change(|sql| self.recover(sql, certificate))
        {
            tracing::error!(node = %name, "could not record a certificate that the database lacks: {error:#}");
        }
        self.database.read(|sql| is_name_revoked(sql, name))
    }

    fn recover(&self, sql: &mut dyn Sql, certificate: &Certificate) -> Result<()> {
        let name = &certificate.subject.name;
        takeover::record(sql, certificate)?;
        serials::catch_up(sql)?;
        if is_name_revoked(sql, name)? {
            revoke_serial(sql, &certificate.serial)?;
            publish(sql, &self.signer)?;
        } else if holder(sql, name)?.is_none() {
            set_holder(sql, certificate, "[]")?;
        }
        tracing::info!(node = %name, serial = %certificate.serial, "recorded a certificate that the database lacked");
        Ok(())
    }

    /// Whether [`Self::is_revoked`] may be asked on an I/O thread.
    pub fn is_prompt(&self) -> bool {
        self.database.is_prompt()
    }

    pub fn revocations(&self) -> Result<Revocations> {
        self.database.read(current)
    }

    /// Revokes every certificate of each name, since renewal leaves several. Returns the names with none on record.
    pub fn revoke<'a>(&self, names: &'a [impl AsRef<str>]) -> Result<Vec<&'a str>> {
        self.change(|sql| {
            let mut unknown = Vec::new();
            for name in names.iter().map(AsRef::as_ref) {
                if !revoke_name(sql, name)? {
                    unknown.push(name);
                }
            }
            publish(sql, &self.signer).map(|()| unknown)
        })
    }

    /// Revokes one certificate, whether or not it is on record. Returns its name if it is.
    pub fn revoke_serial(&self, serial: &Serial) -> Result<Option<Str>> {
        let own = self.certificate();
        if *serial == own.serial && own.issuer_name == own.subject_name {
            refuse!(CONFLICT, "{serial} is the serial of the CA's own certificate");
        }
        self.change(|sql| {
            revoke_serial(sql, serial)?;
            publish(sql, &self.signer)?;
            sql.value("SELECT name FROM certificates WHERE serial = $1", params![serial.as_str()])
        })
    }

    /// Revokes each name's certificates and forgets its request, so that it can enrol again. Returns the unknown names.
    pub fn clean<'a>(&self, names: &'a [impl AsRef<str>]) -> Result<Vec<&'a str>> {
        self.change(|sql| {
            let mut unknown = Vec::new();
            for name in names.iter().map(AsRef::as_ref) {
                if !(revoke_name(sql, name)? | release(sql, name)?) {
                    unknown.push(name);
                }
            }
            publish(sql, &self.signer).map(|()| unknown)
        })
    }

    /// Frees a name and leaves its certificate valid, as Puppet's API can. Returns whether the name was in use.
    pub fn release(&self, name: &str) -> Result<bool> {
        self.change_name(name, |sql| release(sql, name))
    }

    /// Cleaning the master's own name would lock out its agent, `puppetserver ca`, and its way to PuppetDB.
    pub fn check_is_not_own(&self, names: &[impl AsRef<str>]) -> Result<()> {
        let settings = &self.config.settings;
        for name in names.iter().map(AsRef::as_ref) {
            if settings.certname == name || crate::identity::listener_file(settings, name).exists() {
                refuse!(CONFLICT, "{name} is this master's own name; only `kukla ca clean --force` cleans it");
            }
        }
        Ok(())
    }

    /// Takes newer lists of the authorities above this one.
    pub fn update_parent_lists(&self, text: &str) -> Result<()> {
        let offered = RevocationList::all_in(text).ok().filter(|lists| !lists.is_empty());
        let offered = offered.ok_or_else(|| refusal!(BAD_REQUEST, "there is no revocation list in that text"))?;
        let chain = Certificate::all_in(&self.bundle)?;
        if let Some(list) = offered.iter().find(|list| !chain.iter().any(|issuer| list.is_signed_by(issuer))) {
            refuse!(BAD_REQUEST, "the list of `{}` is not signed by an authority in this CA's chain", list.issuer);
        }
        self.change(|sql| {
            merge_parent_lists(sql, &self.signer, offered)?;
            publish(sql, &self.signer)
        })
    }

    /// Signs the list again before it expires, and warns of what only an operator can renew.
    pub fn maintain(&self) -> Result<()> {
        let soon = Timestamp::now().checked_add(MARGIN)?;
        if self.revocations()?.updated > Timestamp::now() {
            // The clock was ahead, and nodes would refuse a list that is not valid yet.
            self.change(|sql| publish(sql, &self.signer))?;
        }
        for list in RevocationList::all_in(&self.revocations()?.pem)? {
            match list.next_update.filter(|&expiry| expiry < soon) {
                Some(_) if list.issuer_name == self.certificate().subject_name => {
                    self.change(|sql| publish(sql, &self.signer))?;
                }
                Some(expiry) => tracing::warn!("the revocation list of `{}` expires at {expiry}", list.issuer),
                None => {}
            }
        }
        for certificate in Certificate::all_in(&self.bundle)?.iter().filter(|it| it.not_after < soon) {
            tracing::warn!("the certificate of `{}` expires at {}", certificate.subject.name, certificate.not_after);
        }
        Ok(())
    }
}

pub fn is_revoked(sql: &mut dyn Sql, serial: &Serial) -> Result<bool> {
    Ok(sql.row("SELECT 1 FROM revocations WHERE serial = $1", params![serial.as_str()])?.is_some())
}

pub fn is_holder_revoked(sql: &mut dyn Sql, name: &str) -> Result<bool> {
    Ok(sql.row("SELECT 1 FROM holders JOIN revocations USING (serial) WHERE name = $1", params![name])?.is_some())
}

pub fn current(sql: &mut dyn Sql) -> Result<Revocations> {
    let row = sql.row("SELECT crl || parent_crls, crl_updated FROM authority", &[])?.context("there is no CA")?;
    Ok(Revocations { pem: row.get(0)?, updated: row.get(1)? })
}

/// Signs a new list of all that is revoked.
pub fn publish(sql: &mut dyn Sql, signer: &Signer) -> Result<()> {
    let rows = sql.rows("SELECT serial, revoked FROM revocations ORDER BY revoked, serial", &[])?;
    let revoked =
        rows.iter().map(|row| Ok((Serial::from_hex(row.text(0)?)?, row.get(1)?))).collect::<Result<Vec<_>>>()?;
    let number = sql.value("SELECT crl_number + 1 FROM authority", &[])?.context("there is no CA")?;
    sql.execute(
        "UPDATE authority SET crl = $1, crl_number = $2, crl_updated = $3",
        params![signer.sign_revocations(number, &revoked)?, number, Timestamp::now()],
    )?;
    Ok(())
}

/// Keeps the newest list of each authority but our own.
pub fn merge_parent_lists(sql: &mut dyn Sql, signer: &Signer, offered: Vec<RevocationList>) -> Result<()> {
    let known: String = sql.value("SELECT parent_crls FROM authority", &[])?.unwrap_or_default();
    let mut lists = RevocationList::all_in(&known)?;
    for new in offered.into_iter().filter(|list| list.issuer_name != signer.certificate.subject_name) {
        match lists.iter_mut().find(|old| old.issuer_name == new.issuer_name) {
            Some(old) if (old.number, old.next_update) < (new.number, new.next_update) => *old = new,
            Some(_) => {}
            None => lists.push(new),
        }
    }
    let text: String = lists.iter().map(RevocationList::pem).collect();
    sql.execute("UPDATE authority SET parent_crls = $1", params![text]).map(drop)
}

/// Returns whether any certificate was ever issued to the name.
pub fn revoke_name(sql: &mut dyn Sql, name: &str) -> Result<bool> {
    sql.execute(
        "INSERT INTO revocations SELECT serial, $2 FROM certificates WHERE name = $1
         ON CONFLICT (serial) DO NOTHING",
        params![name, Timestamp::now()],
    )?;
    sql.execute("INSERT INTO revoked_names VALUES ($1) ON CONFLICT (name) DO NOTHING", params![name])?;
    Ok(sql.row("SELECT 1 FROM certificates WHERE name = $1 LIMIT 1", params![name])?.is_some())
}

fn revoke_serial(sql: &mut dyn Sql, serial: &Serial) -> Result<()> {
    let statement = "INSERT INTO revocations VALUES ($1, $2) ON CONFLICT (serial) DO NOTHING";
    sql.execute(statement, params![serial.as_str(), Timestamp::now()])?;
    Ok(())
}

fn is_name_revoked(sql: &mut dyn Sql, name: &str) -> Result<bool> {
    Ok(sql.row("SELECT 1 FROM revoked_names WHERE name = $1", params![name])?.is_some())
}

fn release(sql: &mut dyn Sql, name: &str) -> Result<bool> {
    let requests = sql.execute("DELETE FROM certificate_requests WHERE name = $1", params![name])?;
    Ok(requests + sql.execute("DELETE FROM holders WHERE name = $1", params![name])? > 0)
}
