//! The master as an HTTPS client, of PuppetDB and of the `http` report processor's server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kukla_model::settings::Settings;
use kukla_system::disk;
use parking_lot::Mutex;
use reqwest::blocking::Client;
use reqwest::{Certificate, Identity};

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
        let authorities = Certificate::from_pem_bundle(disk::require(&self.settings.localcacert)?.as_bytes())?;
        let mut builder = Client::builder().no_proxy().timeout(self.timeout);
        builder = match self.trust {
            Trust::PuppetCa => builder.tls_certs_only(authorities),
            Trust::SystemToo => builder.tls_certs_merge(authorities),
        };
        if self.credentials == Credentials::HostCertificate {
            let key = disk::require(&self.settings.hostprivkey)?;
            builder = builder.identity(Identity::from_pem(format!("{key}\n{own}").as_bytes())?);
        }
        Ok(builder.build()?)
    }
}
