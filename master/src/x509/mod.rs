//! Certificates, requests and revocation lists, read into plain data.

mod extension;
mod request;

use std::fmt;

use anyhow::{Context, Result, bail};
use aws_lc_rs::digest;
use jiff::Timestamp;
use kukla_model::Str;
use x509_parser::prelude::{CertificateRevocationList, FromDer, ParsedExtension, X509Certificate, X509Name};
use x509_parser::time::ASN1Time;

pub use extension::{AltName, Extension};
pub use request::{Request, check_name};

#[derive(Clone)]
pub struct Certificate {
    pub der: Vec<u8>,
    pub serial: Serial,
    pub subject: Subject,
    /// The two distinguished names, as DER.
    pub subject_name: Vec<u8>,
    pub issuer_name: Vec<u8>,
    pub key_identifier: Option<Vec<u8>>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

/// What a certificate says about its holder, or a request asks it to say.
#[derive(Clone, Default, PartialEq)]
pub struct Subject {
    pub name: Str,
    /// A DER SubjectPublicKeyInfo.
    pub public_key: Vec<u8>,
    pub alt_names: Vec<AltName>,
    /// Only those under Puppet's OID.
    pub extensions: Vec<Extension>,
}

impl Subject {
    pub fn is_reader(&self) -> bool {
        self.extensions.contains(&Extension::reader())
    }
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Result<Self> {
        let (_, parsed) = X509Certificate::from_der(der).context("this is not a certificate")?;
        let (mut alt_names, mut key_identifier) = (Vec::new(), None);
        for extension in parsed.extensions() {
            match extension.parsed_extension() {
                ParsedExtension::SubjectAlternativeName(names) => {
                    alt_names.extend(names.general_names.iter().filter_map(AltName::read));
                }
                ParsedExtension::SubjectKeyIdentifier(identifier) => key_identifier = Some(identifier.0.to_vec()),
                _ => {}
            }
        }
        Ok(Self {
            der: der.to_vec(),
            serial: Serial::from_bytes(parsed.raw_serial()),
            subject: Subject {
                name: common_name(parsed.subject()).unwrap_or_default().into(),
                public_key: parsed.public_key().raw.to_vec(),
                alt_names,
                extensions: parsed.extensions().iter().filter_map(Extension::read).collect(),
            },
            subject_name: parsed.subject().as_raw().to_vec(),
            issuer_name: parsed.issuer().as_raw().to_vec(),
            key_identifier,
            not_before: timestamp(parsed.validity().not_before),
            not_after: timestamp(parsed.validity().not_after),
        })
    }

    /// The first certificate in some PEM text.
    pub fn from_pem(text: &str) -> Result<Self> {
        Self::all_in(text)?.into_iter().next().context("there is no certificate in it")
    }

    pub fn all_in(text: &str) -> Result<Vec<Self>> {
        blocks(text, "CERTIFICATE")?.iter().map(|der| Self::from_der(der)).collect()
    }

    pub fn pem(&self) -> String {
        to_pem("CERTIFICATE", &self.der)
    }

    pub fn is_signed_by(&self, issuer: &Self) -> bool {
        match (X509Certificate::from_der(&self.der), X509Certificate::from_der(&issuer.der)) {
            (Ok((_, ours)), Ok((_, theirs))) => ours.verify_signature(Some(theirs.public_key())).is_ok(),
            _ => false,
        }
    }

    /// Whether it is in its last 90 days, or the last third of a shorter life, or from a clock that was ahead.
    pub fn is_due_for_renewal(&self) -> bool {
        // Puppet's certificates start a day before they are issued.
        let life = (self.not_after.as_second() - self.not_before.as_second() - 86_400).max(1);
        let now = Timestamp::now();
        self.not_before > now || self.not_after.as_second() - now.as_second() < (life / 3).min(90 * 86_400)
    }
}

pub struct RevocationList {
    pub der: Vec<u8>,
    pub issuer: String,
    pub issuer_name: Vec<u8>,
    pub number: i64,
    pub next_update: Option<Timestamp>,
    pub revoked: Vec<(Serial, Timestamp)>,
}

impl RevocationList {
    pub fn all_in(text: &str) -> Result<Vec<Self>> {
        blocks(text, "X509 CRL")?.iter().map(|der| Self::from_der(der)).collect()
    }

    pub fn from_der(der: &[u8]) -> Result<Self> {
        let (_, parsed) = CertificateRevocationList::from_der(der).context("this is not a revocation list")?;
        let revoked = parsed.iter_revoked_certificates();
        Ok(Self {
            der: der.to_vec(),
            issuer: common_name(parsed.issuer()).unwrap_or_default().into(),
            issuer_name: parsed.issuer().as_raw().to_vec(),
            number: parsed.crl_number().and_then(|number| number.try_into().ok()).unwrap_or(0),
            next_update: parsed.next_update().map(timestamp),
            revoked: revoked.map(|it| (Serial::from_bytes(it.raw_serial()), timestamp(it.revocation_date))).collect(),
        })
    }

    pub fn pem(&self) -> String {
        to_pem("X509 CRL", &self.der)
    }

    pub fn is_signed_by(&self, issuer: &Certificate) -> bool {
        match (CertificateRevocationList::from_der(&self.der), X509Certificate::from_der(&issuer.der)) {
            (Ok((_, list)), Ok((_, theirs))) => list.verify_signature(theirs.public_key()).is_ok(),
            _ => false,
        }
    }
}

/// A serial number of any length, in upper-case hexadecimal with no leading zeros.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Serial(String);

impl Serial {
    pub fn from_hex(text: &str) -> Result<Self> {
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            bail!("`{text}` is not a serial number");
        }
        Ok(Self::trimmed(&text.to_ascii_uppercase()))
    }

    pub fn from_number(number: i64) -> Self {
        Self::from_bytes(&number.to_be_bytes())
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        Self::trimmed(&hex::encode_upper(bytes))
    }

    fn trimmed(digits: &str) -> Self {
        Self(format!("{:0>1}", digits.trim_start_matches('0')))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_number(&self) -> Option<i64> {
        i64::from_str_radix(&self.0, 16).ok()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        hex::decode(format!("{:0>width$}", self.0, width = self.0.len().next_multiple_of(2))).unwrap_or_default()
    }
}

/// As Puppet's inventory has it: `0x002A`.
impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:0>4}", self.0)
    }
}

/// A digest as agents print it: `AB:CD:...`.
pub fn fingerprint(algorithm: &'static digest::Algorithm, der: &[u8]) -> String {
    let pairs: Vec<_> = digest::digest(algorithm, der).as_ref().iter().map(|byte| format!("{byte:02X}")).collect();
    pairs.join(":")
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&pem::Pem::new(label, der), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}

/// The contents of the PEM blocks whose label ends as given.
fn blocks(text: &str, label: &str) -> Result<Vec<Vec<u8>>> {
    let all = pem::parse_many(text).context("this is not PEM text")?;
    Ok(all.into_iter().filter(|block| block.tag().ends_with(label)).map(pem::Pem::into_contents).collect())
}

fn common_name<'a>(name: &X509Name<'a>) -> Option<&'a str> {
    name.iter_common_name().next()?.as_str().ok()
}

fn timestamp(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}
