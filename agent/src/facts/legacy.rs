//! The flat facts of Facter 2, each a copy of part of a structured one.

use itertools::Itertools;
use kukla_model::Value;

use super::machine::Machine;
use super::tree::Tree;

#[rustfmt::skip]
const COPIES: &[(&str, &str)] = &[
    ("architecture", "os.architecture"), ("hardwaremodel", "os.hardware"), ("operatingsystem", "os.name"),
    ("operatingsystemmajrelease", "os.release.major"), ("operatingsystemrelease", "os.release.full"),
    ("osfamily", "os.family"), ("lsbdistrelease", "os.distro.release.full"), ("lsbrelease", "os.distro.specification"),
    ("lsbmajdistrelease", "os.distro.release.major"), ("lsbminordistrelease", "os.distro.release.minor"),

    ("selinux", "os.selinux.enabled"), ("selinux_config_mode", "os.selinux.config_mode"),
    ("selinux_config_policy", "os.selinux.config_policy"), ("selinux_current_mode", "os.selinux.current_mode"),
    ("selinux_enforced", "os.selinux.enforced"), ("selinux_policyversion", "os.selinux.policy_version"),

    ("bios_release_date", "dmi.bios.release_date"), ("bios_vendor", "dmi.bios.vendor"),
    ("bios_version", "dmi.bios.version"), ("boardassettag", "dmi.board.asset_tag"),
    ("boardmanufacturer", "dmi.board.manufacturer"), ("boardproductname", "dmi.board.product"),
    ("boardserialnumber", "dmi.board.serial_number"), ("chassisassettag", "dmi.chassis.asset_tag"),
    ("chassistype", "dmi.chassis.type"), ("manufacturer", "dmi.manufacturer"), ("productname", "dmi.product.name"),
    ("serialnumber", "dmi.product.serial_number"), ("uuid", "dmi.product.uuid"),

    ("hardwareisa", "processors.isa"), ("physicalprocessorcount", "processors.physicalcount"),
    ("processorcount", "processors.count"),

    ("domain", "networking.domain"), ("fqdn", "networking.fqdn"), ("hostname", "networking.hostname"),

    ("id", "identity.user"), ("gid", "identity.group"), ("uptime", "system_uptime.uptime"),
    ("uptime_days", "system_uptime.days"), ("uptime_hours", "system_uptime.hours"),
    ("uptime_seconds", "system_uptime.seconds"),

    ("augeasversion", "augeas.version"), ("rubyplatform", "ruby.platform"), ("rubysitedir", "ruby.sitedir"),
    ("rubyversion", "ruby.version"),
];

pub(super) fn of(facts: &Tree, machine: &Machine) -> Tree {
    let mut legacy = Tree::default();
    let mut copy = |name: &str, path: &str| legacy.insert(name, facts.get(path).cloned());
    COPIES.iter().for_each(|(name, path)| copy(name, path));
    for (part, key) in [("id", "Distributor ID"), ("codename", "Codename"), ("description", "Description")] {
        let own = facts.get(&format!("os.distro.{part}"));
        let said = machine.lsb(key).filter(|_| own.is_some()).map(Value::from);
        legacy.insert(&format!("lsbdist{part}"), said.or(own.filter(|_| machine.has_debians_lsb()).cloned()));
    }
    [hardware, disks, interfaces, host_keys].iter().for_each(|add| add(&mut legacy, facts));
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
    let renamed = [("ipaddress", "ip"), ("ipaddress6", "ip6"), ("macaddress", "mac")];
    let same = ["netmask", "netmask6", "network", "network6", "scope6"].map(|key| (key, key));
    let mut servers = Tree::default();
    servers.insert("system", facts.text("networking.dhcp"));
    for (old, key) in renamed.iter().chain(&same) {
        legacy.insert(old, facts.get(&format!("networking.{key}")).cloned());
    }
    for (name, interface) in facts.entries("networking.interfaces") {
        servers.insert(name, interface.get("dhcp").cloned());
        for (old, key) in renamed.iter().chain(&same).chain(&[("mtu", "mtu")]) {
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
