//! Which requests go through a proxy. As in Puppet, the variables `http_proxy` and `no_proxy` come before the
//! settings, and cover HTTPS too.

use anyhow::{Context, Result};
use kukla_model::settings::Settings;
use regex::Regex;
use reqwest::{NoProxy, Proxy, Url};

pub(super) fn configured(settings: &Settings) -> Result<Option<Proxy>> {
    let variable = |name: &str| std::env::var(name).or_else(|_| std::env::var(name.to_uppercase())).ok();
    let address = match variable("http_proxy").filter(|address| !address.is_empty()) {
        Some(address) if address.contains("://") => address,
        Some(address) => format!("http://{address}"),
        None if matches!(&*settings.http_proxy_host, "none" | "") => return Ok(None),
        None => format!("http://{}:{}", settings.http_proxy_host, settings.http_proxy_port),
    };
    // It may hold a password, so the error does not quote it.
    let address = Url::parse(&address).ok().context("the address of the HTTP proxy is not a URL")?;
    let direct = variable("no_proxy").unwrap_or_else(|| settings.no_proxy.join(","));
    let (networks, hosts): (Vec<_>, Vec<_>) = direct.split(',').map(str::trim).partition(|entry| is_network(entry));
    let hosts = DirectHosts::new(&hosts)?;
    let mut proxy = Proxy::custom(move |url| (!hosts.include(url)).then(|| address.clone()));
    if settings.http_proxy_user != "none" {
        proxy = proxy.basic_auth(&settings.http_proxy_user, settings.http_proxy_password.reveal());
    }
    Ok(Some(proxy.no_proxy(NoProxy::from_string(&networks.join(",")))))
}

fn is_network(entry: &str) -> bool {
    entry.contains('/') || entry.parse::<std::net::Ipv6Addr>().is_ok()
}

/// Each is the end of a host's name, in which `*` stands for anything, and perhaps a port.
struct DirectHosts(Vec<Regex>);

impl DirectHosts {
    fn new(entries: &[&str]) -> Result<Self> {
        let mut patterns = Vec::new();
        for entry in entries.iter().filter(|entry| !matches!(**entry, "" | "none")) {
            let any_port = if entry.contains(':') { "" } else { ":[0-9]+" };
            let pattern = regex::escape(&entry.to_ascii_lowercase()).replace(r"\*", ".*");
            patterns.push(Regex::new(&format!("{pattern}{any_port}$"))?);
        }
        Ok(Self(patterns))
    }

    fn include(&self, url: &Url) -> bool {
        let server = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        self.0.iter().any(|pattern| pattern.is_match(&server))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_direct_host_may_have_a_port_and_wildcards() {
        let hosts = DirectHosts::new(&["puppet:8140", ".Example.com", "10.1.*", "files:443", ""]).unwrap();
        let is_direct = |url: &str| hosts.include(&url.parse().unwrap());
        for url in ["https://puppet:8140", "http://a.example.com:81", "https://10.1.2.3", "https://files/x"] {
            assert!(is_direct(url), "{url}");
        }
        for url in ["https://puppet:8141", "https://puppet", "http://example.com", "http://files", "http://10.2.1.1"] {
            assert!(!is_direct(url), "{url}");
        }
    }
}
