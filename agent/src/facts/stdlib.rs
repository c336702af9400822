//! The facts of puppetlabs-stdlib, so that a site with no other Ruby facts starts no Ruby.

use std::path::{Path, PathBuf};

use kukla_model::settings::{Kind, Settings};

use super::machine::Machine;
use super::tree::Tree;

type Add = fn(&mut Tree, &Machine, &Settings);

/// Each file of stdlib, words that tell it from another module's file of that name, and what stands in for it.
const FILES: [(&str, &str, Add); 5] = [
    ("package_provider.rb", "Puppet::Type.type(:package).newpackage", |facts, machine, _| {
        facts.set("package_provider", package_provider(facts, machine));
    }),
    ("service_provider.rb", "Puppet::Type.type(:service).newservice", |facts, machine, _| {
        facts.set("service_provider", service_provider(facts, machine));
    }),
    ("pe_version.rb", "Facter.add('is_pe')", |facts, _, _| facts.set("is_pe", false)),
    ("root_home.rb", "root_home", |facts, _, _| {
        let root = nix::unistd::User::from_name("root").ok().flatten();
        facts.set("root_home", root.map(|root| root.dir.to_value()));
    }),
    ("puppet_settings.rb", "Facter::Util::PuppetSettings.with_puppet", |facts, _, settings| {
        facts.set("puppet_vardir", settings.vardir.to_value());
        facts.set("puppet_environmentpath", settings.environmentpath.to_value());
        facts.set("puppet_server", settings.server.clone());
    }),
];

/// Adds the facts of those files that are stdlib's, and gives back the files that need Ruby.
pub(super) fn add(facts: &mut Tree, machine: &Machine, settings: &Settings, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.retain(|file| stand_in(file).map(|add| add(facts, machine, settings)).is_none());
    files
}

fn stand_in(file: &Path) -> Option<Add> {
    let (_, mark, add) = FILES.iter().find(|(name, ..)| file.ends_with(name))?;
    let is_beside_stdlib = file.with_file_name("util/puppet_settings.rb").exists();
    (is_beside_stdlib && std::fs::read_to_string(file).ok()?.contains(mark)).then_some(*add)
}

fn package_provider(facts: &Tree, machine: &Machine) -> Option<&'static str> {
    match facts.text("os.family") {
        "Debian" => Some("apt"),
        "RedHat" => ["tdnf", "dnf", "yum"].into_iter().find(|program| machine.has_program(program)),
        "Suse" => Some("zypper"),
        "Archlinux" => Some("pacman"),
        "Gentoo" => Some("portage"),
        "Alpine" => Some("apk"),
        _ => None,
    }
}

fn service_provider(facts: &Tree, machine: &Machine) -> &'static str {
    match facts.text("os.family") {
        "Gentoo" | "Alpine" if machine.has_program("rc-service") => "openrc",
        _ if machine.read("/proc/1/comm").is_some_and(|first| first.contains("systemd")) => "systemd",
        "Debian" => "debian",
        "RedHat" | "Suse" => "redhat",
        _ => "init",
    }
}
