//! `os`: the distribution, its release, and SELinux.

use super::machine::{Machine, field};
use super::tree::Tree;

/// Each family, and the words in `ID` or `ID_LIKE` that mark it.
const FAMILIES: [(&str, &[&str]); 6] = [
    (
        "RedHat",
        &["rhel", "fedora", "centos", "amzn", "ol", "scientific", "cloudlinux", "photon", "mariner", "azurelinux"],
    ),
    ("Debian", &["debian", "ubuntu", "raspbian", "linuxmint", "devuan"]),
    ("Suse", &["sles", "sled", "suse", "opensuse"]),
    ("Gentoo", &["gentoo"]),
    ("Archlinux", &["arch", "manjaro"]),
    ("Mandrake", &["mandrake", "mandriva", "mageia"]),
];

pub(super) fn add(facts: &mut Tree, machine: &Machine) {
    let text = machine.read("/etc/os-release").or_else(|| machine.read("/usr/lib/os-release")).unwrap_or_default();
    let system = System { machine, release: &text, id: field(&text, "ID").unwrap_or("linux") };
    let family = system.family();
    facts.set("os.name", system.name());
    facts.set("os.family", &*family);
    match &*family {
        "Debian" => system.debian(facts),
        "RedHat" => system.red_hat(facts),
        "Suse" => system.suse(facts),
        _ => system.other(facts),
    }
    facts.set(
        "os.distro.specification",
        machine.read("/etc/lsb-release").and_then(|lsb| Some(field(&lsb, "LSB_VERSION")?.to_owned())),
    );
    if let Ok(kernel) = nix::sys::utsname::uname() {
        let hardware = kernel.machine().to_string_lossy();
        facts.set("os.hardware", &*hardware);
        facts.set("os.architecture", architecture(&hardware, &family));
    }
    selinux(facts, machine);
}

struct System<'a> {
    machine: &'a Machine,
    /// The text of `os-release`.
    release: &'a str,
    id: &'a str,
}

impl System<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        field(self.release, key)
    }

    fn is_like(&self, id: &str) -> bool {
        self.id == id || self.get("ID_LIKE").is_some_and(|likes| likes.split(' ').any(|like| like == id))
    }

    fn family(&self) -> String {
        let known = FAMILIES.iter().find(|(_, ids)| ids.iter().any(|id| self.is_like(id)));
        known.map_or_else(|| capitalized(self.get("ID_LIKE").unwrap_or(self.id)), |(family, _)| (*family).into())
    }

    fn name(&self) -> String {
        let words: Vec<_> = self.get("NAME").unwrap_or("Linux").split(' ').collect();
        let first_two = || words.iter().take(2).copied().collect::<String>();
        match self.id {
            "rhel" | "ol" => first_two(),
            "arch" | "manjaro" => capitalized(&first_two()),
            "linuxmint" | "mariner" => capitalized(self.id),
            "virtuozzo" => "VirtuozzoLinux".into(),
            "photon" => "PhotonOS".into(),
            _ => words.first().copied().unwrap_or_default().into(),
        }
    }

    fn debian(&self, facts: &mut Tree) {
        let own = self.get("VERSION_ID");
        if self.is_like("ubuntu") {
            set_undivided(facts, "os.release", own);
            set_undivided(facts, "os.distro.release", own);
            if self.id == "linuxmint" {
                set_release(facts, "os.release", own.and_then(|version| version.split('.').next()));
            }
        } else {
            let version = self.machine.read("/etc/devuan_version").or_else(|| self.machine.read("/etc/debian_version"));
            set_releases(facts, version.as_deref().or(own));
        }
        facts.set("os.distro.id", capitalized(self.id));
        facts.set("os.distro.codename", self.get("VERSION_CODENAME").or_else(|| in_brackets(self.get("VERSION")?)));
        facts.set("os.distro.description", self.get("PRETTY_NAME"));
    }

    /// These describe themselves in a line such as `Rocky Linux release 9.4 (Blue Onyx)`.
    fn red_hat(&self, facts: &mut Tree) {
        let line = self.machine.read("/etc/redhat-release").or_else(|| self.machine.read("/etc/system-release"));
        let own_line = self.machine.read("/etc/oracle-release");
        set_release(facts, "os.release", version_in(own_line.as_ref().or(line.as_ref())).or(self.get("VERSION_ID")));
        set_release(facts, "os.distro.release", version_in(line.as_ref()).or(self.get("VERSION_ID")));
        if let Some(line) = &line {
            let vendor = line.split(' ').take_while(|&word| word != "release").filter(|&word| word != "Linux");
            facts.set("os.distro.id", vendor.collect::<String>());
            facts.set("os.distro.codename", in_brackets(line).or((self.id == "amzn").then_some("n/a")));
            facts.set("os.distro.description", &**line);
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
        let gentoo = self.machine.read("/etc/gentoo-release");
        match self.machine.read("/etc/alpine-release").as_deref().or(version_in(gentoo.as_ref())) {
            Some(version) => set_release(facts, "os.release", Some(version)),
            None => set_undivided(facts, "os.release", self.dotted_version().as_deref()),
        }
        let lsb = self.machine.read("/etc/lsb-release").unwrap_or_default();
        set_release(facts, "os.distro.release", field(&lsb, "DISTRIB_RELEASE"));
        for part in ["id", "codename", "description"] {
            facts.set(&format!("os.distro.{part}"), field(&lsb, &format!("DISTRIB_{}", part.to_uppercase())));
        }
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
    ["major", "minor"].into_iter().zip(version.split('.')).for_each(|(name, part)| release.set(name, part));
    facts.set(path, release);
}

/// Ubuntu's major release is `24.04`, not `24`.
fn set_undivided(facts: &mut Tree, path: &str, version: Option<&str>) {
    facts.set(&format!("{path}.full"), version);
    facts.set(&format!("{path}.major"), version);
}

fn version_in(line: Option<&String>) -> Option<&str> {
    line?.split_once("release ")?.1.split_whitespace().next()
}

fn in_brackets(text: &str) -> Option<&str> {
    Some(text.rsplit_once('(')?.1.split_once(')')?.0)
}

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters.flat_map(char::to_lowercase)).collect()
}

fn architecture<'a>(hardware: &'a str, family: &str) -> &'a str {
    match hardware {
        "x86_64" if family == "Debian" => "amd64",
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
