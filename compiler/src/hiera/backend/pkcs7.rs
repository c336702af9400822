//! Opens the PKCS#7 envelopes of hiera-eyaml: an AES-CBC key, wrapped with RSA and PKCS#1 v1.5 padding.

use aws_lc_rs::cipher::{self, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
use yasna::models::ObjectIdentifier;
use yasna::{ASN1Result, BERReader, BERReaderSeq, Tag};

use crate::{Error, Result, bail};

/// What the identifiers of the modes of AES start with (RFC 3565).
const AES: &[u64] = &[2, 16, 840, 1, 101, 3, 4, 1];

pub struct PrivateKey(Pkcs1PrivateDecryptingKey);

impl PrivateKey {
    /// Reads a key in PKCS#1, as `eyaml createkeys` writes it, or in PKCS#8, as `openssl` does.
    pub fn from_pem(text: &str) -> Result<Self> {
        let parse = || {
            let block = pem::parse_many(text).ok()?.into_iter().find(|block| block.tag().ends_with("PRIVATE KEY"))?;
            let key = match block.tag() {
                "RSA PRIVATE KEY" => {
                    PrivateDecryptingKey::from_pkcs8(KeyPair::from_der(block.contents()).ok()?.as_der().ok()?.as_ref())
                }
                _ => PrivateDecryptingKey::from_pkcs8(block.contents()),
            };
            Pkcs1PrivateDecryptingKey::new(key.ok()?).ok()
        };
        parse().map(Self).ok_or_else(|| Error::new("an eyaml key must be an unencrypted RSA key of 2048 to 8192 bits"))
    }

    pub fn decrypt(&self, envelope: &[u8]) -> Result<Vec<u8>> {
        let Ok(envelope) = yasna::parse_ber(envelope, Envelope::read) else {
            bail!("an eyaml value is not a PKCS#7 envelope; was it cut short?");
        };
        let algorithm = match envelope.cipher.components().strip_prefix(AES) {
            Some([2]) => &cipher::AES_128,
            Some([22]) => &cipher::AES_192,
            Some([42]) => &cipher::AES_256,
            _ => bail!("an eyaml value uses the cipher {}; only AES-CBC is supported", envelope.cipher),
        };
        let opened = envelope.wrapped_keys.iter().find_map(|wrapped| {
            let mut buffer = vec![0; self.0.min_output_size()];
            let content_key = self.0.decrypt(wrapped, &mut buffer).ok()?;
            envelope.decrypt(UnboundCipherKey::new(algorithm, content_key).ok()?)
        });
        opened
            .ok_or_else(|| Error::new("an eyaml value cannot be decrypted: it is damaged, or was made for another key"))
    }
}

/// The `EnvelopedData` of RFC 2315.
struct Envelope {
    /// The key of the content, once for each recipient.
    wrapped_keys: Vec<Vec<u8>>,
    cipher: ObjectIdentifier,
    /// Still encoded, since each cipher has its own form.
    cipher_parameters: Vec<u8>,
    content: Vec<u8>,
}

impl Envelope {
    fn read(content_info: BERReader<'_, '_>) -> ASN1Result<Self> {
        content_info.read_sequence(|fields| {
            let _content_type = fields.next().read_oid()?;
            fields.next().read_tagged(Tag::context(0), |data| data.read_sequence(Self::read_fields))
        })
    }

    fn read_fields(fields: &mut BERReaderSeq<'_, '_>) -> ASN1Result<Self> {
        let _version = fields.next().read_u8()?;
        let recipients = fields.next().collect_set_of(|recipient| recipient.read_der())?;
        // Recipients of other kinds have no RSA key.
        let wrapped_keys = recipients.iter().flat_map(|recipient| yasna::parse_ber(recipient, wrapped_key)).collect();
        fields.next().read_sequence(|fields| {
            let _content_type = fields.next().read_oid()?;
            let (cipher, cipher_parameters) =
                fields.next().read_sequence(|cipher| Ok((cipher.next().read_oid()?, cipher.next().read_der()?)))?;
            let content = fields.next().read_tagged_implicit(Tag::context(0), |content| content.read_bytes())?;
            Ok(Self { wrapped_keys, cipher, cipher_parameters, content })
        })
    }

    fn decrypt(&self, key: UnboundCipherKey) -> Option<Vec<u8>> {
        let vector = yasna::parse_ber(&self.cipher_parameters, |vector| vector.read_bytes()).ok()?;
        let vector: [u8; 16] = vector.try_into().ok()?;
        let mut buffer = self.content.clone();
        let cipher = PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?;
        Some(cipher.decrypt(&mut buffer, DecryptionContext::Iv128(vector.into())).ok()?.to_vec())
    }
}

fn wrapped_key(recipient: BERReader<'_, '_>) -> ASN1Result<Vec<u8>> {
    recipient.read_sequence(|fields| {
        let _version = fields.next().read_u8()?;
        let _certificate = fields.next().read_der()?;
        let _algorithm = fields.next().read_der()?;
        fields.next().read_bytes()
    })
}
