//! The master's own certificates.
//!
//! A master that is the CA has two. `hostcert` is Puppet's: RSA, for the agent on this machine, for PuppetDB and for
//! Puppet Server should the site go back. The listener has one of its own, with the same names and a P-256 key,
//! because signing a handshake with a large RSA key costs more than compiling a small catalog.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PRIVATE, PUBLIC};
use rcgen::{KeyPair, PublicKeyData};

use crate::ca::{Authority, new_rsa_key};
use crate::config::Config;
use crate::x509::{AltName, Certificate, Extension, Subject, to_pem};

/// The PEM text of what the listener presents.
#[derive(PartialEq, Eq)]
pub struct Identity {
    pub chain: String,
    pub private_key: String,
}

/// Brings `ssldir` up to date, issuing or renewing certificates if we are the CA.
pub fn refresh(config: &Config, authority: Option<&Authority>) -> Result<Identity> {
    let Config { settings, listener, .. } = config;
    if let Some(authority) = authority {
        // This comes first, since it stops at an `ssldir` that belongs to another CA.
        let host = host_certificate(config, authority)?;
        copy_public_files(settings, authority)?;
        if listener.certificate.as_ref().is_none_or(|path| *path == settings.hostcert) {
            return listener_identity(config, authority, &host);
        }
    }
    let hint = "a master whose CA is off needs a certificate from the master that is the CA: run an agent here first";
    let mut chain = disk::require(listener.certificate.as_ref().unwrap_or(&settings.hostcert)).context(hint)?;
    let certificate = Certificate::from_pem(&chain)?;
    if certificate.is_due_for_renewal() {
        tracing::warn!("the master's certificate expires at {}; replace its file before then", certificate.not_after);
    }
    if let Some(path) = &listener.chain {
        chain = format!("{chain}\n{}", disk::require(path)?);
    }
    Ok(Identity { chain, private_key: disk::require(listener.private_key.as_ref().unwrap_or(&settings.hostprivkey))? })
}

fn host_certificate(config: &Config, authority: &Authority) -> Result<Certificate> {
    let settings = &config.settings;
    let subject = match disk::read(&settings.hostcert)? {
        Some(text) => {
            let path = settings.hostcert.display();
            let existing = Certificate::from_pem(&text).with_context(|| path.to_string())?;
            ensure!(
                existing.is_signed_by(authority.certificate()),
                "{path} was issued by another CA than this master's"
            );
            if !existing.is_due_for_renewal() || authority.is_revoked(&existing)? {
                return Ok(existing);
            }
            existing.subject
        }
        None => Subject {
            name: settings.certname.clone(),
            public_key: host_key(settings)?,
            alt_names: config.own_names(),
            extensions: vec![Extension::cli_auth()],
        },
    };
    let certificate = authority.certify_master(&subject)?;
    disk::write(&settings.hostpubkey, to_pem("PUBLIC KEY", &subject.public_key), PUBLIC)?;
    disk::write(&settings.hostcert, certificate.pem(), PUBLIC)?;
    Ok(certificate)
}

/// Returns the public half.
fn host_key(settings: &Settings) -> Result<Vec<u8>> {
    let key = match disk::read(&settings.hostprivkey)? {
        Some(text) => KeyPair::from_pem(&text).with_context(|| settings.hostprivkey.display().to_string())?,
        None => {
            let key = new_rsa_key()?;
            disk::write(&settings.hostprivkey, key.serialize_pem(), PRIVATE)?;
            key
        }
    };
    Ok(key.subject_public_key_info())
}

/// Key and certificate share a file, so that no crash can part them.
pub fn listener_file(settings: &Settings, name: &str) -> PathBuf {
    settings.privatekeydir.join(format!("{name}.listener"))
}

fn listener_identity(config: &Config, authority: &Authority, host: &Certificate) -> Result<Identity> {
    let name = &config.settings.certname;
    let path = listener_file(&config.settings, name);
    let mut alt_names = [config.own_names(), host.subject.alt_names.clone()].concat();
    alt_names.push(AltName::Dns(host.subject.name.clone()));
    alt_names.sort();
    alt_names.dedup();
    let stored = disk::read(&path)?.and_then(|text| Some((Certificate::from_pem(&text).ok()?, text)));
    let text = match stored {
        Some((certificate, text))
            if certificate.subject.alt_names == alt_names
                && certificate.is_signed_by(authority.certificate())
                && !certificate.is_due_for_renewal()
                && !authority.is_revoked(&certificate)? =>
        {
            text
        }
        _ => {
            let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let public_key = key.subject_public_key_info();
            let subject = Subject { name: name.clone(), public_key, alt_names, extensions: Vec::new() };
            let text = authority.issue_for_listener(&subject)?.pem() + &key.serialize_pem();
            disk::write(&path, &text, PRIVATE)?;
            text
        }
    };
    Ok(Identity { chain: text.clone(), private_key: text })
}

/// The agent on this machine reads these. A `localcacert` that has our certificate may have others too, and stays.
fn copy_public_files(settings: &Settings, authority: &Authority) -> Result<()> {
    let trusted = Certificate::all_in(&disk::read(&settings.localcacert)?.unwrap_or_default()).unwrap_or_default();
    if !trusted.iter().any(|certificate| certificate.der == authority.certificate().der) {
        disk::write(&settings.localcacert, authority.bundle(), PUBLIC)?;
    }
    let lists = authority.revocations()?.pem;
    if disk::read(&settings.hostcrl)?.as_ref() != Some(&lists) {
        disk::write(&settings.hostcrl, lists, PUBLIC)?;
    }
    Ok(())
}
