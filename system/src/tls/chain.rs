//! The checks of a chain that the standard verifier cannot make of older certificates and revocation lists.

use std::error::Error;

use kukla_model::settings::Revocation;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, UnixTime};
use rustls::{CertificateError, OtherError};
use x509_parser::oid_registry::{OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA};
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate};

/// As in the standard verifier.
const MAX_LENGTH: usize = 8;

pub type Verdict<T = ()> = Result<T, CertificateError>;

/// From a peer's certificate up to one that is trusted, each signed by the next.
pub struct Chain<'a>(Vec<X509Certificate<'a>>);

pub fn parse<'a>(der: &'a CertificateDer) -> Verdict<X509Certificate<'a>> {
    X509Certificate::from_der(der).map(|(_, parsed)| parsed).map_err(|_| CertificateError::BadEncoding)
}

impl<'a> Chain<'a> {
    pub fn build(
        leaf: &'a CertificateDer,
        intermediates: &'a [CertificateDer],
        anchors: &'a [CertificateDer],
    ) -> Verdict<Self> {
        let mut chain = vec![parse(leaf)?];
        while let Some(last) = chain.last().filter(|_| chain.len() < MAX_LENGTH) {
            if let Some(anchor) = issuer_of(last, anchors) {
                chain.push(anchor);
                return Ok(Self(chain));
            }
            let issuer = issuer_of(last, intermediates).filter(|issuer| issuer.is_ca());
            chain.push(issuer.ok_or(CertificateError::UnknownIssuer)?);
        }
        Err(CertificateError::UnknownIssuer)
    }

    /// All that there is to check for a certificate without extensions, if no CA above it is constrained.
    pub fn check_plain(&self, now: UnixTime) -> Verdict {
        for (certificate, _) in self.links() {
            if [OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&certificate.signature_algorithm.algorithm) {
                return Err(refusal("the certificate is signed with SHA-1, and must be issued again"));
            }
            check_dates(certificate, now)?;
        }
        for (authorities_below, (_, issuer)) in (0..).zip(self.links()) {
            let most = issuer.basic_constraints().ok().flatten().and_then(|it| it.value.path_len_constraint);
            let is_too_deep = most.is_some_and(|most| authorities_below > most);
            if is_too_deep || !matches!(issuer.name_constraints(), Ok(None)) {
                return Err(refusal("the constraints of its CA do not allow a certificate without alternative names"));
            }
        }
        Ok(())
    }

    /// Each certificate needs a list that its issuer signed, and must be on none.
    pub fn check_revocation(&self, lists: &[CertificateRevocationListDer], depth: Revocation) -> Verdict {
        let lists: Vec<_> =
            lists.iter().filter_map(|der| Some(CertificateRevocationList::from_der(der).ok()?.1)).collect();
        for (certificate, issuer) in self.links().take(if depth == Revocation::Leaf { 1 } else { MAX_LENGTH }) {
            let mut verdict = Err(CertificateError::UnknownRevocationStatus);
            for list in &lists {
                if list.issuer() == issuer.subject() && list.verify_signature(issuer.public_key()).is_ok() {
                    if list.iter_revoked_certificates().any(|entry| *entry.serial() == certificate.serial) {
                        return Err(CertificateError::Revoked);
                    }
                    verdict = Ok(());
                }
            }
            verdict?;
        }
        Ok(())
    }

    fn links(&self) -> impl Iterator<Item = (&X509Certificate<'a>, &X509Certificate<'a>)> {
        self.0.iter().zip(self.0.iter().skip(1))
    }
}

pub fn check_dates(certificate: &X509Certificate, now: UnixTime) -> Verdict {
    let now = now.as_secs().cast_signed();
    if now < certificate.validity().not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > certificate.validity().not_after.timestamp() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

fn issuer_of<'a>(certificate: &X509Certificate, candidates: &'a [CertificateDer]) -> Option<X509Certificate<'a>> {
    candidates.iter().filter_map(|der| parse(der).ok()).find(|issuer| {
        issuer.subject() == certificate.issuer() && certificate.verify_signature(Some(issuer.public_key())).is_ok()
    })
}

fn refusal(reason: &str) -> CertificateError {
    CertificateError::Other(OtherError(Box::<dyn Error + Send + Sync>::from(reason).into()))
}
