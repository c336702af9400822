//! rpm: its database, and packages that come as files.

use std::rc::Rc;

use anyhow::{Result, ensure};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, version};
use crate::transaction::System;

const QUERY: [&str; 4] =
    ["--nosignature", "--nodigest", "--qf", "%{NAME} %|EPOCH?{%{EPOCH}}:{0}| %{VERSION} %{RELEASE} %{ARCH}\\n"];

pub struct Rpm;

/// The installed versions of each package.
struct Database(Map<Str, Vec<Str>>);

impl Manager for Rpm {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "rpm"
    }

    fn names(&self, _: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(database(system)?.0.keys().cloned().collect())
    }

    /// A name that is not in the listing may still be one with an architecture, or a capability.
    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let mut versions = database(system)?.0.get(&package.name).cloned().unwrap_or_default();
        for flags in [&["-q"][..], &["-q", "--whatprovides"]].iter().take(if package.allow_virtual == Some(false) {
            1
        } else {
            2
        }) {
            if versions.is_empty() {
                versions = query(flags, &package.name)?;
            }
        }
        Ok(State { is_purged: versions.is_empty() && package.provider != "rpm", versions, is_held: None })
    }

    fn latest(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let mut versions = query(&["-q", "-p"], package.source()?)?;
        ensure!(!versions.is_empty(), "{} is not an rpm package", package.source()?);
        Ok(versions.pop())
    }

    fn installation(&self, package: &Package, _: &System) -> Result<(Command, String)> {
        let flags: &[&str] =
            if package.is_installed() && !package.install_only { &["-U", "--oldpackage"] } else { &["-i"] };
        Ok((Command::new(["rpm"]).args(flags).args(&package.install_options), package.source()?.into()))
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        let command = Command::new(["rpm", "-e", "--allmatches"]).args(&package.uninstall_options);
        command.args([&package.name]).run().map(drop)
    }

    fn accepts(&self, wanted: &str, installed: &str) -> bool {
        version::compare_rpm(wanted, installed).is_eq()
    }
}

fn database(system: &System) -> Result<Rc<Database>> {
    system.prefetched("", || {
        let mut packages = Map::<Str, Vec<Str>>::default();
        for (name, version) in Command::new(["rpm", "-qa"]).args(QUERY).run()?.lines().filter_map(parse) {
            packages.entry(name.into()).or_default().push(version);
        }
        Ok(Database(packages))
    })
}

fn query(flags: &[&str], subject: &str) -> Result<Vec<Str>> {
    let output = Command::new(["rpm"]).args(flags).args([subject]).args(QUERY).output()?;
    Ok(output.text().lines().filter(|_| output.code == 0).filter_map(parse).map(|(_, version)| version).collect())
}

fn parse(line: &str) -> Option<(&str, Str)> {
    let [name, epoch, version, release, _] = *line.split(' ').collect::<Vec<_>>() else { return None };
    let epoch = if epoch == "0" { String::new() } else { format!("{epoch}:") };
    Some((name, format!("{epoch}{version}-{release}").into()))
}
