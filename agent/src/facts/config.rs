//! `facter.conf`: the facts that must not be sent, and where the others are.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use kukla_model::regex::Regex;
use serde_json::Value as Json;

use super::machine::Machine;
use super::tree::Tree;

/// Those of Puppet's own packages, and of Debian's.
const PATHS: [&str; 2] = ["/etc/puppetlabs/facter/facter.conf", "/etc/facter/facter.conf"];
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
    pub external_folders: Vec<PathBuf>,
    pub ruby_folders: Vec<PathBuf>,
}

impl Config {
    pub fn read(machine: &Machine) -> Result<Self> {
        let found = PATHS.into_iter().find_map(|path| Some((path, machine.read(path)?)));
        found.map_or(Ok(Self::default()), |(path, text)| Self::parse(&text).context(path))
    }

    fn parse(text: &str) -> Result<Self> {
        let mut config = hocon_rs::Config::new(None);
        config.add_object(kukla_model::hocon::parse(text).map_err(anyhow::Error::msg)?);
        let config: Json = config.resolve().map_err(|error| anyhow!("{error}"))?;
        let mut blocked = Vec::new();
        for name in texts(&config["facts"]["blocklist"]) {
            match (config["fact-groups"].get(name), GROUPS.iter().find(|(group, _)| *group == name)) {
                (Some(members), _) => blocked.extend(texts(members)),
                (None, Some((_, members))) => blocked.extend(members.split(' ')),
                (None, None) => blocked.push(name),
            }
        }
        let pattern = format!("^(?:{})$", blocked.iter().join("|"));
        let folders = |name| texts(&config["global"][name]).map(PathBuf::from).collect();
        Ok(Self {
            blocked: (!blocked.is_empty()).then(|| Regex::new(&pattern)).transpose()?,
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

/// A list of strings, or one.
fn texts(value: &Json) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Json::as_str)
}
