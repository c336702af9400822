//! `os`: the distribution, its release, and SELinux.

use super::machine::{Machine, field};
use super::tree::Tree;

/// Each family, and the words in `ID_LIKE` or `ID` that mark it.
const FAMILIES: [(&str, &str); 6] = [
    (
        "Redhat",
        "redhat rhel fedora centos scientific ascendos cloudlinux psbm oraclelinux ovs oel amazon xenserver xcp-ng \
         virtuozzo photon mariner azurelinux",
    ),
    ("Debian", "debian ubuntu huaweios linuxmint devuan kde"),
    ("Suse", "sles sled suse"),
    ("Gentoo", "gentoo"),
    ("Archlinux", "arch manjaro"),
    ("Mandrake", "mandrake mandriva mageia"),
];

/// Distributions that have their release in a file of their own, and the text that comes before it there.
const RELEASE_FILES: [(&str, &str, &str); 14] = [
    ("alpine", "/etc/alpine-release", ""),
    ("amzn", "/etc/system-release", "release "),
    ("azurelinux", "/etc/azurelinux-release", "AZURELINUX_BUILD_NUMBER="),
    ("devuan", "/etc/devuan_version", ""),
    ("gentoo", "/etc/gentoo-release", "release "),
    ("linuxmint", "/etc/linuxmint/info", "RELEASE="),
    ("mageia", "/etc/mageia-release", "Mageia release "),
    ("mariner", "/etc/mariner-release", "CBL-Mariner "),
    ("oel", "/etc/enterprise-release", "release "),
    ("ol", "/etc/oracle-release", "release "),
    ("openwrt", "/etc/openwrt_version", ""),
    ("ovs", "/etc/ovs-release", "release "),
    ("photon", "/etc/lsb-release", "DISTRIB_RELEASE=\""),
    ("slackware", "/etc/slackware-version", "Slackware "),
];

/// Whose ways of describing itself a distribution has.
#[derive(Clone, Copy, PartialEq)]
enum Lineage {
    Debian,
    Ubuntu,
    RedHat,
    Suse,
    Arch,
    Other,
}

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    let system = System::read(machine);
    facts.set("os.name", system.name());
    facts.set("os.family", system.family());
    match system.lineage {
        Lineage::Debian | Lineage::Ubuntu => system.debian(facts),
        Lineage::RedHat => system.red_hat(facts),
        Lineage::Suse => system.suse(facts),
        Lineage::Arch | Lineage::Other => system.other(facts),
    }
    system.own_release(facts);
    facts.set("os.distro.specification", machine.lsb("LSB Version"));
    if let Ok(kernel) = nix::sys::utsname::uname() {
        let hardware = kernel.machine().to_string_lossy();
        facts.set("os.hardware", &*hardware);
        facts.set("os.architecture", architecture(&hardware, system.lineage));
        if system.lineage == Lineage::Arch {
            set_release(facts, "os.release", Some(&kernel.release().to_string_lossy()));
        }
    }
    selinux(facts, machine);
}

struct System<'a> {
    machine: &'a Machine,
    /// The text of `os-release`.
    release: String,
    /// The `ID` of the distribution, or of the first that it is like and that Facter knows.
    kind: String,
    lineage: Lineage,
}

impl<'a> System<'a> {
    fn read(machine: &'a Machine) -> Self {
        let release =
            machine.read("/etc/os-release").or_else(|| machine.read("/usr/lib/os-release")).unwrap_or_default();
        let marked = |path, id| machine.has(path).then_some(id);
        let id = marked("/etc/devuan_version", "devuan").or(marked("/etc/arch-release", "archlinux"));
        let id = id.or(field(&release, "ID")).or(marked("/etc/redhat-release", "rhel")).unwrap_or("linux");
        let mut ids = std::iter::once(id).chain(field(&release, "ID_LIKE").unwrap_or_default().split(' '));
        let known = ids.find_map(|id| Some((id.to_lowercase(), lineage(&id.to_lowercase())?)));
        let (kind, lineage) = known.unwrap_or((String::new(), Lineage::Other));
        Self { machine, release, kind, lineage }
    }

