//! Facts about this machine, as Facter 4 gives them.
//!
//! Core facts are read from `/proc`, `/sys` and `/etc`. Modules' Ruby facts override those, external facts override
//! both, and `FACTER_name` variables override all.

mod cache;
mod cloud;
mod config;
mod custom;
mod external;
mod gathering;
mod hardware;
mod legacy;
mod machine;
mod networking;
mod os;
mod remembered;
mod side_by_side;
mod software;
mod storage;
mod system;
#[cfg(test)]
mod tests;
mod tree;
mod virtualization;

use anyhow::Result;
pub use gathering::Gathering;
use kukla_model::Value;
use kukla_model::settings::Settings;
pub use legacy::with_legacy;
use machine::Machine;
pub(crate) use remembered::Remembered;
use tree::Tree;

use crate::plugins::Plugins;

/// Every fact, as the hash that a catalog is compiled from.
pub fn gather(settings: &Settings, plugins: &Plugins) -> Result<Value> {
    Gathering::begin(settings, plugins)?.finish()
}

/// What Puppet code knows about the machine that compiles it, in `$server_facts`.
pub fn of_server() -> kukla_model::Map<kukla_model::Str, Value> {
    let mut facts = Tree::default();
    networking::add(&mut facts, &Machine::this());
    let names = [("servername", "networking.fqdn"), ("serverip", "networking.ip"), ("serverip6", "networking.ip6")];
    names.into_iter().filter_map(|(name, fact)| Some((name.into(), facts.get(fact)?.clone()))).collect()
}

fn core(machine: &Machine, is_wanted: &dyn Fn(&str) -> bool) -> Tree {
    let mut facts = Tree::default();
    let topics =
        [os::add, system::add, hardware::add, storage::add, networking::add, virtualization::add, software::add];
    for add in topics {
        add(&mut facts, machine);
    }
    if is_wanted("mountpoints") {
        storage::add_mountpoints(&mut facts, machine);
    }
    facts
}
