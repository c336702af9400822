//! What facts may ask of Puppet without its library: its settings, and the default providers of packages and services.

use kukla_model::Value;

use crate::facts::machine::Machine;
use crate::facts::tree::Tree;
use crate::plugins::{Helper, files_in};
use crate::providers::defaults::may_claim;

/// Those that facts are known to read, and that mean here what they mean in Puppet.
const SETTINGS: &str = "cacert ca_server certdir certname classfile codedir confdir environment environmentpath \
    hostcert hostprivkey hostpubkey lastrunfile lastrunreport libdir localcacert noop privatekeydir resourcefile \
    server serverport ssldir statedir vardir";

pub(super) fn state(helper: &Helper, facts: &Tree) -> Value {
    let mut state = Tree::default();
    state.set("version", helper.settings.puppet_version());
    for (name, value) in helper.settings.values() {
        if SETTINGS.split(' ').any(|known| known == name) {
            state.set(&format!("settings.{name}"), value);
        }
    }
    let machine = Machine::this();
    let defaults = [("package", package_provider(facts, &machine)), ("service", service_provider(facts, &machine))];
    let unclaimed = defaults.into_iter().filter(|(type_name, _)| !is_claimed(type_name, helper, facts));
    state.set("providers", Value::hash_of(unclaimed));
    state.into()
}

/// Whether a module's provider may be the default, which only Puppet can tell for sure.
fn is_claimed(type_name: &str, helper: &Helper, facts: &Tree) -> bool {
    let own_names = ["os.name", "os.family", "kernel"].map(|fact| facts.text(fact).to_lowercase());
    let folders = helper.libraries.iter().map(|library| library.join("puppet/provider").join(type_name));
    let mut texts = folders.flat_map(|folder| files_in(&folder)).filter_map(|file| std::fs::read_to_string(file).ok());
    texts.any(|text| may_claim(&text.to_lowercase(), &own_names, &[]))
}

fn package_provider(facts: &Tree, machine: &Machine) -> Option<&'static str> {
    let is_before_dnf = facts.text("os.release.major").parse::<u32>().is_ok_and(|major| major < 8);
    match facts.text("os.family") {
        "Debian" => Some("apt"),
        "RedHat" if is_before_dnf && machine.has_program("yum") => Some("yum"),
        "RedHat" => ["dnf", "yum", "tdnf"].into_iter().find(|program| machine.has_program(program)),
        "Redhat" => Some("tdnf").filter(|program| machine.has_program(program)),
        "Suse" => Some("zypper"),
        "Archlinux" => Some("pacman"),
        "Gentoo" => Some("portage"),
        "Alpine" => Some("apk"),
        _ => None,
    }
}

fn service_provider(facts: &Tree, machine: &Machine) -> Option<&'static str> {
    Some(match facts.text("os.family") {
        "Gentoo" | "Alpine" if machine.has_program("rc-service") => "openrc",
        _ if machine.read("/proc/1/comm").is_some_and(|first| first.contains("systemd")) => "systemd",
        "Debian" => "debian",
        "RedHat" | "Suse" => "redhat",
        _ => "init",
    })
}
