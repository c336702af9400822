//! Puts a CA into the database: Puppet Server's, or a new one.
//!
//! Taking over only ever adds to what is known, so a site can go back and forth between the two servers.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kukla_model::settings::Settings;
use kukla_system::disk;

use super::cadir::{Cadir, pem_files};
use super::{Signer, holder, mirror, revocation, serials, set_holder};
use crate::db::{Database, Param, Sql};
use crate::x509::{Certificate, Request, RevocationList, Serial};
use crate::{params, store};

/// Makes a new CA, unless that would orphan certificates. Of masters that start together, the first wins.
pub fn create(settings: &Settings, database: &Database) -> Result<()> {
    let cadir = Cadir::configured(settings);
    let mut traces = vec![cadir.bundle, cadir.crl, settings.localcacert.clone(), settings.hostcert.clone()];
    traces.extend(pem_files(&cadir.signed)?);
    if let Some(trace) = traces.iter().find(|path| path.exists()) {
        bail!(
            "{} exists, but the key of its CA is neither at {} nor in the database, and a new CA would lock out \
             every node; restore the CA, or set `ca = false` if another master is the CA",
            trace.display(),
            cadir.private_key.display()
        );
    }
    let (bundle, private_key) = Signer::generate(&settings.ca_name)?;
    let signer = Signer::load(&bundle, &private_key)?;
    database.write(|sql| {
        if insert_authority(sql, &bundle, &private_key)? {
            record(sql, &signer.certificate)?;
            revocation::publish(sql, &signer)?;
            tracing::info!("made a new certificate authority, `{}`", settings.ca_name);
        }
        Ok(())
    })
}

/// Puts the cadir's CA into a database that has none.
pub fn run(settings: &Settings, database: &Database) -> Result<()> {
    let cadir = &Cadir::configured(settings);
    if database.read(|sql| sql.row("SELECT 1 FROM authority", &[]))?.is_some() {
        return Ok(());
    } else if cadir.notice().exists() {
        bail!(
            "its CA was moved into a database, and this database has none; check `database_url` and `database_file`, \
             or run `kukla store restore FILE`. To go on without the registration keys and the store, remove {}",
            cadir.notice().display()
        );
    }
    let Some(private_key) = disk::read(&cadir.private_key)? else { return Ok(()) };
    let bundle = disk::require(&cadir.bundle)?;
    let signer = Signer::load(&bundle, &private_key)?;
    // Without these, a first takeover would forget revocations and repeat serials.
    disk::require(&cadir.crl)?;
    disk::require(&cadir.serial)?;
    database.write(|sql| {
        if insert_authority(sql, &bundle, &private_key)? {
            merge(sql, cadir, &signer)?;
            mirror::note_digest(sql, cadir, true)?;
            store::await_certified(sql, settings)?;
        }
        Ok(())
    })
}

/// Adds what the cadir knows: what Puppet Server did meanwhile, or what a restored database has forgotten.
pub fn merge(sql: &mut dyn Sql, cadir: &Cadir, signer: &Signer) -> Result<()> {
    if let Some(bundle) = disk::read(&cadir.bundle)? {
        let known: String = sql.value("SELECT bundle FROM authority", &[])?.unwrap_or_default();
        ensure!(is_same_ca(&known, &bundle)?, "{} holds another CA than the database does", cadir.root.display());
        keep_later_bundle(sql, &bundle)?;
    }
    let revoked = read_revocations(sql, cadir, signer)?;
    read_certificates(sql, cadir, &revoked)?;
    read_inventory(sql, &cadir.inventory)?;
    read_requests(sql, cadir)?;
    read_serial(sql, &cadir.serial)?;
    revocation::publish(sql, signer)?;
    if cadir.private_key.exists() {
        tracing::info!("took over the certificate authority in {}", cadir.root.display());
    }
    Ok(())
}

