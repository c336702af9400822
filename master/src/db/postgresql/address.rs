//! `database_url`, as libpq reads it: a URL, or `name=value` pairs. No error quotes it, since it may hold a password.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::Map;
use kukla_system::disk;
use percent_encoding::percent_decode_str;
use regex::Regex;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Check, Tls};

const DEFAULT_SOCKET_FOLDER: &str = "/var/run/postgresql";
const DEFAULT_PORT: u16 = 5432;

/// What the driver lacks, with the values that ask for nothing.
const UNSUPPORTED: [(&str, &[&str]); 8] = [
    ("gssencmode", &["disable", "prefer"]),
    ("gssdelegation", &["0"]),
    ("replication", &["0", "false", "no", "off"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("sslcertmode", &["allow"]),
    ("sslpassword", &[]),
    ("min_protocol_version", &["3.0"]),
];
/// They change no result: text is always exchanged as UTF-8, and servers no longer compress.
const WITHOUT_EFFECT: [&str; 5] = ["client_encoding", "gsslib", "krbsrvname", "max_protocol_version", "sslcompression"];

pub struct Address {
    pub config: Config,
    /// `None` for a connection in the clear.
    pub tls: Option<Tls>,
}

struct Parameters(Map<String, String>);

impl Address {
    pub fn read(url: &str) -> Result<Self> {
        let mut parameters = Parameters::read(url)?;
        let (mode, tls) = (parameters.ssl_mode(), parameters.tls());
        let passfile = parameters.take("passfile");
        let mut config = parameters.for_driver()?;
        if config.get_password().is_none()
            && let Some(password) = stored_password(&config, passfile)?
        {
            config.password(password);
        }
        // The database holds the CA's key, so it crosses no network in the clear unless the URL says so.
        let check = match mode.as_str() {
            "disable" => None,
            "allow" | "prefer" if is_local(&config) && tls.roots.is_none() && tls.certificate.is_none() => None,
            "allow" | "prefer" | "require" | "verify-ca" if tls.own_roots().is_some() => Some(Check::Chain),
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => Some(Check::ChainAndName),
            _ => bail!("`sslmode` must be disable, allow, prefer, require, verify-ca or verify-full"),
        };
        let is_socket =
            config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        let tls = check.filter(|_| !is_socket).map(|check| Tls { check, ..tls });
        config.ssl_mode(if tls.is_some() { SslMode::Require } else { SslMode::Disable });
        Ok(Self { config, tls })
    }
}

/// Which database a URL names, without its password.
pub fn describe(url: &str) -> String {
    let config = Address::read(url).map(|address| address.config).unwrap_or_default();
    let hosts: Vec<_> = config.get_hosts().iter().map(host_name).collect();
    format!("postgres://{}:{}/{}", hosts.join(","), port(&config), database_name(&config))
}

impl Parameters {
    fn read(text: &str) -> Result<Self> {
        let mut parameters = Self(Map::default());
        match text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://")) {
            Some(url) => parameters.add_url(url)?,
            None => parameters.add_pairs(text)?,
        }
        if let Some(service) = parameters.take("service") {
            parameters.add_service(&service)?;
        }
        Ok(parameters)
    }

    fn add_url(&mut self, url: &str) -> Result<()> {
        let is_in_query = |before: &str| before.split_once('?').is_some_and(|(_, query)| query.contains('='));
        let (credentials, rest) = url.split_once('@').filter(|(before, _)| !is_in_query(before)).unwrap_or(("", url));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, name) = place.split_once('/').unwrap_or((place, ""));
        let (mut hosts, mut ports) = (Vec::new(), Vec::new());
        for server in servers.split(',') {
            let (host, port) = server.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((server, ""));
            hosts.push(host.trim_matches(['[', ']']));
            ports.push(port);
        }
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let mut pairs =
            vec![("user", user), ("password", password), ("dbname", name), ("host", &hosts), ("port", &ports)];
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            pairs.push(pair.split_once('=').context("a parameter has no `=`")?);
        }
        for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            self.0.insert(name.into(), percent_decode_str(value).decode_utf8().context("it is not UTF-8")?.into());
        }
        Ok(())
    }

    fn add_pairs(&mut self, text: &str) -> Result<()> {
        static PAIR: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"^(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))\s*").ok());
        let mut rest = text.trim();
        while !rest.is_empty() {
            let pair = PAIR.as_ref().and_then(|pair| pair.captures(rest)).context("it is not a PostgreSQL URL")?;
            let value = pair.get(2).or(pair.get(3)).map_or("", |value| value.as_str());
            let unescaped: Vec<_> = value.split(r"\\").map(|part| part.replace('\\', "")).collect();
            self.0.insert(pair[1].into(), unescaped.join(r"\"));
            rest = &rest[pair[0].len()..];
        }
        Ok(())
    }

    /// What the URL leaves out comes from the first file that has the service.
    fn add_service(&mut self, service: &str) -> Result<()> {
        let system = std::env::var_os("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".into());
        let own = users_file("PGSERVICEFILE", ".pg_service.conf");
        for path in own.into_iter().chain([Path::new(&system).join("pg_service.conf")]) {
            let text = disk::read(&path)?.unwrap_or_default();
            let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
            if lines.any(|line| line == format!("[{service}]")) {
                for (name, value) in lines.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='))
                {
                    self.0.entry(name.trim().into()).or_insert_with(|| value.trim().into());
                }
                return Ok(());
            }
        }
        bail!("no pg_service.conf has the service `{service}`")
    }

    fn take(&mut self, name: &str) -> Option<String> {
        self.0.shift_remove(name).filter(|value| !value.is_empty())
    }

    fn ssl_mode(&mut self) -> String {
        let older = [self.take("requiressl"), self.take("ssl")];
        let is_required = older.iter().flatten().any(|value| value == "1" || value == "true");
        self.take("sslmode").unwrap_or_else(|| if is_required { "require" } else { "prefer" }.into())
    }

    fn tls(&mut self) -> Tls {
        Tls {
            check: Check::ChainAndName,
            roots: self.take("sslrootcert").map(PathBuf::from),
            certificate: self.take("sslcert").map(PathBuf::from),
            key: self.take("sslkey").map(PathBuf::from),
            revocations: self.take("sslcrl").map(PathBuf::from),
            revocation_folder: self.take("sslcrldir").map(PathBuf::from),
            sends_name: self.take("sslsni").is_none_or(|value| value != "0"),
            oldest_version: self.take("ssl_min_protocol_version"),
            newest_version: self.take("ssl_max_protocol_version"),
        }
    }

    fn for_driver(mut self) -> Result<Config> {
        for (name, harmless) in UNSUPPORTED {
            ensure!(self.take(name).is_none_or(|value| harmless.contains(&&*value)), "`{name}` is not supported");
        }
        self.0.retain(|name, value| !value.is_empty() && !WITHOUT_EFFECT.contains(&name.as_str()));
        let fallback_name = self.take("fallback_application_name").unwrap_or_else(|| "kukla".into());
        self.0.entry("application_name".into()).or_insert(fallback_name);
        if let Some(count) = self.take("keepalives_count") {
            self.0.insert("keepalives_retries".into(), count);
        }
        match self.0.get_mut("target_session_attrs") {
            Some(role) if role == "primary" => *role = "read-write".into(),
            Some(role) if role.contains("standby") => bail!("`target_session_attrs` cannot ask for a standby"),
            _ => {}
        }
        // The driver would take it for seconds.
        let milliseconds = self.take("tcp_user_timeout").map(|text| text.parse());
        let milliseconds = milliseconds.transpose().context("`tcp_user_timeout` must be a number")?;
        let hosts = self.take("host").or_else(|| self.0.get("hostaddr").cloned());
        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        let pairs: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}='{}'", quoted(value))).collect();
        let mut config: Config = pairs.join(" ").parse()?;
        for host in hosts.as_deref().unwrap_or(DEFAULT_SOCKET_FOLDER).split(',') {
            config.host(host);
        }
        config.tcp_user_timeout(milliseconds.filter(|&it| it > 0).map_or(super::TIMEOUT, Duration::from_millis));
        Ok(config)
    }
}

