//! `facter.conf`: the facts that must not be sent, those that may be cached, and where the others are.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use kukla_model::regex::Regex;
use serde_json::Value as Json;

use super::machine::Machine;
use super::tree::Tree;

/// The file and the cache's folder, as Puppet's own packages have them, and as Debian's do.
const PATHS: [(&str, &str); 2] = [
    ("/etc/puppetlabs/facter/facter.conf", "/opt/puppetlabs/facter/cache/cached_facts"),
    ("/etc/facter/facter.conf", "/var/cache/facter/facts"),
];
/// Facter's groups that are more than the fact of the same name. Legacy facts go with those that they are made from.
const GROUPS: [(&str, &str); 12] = [
    ("EC2", "ec2_metadata ec2_userdata"),
    ("GCE", "gce"),
    ("desktop management interface", "dmi"),
    ("file system", "mountpoints filesystems partitions"),
    ("fips", "fips_enabled"),
    ("id", "identity"),
    ("kernel", "kernel kernelversion kernelrelease kernelmajversion"),
    ("load_average", "load_averages"),
    ("operating system", "os"),
    ("processor", "processors"),
    ("uptime", "system_uptime"),
    ("virtualization", "virtual is_virtual cloud"),
];

#[derive(Default)]
pub(super) struct Config {
    /// For the dotted paths of facts, and the names of external facts' files.
    blocked: Option<Regex>,
    pub blocklist: Vec<String>,
    pub cached: Vec<CachedGroup>,
    pub cache_folder: PathBuf,
    pub external_folders: Vec<PathBuf>,
    pub ruby_folders: Vec<PathBuf>,
}

pub(super) struct CachedGroup {
    /// That of a group, a fact, or an external fact's file.
    pub name: String,
    pub members: Vec<String>,
    pub lifetime: Duration,
}

impl Config {
    pub fn read(machine: &Machine) -> Result<Self> {
        for (path, cache_folder) in PATHS {
            if let Some(text) = machine.read(path) {
                return Ok(Self { cache_folder: machine.path(cache_folder), ..Self::parse(&text).context(path)? });
            }
        }
        Ok(Self::default())
    }

    fn parse(text: &str) -> Result<Self> {
        let mut config = hocon_rs::Config::new(None);
        config.add_object(kukla_model::hocon::parse(text).map_err(anyhow::Error::msg)?);
        let config: Json = config.resolve().map_err(|error| anyhow!("{error}"))?;
        let blocked: Vec<_> = texts(&config["facts"]["blocklist"]).flat_map(|name| members(&config, name)).collect();
        let mut cached = Vec::new();
        let lifetimes = config["facts"]["ttls"].as_array().into_iter().flatten().filter_map(Json::as_object).flatten();
        for (name, text) in lifetimes {
            let name = name.trim_matches('"');
            match lifetime(text).filter(|_| !name.contains('/')) {
                Some(lifetime) => {
                    cached.push(CachedGroup { name: name.into(), members: members(&config, name), lifetime })
                }
                None => tracing::error!("`{name}` is not cached: `ttls` needs a name and a time such as \"30 days\""),
            }
        }
        let pattern = format!("^(?:{})$", blocked.iter().join("|"));
        let folders = |name| texts(&config["global"][name]).map(PathBuf::from).collect();
        Ok(Self {
            blocked: (!blocked.is_empty()).then(|| Regex::new(&pattern)).transpose()?,
            blocklist: blocked,
            cached,
            cache_folder: PathBuf::new(),
            external_folders: folders("external-dir"),
            ruby_folders: folders("custom-dir"),
        })
    }

    pub fn blocks(&self, name: &str) -> bool {
        self.blocked.as_ref().is_some_and(|blocked| blocked.is_match(name).unwrap_or(true))
    }

    pub fn unblocked(&self, mut facts: Tree) -> Tree {
        if self.blocked.is_some() {
            facts.remove_if(&|path| self.blocks(path));
        }
        facts
    }
}

fn members(config: &Json, name: &str) -> Vec<String> {
    match (config["fact-groups"].get(name), GROUPS.iter().find(|(group, _)| *group == name)) {
        (Some(members), _) => texts(members).map(String::from).collect(),
        (None, Some((_, members))) => members.split(' ').map(String::from).collect(),
        (None, None) => vec![name.into()],
    }
}

/// A number alone is of milliseconds.
fn lifetime(value: &Json) -> Option<Duration> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let (count, unit) = text.split_once(' ').unwrap_or((&text, "ms"));
    let unit = match unit.trim().strip_suffix('s').filter(|word| word.len() > 1).unwrap_or(unit.trim()) {
        "ns" | "nano" | "nanosecond" => Duration::from_nanos(1),
        "us" | "micro" | "microsecond" => Duration::from_micros(1),
        "ms" | "mili" | "milli" | "millisecond" => Duration::from_millis(1),
        "s" | "second" => Duration::from_secs(1),
        "m" | "minute" => Duration::from_mins(1),
        "h" | "hour" => Duration::from_hours(1),
        "d" | "day" => Duration::from_hours(24),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

/// A list of strings, or one.
fn texts(value: &Json) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Json::as_str)
}
