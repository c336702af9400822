//! Encrypts a bundle to the keys of certificates.
//!
//! The content is encrypted once, with AES-256-GCM under a fresh key. Each reader gets that key by RSA-OAEP or, if its
//! own is on a curve, by HPKE (RFC 9180). Only the signature around all this tells who made it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use aws_lc_rs::aead::{AES_256_GCM, Aad, Nonce, RandomizedNonceKey};
use aws_lc_rs::encoding::{AsBigEndian, AsDer, EcPrivateKeyBin, Pkcs8V1Der};
use aws_lc_rs::{agreement, rand, rsa};
use kukla_model::Str;
use kukla_model::settings::Settings;
use rustls::crypto::aws_lc_rs::hpke;
use rustls::crypto::hpke::{EncapsulatedSecret, Hpke, HpkePublicKey};
use rustls::pki_types::PrivateKeyDer;
use serde::{Deserialize, Serialize};
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384, OID_NIST_EC_P521, OID_PKCS1_RSAENCRYPTION};
use x509_parser::parse_x509_certificate;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};

use super::{Bytes, sha256};
use crate::client::tls;

const LABEL: &[u8] = b"kukla named configuration key";

/// A machine that is to be able to read secrets.
#[derive(Clone)]
pub struct Reader {
    pub name: Str,
    /// A DER SubjectPublicKeyInfo.
    pub public_key: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sealed {
    /// By the SHA-256 of each reader's public key, which stays the same when its certificate is renewed.
    keys: BTreeMap<String, WrappedKey>,
    nonce: Bytes,
    ciphertext: Bytes,
}

#[derive(Serialize, Deserialize)]
struct WrappedKey {
    /// HPKE's `enc`. Empty for RSA.
    encapsulated: Bytes,
    ciphertext: Bytes,
}

enum Scheme {
    Oaep,
    Hpke { suite: &'static dyn Hpke, curve: &'static agreement::Algorithm, point: HpkePublicKey },
}

impl Sealed {
    pub fn new(name: &str, mut content: Vec<u8>, readers: &[Reader]) -> Result<Self> {
        let mut key = [0; 32];
        rand::fill(&mut key)?;
        let cipher = RandomizedNonceKey::new(&AES_256_GCM, &key)?;
        let nonce = cipher.seal_in_place_append_tag(Aad::from(name), &mut content)?;
        let wrap = |reader: &Reader| {
            let wrapped = reader.wrap(&key).with_context(|| format!("could not encrypt to {}", reader.name))?;
            Ok((reader.id(), wrapped))
        };
        let keys = readers.iter().map(wrap).collect::<Result<_>>()?;
        Ok(Self { keys, nonce: Bytes(nonce.as_ref().to_vec()), ciphertext: Bytes(content) })
    }

    /// Whether these, and no others, can read it.
    pub fn is_for(&self, readers: &[Reader]) -> bool {
        let ids: std::collections::BTreeSet<_> = readers.iter().map(Reader::id).collect();
        ids.iter().eq(self.keys.keys())
    }

    pub fn open(mut self, name: &str, settings: &Settings) -> Result<Vec<u8>> {
        let reader = Reader::this_machine(settings)?;
        let wrapped = self.keys.get(&reader.id()).context(
            "its secrets are not encrypted to this node, which either may not pull it or enrolled after it was published",
        )?;
        let mut decrypt = || -> Result<Vec<u8>> {
            let key = reader.recover(wrapped, &tls::private_key(settings)?)?;
            let nonce = Nonce::try_assume_unique_for_key(&self.nonce.0)?;
            let cipher = RandomizedNonceKey::new(&AES_256_GCM, &key)?;
            Ok(cipher.open_in_place(nonce, Aad::from(name), &mut self.ciphertext.0)?.to_vec())
        };
        decrypt().with_context(|| format!("it cannot be decrypted with {}", settings.hostprivkey.display()))
    }
}

impl Reader {
    pub(super) fn this_machine(settings: &Settings) -> Result<Self> {
        let der = tls::own_certificate(settings)?;
        let public_key = parse_x509_certificate(&der)?.1.public_key().raw.to_vec();
        Ok(Self { name: settings.certname.clone(), public_key })
    }

    fn id(&self) -> String {
        sha256(&self.public_key)
    }

    fn scheme(&self) -> Result<Scheme> {
        let (_, key) = SubjectPublicKeyInfo::from_der(&self.public_key)?;
        let curve = key.algorithm.parameters.as_ref().and_then(|parameters| parameters.as_oid().ok());
        let (suite, curve): (&'static dyn Hpke, _) = match curve {
            _ if key.algorithm.algorithm == OID_PKCS1_RSAENCRYPTION => return Ok(Scheme::Oaep),
            Some(it) if it == OID_EC_P256 => (hpke::DH_KEM_P256_HKDF_SHA256_AES_256, &agreement::ECDH_P256),
            Some(it) if it == OID_NIST_EC_P384 => (hpke::DH_KEM_P384_HKDF_SHA384_AES_256, &agreement::ECDH_P384),
            Some(it) if it == OID_NIST_EC_P521 => (hpke::DH_KEM_P521_HKDF_SHA512_AES_256, &agreement::ECDH_P521),
            _ => bail!("its key is neither RSA nor on the curve P-256, P-384 or P-521"),
        };
        Ok(Scheme::Hpke { suite, curve, point: HpkePublicKey(key.subject_public_key.data.to_vec()) })
    }