/// From the environment, or the first line of the password file that fits: `host:port:database:user:password`.
fn stored_password(config: &Config, passfile: Option<String>) -> Result<Option<String>> {
    if let Ok(password) = std::env::var("PGPASSWORD") {
        return Ok(Some(password));
    }
    let text = match passfile {
        Some(path) => disk::require(Path::new(&path))?,
        None => users_file("PGPASSFILE", ".pgpass").and_then(|path| disk::read(&path).ok()?).unwrap_or_default(),
    };
    let host = match config.get_hosts().first() {
        Some(Host::Unix(folder)) if folder == Path::new(DEFAULT_SOCKET_FOLDER) => "localhost".into(),
        host => host.map(host_name).unwrap_or_default(),
    };
    let wanted = [&host, &port(config).to_string(), database_name(config), config.get_user().unwrap_or_default()];
    for line in text.lines() {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match (character, fields.last_mut()) {
                ('\\', Some(field)) => field.extend(characters.next()),
                (':', _) | (_, None) => fields.push(String::new()),
                (_, Some(field)) => field.push(character),
            }
        }
        if fields.len() > wanted.len() && fields.iter().zip(wanted).all(|(field, it)| field == "*" || field == it) {
            return Ok(Some(fields.swap_remove(wanted.len())));
        }
    }
    Ok(None)
}

fn users_file(variable: &str, name_in_home: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(name_in_home)))
}

fn host_name(host: &Host) -> String {
    match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    }
}

fn port(config: &Config) -> u16 {
    config.get_ports().first().copied().unwrap_or(DEFAULT_PORT)
}

fn database_name(config: &Config) -> &str {
    config.get_dbname().or(config.get_user()).unwrap_or_default()
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_names_its_database() {
        for (url, place) in [
            ("postgresql://u:p%40ss@a,b:6432/site?sslmode=verify-full&keepalives_count=3", "a,b:5432/site"),
            ("postgres://u@[::1]:6432?gssencmode=disable&target_session_attrs=primary", "::1:6432/u"),
            ("postgres:///site?user=u@cloud", "/var/run/postgresql:5432/site"),
            ("postgres://a/site?host=%2Frun%2Fpg&port=6432", "/run/pg:6432/site"),
            (r"host=a port = 6432 dbname='it\'s' sslmode=verify-ca", "a:6432/it's"),
        ] {
            assert_eq!(describe(url), format!("postgres://{place}"));
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_without_the_password() {
        for parameter in ["gssencmode=require", "requirepeer=postgres", "sslmode=always", "colour=red"] {
            let error = Address::read(&format!("postgres://u:hunter2@a/site?{parameter}")).err().unwrap();
            let (error, name) = (format!("{error:#}"), parameter.split('=').next().unwrap());
            assert!(error.contains(name) && !error.contains("hunter2"), "{error}");
        }
    }
}
