//! dnf and yum, on rpm's database.

use anyhow::{Result, ensure};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::rpm::Rpm;
use super::{Manager, Package, State, Wanted, version};
use crate::transaction::{Refusal, System};

/// What `check-update` returns when there are updates.
const HAS_UPDATES: i32 = 100;
const REPOSITORY_OPTIONS: [&str; 3] = ["--enablerepo=", "--disablerepo=", "--disableexcludes="];
const ARCHITECTURES: [&str; 7] = ["noarch", "x86_64", "i686", "i386", "aarch64", "ppc64le", "s390x"];

pub struct Yum;

/// Newer versions, under `name` and under `name.architecture`.
struct Updates(Map<Str, Str>);

impl Manager for Yum {
    fn tool<'a>(&self, package: &'a Package) -> &'a str {
        package.provider
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Rpm.names(package, system)
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        Rpm.state(package, system)
    }

    fn latest(&self, package: &Package, system: &System) -> Result<Option<Str>> {
        let is_repository = |option: &&Str| REPOSITORY_OPTIONS.iter().any(|name| option.starts_with(name));
        let command =
            Command::new([package.provider, "check-update"]).args(package.install_options.iter().filter(is_repository));
        let updates = system.prefetched(&command.words.join(" "), || {
            let output = command.output()?;
            ensure!(matches!(output.code, 0 | HAS_UPDATES), "could not check for updates: {}", output.complaint());
            Ok(updates(&output.text()))
        })?;
        Ok(updates.0.get(&package.name).or(package.state.versions.last()).cloned())
    }

    fn installation(&self, package: &Package, _: &System) -> Result<(Command, String)> {
        let upgrade = if package.provider == "dnf" { "upgrade" } else { "update" };
        let (action, argument) = match (package.wanted(), package.state.versions.last()) {
            (Wanted::Latest, Some(_)) => (upgrade, package.name.to_string()),
            (Wanted::Version(wanted), installed) => {
                let order = installed.filter(|_| !package.install_only).map(|now| version::compare_rpm(wanted, now));
                let action = order.map_or("install", |order| if order.is_lt() { "downgrade" } else { upgrade });
                (action, versioned(&package.name, wanted))
            }
            _ => ("install", package.name.to_string()),
        };
        let source = package.source.as_ref().filter(|_| *package.wanted() != Wanted::Latest);
        let command = Command::new([package.provider, "-y"]).args(&package.install_options).args([action]);
        Ok((command, source.map_or(argument, Str::to_string)))
    }

    /// Both tools can report success when they did not find the version.
    fn install(&self, package: &Package, system: &System) -> Result<()> {
        let (command, argument) = self.installation(package, system)?;
        command.args([argument]).run()?;
        if let Wanted::Version(wanted) = package.wanted() {
            system.forget_prefetched();
            let versions = self.state(package, system)?.versions;
            ensure!(versions.iter().any(|version| self.accepts(wanted, version)), "version {wanted} was not installed");
        }
        Ok(())
    }

    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        match package.wanted() {
            Wanted::Purged => Command::new([package.provider, "-y", "remove", &package.name]).run().map(drop),
            _ => Rpm.remove(package, system),
        }
    }

    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        package.wanted.iter().try_for_each(Wanted::refuse_range)
    }

    fn accepts(&self, wanted: &str, installed: &str) -> bool {
        Rpm.accepts(wanted, installed)
    }

    fn can_share(&self, _: &Package) -> bool {
        true
    }
}

/// The architecture comes last: `glibc-2.34-1.i686`.
fn versioned(name: &str, version: &str) -> String {
    match name.rsplit_once('.').filter(|(_, last)| ARCHITECTURES.contains(last)) {
        Some((name, architecture)) => format!("{name}-{version}.{architecture}"),
        None => format!("{name}-{version}"),
    }
}

/// Each update is three words, which a long name spreads over two lines.
fn updates(report: &str) -> Updates {
    let table = report.lines().take_while(|line| !line.starts_with("Obsoleting") && !line.starts_with("Security:"));
    let words: Vec<&str> = table.flat_map(str::split_whitespace).collect();
    let mut updates = Map::default();
    for [full_name, version] in words.array_windows() {
        let name = full_name.rsplit_once('.').filter(|(_, architecture)| ARCHITECTURES.contains(architecture));
        if let Some((name, _)) = name.filter(|_| version.contains('-')) {
            updates.extend([name, full_name].map(|name| (name.into(), (*version).into())));
        }
    }
    Updates(updates)
}
