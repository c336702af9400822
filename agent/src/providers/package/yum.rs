//! dnf and yum, on rpm's database.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_model::report::Level;
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::rpm::{self, Rpm};
use super::{Manager, Package, State, Wanted, version};
use crate::transaction::{Refusal, System};

/// What `check-update` returns when there are updates.
const HAS_UPDATES: i32 = 100;
/// The `install_options` that also apply to questions, in the order in which they are passed.
const REPOSITORY_OPTIONS: [&str; 3] = ["--disablerepo=", "--enablerepo=", "--disableexcludes="];

pub struct Yum;

/// Newer versions, under `name` and under `name.architecture`.
#[derive(Default)]
struct Updates(Map<Str, Str>);

impl Manager for Yum {
    fn tool<'a>(&self, package: &'a Package) -> &'a str {
        package.provider
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Rpm.names(package, system)
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let state = Rpm.state(package, system)?;
        Ok(State { is_purged: state.versions.is_empty(), ..state })
    }

    /// While a repository is down there are no updates, so that what depends on the package still runs.
    fn upgrade(&self, package: &Package, system: &System) -> Result<Option<Str>> {
        let command = question(package, &["check-update"]);
        let updates = system.prefetched(&command.words.join(" "), || {
            let output = command.output()?;
            if !matches!(output.code, 0 | HAS_UPDATES) {
                system.log(Level::Warning, format!("Could not check for updates: {}", output.complaint()));
            }
            Ok(if output.code == HAS_UPDATES { updates(&output.text()) } else { Updates::default() })
        })?;
        Ok(updates.0.get(&package.name).cloned())
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        let command = Command::new([package.provider, "-y"]).args(&package.install_options);
        if package.allow_virtual == Some(false) {
            package.change(command.clone().args(["list", &package.name]))?;
        }
        let (action, subject) = plan(package)?;
        // Both tools can report success when they did not find the package or the version.
        let output = package.change(command.args([action, &subject]))?;
        ensure!(!output.contains(&format!("No package {subject} available.")), "there is no package {subject}");
        if let Wanted::Version(wanted) = package.wanted() {
            system.forget_prefetched();
            let versions = self.state(package, system)?.versions;
            let now = if versions.is_empty() { "nothing".into() } else { versions.join("; ") };
            ensure!(rpm::accepts(package, wanted, &versions), "version {wanted} is wanted, and {now} is installed");
        }
        Ok(())
    }

    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        if *package.wanted() != Wanted::Purged {
            return Rpm.remove(package, system);
        }
        package.change(Command::new([package.provider, "-y", "remove", &package.name]))?;
        Ok(())
    }

    fn check(&self, _: &Package, _: &System) -> Result<(), Refusal> {
        Ok(())
    }

    fn has_version(&self, package: &Package, wanted: &str, system: &System) -> Result<bool> {
        Rpm.has_version(package, wanted, system)
    }
}

/// The subcommand that brings the wanted state about, and what it is given.
fn plan(package: &Package) -> Result<(&'static str, Str)> {
    let upgrade = if package.provider == "dnf" { "upgrade" } else { "update" };
    let wanted = match package.wanted() {
        Wanted::Version(wanted) => wanted,
        Wanted::Latest => return Ok((if package.is_installed() { upgrade } else { "install" }, package.name.clone())),
        _ => return Ok(("install", package.source.as_ref().unwrap_or(&package.name).clone())),
    };
    let version = match package.source {
        Some(_) => wanted.clone(),
        None => package.best_version(wanted, version::compare_rpm, || offered(package))?,
    };
    let action = match package.state.versions.first().map(|installed| version::compare_rpm(&version, installed)) {
        Some(_) if package.install_only => upgrade,
        Some(Ordering::Less) => "downgrade",
        Some(Ordering::Greater) => upgrade,
        Some(Ordering::Equal) | None => "install",
    };
    Ok((action, package.source.clone().unwrap_or_else(|| rpm::versioned(&package.name, &version).into())))
}

fn question(package: &Package, words: &[&str]) -> Command {
    let named = |name: &'static str| package.install_options.iter().filter(move |option| option.starts_with(name));
    Command::new([package.provider]).args(words).args(REPOSITORY_OPTIONS.into_iter().flat_map(named))
}

fn offered(package: &Package) -> Result<Vec<Str>> {
    let table = question(package, &["list", &package.name, "--showduplicates"]).run()?;
    Ok(rows(&table).into_iter().map(|(_, version)| version).collect())
}

fn updates(report: &str) -> Updates {
    let mut updates = Map::default();
    for (full_name, version) in rows(report) {
        let name = full_name.rsplit_once('.').map_or(full_name.as_str(), |(name, _)| name);
        for name in [name, &full_name] {
            updates.entry(name.into()).or_insert_with(|| version.clone());
        }
    }
    Updates(updates)
}

/// Each `name.architecture` and its version, from rows that end in a repository. A long row goes on, indented.
fn rows(report: &str) -> Vec<(Str, Str)> {
    let is_end = |line: &str| line.starts_with("Obsoleting") || line.starts_with("Security:");
    let table = report.lines().take_while(|line| !is_end(line)).join("\n").replace("\n ", " ");
    let row = |line: &str| {
        let (name, version, _) = line.split_whitespace().collect_tuple()?;
        (name.contains('.') && version.contains('-')).then(|| (name.into(), version.into()))
    };
    table.lines().filter_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_are_read_for_any_architecture_and_from_broken_rows() {
        let report = "Last metadata expiration check: 0:00:01 ago\n\nlong.riscv64\n   2:1.1-3.el9  tool.repo\n\
                      python3.11.armv7hl 3.11.2-1 base\nObsoleting Packages\nnew.noarch 1-1 base\n";
        let Updates(found) = updates(report);
        assert_eq!(found.keys().join(" "), "long long.riscv64 python3.11 python3.11.armv7hl");
        assert_eq!(found["long"], "2:1.1-3.el9");
    }
}
