//! Whom the agent trusts and who it says it is, from the files of a Puppet `ssldir`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_model::settings::{Revocation, Settings};
use kukla_system::disk;
use kukla_system::tls::{self, KeyMismatch};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::sign::SingleCertAndKey;

pub(super) enum Trust {
    /// Only to fetch the CA's certificate.
    Anyone,
    Only(Box<ClientConfig>),
}

/// For a node with no certificate yet. `lists` is the text of the revocation lists, if they are known.
pub(super) fn anonymous(settings: &Settings, lists: Option<&str>) -> Result<Trust> {
    let trust = site_trust(settings, &disk::require(&settings.localcacert)?, lists)?;
    Ok(Trust::Only(tls::client(trust, None)?.into()))
}

pub(super) fn authenticated(settings: &Settings) -> Result<Trust> {
    Ok(Trust::Only(tls::client(stored_trust(settings)?, Some(own_identity(settings)?))?.into()))
}

/// For `https:` sources, whose server may have a certificate from the system's CAs or from the site's own.
pub(super) fn for_web(settings: &Settings) -> Result<ClientConfig> {
    let mut anchors = Vec::new();
    for path in [&settings.localcacert].into_iter().chain(&settings.ssl_trust_store) {
        for certificate in CertificateDer::pem_slice_iter(disk::read(path)?.unwrap_or_default().as_bytes()) {
            anchors.push(certificate.with_context(|| format!("cannot use {}", path.display()))?);
        }
    }
    let is_enrolled = settings.hostcert.exists() && settings.hostprivkey.exists();
    tls::client(tls::Trust::in_system_and(anchors)?, is_enrolled.then(|| own_identity(settings)).transpose()?)
}

pub(super) fn revocation_lists(settings: &Settings) -> Result<Option<String>> {
    if settings.certificate_revocation == Revocation::Off { Ok(None) } else { disk::read(&settings.hostcrl) }
}

/// Refuses CA certificates or revocation lists that a later run could not load.
pub(super) fn check_authority(settings: &Settings, bundle: &str, lists: Option<&str>) -> Result<()> {
    site_trust(settings, bundle, lists)?;
    Ok(())
}

/// Refuses a certificate that is not for this node's private key.
pub(super) fn check_certificate(settings: &Settings, text: &str) -> Result<()> {
    identity(settings, text, "the certificate that the CA holds")?;
    Ok(())
}

/// Refuses the certificate of another machine unless it is from the site's CA, in date and not revoked.
pub(crate) fn check_holder(settings: &Settings, certificate: &CertificateDer) -> Result<()> {
    Ok(stored_trust(settings)?.check_client(certificate, &[], UnixTime::now())?)
}

pub(crate) fn own_certificate(settings: &Settings) -> Result<CertificateDer<'static>> {
    load(&settings.hostcert)?.into_iter().next().context("this machine has no certificate")
}

pub(crate) fn private_key(settings: &Settings) -> Result<PrivateKeyDer<'static>> {
    let (text, path) = (disk::require(&settings.hostprivkey)?, settings.hostprivkey.display());
    ensure!(!text.contains("ENCRYPTED"), "{path} is encrypted, which is not supported");
    PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| format!("{path} holds no private key"))
}

pub(super) fn load<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    tls::from_pem(&disk::require(path)?).with_context(|| format!("cannot use {}", path.display()))
}

fn own_identity(settings: &Settings) -> Result<Arc<SingleCertAndKey>> {
    identity(settings, &disk::require(&settings.hostcert)?, &settings.hostcert.to_string_lossy())
}

fn identity(settings: &Settings, chain: &str, source: &str) -> Result<Arc<SingleCertAndKey>> {
    let (key, name) = (settings.hostprivkey.display(), &settings.certname);
    tls::identity(chain, private_key(settings)?).map_err(|error| match error.is::<KeyMismatch>() {
        true => anyhow::anyhow!(
            "{source} is not for the key {key}; to enrol afresh, run `kukla ca clean {name}` on the master"
        ),
        false => error.context(format!("cannot use {source} with the key {key}")),
    })
}

fn stored_trust(settings: &Settings) -> Result<tls::Trust> {
    site_trust(settings, &disk::require(&settings.localcacert)?, revocation_lists(settings)?.as_deref())
}

fn site_trust(settings: &Settings, bundle: &str, lists: Option<&str>) -> Result<tls::Trust> {
    let trust = tls::Trust::in_roots_of(bundle)
        .with_context(|| format!("cannot use the CA of {}", settings.localcacert.display()))?;
    let Some(lists) = lists else { return Ok(trust) };
    let trust = trust.unless_revoked_in(lists, settings.certificate_revocation);
    trust.with_context(|| format!("cannot use the revocation lists of {}", settings.hostcrl.display()))
}
