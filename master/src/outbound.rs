//! The master as an HTTPS client, of PuppetDB and of the `http` report processor's server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kukla_model::settings::Settings;
use kukla_system::{disk, tls};
use parking_lot::Mutex;
use reqwest::blocking::Client;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

pub struct Outbound {
    settings: Arc<Settings>,
    credentials: Credentials,
    trust: Trust,
    timeout: Duration,
    /// With the certificate that it was made for, so that a renewed one takes its place.
    client: Mutex<Option<(String, Client)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Credentials {
    None,
    HostCertificate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    PuppetCa,
    SystemToo,
}

impl Outbound {
    pub fn new(settings: &Arc<Settings>, credentials: Credentials, trust: Trust, timeout: Duration) -> Self {
        Self { settings: settings.clone(), credentials, trust, timeout, client: Mutex::default() }
    }

    pub fn get(&self) -> Result<Client> {
        let own = match self.credentials {
            Credentials::None => String::new(),
            Credentials::HostCertificate => disk::require(&self.settings.hostcert)?,
        };
        let mut slot = self.client.lock();
        match &*slot {
            Some((known, client)) if *known == own => Ok(client.clone()),
            _ => Ok(self.build(&own).map(|client| slot.insert((own, client)))?.1.clone()),
        }
    }

    fn build(&self, own: &str) -> Result<Client> {
        let authorities = tls::from_pem(&disk::require(&self.settings.localcacert)?)?;
        let trust = match self.trust {
            Trust::PuppetCa => tls::Trust::in_each(authorities)?,
            Trust::SystemToo => tls::Trust::in_system_and(authorities)?,
        };
        let identity = match self.credentials {
            Credentials::None => None,
            Credentials::HostCertificate => {
                let key = PrivateKeyDer::from_pem_slice(disk::require(&self.settings.hostprivkey)?.as_bytes())?;
                Some(tls::identity(own, key)?)
            }
        };
        client(tls::client(trust, identity)?, self.timeout)
    }
}

/// A client that shows the key and the first certificate of some PEM text, and trusts the certificates after that.
pub fn with_credential(pem: &str, timeout: Duration) -> Result<Client> {
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok().context("it holds no private key")?;
    let authorities = tls::from_pem(pem)?.split_off(1);
    ensure!(!authorities.is_empty(), "it lacks the CA's certificate");
    client(tls::client(tls::Trust::in_each(authorities)?, Some(tls::identity(pem, key)?))?, timeout)
}

fn client(tls: rustls::ClientConfig, timeout: Duration) -> Result<Client> {
    Ok(Client::builder().no_proxy().timeout(timeout).tls_backend_preconfigured(tls).build()?)
}
