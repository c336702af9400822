//! Modules' providers that Puppet would take for a type that kukla manages natively.

use std::path::PathBuf;
use std::rc::Rc;

use kukla_model::{Map, Str, Value, schema};

use super::{Type, service};
use crate::plugins::files_in;
use crate::transaction::{Refusal, System};

/// The ways in which a `defaultfor` or a `confine` names a system.
const SYSTEM_FACTS: [&str; 5] = ["operatingsystem", "osfamily", "kernel", "os.name", "os.family"];
/// Each of Puppet's own providers that is made from another.
const PARENTS: [(&str, &str); 10] = [
    ("apt", "dpkg"),
    ("dnf", "yum"),
    ("yum", "rpm"),
    ("zypper", "rpm"),
    ("pip2", "pip"),
    ("pip3", "pip"),
    ("systemd", "base"),
    ("debian", "init"),
    ("redhat", "init"),
    ("init", "base"),
];

/// The file of each provider that modules have for one type.
type Providers = Map<Str, PathBuf>;

/// The `puppet/provider/TYPE` folders of all modules.
struct Folders(Vec<PathBuf>);

struct Chosen(Option<Str>);

/// Refuses a type whose default provider comes from a module.
pub fn check_default(native: &Type, system: &System) -> Result<(), Refusal> {
    match &system.kept(native.name, || Ok(Chosen(chosen(native, system))))?.0 {
        Some(name) => Err(Refusal::Unsupported(format!("a module's provider `{name}` claims to be the default"))),
        None => Ok(()),
    }
}

/// Refuses one of Puppet's own providers if a module has its own copy of it, which Puppet would load instead.
pub fn check_copies(native: &Type, provider: &str, system: &System) -> Result<(), Refusal> {
    let of_modules = module_providers(native.name, system);
    let parent = |name: &&str| PARENTS.iter().find(|(child, _)| child == name).map(|&(_, parent)| parent);
    let copy = std::iter::successors(Some(provider), parent).find_map(|name| of_modules.get(name));
    // Puppet has no `apk`, so a node of Alpine's usually has it from a module.
    match copy.filter(|_| schema::is_core(&native.name.to_lowercase()) && provider != "apk") {
        Some(file) => Err(Refusal::Unsupported(format!("{} replaces the provider `{provider}`", file.display()))),
        None => Ok(()),
    }
}

pub fn module_providers(type_name: &str, system: &System) -> Rc<Providers> {
    let list_folders = || {
        let roots = system.context.fallback.libraries().iter().map(|library| library.join("puppet/provider"));
        Ok(Folders(roots.filter_map(|root| root.read_dir().ok()).flatten().flatten().map(|it| it.path()).collect()))
    };
    let list = || {
        let (folders, mut providers) = (system.kept("", list_folders)?, Providers::default());
        for file in folders.0.iter().filter(|it| it.ends_with(type_name.to_lowercase())).flat_map(|it| files_in(it)) {
            if let Some(name) = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".rb")) {
                providers.entry(name.into()).or_insert(file.clone());
            }
        }
        Ok(providers)
    };
    system.kept(type_name, list).unwrap_or_default()
}

/// Ruby is started, and has the last word, only if a provider's text leaves a doubt.
fn chosen(native: &Type, system: &System) -> Option<Str> {
    let own_names = ["os.name", "os.family", "kernel"].map(|fact| system.fact(fact).and_then(Value::as_str));
    let own_names: Vec<_> = own_names.into_iter().flatten().map(str::to_lowercase).collect();
    // Where no provider is the default by its own word, Puppet takes the one with the most ancestors.
    let has_default = matches!(native.name, "Package" | "Exec") || (native.name == "Service" && service::has_systemd());
    let rivals = if has_default { &[] } else { native.providers };
    let mut claimants = Vec::new();
    for (name, file) in module_providers(native.name, system).iter() {
        let text = || String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).to_lowercase();
        if !native.providers.contains(&name.as_str()) && may_claim(&text(), &own_names, rivals) {
            claimants.push(name.clone());
        }
    }
    let first = claimants.first()?;
    match system.context.fallback.default_provider(native.name) {
        Ok(default) => default.filter(|default| claimants.contains(default)),
        Err(_) => Some(first.clone()),
    }
}

/// Whether the provider may be for this system, and says that it is a default or descends from a rival.
pub(crate) fn may_claim(text: &str, own_names: &[String], rivals: &[&str]) -> bool {
    let is_for_others = |line: &str| {
        let is_plain = !line.contains(['/', '{', '#', '(']) && !line.ends_with([',', '[', '\\']);
        let names_systems = SYSTEM_FACTS.iter().any(|fact| line.contains(fact));
        is_plain && names_systems && !own_names.iter().any(|name| line.contains(name))
    };
    let claims = |line: &str| {
        let parent = line.split_once("parent").map_or("", |(_, rest)| rest);
        (line.contains("defaultfor") && !line.starts_with("notdefaultfor") && !is_for_others(line))
            || ["def self.specificity", "def self.default?"].iter().any(|method| line.starts_with(method))
            || rivals.iter().any(|rival| parent.contains(rival))
    };
    let lines = || text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines().any(claims) && !lines().any(|line| line.starts_with("confine ") && is_for_others(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_provider_that_may_win_here_needs_ruby_to_decide() {
        let claims = |text| may_claim(text, &["debian".into(), "linux".into()], &["groupadd"]);
        assert!(claims("defaultfor osfamily: [:redhat,\n :debian]") && claims("defaultfor feature: :own"));
        assert!(claims("provide :gpasswd, :parent => puppet::type::group::providergroupadd do"));
        assert!(!claims("defaultfor osfamily: :redhat") && !claims("# defaultfor kernel: :linux"));
        assert!(!claims("provide :own, parent: :groupadd do\n confine kernel: :sunos") && !claims("provide :own do"));
    }
}
