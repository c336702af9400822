//! The certificate authority. All its state is in the database, so any number of masters and commands can share it.
//! Each keeps its `cadir` current too, for Puppet Server, and for what a restored database has forgotten.

mod autosign;
mod cadir;
mod enrolment;
mod grants;
mod keys;
mod mirror;
mod reader;
mod revocation;
mod serials;
mod signer;
mod status;
mod takeover;

use std::sync::{Arc, Once};
use std::time::Duration;

use anyhow::{Context, Result};

pub use cadir::Cadir;
pub(crate) use cadir::pem_files;
pub use enrolment::{Permissions, Submission};
pub use grants::{certified, may_pull, pullers};
pub use keys::{KeyRecord, KeyTerms};
pub use revocation::Revocations;
pub use signer::{Purpose, new_rsa_key};
pub use status::{Holder, State, Status};
pub(crate) use takeover::reconcile;

use crate::config::Config;
use crate::db::{Database, Sql};
use crate::params;
use crate::x509::{Certificate, Subject};
use mirror::Extent;
use signer::Signer;

pub struct Authority {
    config: Arc<Config>,
    database: Arc<Database>,
    signer: Signer,
    bundle: String,
    cadir: Cadir,
    unwritable_cadir: Once,
}

impl Authority {
    /// The CA in the database, after taking over whatever is new in `cadir`. `None` if neither has one.
    pub fn open(config: &Arc<Config>, database: &Arc<Database>) -> Result<Option<Self>> {
        let failure = || format!("could not take over {}", config.settings.cadir.display());
        takeover::run(&config.settings, database).with_context(failure)?;
        let Some(authority) = Self::load(config, database)? else { return Ok(None) };
        authority.update_cadir().with_context(failure)?;
        authority.cadir.mark_as_taken();
        // The cadir may have had a later certificate for the CA.
        let bundle: Option<String> = database.read(|sql| sql.value("SELECT bundle FROM authority", &[]))?;
        if bundle.as_ref() == Some(&authority.bundle) { Ok(Some(authority)) } else { Self::load(config, database) }
    }

    /// As [`Self::open`], but makes a CA where there is no trace of one.
    pub fn open_or_create(config: &Arc<Config>, database: &Arc<Database>) -> Result<Self> {
        if let Some(authority) = Self::open(config, database)? {
            return Ok(authority);
        }
        takeover::create(&config.settings, database)?;
        Self::open(config, database)?.context("the new CA is not in the database")
    }

    /// For a start or a restore, after which the database may lack the last certificates that were issued.
    pub fn skip_serials(&self) -> Result<()> {
        self.locked(serials::leap)
    }

    fn load(config: &Arc<Config>, database: &Arc<Database>) -> Result<Option<Self>> {
        let row = database.read(|sql| sql.row("SELECT bundle, private_key FROM authority", &[]))?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(Self {
            config: config.clone(),
            database: database.clone(),
            signer: Signer::load(row.text(0)?, row.text(1)?)?,
            bundle: row.get(0)?,
            cadir: Cadir::configured(&config.settings),
            unwritable_cadir: Once::new(),
        }))
    }

    /// The signing certificate and those above it, as PEM.
    pub fn bundle(&self) -> &str {
        &self.bundle
    }

    pub fn certificate(&self) -> &Certificate {
        &self.signer.certificate
    }

    /// Issues a certificate that no request asked for and that takes no name: the master's, for its listener.
    pub fn issue_for_listener(&self, subject: &Subject) -> Result<Certificate> {
        self.change_name(&subject.name, |sql| self.issue(sql, subject, Purpose::Server, self.config.settings.ca_ttl))
    }

    /// Changes the CA, and its files with it.
    fn change<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.locked(|sql| self.mirrored(sql, Extent::Everything, work))
    }

    /// As [`Self::change`], for work that issues at most one certificate, and touches no other name.
    fn change_name<T>(&self, name: &str, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.locked(|sql| self.mirrored(sql, Extent::Name(name), work))
    }

    /// Runs a transaction while no other, on any master, changes the CA.
    fn locked<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.database.write(|sql| {
            lock(sql)?;
            work(sql)
        })
    }

    /// The serial is taken in the transaction that records its certificate, so none is ever given twice.
    fn issue(&self, sql: &mut dyn Sql, subject: &Subject, purpose: Purpose, ttl: Duration) -> Result<Certificate> {
        let serial = serials::take(sql)?;
        let certificate = self.signer.sign(subject, &serial, purpose, ttl)?;
        let Certificate { not_before, not_after, .. } = certificate;
        sql.execute(
            "INSERT INTO certificates VALUES ($1, $2, $3, $4, $5)",
            params![serial.as_str(), &subject.name, not_before, not_after, certificate.pem()],
        )?;
        Ok(certificate)
    }
}

/// Returns whether there is a CA to lock.
fn lock(sql: &mut dyn Sql) -> Result<bool> {
    Ok(sql.execute("UPDATE authority SET id = 1", &[])? == 1)
}

/// The certificate that holds a name now.
fn holder(sql: &mut dyn Sql, name: &str) -> Result<Option<Certificate>> {
    let query = "SELECT pem FROM holders JOIN certificates USING (serial) WHERE holders.name = $1";
    sql.value::<String>(query, params![name])?.map(|pem| Certificate::from_pem(&pem)).transpose()
}

/// Gives a certificate its name, whose waiting request is thereby answered. `configurations` is a JSON array.
fn set_holder(sql: &mut dyn Sql, certificate: &Certificate, configurations: &str) -> Result<()> {
    let name = &certificate.subject.name;
    sql.execute(
        "INSERT INTO holders VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET serial = $2, configurations = $3",
        params![name, certificate.serial.as_str(), configurations],
    )?;
    sql.execute("DELETE FROM certificate_requests WHERE name = $1", params![name]).map(drop)
}
