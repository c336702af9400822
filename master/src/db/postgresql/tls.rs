//! TLS to PostgreSQL, by libpq's rules.
//!
//! PostgreSQL's manual makes certificates that the web's rules refuse: of version 1, with the host as the common name
//! alone, or both a server's and its own authority. They are taken from the authorities of `sslrootcert`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme, version};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_parser::prelude::{X509Certificate, X509Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Chain,
    ChainAndName,
}

pub struct Tls {
    pub check: Check,
    pub roots: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub revocations: Option<PathBuf>,
    pub revocation_folder: Option<PathBuf>,
    pub sends_name: bool,
    pub oldest_version: Option<String>,
    pub newest_version: Option<String>,
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: RootCertStore,
    /// Those of `sslrootcert`.
    own_roots: Vec<CertificateDer<'static>>,
    /// Issuers and serials.
    revoked: Vec<(Vec<u8>, Vec<u8>)>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    pub fn own_roots(&self) -> Option<&Path> {
        self.roots.as_deref().filter(|path| *path != Path::new("system"))
    }

    /// Without `sslrootcert`, the system's authorities and those in a further file are trusted.
    pub fn connector(&self, authorities: &Path) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let own_roots = self.own_roots().map(read_all).transpose()?.unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(own_roots.iter().cloned());
        if own_roots.is_empty() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        if self.roots.is_none() {
            roots.add_parsable_certificates(read_all(authorities).unwrap_or_default());
        }
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { check: self.check, roots, own_roots, revoked: self.revoked()?, algorithms };
        let builder =
            ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(&self.versions()?)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match &self.certificate {
            None => builder.with_no_client_auth(),
            Some(certificate) => {
                let path = self.key.as_ref().context("`sslcert` needs `sslkey`")?;
                let key = PrivateKeyDer::from_pem_file(path).ok();
                let key = key.with_context(|| format!("{} has no unencrypted key in PEM", path.display()))?;
                let own = CertifiedKey::new(read_all(certificate)?, provider.key_provider.load_private_key(key)?);
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)))
            }
        };
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    fn versions(&self) -> Result<Vec<&'static rustls::SupportedProtocolVersion>> {
        let names = ["tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3"];
        let rank = |name: &Option<String>, default| match name {
            Some(name) => {
                names.iter().position(|it| it.eq_ignore_ascii_case(name)).context("a version of TLS is unknown")
            }
            None => Ok(default),
        };
        let allowed = rank(&self.oldest_version, 0)?..=rank(&self.newest_version, 3)?;
        let known = [(3, &version::TLS13), (2, &version::TLS12)];
        Ok(known.into_iter().filter(|(rank, _)| allowed.contains(rank)).map(|(_, version)| version).collect())
    }

    fn revoked(&self) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut lists: Vec<CertificateRevocationListDer<'_>> =
            self.revocations.as_deref().map(read_all).transpose()?.unwrap_or_default();
        if let Some(folder) = &self.revocation_folder {
            for entry in folder.read_dir().with_context(|| format!("could not read {}", folder.display()))? {
                lists.extend(read_all(&entry?.path()).unwrap_or_default());
            }
        }
        let mut revoked = Vec::new();
        for list in &lists {
            let (_, list) = x509_parser::parse_x509_crl(list).ok().context("a revocation list cannot be read")?;
            let issuer = list.issuer().as_raw();
            revoked.extend(list.iter_revoked_certificates().map(|it| (issuer.into(), it.raw_serial().into())));
        }
        Ok(revoked)
    }
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>> {
    let all = T::pem_file_iter(path).and_then(Iterator::collect);
    let all: Vec<T> = all.with_context(|| format!("could not read {}", path.display()))?;
    ensure!(!all.is_empty(), "{} does not have what it should in PEM", path.display());
    Ok(all)
}

fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    Ok(x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?.1)
}

impl Verifier {
    /// `chain` starts with the server's certificate, and each is signed by the next.
    fn is_vouched_for_by_own_roots(&self, chain: &[X509Certificate<'_>]) -> bool {
        let roots: Vec<_> = self.own_roots.iter().filter_map(|root| parse(root).ok()).collect();
        let signs = |issuer: &X509Certificate<'_>, certificate: &X509Certificate<'_>| {
            issuer.subject() == certificate.issuer()
                && issuer.validity().is_valid()
                && certificate.verify_signature(Some(issuer.public_key())).is_ok()
        };
        let Some(own) = chain.first().filter(|own| own.validity().is_valid()) else { return false };
        if roots.contains(own) {
            return true;
        }
        // A later version has extensions, which only the web's rules can judge.
        if own.version() != X509Version::V1 {
            return false;
        }
        for (at, certificate) in chain.iter().enumerate() {
            if roots.iter().any(|root| signs(root, certificate)) {
                return true;
            } else if !chain.get(at + 1).is_some_and(|issuer| issuer.is_ca() && signs(issuer, certificate)) {
                break;
            }
        }
        false
    }
}

/// It counts only where the certificate has no other names.
fn has_common_name(certificate: &X509Certificate<'_>, host: &str) -> bool {
    let name = certificate.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    let is_same = |name: &str| match name.strip_prefix("*.") {
        Some(domain) => host.split_once('.').is_some_and(|(_, own)| own.eq_ignore_ascii_case(domain)),
        None => name.eq_ignore_ascii_case(host),
    };
    matches!(certificate.subject_alternative_name(), Ok(None)) && name.is_some_and(is_same)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chain = [own].into_iter().chain(intermediates).map(parse).collect::<Result<Vec<_>, _>>()?;
        if chain.iter().any(|it| self.revoked.contains(&(it.issuer().as_raw().into(), it.raw_serial().into()))) {
            return Err(CertificateError::Revoked.into());
        }
        if !self.is_vouched_for_by_own_roots(&chain) {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        let is_named = !self.own_roots.is_empty() && has_common_name(&chain[0], &host.to_str());
        if self.check == Check::ChainAndName && !is_named {
            verify_server_name(
                &ParsedCertificate::try_from(own).map_err(|_| CertificateError::NotValidForName)?,
                host,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(certificate)?;
        let key = &certificate.public_key().subject_public_key.data;
        let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        if !algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok()) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &parse(certificate)?.public_key().raw.into(),
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
