//! Modules' providers that claim, with `defaultfor`, to be the default of a type that kukla manages natively.

use std::path::PathBuf;

use kukla_model::{Str, Value};

use super::{Plugins, entries_of, files_in};
use crate::transaction::System;

/// The ways in which a `defaultfor` names a system.
const SYSTEM_FACTS: [&str; 5] = ["operatingsystem", "osfamily", "kernel", "os.name", "os.family"];

/// Each module's `lib/puppet/provider/TYPE`.
struct Folders(Vec<PathBuf>);

struct Chosen(Option<Str>);

impl Plugins {
    /// Ruby is started, and has the last word, only if a provider's text leaves a doubt.
    pub(super) fn claimed_default(&self, type_name: &str, native: &[&str], system: &System) -> Option<Str> {
        let choose = || {
            let claimants = self.claimants(type_name, native, system);
            let first = claimants.first()?;
            match self.helper.ask::<Option<Str>>(("default_provider", type_name)) {
                Ok(default) => default.filter(|default| claimants.contains(default)),
                Err(_) => Some(first.clone()),
            }
        };
        system.kept(type_name, || Ok(Chosen(choose()))).ok()?.0.clone()
    }

    fn claimants(&self, type_name: &str, native: &[&str], system: &System) -> Vec<Str> {
        let list = || self.helper.libraries.iter().flat_map(|library| entries_of(&library.join("puppet/provider")));
        let Ok(folders) = system.kept("", || Ok(Folders(list().collect()))) else { return Vec::new() };
        let own_names = ["os.name", "os.family", "kernel"].map(|fact| system.fact(fact).and_then(Value::as_str));
        let own_names: Vec<_> = own_names.into_iter().flatten().map(str::to_lowercase).collect();
        let mut claimants = Vec::new();
        for folder in folders.0.iter().filter(|folder| folder.ends_with(type_name.to_lowercase())) {
            for file in files_in(folder) {
                let name = file.file_stem().unwrap_or_default().to_string_lossy();
                let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).to_lowercase();
                if !native.contains(&&*name) && text.lines().any(|line| may_claim(line.trim(), &own_names)) {
                    claimants.push(name.as_ref().into());
                }
            }
        }
        claimants
    }
}

/// Whether the line is a `defaultfor`, other than one that plainly names only other systems.
fn may_claim(line: &str, own_names: &[String]) -> bool {
    let is_plain = !line.contains(['/', '{', '#']) && !line.ends_with([',', '[', '(', '\\']);
    let names_systems = SYSTEM_FACTS.iter().any(|fact| line.contains(fact));
    line.starts_with("defaultfor") && (!is_plain || !names_systems || own_names.iter().any(|name| line.contains(name)))
}