/// Joins a backup's row of `authority` to the CA that is here, if they are one CA.
pub fn reconcile(settings: &Settings, sql: &mut dyn Sql, row: &[Param<'_>]) -> Result<()> {
    let [_, Param::Text(bundle), _, Param::Int(next_serial), _, crl_number, ..] = row else {
        bail!("the backup's CA cannot be read")
    };
    let known: Option<String> = sql.value("SELECT bundle FROM authority", &[])?;
    for other in known.into_iter().chain(disk::read(&settings.cacert)?) {
        ensure!(
            is_same_ca(bundle, &other)?,
            "the backup is of another CA than this master's; to replace that, first remove its database, `cadir` and `ssldir`"
        );
    }
    keep_later_bundle(sql, bundle)?;
    serials::raise(sql, *next_serial)?;
    sql.execute("UPDATE authority SET crl_number = $1 WHERE crl_number < $1", std::slice::from_ref(crl_number))?;
    // The next opening then reads the cadir again, and signs a list with the revocations of both.
    sql.execute("DELETE FROM cadirs", &[])?;
    Ok(())
}

fn is_same_ca(bundle: &str, other: &str) -> Result<bool> {
    Ok(Certificate::from_pem(bundle)?.subject.public_key == Certificate::from_pem(other)?.subject.public_key)
}

fn insert_authority(sql: &mut dyn Sql, bundle: &str, private_key: &str) -> Result<bool> {
    let statement = "INSERT INTO authority VALUES (1, $1, $2, 2, '', 0, 0, '', '') ON CONFLICT (id) DO NOTHING";
    Ok(sql.execute(statement, params![bundle, private_key])? == 1)
}

/// A CA's life is extended by issuing its certificate again for the same key.
fn keep_later_bundle(sql: &mut dyn Sql, bundle: &str) -> Result<()> {
    let known: String = sql.value("SELECT bundle FROM authority", &[])?.unwrap_or_default();
    if Certificate::from_pem(bundle)?.not_after >= Certificate::from_pem(&known)?.not_after {
        sql.execute("UPDATE authority SET bundle = $1", params![bundle])?;
    }
    Ok(())
}

fn read_revocations(sql: &mut dyn Sql, cadir: &Cadir, signer: &Signer) -> Result<HashSet<Serial>> {
    let Some(text) = disk::read(&cadir.crl)? else { return Ok(HashSet::new()) };
    let lists = RevocationList::all_in(&text).with_context(|| cadir.crl.display().to_string())?;
    let ours = lists.iter().find(|list| list.is_signed_by(&signer.certificate));
    let ours = ours.with_context(|| format!("{} holds no list that this CA signed", cadir.crl.display()))?;
    for (serial, time) in &ours.revoked {
        let statement = "INSERT INTO revocations VALUES ($1, $2) ON CONFLICT (serial) DO NOTHING";
        sql.execute(statement, params![serial.as_str(), *time])?;
    }
    sql.execute("UPDATE authority SET crl_number = $1 WHERE crl_number < $1", params![ours.number])?;
    let revoked = ours.revoked.iter().map(|(serial, _)| serial.clone()).collect();
    revocation::merge_parent_lists(sql, signer, lists)?;
    Ok(revoked)
}

fn read_certificates(sql: &mut dyn Sql, cadir: &Cadir, revoked: &HashSet<Serial>) -> Result<()> {
    for path in pem_files(&cadir.signed)? {
        let text = disk::require(&path)?;
        // A loss of power can leave a file empty.
        if text.is_empty() {
            continue;
        }
        let certificate = Certificate::from_pem(&text).with_context(|| path.display().to_string())?;
        if record(sql, &certificate)? {
            let name = &certificate.subject.name;
            match holder(sql, name)? {
                Some(held) if held.not_before > certificate.not_before => {}
                Some(held) if held.subject.public_key == certificate.subject.public_key => {
                    let serial = certificate.serial.as_str();
                    sql.execute("UPDATE holders SET serial = $2 WHERE name = $1", params![name, serial])?;
                }
                _ => set_holder(sql, &certificate, "[]")?,
            }
        }
    }
    // These were cleaned where the database did not see it.
    for row in sql.rows("SELECT name, serial FROM holders JOIN revocations USING (serial)", &[])? {
        let name = row.text(0)?;
        if revoked.contains(&Serial::from_hex(row.text(1)?)?) && !mirror::file_of(&cadir.signed, name).exists() {
            sql.execute("DELETE FROM holders WHERE name = $1", params![name])?;
        }
    }
    Ok(())
}

/// Returns whether the certificate is news.
pub fn record(sql: &mut dyn Sql, certificate: &Certificate) -> Result<bool> {
    let Certificate { serial, subject, not_before, not_after, .. } = certificate;
    let pem = certificate.pem();
    let changed = sql.execute(
        "INSERT INTO certificates VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (serial) DO UPDATE SET pem = $5 WHERE certificates.pem IS NULL AND certificates.name = $2",
        params![serial.as_str(), &subject.name, *not_before, *not_after, &pem],
    )?;
    let same = "SELECT 1 FROM certificates WHERE serial = $1 AND pem = $2";
    if changed == 0 && sql.row(same, params![serial.as_str(), &pem])?.is_none() {
        bail!(
            "the serial {serial} of {} was also given to another certificate, so revoking one would revoke both; \
             move its file out of the folder, and enrol that node again",
            subject.name
        );
    }
    Ok(changed == 1)
}

/// The inventory remembers certificates that were replaced, which revoking their name must reach too.
fn read_inventory(sql: &mut dyn Sql, path: &Path) -> Result<()> {
    let text = disk::read(path)?.unwrap_or_default();
    for line in text.lines().filter(|line| line.starts_with("0x")) {
        let mut fields = line.trim_start_matches("0x").splitn(4, ' ');
        let mut field = || fields.next().unwrap_or_default();
        let serial = Serial::from_hex(field()).with_context(|| path.display().to_string())?;
        let (not_before, not_after) = (date(field()).unwrap_or_default(), date(field()).unwrap_or(Timestamp::MAX));
        let name = field().split_once("CN=").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
        sql.execute(
            "INSERT INTO certificates VALUES ($1, $2, $3, $4, NULL) ON CONFLICT (serial) DO NOTHING",
            params![serial.as_str(), name, not_before, not_after],
        )?;
    }
    Ok(())
}

fn date(text: &str) -> Option<Timestamp> {
    format!("{}Z", text.strip_suffix("UTC").or_else(|| text.strip_suffix("GMT"))?).parse().ok()
}

/// A request that we would refuse is left behind. Its agent sends it again, and is told why.
fn read_requests(sql: &mut dyn Sql, cadir: &Cadir) -> Result<()> {
    for path in pem_files(&cadir.requests)? {
        match disk::require(&path).and_then(|text| Request::verified(&text)) {
            Ok(request) if holder(sql, &request.subject.name)?.is_none() => {
                sql.execute(
                    "INSERT INTO certificate_requests VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING",
                    params![&request.subject.name, request.pem(), Timestamp::now()],
                )?;
            }
            Ok(_) => {}
            Err(error) => tracing::warn!("left out {}: {error:#}", path.display()),
        }
    }
    Ok(())
}

/// The file holds the next serial. It may be behind, so every serial that is known counts too.
fn read_serial(sql: &mut dyn Sql, path: &Path) -> Result<()> {
    if let Some(text) = disk::read(path)? {
        let next = Serial::from_hex(text.trim()).with_context(|| path.display().to_string())?;
        serials::raise(sql, next.to_number().unwrap_or(0))?;
    }
    serials::catch_up(sql)
}