    fn get(&self, key: &str) -> Option<&str> {
        field(&self.release, key)
    }

    fn family(&self) -> String {
        let ids = self.get("ID_LIKE").or(self.get("ID")).unwrap_or("linux").to_lowercase();
        let known = FAMILIES.iter().find(|(_, marks)| marks.split(' ').any(|mark| ids.contains(mark)));
        match self.lineage {
            Lineage::RedHat => "RedHat".into(),
            Lineage::Suse => "Suse".into(),
            _ => known.map_or_else(|| capitalized(&ids), |(family, _)| (*family).into()),
        }
    }

    fn name(&self) -> String {
        let Some(name) = self.get("NAME") else {
            let line = self.machine.read("/etc/redhat-release");
            return line.map_or("Linux".into(), |line| vendor(&line).take(2).collect());
        };
        let (words, folded) = (name.split(' '), name.to_lowercase());
        let starts = |starts: &[&str]| starts.iter().any(|start| folded.starts_with(start));
        match self.kind.as_str() {
            "linuxmint" => capitalized(self.get("ID").unwrap_or_default()),
            _ if starts(&["sles"]) => "SLES".into(),
            _ if starts(&["red", "oracle"]) => words.take(2).collect(),
            _ if starts(&["arch", "manjaro"]) => capitalized(&words.take(2).collect::<String>()),
            _ if starts(&["virtuozzo"]) => words.take(1).chain(["Linux"]).collect(),
            _ if folded.ends_with("mariner") => words.rev().take(1).collect(),
            _ if folded.ends_with("azure linux") => words.skip(1).take(2).collect(),
            _ => words.take(1).collect(),
        }
    }

    fn debian(&self, facts: &mut Tree) {
        if self.lineage == Lineage::Ubuntu {
            set_undivided(facts, "os.release", self.dotted_version().as_deref());
            set_undivided(facts, "os.distro.release", self.dotted_version().as_deref());
        } else if self.kind == "devuan" {
            set_release(facts, "os.distro.release", self.machine.lsb("Release"));
        } else {
            set_releases(facts, self.machine.read("/etc/debian_version").as_deref());
        }
        facts.set("os.distro.id", self.get("ID").map(capitalized));
        facts.set("os.distro.codename", self.get("VERSION_CODENAME").or_else(|| in_brackets(self.get("VERSION")?)));
        facts.set("os.distro.description", self.get("PRETTY_NAME"));
    }

    /// These describe themselves in a line such as `Rocky Linux release 9.4 (Blue Onyx)`.
    fn red_hat(&self, facts: &mut Tree) {
        let is_amazon = self.kind == "amzn";
        let line = self.machine.read(if is_amazon { "/etc/system-release" } else { "/etc/redhat-release" });
        let version = line.as_deref().and_then(|line| word_after(line, "release "));
        set_releases(facts, version.or(self.dotted_version().as_deref()));
        if let Some(line) = &line {
            facts.set("os.distro.id", vendor(line).collect::<String>());
            facts.set("os.distro.codename", in_brackets(line).or(is_amazon.then_some("n/a")));
            facts.set("os.distro.description", &**line);
        }
        if is_amazon {
            facts.set("os.distro.release.patch", version.and_then(|version| version.split('.').nth(2)));
        } else if self.kind == "ol" {
            facts.set("os.distro.id", self.get("ID").map(capitalized));
            facts.set("os.distro.description", self.get("PRETTY_NAME"));
        }
    }

    fn suse(&self, facts: &mut Tree) {
        let version = self.dotted_version();
        set_releases(facts, version.as_deref());
        let is_twelve = version.is_some_and(|version| version.starts_with("12"));
        facts.set("os.distro.id", if is_twelve { "SUSE LINUX" } else { "SUSE" });
        facts.set("os.distro.codename", self.get("VERSION_CODENAME").unwrap_or("n/a"));
        facts.set("os.distro.description", self.get("PRETTY_NAME"));
    }

