//! Whose certificates are good.

use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_model::oids;
use kukla_model::settings::Revocation;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{CertificateRevocationList, FromDer, GeneralName, X509Certificate, X509Version};

use super::chain::{self, Chain};
use super::from_pem;

#[derive(Debug)]
pub struct Trust {
    anchors: Vec<CertificateDer<'static>>,
    /// For a peer that does not send them. They are not anchors, because their own revocation must be checked.
    intermediates: Vec<CertificateDer<'static>>,
    lists: Vec<CertificateRevocationListDer<'static>>,
    depth: Revocation,
    needs_client_certificate: bool,
    of_servers: Arc<WebPkiServerVerifier>,
    of_clients: Arc<dyn ClientCertVerifier>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    /// What these CAs signed, be they roots or not.
    pub fn in_each(anchors: Vec<CertificateDer<'static>>) -> Result<Self> {
        Self::new(anchors, Vec::new())
    }

    /// Like [`Self::in_each`], and the system's CAs too.
    pub fn in_system_and(anchors: Vec<CertificateDer<'static>>) -> Result<Self> {
        Self::new(anchors, rustls_native_certs::load_native_certs().certs)
    }

    /// What leads to a root of a bundle of PEM text.
    pub fn in_roots_of(bundle: &str) -> Result<Self> {
        let is_root = |der: &CertificateDer| chain::parse(der).is_ok_and(|it| it.subject() == it.issuer());
        let (roots, intermediates) = from_pem(bundle)?.into_iter().partition(is_root);
        Ok(Self { intermediates, ..Self::in_each(roots)? })
    }

    fn new(anchors: Vec<CertificateDer<'static>>, public: Vec<CertificateDer<'static>>) -> Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(anchors.iter().cloned().chain(public));
        let (store, provider) = (Arc::new(store), Arc::new(default_provider()));
        Ok(Self {
            anchors,
            intermediates: Vec::new(),
            lists: Vec::new(),
            depth: Revocation::Off,
            needs_client_certificate: true,
            algorithms: provider.signature_verification_algorithms,
            of_servers: WebPkiServerVerifier::builder_with_provider(store.clone(), provider.clone()).build()?,
            of_clients: WebPkiClientVerifier::builder_with_provider(store, provider).build()?,
        })
    }

    pub fn unless_revoked_in(self, lists: &str, depth: Revocation) -> Result<Self> {
        let lists: Vec<CertificateRevocationListDer> = from_pem(lists)?;
        for list in &lists {
            CertificateRevocationList::from_der(list).context("this is not a revocation list")?;
        }
        Ok(Self { lists, depth, ..self })
    }

    /// Also lets in a client that shows no certificate.
    pub fn or_anonymous(self) -> Self {
        Self { needs_client_certificate: false, ..self }
    }

    pub fn check_client(&self, leaf: &CertificateDer, sent: &[CertificateDer], now: UnixTime) -> Result<(), Error> {
        let intermediates = [sent, &self.intermediates].concat();
        let certificate = chain::parse(leaf)?;
        if is_version_1(&certificate) || is_for_reading(&certificate) {
            self.check_plain(leaf, now)?;
        } else {
            self.of_clients.verify_client_cert(leaf, &intermediates, now)?;
        }
        self.check_revocation(leaf, intermediates, now)
    }

    fn check_server(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let intermediates = [sent, &self.intermediates].concat();
        let certificate = chain::parse(leaf)?;
        let standard = self.of_servers.verify_server_cert(leaf, &intermediates, name, &[], now);
        let lacks_only_the_name = matches!(
            standard,
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }
            ))
        );
        if is_version_1(&certificate) || lacks_only_the_name && !has_host_names(&certificate) {
            self.check_plain(leaf, now)?;
            let mut common_names = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
            if !common_names.any(|common_name| common_name.eq_ignore_ascii_case(&name.to_str())) {
                return Err(CertificateError::NotValidForName.into());
            }
        } else {
            standard?;
        }
        self.check_revocation(leaf, intermediates, now)
    }

    /// Only the site's own CAs count here: neither the system's nor any that the peer sent.
    fn check_plain(&self, leaf: &CertificateDer, now: UnixTime) -> Result<(), Error> {
        Ok(Chain::build(leaf, &self.intermediates, &self.anchors)?.check_plain(now)?)
    }

    fn check_revocation(
        &self,
        leaf: &CertificateDer,
        mut intermediates: Vec<CertificateDer>,
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.depth != Revocation::Off {
            // An expired certificate of a CA must not stand in for its revoked successor.
            intermediates.retain(|der| chain::parse(der).is_ok_and(|it| chain::check_dates(&it, now).is_ok()));
            Chain::build(leaf, &intermediates, &self.anchors)?.check_revocation(&self.lists, self.depth)?;
        }
        Ok(())
    }

    fn check_tls12(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = chain::parse(leaf)?;
        if !is_version_1(&certificate) {
            return crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms);
        }
        let key = &certificate.public_key().subject_public_key.data;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn check_tls13(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = chain::parse(leaf)?;
        let key = certificate.public_key().raw.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }
}

fn is_version_1(certificate: &X509Certificate) -> bool {
    certificate.version() == X509Version::V1 && certificate.extensions().is_empty()
}

/// A reader's certificate is not for TLS clients in general, so the standard verifier refuses it.
fn is_for_reading(certificate: &X509Certificate) -> bool {
    let usages = certificate.extended_key_usage().ok().flatten();
    usages.is_some_and(|usages| usages.value.other.iter().any(|oid| oid.to_id_string() == oids::AUTH_ROLE))
}

fn has_host_names(certificate: &X509Certificate) -> bool {
    let is_host = |name: &GeneralName| matches!(name, GeneralName::DNSName(_) | GeneralName::IPAddress(_));
    match certificate.subject_alternative_name() {
        Ok(names) => names.is_some_and(|names| names.value.general_names.iter().any(is_host)),
        Err(_) => true,
    }
}

/// The methods that the two traits share.
macro_rules! handshake_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.check_tls12(message, leaf, signed)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.check_tls13(message, leaf, signed)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check_server(leaf, sent, name, now).map(|()| ServerCertVerified::assertion())
    }

    handshake_signatures!();
}

impl ClientCertVerifier for Trust {
    fn client_auth_mandatory(&self) -> bool {
        self.needs_client_certificate
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.of_clients.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer,
        sent: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check_client(leaf, sent, now).map(|()| ClientCertVerified::assertion())
    }

    handshake_signatures!();
}
