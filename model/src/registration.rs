//! A registration key: a secret that gets a node's certificate signed at once, and a pin of the CA that issues it.
//!
//! Its text is `kukla1-SECRET-PIN`, both in hexadecimal. An agent sends all of it as its request's challenge password,
//! which is why it holds only characters of an ASN.1 PrintableString.

use std::fmt;
use std::str::FromStr;

const PREFIX: &str = "kukla1-";

#[derive(Clone)]
pub struct RegistrationKey {
    pub secret: [u8; 16],
    /// SHA-256 of the whole body of `GET /puppet-ca/v1/certificate/ca`, like Puppet's `ca_fingerprint`.
    pub ca_fingerprint: [u8; 32],
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not a whole registration key; `kukla ca key` prints one that starts with `{PREFIX}`")]
pub struct MalformedKey;

impl RegistrationKey {
    /// Whether some text was meant as a key, whole or not, and so must be treated as a secret.
    pub fn resembles(text: &str) -> bool {
        text.trim_start().starts_with(PREFIX)
    }

    /// The key's text. There is no `Display`, so that a key cannot slip into a message.
    pub fn reveal(&self) -> String {
        format!("{PREFIX}{}-{}", hex::encode(self.secret), hex::encode(self.ca_fingerprint))
    }
}

impl FromStr for RegistrationKey {
    type Err = MalformedKey;

    fn from_str(text: &str) -> Result<Self, MalformedKey> {
        let (secret, pin) =
            text.trim().strip_prefix(PREFIX).and_then(|rest| rest.split_once('-')).ok_or(MalformedKey)?;
        Ok(Self {
            secret: hex::FromHex::from_hex(secret).map_err(|_| MalformedKey)?,
            ca_fingerprint: hex::FromHex::from_hex(pin).map_err(|_| MalformedKey)?,
        })
    }
}

impl fmt::Debug for RegistrationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RegistrationKey(redacted)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_survives_pasting_but_not_truncation() {
        let text = RegistrationKey { secret: [1; 16], ca_fingerprint: [2; 32] }.reveal();
        let key: RegistrationKey = format!(" {text}\r\n").parse().unwrap();
        assert_eq!((key.secret, key.ca_fingerprint), ([1; 16], [2; 32]));
        assert!(RegistrationKey::resembles(&text[..60]));
        assert_eq!(text[..60].parse::<RegistrationKey>().unwrap_err(), MalformedKey);
    }
}