    fn wrap(&self, key: &[u8]) -> Result<WrappedKey> {
        let (encapsulated, ciphertext) = match self.scheme()? {
            Scheme::Oaep => {
                let public = rsa::OaepPublicEncryptingKey::new(rsa::PublicEncryptingKey::from_der(&self.public_key)?)?;
                let mut room = vec![0; public.ciphertext_size()];
                (Vec::new(), public.encrypt(&rsa::OAEP_SHA256_MGF1SHA256, key, &mut room, Some(LABEL))?.to_vec())
            }
            Scheme::Hpke { suite, point, .. } => {
                let (encapsulated, ciphertext) = suite.seal(LABEL, &[], key, &point)?;
                (encapsulated.0, ciphertext)
            }
        };
        Ok(WrappedKey { encapsulated: Bytes(encapsulated), ciphertext: Bytes(ciphertext) })
    }

    fn recover(&self, wrapped: &WrappedKey, private: &PrivateKeyDer) -> Result<Vec<u8>> {
        let ciphertext = &wrapped.ciphertext.0;
        Ok(match self.scheme()? {
            Scheme::Oaep => {
                let private = rsa::OaepPrivateDecryptingKey::new(rsa_key(private)?)?;
                let mut room = vec![0; private.min_output_size()];
                private.decrypt(&rsa::OAEP_SHA256_MGF1SHA256, ciphertext, &mut room, Some(LABEL))?.to_vec()
            }
            Scheme::Hpke { suite, curve, .. } => {
                let private = agreement::PrivateKey::from_private_key_der(curve, private.secret_der())?;
                let scalar: EcPrivateKeyBin = private.as_be_bytes()?;
                let encapsulated = EncapsulatedSecret(wrapped.encapsulated.0.clone());
                suite.open(&encapsulated, LABEL, &[], ciphertext, &scalar.as_ref().to_vec().into())?
            }
        })
    }
}

/// Puppet writes RSA keys as PKCS #1.
fn rsa_key(key: &PrivateKeyDer) -> Result<rsa::PrivateDecryptingKey> {
    if let PrivateKeyDer::Pkcs1(_) = key {
        let converted: Pkcs8V1Der = rsa::KeyPair::from_der(key.secret_der())?.as_der()?;
        return Ok(rsa::PrivateDecryptingKey::from_pkcs8(converted.as_ref())?);
    }
    Ok(rsa::PrivateDecryptingKey::from_pkcs8(key.secret_der())?)
}

#[cfg(test)]
mod tests {
    use rcgen::{KeyPair, PublicKeyData, RsaKeySize};

    use super::*;

    fn holder(pair: &KeyPair) -> (Reader, PrivateKeyDer<'static>) {
        let reader = Reader { name: "web1".into(), public_key: pair.subject_public_key_info() };
        (reader, PrivateKeyDer::Pkcs8(pair.serialize_der().into()))
    }

    #[test]
    fn a_key_on_any_curve_recovers_only_what_is_meant_for_it() {
        for curve in [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_ECDSA_P384_SHA384, &rcgen::PKCS_ECDSA_P521_SHA512] {
            let [(reader, private), (_, other)] = [(); 2].map(|()| holder(&KeyPair::generate_for(curve).unwrap()));
            let wrapped = reader.wrap(b"key").unwrap();
            assert_eq!(reader.recover(&wrapped, &private).unwrap(), b"key");
            assert!(reader.recover(&wrapped, &other).is_err());
        }
    }

    #[test]
    fn an_rsa_key_may_be_in_either_form() {
        let (reader, pkcs8) = holder(&KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, RsaKeySize::_2048).unwrap());
        let pkcs1 = yasna::parse_der(pkcs8.secret_der(), |info| {
            info.read_sequence(|fields| {
                let (_version, _algorithm) = (fields.next().read_der()?, fields.next().read_der()?);
                fields.next().read_bytes()
            })
        });
        let wrapped = reader.wrap(b"key").unwrap();
        for private in [PrivateKeyDer::Pkcs1(pkcs1.unwrap().into()), pkcs8] {
            assert_eq!(reader.recover(&wrapped, &private).unwrap(), b"key");
        }
    }

    #[test]
    fn a_key_that_cannot_encrypt_is_named() {
        let (reader, _) = holder(&KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap());
        let error = Sealed::new("web", Vec::new(), &[reader]).err().unwrap();
        assert!(format!("{error:#}").starts_with("could not encrypt to web1: its key is neither RSA"));
    }
}
