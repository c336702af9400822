//! The flat facts of Facter 2, each a copy of part of a structured one.

use itertools::Itertools;
use kukla_model::legacy_facts::{COPIES, OF_INTERFACES};
use kukla_model::{Hash, Value};

use super::machine::Machine;
use super::tree::Tree;

pub(super) fn of(facts: &Tree, machine: &Machine) -> Tree {
    derive(facts, |key, own| {
        let said = machine.lsb(key).map(Value::from);
        said.or_else(|| machine.has_debians_lsb().then(|| own.clone()))
    })
}

/// Another machine's facts, with the legacy ones that they lack.
pub fn with_legacy(facts: &Hash) -> Hash {
    let facts = Tree::from(facts.clone());
    let mut all = derive(&facts, |_, own| (facts.text("os.family") == "Debian").then(|| own.clone()));
    all.extend(facts);
    all.hash().clone()
}

/// `lsb` is given a heading of `lsb_release`, and what `os.distro` has for it.
fn derive(facts: &Tree, lsb: impl Fn(&str, &Value) -> Option<Value>) -> Tree {
    let mut legacy = Tree::default();
    let mut copy = |name: &str, path: &str| legacy.insert(name, facts.get(path).cloned());
    for (name, path) in COPIES {
        copy(name, path);
    }
    for (part, key) in [("id", "Distributor ID"), ("codename", "Codename"), ("description", "Description")] {
        legacy.insert(&format!("lsbdist{part}"), facts.get(&format!("os.distro.{part}")).and_then(|own| lsb(key, own)));
    }
    for add in [hardware, disks, interfaces, host_keys] {
        add(&mut legacy, facts);
    }
    legacy
}

fn hardware(legacy: &mut Tree, facts: &Tree) {
    for (number, model) in facts.get("processors.models").and_then(Value::as_array).into_iter().flatten().enumerate() {
        legacy.insert(&format!("processor{number}"), model.clone());
    }
    for (old, kind) in [("memory", "system"), ("swap", "swap")] {
        for (amount, key) in [("free", "available"), ("size", "total")] {
            let bytes = facts.get(&format!("memory.{kind}.{key}_bytes")).and_then(Value::as_int);
            legacy.insert(&format!("{old}{amount}"), facts.get(&format!("memory.{kind}.{key}")).cloned());
            legacy.insert(&format!("{old}{amount}_mb"), bytes.map(|bytes| bytes as f64 / 1_048_576.0));
        }
    }
}

fn names(facts: &Tree, path: &str) -> Option<String> {
    facts.get(path).map(|_| facts.entries(path).map(|(name, _)| name).sorted().join(","))
}

fn disks(legacy: &mut Tree, facts: &Tree) {
    legacy.insert("blockdevices", names(facts, "disks"));
    for (name, disk) in facts.entries("disks") {
        for (old, key) in [("model", "model"), ("size", "size_bytes"), ("vendor", "vendor")] {
            legacy.insert(&format!("blockdevice_{name}_{old}"), disk.get(key).cloned());
        }
    }
}

fn interfaces(legacy: &mut Tree, facts: &Tree) {
    let mut servers = Tree::default();
    servers.insert("system", facts.text("networking.dhcp"));
    for (old, key) in OF_INTERFACES {
        legacy.insert(old, facts.get(&format!("networking.{key}")).cloned());
    }
    for (name, interface) in facts.entries("networking.interfaces") {
        servers.insert(name, interface.get("dhcp").cloned());
        for (old, key) in OF_INTERFACES.iter().chain(&[("mtu", "mtu")]) {
            legacy.insert(&format!("{old}_{name}"), interface.get(key).cloned());
        }
    }
    legacy.insert("interfaces", names(facts, "networking.interfaces"));
    legacy.insert("dhcp_servers", servers);
}

fn host_keys(legacy: &mut Tree, facts: &Tree) {
    for (name, key) in facts.entries("ssh") {
        let record = |hash| facts.text(&format!("ssh.{name}.fingerprints.{hash}"));
        legacy.insert(&format!("ssh{name}key"), key.get("key").cloned());
        legacy.insert(&format!("sshfp_{name}"), format!("{}\n{}", record("sha1"), record("sha256")));
    }
}
