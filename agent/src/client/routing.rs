//! Chooses a server: from SRV records, else from `server_list`, else `server`.

use anyhow::{Context, Result, bail};
use kukla_model::Str;
use kukla_model::settings::Settings;
use reqwest::{Method, Url};

use super::http::{Http, send_once};
use super::srv;

const MAIN_SERVICE: &str = "_x-puppet";
/// Anyone may ask for it.
pub(super) const STATUS_ROUTE: &str = "status/v1/simple/server";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Server {
    pub host: Str,
    pub port: u16,
}

/// What may have a server of its own.
#[derive(Clone, Copy)]
pub(super) enum Service {
    Ca,
    Report,
}

impl Server {
    /// Reads `host`, `host:port` or `[::1]:port`.
    pub fn parse(text: &str, default_port: u16) -> Result<Self> {
        Ok(match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => {
                Self { host: host.into(), port: port.parse().with_context(|| format!("`{text}` has a bad port"))? }
            }
            None => Self { host: text.into(), port: default_port },
        })
    }

    /// Each segment of the path is escaped, so no name can reach into the query.
    pub fn url(&self, path: &str) -> Result<Url> {
        let mut url = Url::parse(&format!("https://{self}")).with_context(|| format!("`{self}` is not a server"))?;
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path.split('/'));
        }
        Ok(url)
    }

    /// A master that is starting, stopping or broken says so with a status in the 500s.
    fn is_usable(&self, http: &Http) -> bool {
        let answer = self.url(STATUS_ROUTE).and_then(|url| send_once(http.request(Method::GET, url)));
        match answer.map(|response| response.status()) {
            Ok(status) if !status.is_server_error() => return true,
            Ok(status) => tracing::warn!("Passing over {self}, which answered {status}"),
            Err(error) => tracing::warn!("Passing over a server: {error:#}"),
        }
        false
    }
}

impl std::fmt::Display for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.host.parse::<std::net::Ipv6Addr>() {
            Ok(address) => write!(f, "[{address}]:{}", self.port),
            Err(_) => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

pub(super) fn main_server(http: &Http, settings: &Settings) -> Result<Server> {
    if let Some(server) = advertised(http, settings, MAIN_SERVICE) {
        return Ok(server);
    }
    if let Some(server) = sole_server(settings) {
        return Ok(server);
    }
    for entry in &settings.server_list {
        let server = Server::parse(entry, settings.serverport)?;
        if server.is_usable(http) {
            return Ok(server);
        }
    }
    bail!("no server in `server_list` works")
}

/// All that [`main_server`] may choose, in its order. None is asked whether it works.
pub(super) fn main_servers(settings: &Settings) -> Result<Vec<Server>> {
    let advertised = srv_name(settings, MAIN_SERVICE).and_then(|name| srv::look_up(&name).ok());
    let mut servers = advertised.unwrap_or_default();
    match sole_server(settings) {
        Some(server) => servers.push(server),
        None => {
            for entry in &settings.server_list {
                servers.push(Server::parse(entry, settings.serverport)?);
            }
        }
    }
    Ok(servers)
}

/// As in Puppet, `--server` sets the list aside.
fn sole_server(settings: &Settings) -> Option<Server> {
    let is_sole = settings.server_list.is_empty() || settings.is_flag("server") && !settings.is_flag("server_list");
    is_sole.then(|| Server { host: settings.server.clone(), port: settings.serverport })
}

/// The server of a service, unless that is simply the main one.
pub(super) fn own_server(http: &Http, settings: &Settings, service: Service) -> Option<Server> {
    let (name, host, port) = match service {
        Service::Ca => ("ca", &settings.ca_server, settings.ca_port),
        Service::Report => ("report", &settings.report_server, settings.report_port),
    };
    let is_given = ["server", "port"].iter().any(|part| settings.is_given(&format!("{name}_{part}")));
    advertised(http, settings, &format!("_x-puppet-{name}"))
        .or_else(|| is_given.then(|| Server { host: host.clone(), port }))
}

pub(super) fn ca_server(http: &Http, settings: &Settings) -> Result<Server> {
    own_server(http, settings, Service::Ca).map_or_else(|| main_server(http, settings), Ok)
}

fn advertised(http: &Http, settings: &Settings, service: &str) -> Option<Server> {
    let name = srv_name(settings, service)?;
    let servers = srv::look_up(&name).inspect_err(|error| tracing::warn!("Could not look up {name}: {error:#}"));
    servers.ok()?.into_iter().find(|server| server.is_usable(http))
}

fn srv_name(settings: &Settings, service: &str) -> Option<String> {
    let domain = settings.srv_domain.as_ref().filter(|_| settings.use_srv_records)?;
    Some(format!("{service}._tcp.{domain}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_reach_into_the_query() {
        let url = |server| Server::parse(server, 8140).unwrap().url("a b/c?d#e%41").unwrap().to_string();
        assert_eq!(url("puppet"), "https://puppet:8140/a%20b/c%3Fd%23e%2541");
        assert_eq!(url("[::1]:81"), "https://[::1]:81/a%20b/c%3Fd%23e%2541");
    }
}
