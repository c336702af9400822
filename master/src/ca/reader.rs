//! The credential of a reader, who may ask the master what it knows of the nodes, and nothing else.

use std::time::Duration;

use anyhow::Result;
use rcgen::{KeyPair, PublicKeyData};

use super::{Authority, Purpose, set_holder};
use crate::refuse;
use crate::x509::{Extension, Subject, check_name};

impl Authority {
    /// All that the reader needs, as PEM: its key, its certificate, and the CA's. The key is kept nowhere.
    pub fn create_reader(&self, name: &str, ttl: Option<Duration>) -> Result<String> {
        check_name(name)?;
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let (public_key, extensions) = (key.subject_public_key_info(), vec![Extension::reader()]);
        let subject = Subject { name: name.into(), public_key, extensions, ..Subject::default() };
        let certificate = self.change_name(name, |sql| {
            if super::holder(sql, name)?.is_some() || super::enrolment::waiting(sql, name)?.is_some() {
                refuse!(
                    CONFLICT,
                    "{name} already has a certificate or a request; `kukla ca clean {name}` frees the name"
                );
            }
            let certificate = self.issue(sql, &subject, Purpose::Reader, ttl.unwrap_or(self.config.settings.ca_ttl))?;
            set_holder(sql, &certificate, super::enrolment::NO_CONFIGURATIONS)?;
            Ok(certificate)
        })?;
        Ok(key.serialize_pem() + &certificate.pem() + self.bundle())
    }
}
