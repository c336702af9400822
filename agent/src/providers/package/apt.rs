//! apt, on dpkg's database.

use std::path::Path;

use anyhow::{Result, ensure};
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

    fn upgrade(&self, package: &Package, system: &System) -> Result<Option<Str>> {
        let read = || Ok(candidates(&Command::new(["apt-cache", "policy"]).args(system.enrolled(LATEST)).run()?));
        let Candidates(candidates) = &*system.prefetched("", read)?;
        // apt leaves out the machine's own architecture.
        let candidate = candidates.get(&package.name).or_else(|| candidates.get(package.name.split_once(':')?.0));
        Ok(package.unless_installed(candidate.cloned()))
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        preseed(package)?;
        dpkg::install_past_hold(package, installation(package)?)?;
        // An upgrade would leave a package that came as a dependency open to `autoremove`.
        if package.is_installed() {
            Command::new(["apt-mark", "manual", &dpkg::real_name(package, system)?]).run()?;
        }
        if let (Some(source), Wanted::Version(wanted)) = (&package.source, package.wanted()) {
            system.forget_prefetched();
            let versions = self.state(package, system)?.versions;
            ensure!(versions.iter().any(|version| accepts(wanted, version)), "{source} is not version {wanted}");
        }
        Ok(())
    }

    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        preseed(package)?;
        let is_purge = *package.wanted() == Wanted::Purged;
        let past_hold = (package.state.is_held == Some(true)).then_some("--allow-change-held-packages");
        let command = unattended(&["apt-get", "-y", "-q"]).args(past_hold).args(["remove"]);
        package.change(command.args(is_purge.then_some("--purge")).args([dpkg::real_name(package, system)?]))?;
        if is_purge { Dpkg.remove(package, system) } else { Ok(()) }
    }

    fn check(&self, package: &Package, system: &System) -> Result<(), Refusal> {
        if package.wanted.contains(&Wanted::Latest) {
            system.enrol(LATEST, &package.name);
        }
        Ok(())
    }

    fn has_version(&self, package: &Package, wanted: &str, _: &System) -> Result<bool> {
        Ok(package.state.versions.iter().any(|installed| accepts(wanted, installed)))
    }

    fn set_hold(&self, package: &Package, is_held: bool) -> Result<()> {
        Dpkg.set_hold(package, is_held)
    }
}

fn installation(package: &Package) -> Result<Command> {
    let sources = std::fs::read_to_string("/etc/apt/sources.list").unwrap_or_default();
    let has_cdrom = sources.lines().any(|line| line.split('#').next().is_some_and(|line| line.contains("cdrom:")));
    ensure!(package.allow_cdrom || !has_cdrom, "/etc/apt/sources.list has a cdrom source; set `allowcdrom` to go on");
    let option = format!("DPkg::Options::={}", dpkg::configuration_flag(package));
    let mut command = unattended(&["apt-get", "-q", "-y", "-o", &option]);
    let mut argument = package.name.to_string();
    if let Wanted::Version(wanted) = package.wanted() {
        command = command.args(["--force-yes"]);
        argument =
            format!("{argument}={}", package.best_version(wanted, version::compare_debian, || offered(package))?);
    }
    let argument = package.source.as_ref().map_or(argument, Str::to_string);
    Ok(command.args(&package.install_options).args(["install", &argument]))
}

fn preseed(package: &Package) -> Result<()> {
    let file = package.response_file.as_ref().filter(|file| Path::new(file.as_str()).exists());
    file.map_or(Ok(()), |file| unattended(&["debconf-set-selections", file]).run().map(drop))
}

fn accepts(wanted: &str, installed: &str) -> bool {
    version::in_range(wanted, installed, version::compare_debian)
}

fn offered(package: &Package) -> Result<Vec<Str>> {
    let table = Command::new(["apt-cache", "madison", &package.name]).run()?;
    Ok(table.lines().filter_map(|line| Some(line.split('|').nth(1)?.trim().into())).collect())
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
