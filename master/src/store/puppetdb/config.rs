//! `puppetdb.conf`, as PuppetDB's plugin for Puppet reads it.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::Map;
use reqwest::Url;

const DEFAULT_URL: &str = "https://puppetdb:8081";

pub struct Config {
    pub servers: Vec<Url>,
    /// They are sent commands, but never asked.
    pub submit_only: Vec<Url>,
    pub timeout: Duration,
    pub tolerates_failed_writes: bool,
    /// `None` sends a command to the first server that takes it. Otherwise all get it, and this many must take it.
    pub quorum: Option<usize>,
    pub includes_unchanged_resources: bool,
    pub shows_certificate: bool,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let main = main_section(text)?;
        let flag = |name, default| match main.get(name).map(|text| text.to_lowercase()).as_deref() {
            None => Ok(default),
            Some("true" | "t" | "yes" | "y" | "1") => Ok(true),
            Some("false" | "f" | "no" | "n" | "0") => Ok(false),
            Some(_) => bail!("`{name}` must be true or false"),
        };
        let number = |name, default| {
            main.get(name).map_or(Ok(default), |text| text.parse::<u32>()).context(format!("`{name}` must be a number"))
        };
        let is_old = !main.contains_key("server_urls") && main.contains_key("server");
        ensure!(!is_old, "`server` and `port` are retired: write `server_urls = https://HOST:PORT`");
        let servers = urls(main.get("server_urls").unwrap_or(&DEFAULT_URL))?;
        ensure!(!servers.is_empty(), "`server_urls` names no server");
        let quorum = number("min_successful_submissions", 1)? as usize;
        Ok(Self {
            servers,
            submit_only: urls(main.get("submit_only_server_urls").unwrap_or(&""))?,
            timeout: Duration::from_secs(number("server_url_timeout", 30)?.into()),
            tolerates_failed_writes: flag("soft_write_failure", false)?,
            quorum: flag("command_broadcast", false)?.then_some(quorum),
            includes_unchanged_resources: flag("include_unchanged_resources", false)?,
            shows_certificate: flag("verify_client_certificate", true)?,
        })
    }
}

fn main_section(text: &str) -> Result<Map<&str, &str>> {
    let (mut section, mut entries) = ("", Map::default());
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        match line.split_once('=') {
            _ if line.is_empty() || line.starts_with(['#', ';']) => {}
            None if line.starts_with('[') => section = line.trim_matches(['[', ']', ' ']),
            Some((name, value)) if section == "main" => drop(entries.insert(name.trim(), value.trim())),
            Some(_) if !section.is_empty() => {}
            _ => bail!("line {number} is not a [section], or a `name = value` inside one"),
        }
    }
    Ok(entries)
}

fn urls(list: &str) -> Result<Vec<Url>> {
    let url = |text: &str| {
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" && url.path() == "/");
        url.context("the URL of a server must be like https://HOST:PORT")
    };
    list.split(',').map(str::trim).filter(|text| !text.is_empty()).map(url).collect()
}
