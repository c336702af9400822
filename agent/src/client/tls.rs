//! Whom the agent trusts and who it says it is, from the files of a Puppet `ssldir`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_model::settings::{Revocation, Settings};
use kukla_system::disk;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, WebPkiServerVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::parse_x509_certificate;

pub(super) enum Trust {
    /// Only to fetch the CA's certificate.
    Anyone,
    Only(Box<ClientConfig>),
}

/// For a node with no certificate yet. `lists` is the text of the revocation lists, if they are known.
pub(super) fn anonymous(settings: &Settings, lists: Option<&str>) -> Result<Trust> {
    Ok(Trust::Only(builder(settings, &disk::require(&settings.localcacert)?, lists)?.with_no_client_auth().into()))
}

pub(super) fn authenticated(settings: &Settings) -> Result<Trust> {
    let builder = builder(settings, &disk::require(&settings.localcacert)?, revocation_lists(settings)?.as_deref())?;
    let config = builder.with_client_auth_cert(load(&settings.hostcert)?, private_key(settings)?);
    Ok(Trust::Only(config.with_context(|| mismatch(settings, &settings.hostcert.display()))?.into()))
}

pub(super) fn revocation_lists(settings: &Settings) -> Result<Option<String>> {
    if settings.certificate_revocation == Revocation::Off { Ok(None) } else { disk::read(&settings.hostcrl) }
}

/// Refuses CA certificates or revocation lists that a later run could not load.
pub(super) fn check_authority(settings: &Settings, bundle: &str, lists: Option<&str>) -> Result<()> {
    builder(settings, bundle, lists).map(drop)
}

/// Refuses a certificate that is not for this node's private key.
pub(super) fn check_certificate(settings: &Settings, text: &str) -> Result<()> {
    let pair = rustls::sign::CertifiedKey::from_der(parse(text)?, private_key(settings)?, &default_provider());
    pair.map(drop).with_context(|| mismatch(settings, &"the certificate that the CA holds"))
}

fn mismatch(settings: &Settings, certificate: &dyn std::fmt::Display) -> String {
    let (key, name) = (settings.hostprivkey.display(), &settings.certname);
    format!("{certificate} is not for the key {key}; to enrol afresh, run `kukla ca clean {name}` on the master")
}

/// Refuses the certificate of another machine unless it is from the site's CA, in date and not revoked.
pub(crate) fn check_holder(settings: &Settings, certificate: &CertificateDer) -> Result<()> {
    let (roots, intermediates) = authorities(&disk::require(&settings.localcacert)?)?;
    let lists = revocation_lists(settings)?.as_deref().map(parse::<CertificateRevocationListDer>).transpose()?;
    let mut verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), default_provider().into())
        .with_crls(lists.unwrap_or_default());
    if settings.certificate_revocation == Revocation::Leaf {
        verifier = verifier.only_check_end_entity_revocation();
    }
    verifier.build()?.verify_client_cert(certificate, &intermediates, UnixTime::now())?;
    Ok(())
}

pub(crate) fn own_certificate(settings: &Settings) -> Result<CertificateDer<'static>> {
    load(&settings.hostcert)?.into_iter().next().context("this machine has no certificate")
}

/// The roots of a bundle, and its other certificates.
fn authorities(bundle: &str) -> Result<(RootCertStore, Vec<CertificateDer<'static>>)> {
    let is_root = |der: &CertificateDer| parse_x509_certificate(der).is_ok_and(|(_, it)| it.subject() == it.issuer());
    let (roots, intermediates): (Vec<_>, Vec<_>) = parse(bundle)?.into_iter().partition(is_root);
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots);
    Ok((store, intermediates))
}

pub(crate) fn private_key(settings: &Settings) -> Result<PrivateKeyDer<'static>> {
    let (text, path) = (disk::require(&settings.hostprivkey)?, settings.hostprivkey.display());
    ensure!(!text.contains("ENCRYPTED"), "{path} is encrypted, which is not supported");
    PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| format!("{path} holds no private key"))
}

pub(super) fn load<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    parse(&disk::require(path)?).with_context(|| format!("cannot use {}", path.display()))
}

fn parse<T: PemObject>(text: &str) -> Result<Vec<T>> {
    let items = T::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!items.is_empty(), "it holds nothing in PEM form");
    Ok(items)
}

fn builder(
    settings: &Settings,
    bundle: &str,
    lists: Option<&str>,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let verifier = Verifier::new(settings, bundle, lists).with_context(|| {
        format!("cannot use the CA of {} and {}", settings.localcacert.display(), settings.hostcrl.display())
    })?;
    let builder =
        ClientConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
}

/// The standard verifier, given the bundle's intermediate CAs in case the master does not send them.
///
/// They are not simply trusted as roots, because then their own revocation would go unchecked.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    intermediates: Vec<CertificateDer<'static>>,
}

impl Verifier {
    fn new(settings: &Settings, bundle: &str, lists: Option<&str>) -> Result<Self> {
        let (store, intermediates) = authorities(bundle)?;
        let lists: Vec<CertificateRevocationListDer> = lists.map(parse).transpose()?.unwrap_or_default();
        let mut standard =
            WebPkiServerVerifier::builder_with_provider(store.into(), default_provider().into()).with_crls(lists);
        if settings.certificate_revocation == Revocation::Leaf {
            standard = standard.only_check_end_entity_revocation();
        }
        Ok(Self { standard: standard.build()?, intermediates })
    }
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        self.standard.verify_server_cert(leaf, &[sent, &self.intermediates].concat(), name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.standard.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        self.standard.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
