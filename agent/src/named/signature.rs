//! Signs and verifies documents.
//!
//! Every node has a certificate from the CA, so that alone proves nothing. A publisher's also has `pp_cli_auth`, which
//! only a person can grant, and whose holder commands the CA anyway.

use anyhow::{Context, Result, ensure};
use kukla_model::oids::CLI_AUTH;
use kukla_model::settings::Settings;
use rustls::SignatureScheme;
use rustls::crypto::aws_lc_rs::default_provider;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::X509Certificate;

use super::Bytes;
use crate::client::tls;

const FORMAT: u32 = 1;
/// `true` as an ASN.1 UTF8String.
const TRUE: &[u8] = b"\x0c\x04true";
/// One for each kind of key.
const SCHEMES: [SignatureScheme; 4] = [
    SignatureScheme::RSA_PSS_SHA256,
    SignatureScheme::ECDSA_NISTP256_SHA256,
    SignatureScheme::ECDSA_NISTP384_SHA384,
    SignatureScheme::ECDSA_NISTP521_SHA512,
];

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Signed<'a> {
    format: u32,
    certificate: Bytes,
    /// The scheme's number in TLS.
    scheme: u16,
    signature: Bytes,
    #[serde(borrow)]
    statement: &'a RawValue,
}

/// Makes a document with this machine's key.
pub fn sign(statement: &RawValue, settings: &Settings) -> Result<Vec<u8>> {
    let key = default_provider().key_provider.load_private_key(tls::private_key(settings)?)?;
    let signer = key.choose_scheme(&SCHEMES).context("only an RSA or EC key can sign a configuration")?;
    Ok(serde_json::to_vec(&Signed {
        format: FORMAT,
        certificate: Bytes(tls::own_certificate(settings)?.to_vec()),
        scheme: signer.scheme().into(),
        signature: Bytes(signer.sign(&message(statement))?),
        statement,
    })?)
}

/// The statement of a document that a publisher signed.
pub fn verify<'a>(document: &'a [u8], settings: &Settings) -> Result<&'a RawValue> {
    let Header { format } = serde_json::from_slice(document).context("it is not a signed document")?;
    ensure!(format == FORMAT, "it has format {format}, and this version of kukla reads only {FORMAT}");
    let signed: Signed = serde_json::from_slice(document).context("it is not a signed document")?;
    let der = &*signed.certificate.0;
    tls::check_holder(settings, &der.into()).context("its signer's certificate is not good with this site's CA")?;
    let (_, certificate) = parse_x509_certificate(der)?;
    let signer = certificate.subject();
    ensure!(may_publish(&certificate), "its signer, {signer}, may not publish: that needs `pp_cli_auth`");
    ensure!(signed.matches(&certificate.public_key().subject_public_key.data), "its signature is not valid");
    Ok(signed.statement)
}

/// Whether a document was signed with the certificate that this machine has now.
pub fn is_ours(document: &[u8], settings: &Settings) -> Result<bool> {
    Ok(serde_json::from_slice::<Signed>(document)?.certificate.0 == *tls::own_certificate(settings)?)
}

impl Signed<'_> {
    fn matches(&self, public_key: &[u8]) -> bool {
        let scheme = SignatureScheme::from(self.scheme);
        let known = default_provider().signature_verification_algorithms.mapping.iter();
        let algorithms = known.filter(|(known, _)| *known == scheme && SCHEMES.contains(known));
        let message = message(self.statement);
        algorithms
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| algorithm.verify_signature(public_key, &message, &self.signature.0).is_ok())
    }
}

/// The prefix binds the format, and sets this apart from all else that the key signs, such as TLS handshakes.
fn message(statement: &RawValue) -> Vec<u8> {
    format!("kukla named configuration, format {FORMAT}\0{statement}").into_bytes()
}

fn may_publish(certificate: &X509Certificate) -> bool {
    certificate.extensions().iter().any(|it| it.oid.to_id_string() == CLI_AUTH && it.value == TRUE)
}
