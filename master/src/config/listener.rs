//! Where and how the master listens, from Puppet Server's `webserver.conf` or else from `puppet.conf`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use kukla_model::settings::Settings;
use rustls::{SupportedProtocolVersion, version};

use super::section::Section;

pub struct Listener {
    pub host: String,
    pub port: u16,
    pub certificate: Option<PathBuf>,
    pub private_key: Option<PathBuf>,
    pub chain: Option<PathBuf>,
    /// The authorities whose certificates nodes may show, and their revocation lists.
    pub authorities: Option<PathBuf>,
    pub revocations: Option<PathBuf>,
    pub needs_certificate: bool,
    pub protocols: Vec<&'static SupportedProtocolVersion>,
    pub compresses: bool,
}

impl Listener {
    /// A flag outranks `webserver.conf`, which outranks `puppet.conf`, as Puppet Server never looked there.
    pub(super) fn read(section: Section<'_>, settings: &Settings) -> Result<Self> {
        let is_default =
            |(name, server): &(&str, Section<'_>)| *name == "default" || server.0["default-server"] == "true";
        let server = section.entries().find(is_default).map_or(section, |(_, server)| server);
        if let Some(key) = ["port", "keystore", "truststore"].into_iter().find(|key| server.has(key)) {
            bail!("`{key}` is not supported: the master speaks only TLS, with PEM files");
        }
        let host = server.text("ssl-host")?.filter(|_| !settings.is_flag("bindaddress"));
        let is_port_a_flag = settings.is_flag("serverport") || settings.is_flag("masterport");
        Ok(Self {
            host: host.unwrap_or(&settings.bindaddress).replace('*', "0.0.0.0"),
            port: server.parsed("ssl-port")?.filter(|_| !is_port_a_flag).unwrap_or(settings.serverport),
            certificate: server.parsed("ssl-cert")?,
            private_key: server.parsed("ssl-key")?,
            chain: server.parsed("ssl-cert-chain")?,
            authorities: server.parsed("ssl-ca-cert")?,
            revocations: server.parsed("ssl-crl-path")?,
            needs_certificate: match server.text("client-auth")? {
                None | Some("want") => false,
                Some("need") => true,
                Some(other) => bail!("`client-auth` must be `want` or `need`, not `{other}`"),
            },
            protocols: protocols(&server.inner("ssl-protocols").texts()?.join(","))?,
            compresses: server.flag("gzip-enable")? != Some(false),
        })
    }
}

fn protocols(listed: &str) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let known = [("TLSv1.3", &version::TLS13), ("TLSv1.2", &version::TLS12)].into_iter();
    let chosen: Vec<_> = known.filter(|(name, _)| listed.is_empty() || listed.contains(name)).map(|it| it.1).collect();
    ensure!(!chosen.is_empty(), "`ssl-protocols` must include TLSv1.2 or TLSv1.3");
    Ok(chosen)
}
