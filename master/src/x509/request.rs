//! A certificate request from a stranger. Only what is read here ever reaches a certificate.

use anyhow::Result;
use kukla_system::terminal::printable;
use x509_parser::asn1_rs::Header;
use x509_parser::cri_attributes::ParsedCriAttribute;
use x509_parser::prelude::{FromDer, ParsedExtension, X509CertificationRequest, X509Extension};

use super::{AltName, Extension, Subject};
use crate::{refusal, refuse};

/// With `.pem` added, a name must fit in a file name.
const MAX_NAME: usize = 250;

/// The OID 1.2.840.113549.1.9.7 and two tags, in DER.
const CHALLENGE_PASSWORD: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x09\x07";
const PRINTABLE_STRING: u8 = 0x13;
const UTF8_STRING: u8 = 0x0c;

pub struct Request {
    pub der: Vec<u8>,
    pub subject: Subject,
    pub challenge_password: Option<String>,
}

impl Request {
    /// Reads a request, and checks that its sender holds the key.
    pub fn verified(text: &str) -> Result<Self> {
        let request = Self::from_pem(text)?;
        if is_self_signed(&request.der) != Some(true) {
            refuse!(
                BAD_REQUEST,
                "the request is not signed by its own key (RSA of 2048 bits or more, P-256 or P-384), or only with MD5"
            );
        }
        Ok(request)
    }

    pub fn from_pem(text: &str) -> Result<Self> {
        let malformed = || refusal!(BAD_REQUEST, "this is not a certificate request in PEM form");
        let der =
            super::blocks(text, "CERTIFICATE REQUEST").ok().and_then(|mut all| all.pop()).ok_or_else(malformed)?;
        let readable = with_readable_password(&der);
        let (_, parsed) = X509CertificationRequest::from_der(&readable).map_err(|_| malformed())?;
        let info = &parsed.certification_request_info;
        let name = super::common_name(&info.subject).unwrap_or_default();
        check_name(name)?;
        let mut subject =
            Subject { name: name.into(), public_key: info.subject_pki.raw.to_vec(), ..Subject::default() };
        let mut challenge_password = None;
        for attribute in info.iter_attributes() {
            match attribute.parsed_attribute() {
                ParsedCriAttribute::ChallengePassword(password) => challenge_password = Some(password.0.clone()),
                ParsedCriAttribute::ExtensionRequest(wanted) => {
                    wanted.extensions.iter().try_for_each(|extension| add_extension(&mut subject, extension))?;
                }
                ParsedCriAttribute::UnsupportedAttribute => {}
            }
        }
        Ok(Self { der, subject, challenge_password })
    }

    pub fn pem(&self) -> String {
        super::to_pem("CERTIFICATE REQUEST", &self.der)
    }

    /// The alternative names other than the request's own name.
    pub fn other_names(&self) -> impl Iterator<Item = &AltName> {
        self.subject.alt_names.iter().filter(|alt| alt.as_dns() != Some(&self.subject.name))
    }

    pub fn asks_for_authority(&self) -> bool {
        self.subject.extensions.iter().any(Extension::grants_authority)
    }
}

/// Puppet marks any challenge password as a PrintableString, and the parser refuses one with a `_` or a `!` in it.
/// In this copy it is marked as a UTF8String.
fn with_readable_password(der: &[u8]) -> Vec<u8> {
    let mut copy = der.to_vec();
    let oid = der.windows(CHALLENGE_PASSWORD.len()).rposition(|bytes| bytes == CHALLENGE_PASSWORD);
    let value = oid.and_then(|at| Header::from_der(&der[at + CHALLENGE_PASSWORD.len()..]).ok());
    if let Some(tag @ &mut PRINTABLE_STRING) = value.and_then(|(value, _)| copy.get_mut(der.len() - value.len())) {
        *tag = UTF8_STRING;
    }
    copy
}

/// The signature is checked over the bytes as they were sent.
fn is_self_signed(der: &[u8]) -> Option<bool> {
    let readable = with_readable_password(der);
    let (_, mut request) = X509CertificationRequest::from_der(&readable).ok()?;
    let signed = &mut request.certification_request_info.raw;
    *signed = Header::from_der(der).ok()?.0.get(..signed.len())?;
    Some(request.verify_signature().is_ok())
}

fn add_extension(subject: &mut Subject, extension: &X509Extension<'_>) -> Result<()> {
    if let ParsedExtension::SubjectAlternativeName(names) = extension.parsed_extension() {
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'*');
        for name in &names.general_names {
            match AltName::read(name).filter(|name| name.as_dns().is_none_or(is_plain)) {
                Some(name) => subject.alt_names.push(name),
                None => refuse!(BAD_REQUEST, "an alternative name must be an address, or a DNS name with no wildcard"),
            }
        }
        return Ok(());
    }
    match Extension::read(extension) {
        Some(new) if subject.extensions.iter().all(|known| known.oid != new.oid) => subject.extensions.push(new),
        Some(new) => refuse!(BAD_REQUEST, "the request has the extension {} twice", new.oid),
        None => refuse!(BAD_REQUEST, "the extension {} is not one of Puppet's", extension.oid.to_id_string()),
    }
    Ok(())
}

/// A name becomes part of paths and an argument of scripts, so it can be neither a path nor an option.
pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !byte.is_ascii_uppercase() && !b"/\\*".contains(&byte);
    if !(1..=MAX_NAME).contains(&name.len()) || name.starts_with(['.', '-']) || !name.bytes().all(is_allowed) {
        refuse!(
            BAD_REQUEST,
            "`{}` cannot be a certificate's name: a name is up to {MAX_NAME} characters of lower-case ASCII, \
             with no space, slash or `*`, and does not start with `.` or `-`",
            printable(name)
        );
    }
    if name == "ca" {
        refuse!(BAD_REQUEST, "the name `ca` is the authority's own");
    }
    Ok(())
}
