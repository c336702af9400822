//! Whom the listener trusts, and whether a certificate that it once accepted is still good.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_system::disk;
use kukla_system::tls::Trust;
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::NoServerSessionStorage;
use rustls::{CipherSuite, ServerConfig};

use crate::ca::Authority;
use crate::config::Config;
use crate::identity;
use crate::watched::Version;
use crate::x509::{Certificate, RevocationList, Serial};

/// Renews the master's certificates if they are due, and sets up TLS with them.
///
/// Revocation is left to each request, so that it also reaches open connections and can be explained to the node.
pub fn configure(config: &Config, authority: Option<&Authority>) -> Result<Arc<ServerConfig>> {
    let identity = identity::refresh(config, authority)?;
    let mut provider = rustls::crypto::aws_lc_rs::default_provider();
    // The suite that TLS 1.3 requires of every peer is also the one that processors do in hardware, hash included.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    let trust = Trust::in_each(trusted(config, authority)?)?;
    let trust = if config.listener.needs_certificate { trust } else { trust.or_anonymous() };
    let key = PrivateKeyDer::from_pem_slice(identity.private_key.as_bytes()).context("the master's key is not PEM")?;
    let identity = kukla_system::tls::identity(&identity.chain, key);
    let mut tls = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&config.listener.protocols)?
        .with_client_cert_verifier(Arc::new(trust))
        .with_cert_resolver(identity.context("the master's certificate and key cannot be used together")?);
    tls.ignore_client_order = true;
    // An agent returns long after a session could be resumed.
    tls.session_storage = Arc::new(NoServerSessionStorage {});
    tls.send_tls13_tickets = 0;
    Ok(Arc::new(tls))
}

/// A CA trusts what it signed, and not its root's other children, of whose revocations it knows nothing.
fn trusted(config: &Config, authority: Option<&Authority>) -> Result<Vec<CertificateDer<'static>>> {
    let mut trusted: Vec<_> = authority.map(Authority::certificate).into_iter().cloned().collect();
    let usual = authority.is_none().then_some(&config.settings.localcacert);
    if let Some(path) = config.listener.authorities.as_ref().or(usual) {
        trusted.extend(Certificate::all_in(&disk::require(path)?).with_context(|| path.display().to_string())?);
    }
    Ok(trusted.into_iter().map(|certificate| certificate.der.into()).collect())
}

/// The revocation lists of authorities that are not this master, in a file that someone else keeps current.
pub struct RevocationFile {
    path: PathBuf,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    version: Option<Version>,
    /// By issuer's name and serial.
    revoked: HashSet<(Vec<u8>, Serial)>,
}

impl RevocationFile {
    pub fn new(config: &Config) -> Option<Self> {
        let usual = (!config.ca.is_enabled).then_some(&config.settings.hostcrl);
        let path = config.listener.revocations.as_ref().or(usual)?.clone();
        if !path.exists() {
            tracing::warn!("{} does not exist, so this master knows of no revocation", path.display());
        }
        Some(Self { path, loaded: Mutex::default() })
    }

    /// Reads the file again if it has changed. If it has gone, what it last said stands.
    pub fn lists(&self, certificate: &Certificate) -> Result<bool> {
        let version = Version::of(&self.path);
        let mut loaded = self.loaded.lock();
        if version.is_some() && version != loaded.version {
            let lists = RevocationList::all_in(&disk::require(&self.path)?);
            let lists = lists.with_context(|| self.path.display().to_string())?;
            let entries =
                lists.iter().flat_map(|list| list.revoked.iter().map(|it| (list.issuer_name.clone(), it.0.clone())));
            *loaded = Loaded { version, revoked: entries.collect() };
        }
        Ok(loaded.revoked.contains(&(certificate.issuer_name.clone(), certificate.serial.clone())))
    }
}
