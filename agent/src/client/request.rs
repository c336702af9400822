//! Makes a node's private key and its certificate request, with what `csr_attributes.yaml` asks for.

use anyhow::{Context, Result, bail};
use kukla_model::oids::Names;
use kukla_model::registration::RegistrationKey;
use kukla_model::settings::{KeyType, Settings};
use kukla_model::{Value, yaml};
use kukla_ruby::format::to_s;
use kukla_system::disk;
use rcgen::{Attribute, CertificateParams, CustomExtension, DistinguishedName, DnType, KeyPair, RsaKeySize};
use rustls::pki_types::CertificateSigningRequestDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::asn1_rs::{Any, FromDer};

use super::tls;

const CHALLENGE_PASSWORD: &[u64] = &[1, 2, 840, 113_549, 1, 9, 7];
const EXTENSION_REQUEST: &[u64] = &[1, 2, 840, 113_549, 1, 9, 14];
const ALTERNATIVE_NAMES: &[u64] = &[2, 5, 29, 17];

pub(super) fn new_key(settings: &Settings) -> Result<KeyPair> {
    let rsa = |size| KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size);
    Ok(match (settings.key_type, settings.keylength, &*settings.named_curve) {
        (KeyType::Rsa, 2048, _) => rsa(RsaKeySize::_2048),
        (KeyType::Rsa, 3072, _) => rsa(RsaKeySize::_3072),
        (KeyType::Rsa, 4096, _) => rsa(RsaKeySize::_4096),
        (KeyType::Rsa, ..) => bail!("`keylength` must be 2048, 3072 or 4096"),
        (KeyType::Ec, _, "prime256v1") => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
        (KeyType::Ec, _, "secp384r1") => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384),
        (KeyType::Ec, ..) => bail!("`named_curve` must be prime256v1 or secp384r1"),
    }?)
}

/// The request in PEM form.
pub(super) fn new_request(settings: &Settings, registration: Option<&RegistrationKey>) -> Result<String> {
    let mut names: Vec<_> = settings.dns_alt_names.iter().map(|name| without_kind(name).to_owned()).collect();
    if !names.is_empty() && !names.iter().any(|name| *name == settings.certname) {
        names.push(settings.certname.to_string());
    }
    let mut parameters = CertificateParams::new(names).context("`dns_alt_names` has a bad name")?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, &*settings.certname);

    let mut wanted =
        Wanted::read(settings).with_context(|| format!("cannot use {}", settings.csr_attributes.display()))?;
    if let Some(key) = registration {
        wanted.attributes.retain(|(oid, _)| oid != CHALLENGE_PASSWORD);
        wanted.attributes.push((CHALLENGE_PASSWORD.into(), key.reveal()));
    }
    for (oid, text) in &wanted.extensions {
        let content = yasna::construct_der(|der| der.write_utf8_string(text));
        parameters.custom_extensions.push(CustomExtension::from_oid_content(oid, content));
    }
    let attributes = wanted.attributes.into_iter().map(|(oid, text)| attribute(oid, &text)).collect();
    let key = KeyPair::try_from(&tls::private_key(settings)?)?;
    Ok(parameters.serialize_request_with_attributes(&key, attributes)?.pem()?)
}

fn without_kind(name: &str) -> &str {
    name.strip_prefix("DNS:").or_else(|| name.strip_prefix("IP:")).unwrap_or(name)
}

/// Puppet marks any text as a PrintableString, and policy scripts expect that.
fn attribute(oid: Vec<u64>, text: &str) -> Attribute {
    let string = yasna::models::TaggedDerValue::from_tag_and_bytes(yasna::tags::TAG_PRINTABLESTRING, text.into());
    // rcgen wants an OID that lives for ever. A node makes few requests.
    Attribute {
        oid: oid.leak(),
        values: yasna::construct_der(|der| der.write_set(|set| set.next().write_tagged_der(&string))),
    }
}

/// The contents of `csr_attributes.yaml`.
#[derive(Default)]
struct Wanted {
    attributes: Vec<(Vec<u64>, String)>,
    extensions: Vec<(Vec<u64>, String)>,
}

impl Wanted {
    fn read(settings: &Settings) -> Result<Self> {
        let mut wanted = Self::default();
        let file = yaml::load(&disk::read(&settings.csr_attributes)?.unwrap_or_default())?;
        if !file.is_truthy() {
            return Ok(wanted);
        }
        let names = Names::load(&settings.trusted_oid_mapping_file)?;
        for (section, entries) in file.as_hash().context("it is not a hash")? {
            let list = match section.as_str() {
                Some("custom_attributes") => &mut wanted.attributes,
                Some("extension_requests") => &mut wanted.extensions,
                _ => bail!("{section:?} is neither `custom_attributes` nor `extension_requests`"),
            };
            for (name, value) in entries.as_hash().into_iter().flatten() {
                list.push((oid(&names, name)?, to_s(value).into()));
            }
        }
        Ok(wanted)
    }
}

fn oid(names: &Names, name: &Value) -> Result<Vec<u64>> {
    let name = to_s(name);
    if name == "challengePassword" {
        return Ok(CHALLENGE_PASSWORD.into());
    }
    let arcs = names.oid(&name).split('.').map(str::parse).collect::<Result<Vec<u64>, _>>().unwrap_or_default();
    match &*arcs {
        EXTENSION_REQUEST | ALTERNATIVE_NAMES => bail!("{name} cannot be set here"),
        [0..=2, 0..40, ..] => Ok(arcs),
        _ => bail!("`{name}` is neither an OID nor the short name of one"),
    }
}

/// Whether two requests differ only in their signatures.
pub(super) fn asks_the_same(first: &str, second: &str) -> bool {
    let content = |text: &str| {
        let der = CertificateSigningRequestDer::from_pem_slice(text.as_bytes()).ok()?;
        let (_, whole) = Any::from_der(&der).ok()?;
        Some(Any::from_der(whole.data).ok()?.1.data.to_vec())
    };
    content(first).is_some_and(|first| Some(first) == content(second))
}
