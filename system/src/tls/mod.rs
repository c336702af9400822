//! TLS with the certificates that sites really have.
//!
//! The standard verifier judges whatever it can read. Older and outside CAs also issue version 1 certificates, ones that
//! name their server only in the subject, and revocation lists of version 1 or signed with SHA-1. Puppet takes those.

mod chain;
mod trust;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::ClientConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use x509_parser::parse_x509_certificate;

pub use trust::Trust;

/// The certificate is for another key.
#[derive(Debug, thiserror::Error)]
#[error("the certificate is not for the private key")]
pub struct KeyMismatch;

/// What a machine shows of itself: the certificates in some PEM text, of which the first must be for this key.
pub fn identity(chain: &str, key: PrivateKeyDer<'static>) -> Result<Arc<SingleCertAndKey>> {
    let chain: Vec<CertificateDer> = from_pem(chain)?;
    let key = default_provider().key_provider.load_private_key(key)?;
    let (_, own) = parse_x509_certificate(&chain[0]).context("this is not a certificate")?;
    ensure!(key.public_key().is_none_or(|public| *public == *own.public_key().raw), KeyMismatch);
    Ok(Arc::new(CertifiedKey::new(chain, key).into()))
}

pub fn client(trust: Trust, identity: Option<Arc<SingleCertAndKey>>) -> Result<ClientConfig> {
    let builder =
        ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust));
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(identity),
        None => builder.with_no_client_auth(),
    })
}

/// At least one.
pub fn from_pem<T: PemObject>(text: &str) -> Result<Vec<T>> {
    let items = T::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!items.is_empty(), "it holds nothing in PEM form");
    Ok(items)
}
