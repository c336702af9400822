//! Keeps the CA's certificates, the revocation lists and the node's own certificate from going stale.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use kukla_model::settings::{Revocation, Settings};
use kukla_system::disk::{self, PUBLIC};
use reqwest::Method;
use rustls::pki_types::CertificateDer;

use super::enrol::{Authority, BUNDLE, LISTS, text};
use super::http::{Http, found};
use super::tls;

/// Whether anything was replaced. A failure only warns, because what the node has may well still work.
pub(super) fn what_is_due(http: &Http, settings: &Settings) -> bool {
    let is_checked = settings.certificate_revocation != Revocation::Off;
    let authority_is_due = is_older(&settings.localcacert, settings.ca_refresh_interval)
        || is_checked && is_older(&settings.hostcrl, settings.crl_refresh_interval);
    let mut is_replaced = false;
    let mut note = |outcome: Result<bool>| match outcome {
        Ok(changed) => is_replaced |= changed,
        Err(error) => tracing::warn!("{error:#}"),
    };
    if authority_is_due {
        note(authority(http, settings).context("Could not refresh the CA's certificates and revocation lists"));
    }
    if expires_soon(settings) {
        note(renew(http, settings).context("Could not renew this node's certificate, which expires soon"));
    }
    is_replaced
}

/// An interval of 0 means every run, as in Puppet.
fn is_older(path: &Path, interval: Option<Duration>) -> bool {
    let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    interval.is_some_and(|interval| age.is_none_or(|age| age >= interval))
}

/// The lists are signed by the certificates, so the two are replaced together.
fn authority(http: &Http, settings: &Settings) -> Result<bool> {
    let authority = Authority::find(http, settings)?;
    let get = |path| text(http.send(authority.request(Method::GET, path)?)?);
    let bundle =
        if settings.ca_refresh_interval.is_some() { get(BUNDLE)? } else { disk::require(&settings.localcacert)? };
    let lists = (settings.certificate_revocation != Revocation::Off).then(|| get(LISTS)).transpose()?;
    tls::check_authority(settings, &bundle, lists.as_deref())?;
    let new_lists = lists.map(|lists| replace(&settings.hostcrl, &lists)).transpose()?;
    Ok(replace(&settings.localcacert, &bundle)? || new_lists == Some(true))
}

fn replace(path: &Path, text: &str) -> Result<bool> {
    if disk::read(path)?.as_deref() == Some(text) {
        File::open(path)?.set_modified(SystemTime::now())?;
        return Ok(false);
    }
    tracing::debug!("Refreshed {}", path.display());
    disk::write(path, text, PUBLIC).map(|()| true)
}

fn expires_soon(settings: &Settings) -> bool {
    let chain = tls::load::<CertificateDer>(&settings.hostcert).unwrap_or_default();
    let own = chain.first().and_then(|der| x509_parser::parse_x509_certificate(der).ok());
    let left = own.and_then(|(_, certificate)| certificate.validity().time_to_expiration());
    left.is_some_and(|left| left.unsigned_abs() < settings.hostcert_renewal_interval)
}

fn renew(http: &Http, settings: &Settings) -> Result<bool> {
    let answer = http.send(Authority::find(http, settings)?.request(Method::POST, "certificate_renewal")?.body(""))?;
    let certificate = text(found(answer).context("the CA does not renew certificates")?)?;
    tls::check_certificate(settings, &certificate)?;
    disk::write(&settings.hostcert, certificate, PUBLIC)?;
    tracing::info!("Renewed the certificate of {}", settings.certname);
    Ok(true)
}
