//! Opens the PKCS#7 envelopes of hiera-eyaml: an AES-CBC key, wrapped with RSA and PKCS#1 v1.5 padding.

use aws_lc_rs::cipher::{self, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey};
use cms::content_info::ContentInfo;
use cms::enveloped_data::{EncryptedContentInfo, EnvelopedData, RecipientInfo};
use der::Decode;
use der::oid::db::rfc5911::{ID_AES_128_CBC, ID_AES_192_CBC, ID_AES_256_CBC};

use crate::{Error, Result, bail};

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
        let parsed = ContentInfo::from_der(envelope).and_then(|info| info.content.decode_as::<EnvelopedData>());
        let Ok(EnvelopedData { recip_infos, encrypted_content: content, .. }) = parsed else {
            bail!("an eyaml value is not a PKCS#7 envelope; was it cut short?");
        };
        let algorithm = match content.content_enc_alg.oid {
            ID_AES_128_CBC => &cipher::AES_128,
            ID_AES_192_CBC => &cipher::AES_192,
            ID_AES_256_CBC => &cipher::AES_256,
            other => bail!("an eyaml value uses the cipher {other}; only AES-CBC is supported"),
        };
        let opened = recip_infos.0.iter().find_map(|recipient| {
            let RecipientInfo::Ktri(recipient) = recipient else { return None };
            let mut buffer = vec![0; self.0.min_output_size()];
            let content_key = self.0.decrypt(recipient.enc_key.as_bytes(), &mut buffer).ok()?;
            decrypt_content(&content, UnboundCipherKey::new(algorithm, content_key).ok()?)
        });
        opened
            .ok_or_else(|| Error::new("an eyaml value cannot be decrypted: it is damaged, or was made for another key"))
    }
}

fn decrypt_content(content: &EncryptedContentInfo, key: UnboundCipherKey) -> Option<Vec<u8>> {
    let vector: [u8; 16] = content.content_enc_alg.parameters.as_ref()?.value().try_into().ok()?;
    let mut buffer = content.encrypted_content.as_ref()?.as_bytes().to_vec();
    let cipher = PaddedBlockDecryptingKey::cbc_pkcs7(key).ok()?;
    Some(cipher.decrypt(&mut buffer, DecryptionContext::Iv128(vector.into())).ok()?.to_vec())
}
