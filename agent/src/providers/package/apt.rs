//! apt, on dpkg's database.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::dpkg::{self, Dpkg, unattended};
use super::{Manager, Package, State, Wanted, version};
use crate::transaction::{Refusal, System};

/// The packages that are to be `latest`, whose candidates are asked for together.
const LATEST: &str = "apt candidates";

pub struct Apt;

struct Candidates(Map<Str, Str>);

impl Manager for Apt {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "apt-get"
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Dpkg.names(package, system)
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        Dpkg.state(package, system)
    }

    fn latest(&self, package: &Package, system: &System) -> Result<Option<Str>> {
        let read = || Ok(candidates(&Command::new(["apt-cache", "policy"]).args(system.enrolled(LATEST)).run()?));
        let Candidates(candidates) = &*system.prefetched("", read)?;
        // apt leaves out the machine's own architecture.
        Ok(candidates.get(&package.name).or_else(|| candidates.get(package.name.split_once(':')?.0)).cloned())
    }

    fn installation(&self, package: &Package, _: &System) -> Result<(Command, String)> {
        let sources = std::fs::read_to_string("/etc/apt/sources.list").unwrap_or_default();
        let has_cdrom = sources.lines().any(|line| line.split('#').next().is_some_and(|line| line.contains("cdrom:")));
        ensure!(
            package.allow_cdrom || !has_cdrom,
            "/etc/apt/sources.list has a cdrom source; set `allowcdrom` to go on"
        );
        let option = format!("DPkg::Options::={}", dpkg::configuration_flag(package));
        let mut command = unattended(&["apt-get", "-q", "-y", "-o", &option]);
        let mut argument = package.name.to_string();
        if let Wanted::Version(wanted) = package.wanted() {
            command = command.args(["--force-yes"]);
            argument = format!("{argument}={}", best_version(&package.name, wanted)?);
        }
        let argument = package.source.as_ref().map_or(argument, Str::to_string);
        Ok((command.args(&package.install_options).args(["install"]), argument))
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        preseed(package)?;
        dpkg::install_past_hold(package, system)?;
        // An upgrade would leave a package that came as a dependency open to `autoremove`.
        if package.is_installed() {
            Command::new(["apt-mark", "manual", &dpkg::real_name(package, system)?]).run()?;
        }
        if let (Some(source), Wanted::Version(wanted)) = (&package.source, package.wanted()) {
            system.forget_prefetched();
            let versions = self.state(package, system)?.versions;
            ensure!(versions.iter().any(|version| self.accepts(wanted, version)), "{source} is not version {wanted}");
        }
        Ok(())
    }

    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        preseed(package)?;
        let is_purge = *package.wanted() == Wanted::Purged;
        let past_hold = (package.state.is_held == Some(true)).then_some("--allow-change-held-packages");
        let command = unattended(&["apt-get", "-y", "-q"]).args(past_hold).args(["remove"]);
        command.args(is_purge.then_some("--purge")).args([dpkg::real_name(package, system)?]).run()?;
        if is_purge { Dpkg.remove(package, system) } else { Ok(()) }
    }

    fn check(&self, package: &Package, system: &System) -> Result<(), Refusal> {
        if package.wanted.contains(&Wanted::Latest) {
            system.enrol(LATEST, &package.name);
        }
        Ok(())
    }

    fn accepts(&self, wanted: &str, installed: &str) -> bool {
        version::in_debian_range(wanted, installed)
    }

    /// apt reads a name that ends in `-` as a removal, which must not hide among installations.
    fn can_share(&self, package: &Package) -> bool {
        let is_held = package.hold == Some(true) || package.state.is_held == Some(true);
        let has_extras = package.response_file.is_some() || package.source.is_some() || package.name.ends_with('-');
        !package.is_installed() && !is_held && !has_extras
    }

    fn set_hold(&self, package: &Package, is_held: bool) -> Result<()> {
        Dpkg.set_hold(package, is_held)
    }
}

fn preseed(package: &Package) -> Result<()> {
    let file = package.response_file.as_ref().filter(|file| Path::new(file.as_str()).exists());
    file.map_or(Ok(()), |file| unattended(&["debconf-set-selections", file]).run().map(drop))
}

fn best_version(name: &str, wanted: &str) -> Result<String> {
    if !wanted.starts_with(['<', '>']) {
        return Ok(wanted.into());
    }
    let table = Command::new(["apt-cache", "madison", name]).run()?;
    let offered = table.lines().filter_map(|line| Some(line.split('|').nth(1)?.trim()));
    let best = offered
        .filter(|offered| version::in_debian_range(wanted, offered))
        .max_by(|a, b| version::compare_debian(a, b));
    best.map(String::from).with_context(|| format!("no version of {name} is in the range `{wanted}`"))
}

fn candidates(policy: &str) -> Candidates {
    let (mut candidates, mut name) = (Map::default(), "");
    for line in policy.lines() {
        if let Some(version) = line.strip_prefix("  Candidate: ") {
            candidates.insert(name.into(), version.into());
        } else if !line.starts_with(' ') {
            name = line.trim_end_matches(':');
        }
    }
    Candidates(candidates)
}
