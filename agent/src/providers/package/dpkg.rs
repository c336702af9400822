//! dpkg: its database, and packages that come as files.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, Wanted};
use crate::transaction::{Refusal, System};

pub struct Dpkg;

#[derive(Default)]
struct Database {
    /// Under `name` and under `name:architecture`.
    packages: Map<Str, State>,
    /// The installed package that provides each virtual one.
    providers: Map<Str, Str>,
}

/// The environment in which Debian's tools ask no questions.
pub const UNATTENDED: [(&str, &str); 3] =
    [("DEBIAN_FRONTEND", "noninteractive"), ("APT_LISTBUGS_FRONTEND", "none"), ("APT_LISTCHANGES_FRONTEND", "none")];

pub fn unattended(words: &[&str]) -> Command {
    UNATTENDED.into_iter().fold(Command::new(words), |command, (name, value)| command.env(name, value))
}

impl Manager for Dpkg {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "dpkg"
    }

    fn names(&self, _: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(database(system)?.packages.keys().filter(|name| !name.contains(':')).cloned().collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let found = database(system)?.packages.get(&real_name(package, system)?).cloned();
        Ok(found.unwrap_or(State { is_purged: true, is_held: Some(false), versions: Vec::new() }))
    }

    fn upgrade(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let version = Command::new(["dpkg-deb", "--field", package.source()?, "Version"]).run()?;
        Ok(package.unless_installed(Some(version.trim().into())))
    }

    fn install(&self, package: &Package, _: &System) -> Result<()> {
        install_past_hold(package, unattended(&["dpkg", configuration_flag(package), "-i", package.source()?]))
    }

    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        let action = if *package.wanted() == Wanted::Purged { "--purge" } else { "-r" };
        package.change(unattended(&["dpkg", action, &real_name(package, system)?]))?;
        Ok(())
    }

    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        let names_version = package.wanted.iter().any(|wanted| matches!(wanted, Wanted::Version(_)));
        if names_version { Err(anyhow!("the provider `dpkg` cannot choose a version").into()) } else { Ok(()) }
    }

    fn has_version(&self, package: &Package, wanted: &str, _: &System) -> Result<bool> {
        Ok(package.state.versions.iter().any(|installed| installed == wanted))
    }

    fn set_hold(&self, package: &Package, is_held: bool) -> Result<()> {
        let line = format!("{} {}\n", package.name, if is_held { "hold" } else { "install" });
        Command { input: Some(line.into()), ..Command::new(["dpkg", "--set-selections"]) }.run().map(drop)
    }
}

pub fn configuration_flag(package: &Package) -> &'static str {
    if package.replaces_configuration { "--force-confnew" } else { "--force-confold" }
}

/// Lifts a hold for the installation. A wanted hold is set afterwards, even if the installation fails.
pub fn install_past_hold(package: &Package, installation: Command) -> Result<()> {
    if package.state.is_held == Some(true) {
        Dpkg.set_hold(package, false)?;
    }
    let outcome = package.change(installation);
    let held = if package.hold == Some(true) { Dpkg.set_hold(package, true) } else { Ok(()) };
    outcome.and(held)
}

/// With `allow_virtual`, a name that no package has stands for the installed package that provides it.
pub fn real_name(package: &Package, system: &System) -> Result<Str> {
    let database = database(system)?;
    let may_be_virtual = package.allow_virtual == Some(true) && !database.packages.contains_key(&package.name);
    Ok(database.providers.get(&package.name).filter(|_| may_be_virtual).unwrap_or(&package.name).clone())
}

/// Reading the status file is many times quicker than `dpkg-query`, which is needed only while dpkg has a journal.
fn database(system: &System) -> Result<Rc<Database>> {
    system.prefetched("", || {
        let has_journal = std::fs::read_dir("/var/lib/dpkg/updates").map_or(true, |mut files| files.next().is_some());
        let text = match has_journal {
            true => Command::new(["dpkg-query", "--status"]).run()?.into_bytes(),
            false => std::fs::read("/var/lib/dpkg/status").context("could not read dpkg's status file")?,
        };
        Ok(parse(&String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())))
    })
}

fn parse(status: &str) -> Database {
    let mut database = Database::default();
    let mut fields = [""; 5];
    for line in status.split('\n').chain([""]).filter(|line| !line.starts_with(' ')) {
        let names = ["Package: ", "Architecture: ", "Version: ", "Status: ", "Provides: "];
        if let Some((field, value)) =
            fields.iter_mut().zip(names).find_map(|(field, name)| Some((field, line.strip_prefix(name)?)))
        {
            *field = value;
        } else if line.is_empty() {
            database.add(std::mem::take(&mut fields));
        }
    }
    database
}

impl Database {
    fn add(&mut self, [name, architecture, version, status, provides]: [&str; 5]) {
        let Some((_, stage)) = status.rsplit_once(' ') else { return };
        let is_installed = matches!(stage, "installed" | "triggers-awaited" | "triggers-pending");
        let versions = is_installed.then(|| version.into()).into_iter().collect();
        let state = State { versions, is_purged: stage == "not-installed", is_held: Some(status.starts_with("hold")) };
        if is_installed || !self.packages.contains_key(name) {
            self.packages.insert(name.into(), state.clone());
        }
        self.packages.insert(format!("{name}:{architecture}").into(), state);
        for provided in provides.split(", ").filter_map(|item| item.split(' ').next()).filter(|_| is_installed) {
            self.providers.entry(provided.into()).or_insert_with(|| name.into());
        }
    }
}