    fn other(&self, facts: &mut Tree) {
        set_undivided(facts, "os.release", self.dotted_version().as_deref());
        set_release(facts, "os.distro.release", self.machine.lsb("Release"));
        for (part, key) in [("id", "Distributor ID"), ("codename", "Codename"), ("description", "Description")] {
            facts.set(&format!("os.distro.{part}"), self.machine.lsb(key));
        }
    }

    fn own_release(&self, facts: &mut Tree) {
        let Some((_, path, before)) = RELEASE_FILES.iter().find(|(kind, ..)| *kind == self.kind) else { return };
        let text = self.machine.read(path);
        let version = text.as_deref().and_then(|text| word_after(text, before));
        let version = version
            .and_then(|version| if self.kind == "linuxmint" { version.split('.').next() } else { Some(version) });
        set_release(facts, "os.release", version.or(self.dotted_version().as_deref()));
    }

    fn dotted_version(&self) -> Option<String> {
        self.get("VERSION_ID")
            .map(|version| if version.contains('.') { version.into() } else { format!("{version}.0") })
    }
}

fn set_releases(facts: &mut Tree, version: Option<&str>) {
    set_release(facts, "os.release", version);
    set_release(facts, "os.distro.release", version);
}

fn set_release(facts: &mut Tree, path: &str, version: Option<&str>) {
    let Some(version) = version else { return };
    let mut release = Tree::default();
    release.set("full", version);
    for (name, part) in ["major", "minor"].into_iter().zip(version.split('.')) {
        release.set(name, part);
    }
    facts.set(path, release);
}

/// Ubuntu's major release is `24.04`, not `24`.
fn set_undivided(facts: &mut Tree, path: &str, version: Option<&str>) {
    facts.set(&format!("{path}.full"), version);
    facts.set(&format!("{path}.major"), version);
}

fn lineage(id: &str) -> Option<Lineage> {
    Some(match id {
        "debian" | "elementary" | "raspbian" | "devuan" => Lineage::Debian,
        "ubuntu" | "linuxmint" => Lineage::Ubuntu,
        "rhel" | "fedora" | "amzn" | "centos" | "ol" | "scientific" | "oel" | "ovs" | "mariner" | "azurelinux" => {
            Lineage::RedHat
        }
        "sles" | "sles_sap" | "sled" => Lineage::Suse,
        _ if id.contains("opensuse") => Lineage::Suse,
        "archlinux" => Lineage::Arch,
        _ if RELEASE_FILES.iter().any(|(kind, ..)| *kind == id) => Lineage::Other,
        _ => return None,
    })
}

fn word_after<'a>(text: &'a str, before: &str) -> Option<&'a str> {
    text.split_once(before)?.1.split([' ', '\n', '"']).next()
}

fn vendor(line: &str) -> impl Iterator<Item = &str> {
    line.split(' ').take_while(|&word| word != "release").filter(|word| !word.eq_ignore_ascii_case("linux"))
}

fn in_brackets(text: &str) -> Option<&str> {
    Some(text.rsplit_once('(')?.1.split_once(')')?.0)
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters.flat_map(char::to_lowercase)).collect()
}

fn architecture(hardware: &str, lineage: Lineage) -> &str {
    match hardware {
        "x86_64" if matches!(lineage, Lineage::Debian | Lineage::Ubuntu) => "amd64",
        "i486" | "i586" | "i686" => "i386",
        other => other,
    }
}

fn selinux(facts: &mut Tree, machine: &Machine) {
    let state = machine.read("/etc/selinux/config").and_then(|config| {
        Some((config, machine.mounts().into_iter().find(|mount| mount.filesystem == "selinuxfs")?.path))
    });
    facts.set("os.selinux.enabled", state.is_some());
    if let Some((config, folder)) = state {
        let is_enforced = machine.number(&format!("{folder}/enforce")) == Some(1);
        facts.set("os.selinux.config_mode", field(&config, "SELINUX"));
        facts.set("os.selinux.config_policy", field(&config, "SELINUXTYPE"));
        facts.set("os.selinux.current_mode", if is_enforced { "enforcing" } else { "permissive" });
        facts.set("os.selinux.enforced", is_enforced);
        facts.set("os.selinux.policy_version", machine.read(&format!("{folder}/policyvers")));
    }
}
