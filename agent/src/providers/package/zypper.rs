//! SUSE's zypper, on rpm's database.

use anyhow::{Result, ensure};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::rpm::{self, Rpm};
use super::{Manager, Package, State, Wanted, version};
use crate::transaction::System;

/// The `install_options` that zypper takes only before its subcommand.
const GLOBAL_OPTIONS: [&str; 2] = ["--no-gpg-check", "--no-gpg-checks"];

pub struct Zypper;

struct Updates(Map<Str, Str>);

impl Manager for Zypper {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "zypper"
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Rpm.names(package, system)
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        Rpm.state(package, system)
    }

    fn upgrade(&self, package: &Package, system: &System) -> Result<Option<Str>> {
        let update = |line: &str| match cells(line)[..] {
            ["v", _, name, _, version, ..] => Some((name.into(), version.into())),
            _ => None,
        };
        let read = || Ok(Updates(Command::new(["zypper", "list-updates"]).run()?.lines().filter_map(update).collect()));
        Ok(system.prefetched("", read)?.0.get(&package.name).cloned())
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        let is_global = |option: &&Str| GLOBAL_OPTIONS.contains(&option.as_str());
        let command = Command::new(["zypper", "--quiet"])
            .args(package.install_options.iter().filter(is_global))
            .args(["install", "--auto-agree-with-licenses", "--no-confirm"])
            .args(package.install_options.iter().filter(|option| !is_global(option)));
        package.change(match package.wanted() {
            Wanted::Version(wanted) => {
                let version = package.best_version(wanted, version::compare_rpm, || offered(package))?;
                command.args([rpm::versioned(&package.name, &version)])
            }
            _ => command.args((package.allow_virtual == Some(false)).then_some("--name")).args([&package.name]),
        })?;
        system.forget_prefetched();
        ensure!(!self.state(package, system)?.versions.is_empty(), "zypper did not install {}", package.name);
        Ok(())
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        package.change(Command::new(["zypper", "remove", "--no-confirm", &package.name]))?;
        Ok(())
    }

    fn has_version(&self, package: &Package, wanted: &str, system: &System) -> Result<bool> {
        Rpm.has_version(package, wanted, system)
    }
}

fn offered(package: &Package) -> Result<Vec<Str>> {
    let table = Command::new(["zypper", "search", "--match-exact", "--type", "package", "-s", &package.name]).run()?;
    let version = |line: &str| match cells(line)[..] {
        [_, name, _, version, ..] if name == package.name => Some(version.into()),
        _ => None,
    };
    Ok(table.lines().filter_map(version).collect())
}

fn cells(row: &str) -> Vec<&str> {
    row.split('|').map(str::trim).collect()
}
