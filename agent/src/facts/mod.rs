//! Facts about this machine, as Facter 4 gives them.
//!
//! Core facts are read from `/proc`, `/sys` and `/etc`. Modules' Ruby facts override those, external facts override
//! both, and `FACTER_name` variables override all.

mod cloud;
mod config;
mod external;
mod hardware;
mod legacy;
mod machine;
mod networking;
mod os;
mod software;
mod stdlib;
mod storage;
mod system;
#[cfg(test)]
mod tests;
mod tree;
mod virtualization;

use anyhow::Result;
use config::Config;
use kukla_model::Value;
use kukla_model::settings::Settings;
use kukla_system::deadline::{self, Deadline};
use machine::Machine;
use tree::Tree;

use crate::plugins::Plugins;

/// Every fact, as the hash that a catalog is compiled from.
pub fn gather(settings: &Settings, plugins: &Plugins) -> Result<Value> {
    let _deadline = Deadline::within(settings.runtimeout);
    let machine = Machine::this();
    let mut facts = core(&machine);
    let config = Config::read(&machine)?;
    if settings.cloud_metadata {
        cloud::add(&mut facts, cloud::METADATA_SERVICE);
    }
    facts.set("puppetversion", settings.puppet_version());
    facts.set("kukla_version", env!("CARGO_PKG_VERSION"));
    let ruby_files = stdlib::add(&mut facts, &machine, settings, plugins.fact_files(&config.ruby_folders));
    facts = config.unblocked(facts);
    let external = config.unblocked(external::read(settings, plugins, &config));
    // Ruby code can ask for a legacy fact even where none is sent.
    let mut known = config.unblocked(legacy::of(&facts, &machine));
    known.extend(facts.clone());
    if settings.include_legacy_facts && !config.blocks("legacy") {
        facts = known.clone();
    }
    if settings.ruby_facts && !ruby_files.is_empty() {
        plugins.know_facts(known.into());
        facts.extend(config.unblocked(plugins.ruby_facts(&ruby_files, &external.clone().into())?.into()));
    } else {
        known.extend(external.clone());
        plugins.know_facts(known.into());
    }
    // A fact whose program was ended is missing.
    deadline::check()?;
    facts.extend(external);
    facts.set("clientcert", settings.certname.clone());
    facts.set("clientversion", settings.puppet_version());
    facts.set("clientnoop", settings.noop);
    facts.set("agent_specified_environment", settings.is_given("environment").then(|| settings.environment.clone()));
    Ok(facts.sorted().into())
}

/// What Puppet code knows about the machine that compiles it, in `$server_facts`.
pub fn of_server() -> kukla_model::Map<kukla_model::Str, Value> {
    let mut facts = Tree::default();
    networking::add(&mut facts, &Machine::this());
    let names = [("servername", "networking.fqdn"), ("serverip", "networking.ip"), ("serverip6", "networking.ip6")];
    names.into_iter().filter_map(|(name, fact)| Some((name.into(), facts.get(fact)?.clone()))).collect()
}

fn core(machine: &Machine) -> Tree {
    let mut facts = Tree::default();
    let topics =
        [os::add, system::add, hardware::add, storage::add, networking::add, virtualization::add, software::add];
    topics.into_iter().for_each(|add| add(&mut facts, machine));
    facts
}

/// The fact or the part of one that a name such as `os.release.major` or `processors.models.0` stands for.
pub fn find<'a>(facts: &'a Value, name: &str) -> Option<&'a Value> {
    facts.get(name).or_else(|| {
        name.split('.')
            .try_fold(facts, |value, key| value.get(key).or_else(|| value.as_array()?.get(key.parse::<usize>().ok()?)))
    })
}
