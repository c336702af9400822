//! Makes certificates and revocation lists with the CA's key.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kukla_model::oids;
use rcgen::{
    BasicConstraints, CertificateParams, CertificateRevocationListParams, CustomExtension, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, Issuer, KeyIdMethod, KeyPair, KeyUsagePurpose, PublicKeyData, RevokedCertParams,
    RsaKeySize, SanType, SubjectPublicKeyInfo,
};
use time::OffsetDateTime;

use crate::refusal;
use crate::x509::{AltName, Certificate, RevocationList, Serial, Subject};

const DAY: Duration = Duration::from_secs(86_400);
const YEAR: Duration = Duration::from_secs(365 * 86_400);
const CA_YEARS: u32 = 15;

pub struct Signer {
    pub certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Both ends of a connection, as all of Puppet's certificates are.
    Node,
    Server,
    Reader,
}

impl Signer {
    /// Finds the certificate in the bundle that belongs to the key.
    pub fn load(bundle: &str, private_key: &str) -> Result<Self> {
        let key = KeyPair::from_pem(private_key).context("the CA's key is encrypted, damaged or of an unusual kind")?;
        let public_key = key.subject_public_key_info();
        let certificate = Certificate::all_in(bundle)?.into_iter().find(|it| it.subject.public_key == public_key);
        let certificate = certificate.context("the CA's key belongs to none of its certificates")?;
        let issuer = Issuer::from_ca_cert_der(&certificate.der.as_slice().into(), key)?;
        Ok(Self { certificate, issuer })
    }

    /// A new CA's certificate, with serial 1, and its key. That is RSA, since Puppet Server signs with nothing else.
    pub fn generate(name: &str) -> Result<(String, String)> {
        let key = new_rsa_key()?;
        let mut params = dated(name, &Serial::from_number(1), CA_YEARS * YEAR);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
    }

    pub fn sign(&self, subject: &Subject, serial: &Serial, purpose: Purpose, ttl: Duration) -> Result<Certificate> {
        let key = SubjectPublicKeyInfo::from_der(&subject.public_key)
            .map_err(|_| refusal!(BAD_REQUEST, "the key of {} is of a kind that cannot be certified", subject.name))?;
        let mut params = dated(&subject.name, serial, ttl);
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
        params.extended_key_usages = match purpose {
            Purpose::Node => vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth],
            Purpose::Server => vec![ExtendedKeyUsagePurpose::ServerAuth],
            Purpose::Reader => vec![ExtendedKeyUsagePurpose::Other(arcs(oids::AUTH_ROLE)?)],
        };
        let own = AltName::Dns(subject.name.clone());
        for name in subject.alt_names.iter().chain((!subject.alt_names.contains(&own)).then_some(&own)) {
            params.subject_alt_names.push(match name {
                AltName::Dns(name) => SanType::DnsName(name.as_str().try_into()?),
                AltName::Ip(address) => SanType::IpAddress(*address),
            });
        }
        for extension in &subject.extensions {
            let oid = arcs(&extension.oid)?;
            params.custom_extensions.push(CustomExtension::from_oid_content(&oid, extension.der.clone()));
        }
        Certificate::from_der(params.signed_by(&key, &self.issuer)?.der())
    }

    /// The list lasts as long as the CA, because by default a Puppet 7 agent never fetches a newer one.
    pub fn sign_revocations(&self, number: i64, revoked: &[(Serial, Timestamp)]) -> Result<String> {
        let now = OffsetDateTime::now_utc();
        let entry = |(serial, time): &(Serial, Timestamp)| RevokedCertParams {
            serial_number: serial.to_bytes().into(),
            revocation_time: date(*time),
            reason_code: None,
            invalidity_date: None,
        };
        let identifier = self.certificate.key_identifier.clone();
        let params = CertificateRevocationListParams {
            this_update: now - DAY,
            next_update: date(self.certificate.not_after).max(now + YEAR),
            crl_number: number.unsigned_abs().into(),
            issuing_distribution_point: None,
            revoked_certs: revoked.iter().map(entry).collect(),
            key_identifier_method: identifier.map_or(KeyIdMethod::Sha256, KeyIdMethod::PreSpecified),
        };
        let list = RevocationList::from_der(params.signed_by(&self.issuer)?.der())?;
        ensure!(
            list.issuer_name == self.certificate.subject_name,
            "the CA's name repeats an attribute, such as OU or DC, and kukla cannot sign under such a name"
        );
        Ok(list.pem())
    }
}

fn arcs(oid: &str) -> Result<Vec<u64>> {
    Ok(oid.split('.').map(str::parse).collect::<Result<_, _>>()?)
}

pub fn new_rsa_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, RsaKeySize::_3072)?)
}

/// A certificate starts a day early, for nodes whose clocks are behind.
fn dated(name: &str, serial: &Serial, ttl: Duration) -> CertificateParams {
    let now = OffsetDateTime::now_utc();
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(serial.to_bytes().into());
    params.use_authority_key_identifier_extension = true;
    params.not_before = now - DAY;
    params.not_after = now + ttl.min(1000 * YEAR);
    params
}

fn date(time: Timestamp) -> OffsetDateTime {
    OffsetDateTime::UNIX_EPOCH.saturating_add(time::Duration::seconds(time.as_second()))
}
