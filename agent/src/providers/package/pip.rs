//! Python's pip.

use std::rc::Rc;

use anyhow::Result;
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, Wanted};
use crate::transaction::System;

pub struct Pip;

struct Database(Map<Str, Str>);

impl Manager for Pip {
    fn tool<'a>(&self, package: &'a Package) -> &'a str {
        package.command.as_deref().unwrap_or(package.provider)
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(database(package, system)?.0.keys().cloned().collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let version = database(package, system)?.0.get(&canonical(&package.name)).cloned();
        Ok(State { versions: version.into_iter().collect(), ..State::default() })
    }

    /// The first line is `name (1.2.3)`.
    fn latest(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let is_index = |option: &&Str| {
            ["--index-url=", "--extra-index-url=", "--find-links=", "--no-index"]
                .iter()
                .any(|name| option.starts_with(name))
        };
        let command = pip(package).args(["index", "versions", &canonical(&package.name)]);
        let report = command.args(package.install_options.iter().filter(is_index)).run()?;
        Ok(report.lines().next().and_then(|line| Some(line.split_once('(')?.1.strip_suffix(')')?.into())))
    }

    fn installation(&self, package: &Package, _: &System) -> Result<(Command, String)> {
        let name = &package.name;
        let argument = match (&package.source, package.wanted()) {
            (Some(source), Wanted::Version(version)) => format!("{source}@{version}#egg={name}"),
            (Some(source), _) => format!("{source}#egg={name}"),
            (None, Wanted::Version(version)) => format!("{name}=={version}"),
            (None, _) => name.to_string(),
        };
        let upgrade = (*package.wanted() == Wanted::Latest).then_some("--upgrade");
        Ok((pip(package).args(["install", "-q"]).args(&package.install_options).args(upgrade), argument))
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        pip(package)
            .args(["uninstall", "-y", "-q"])
            .args(&package.uninstall_options)
            .args([&package.name])
            .run()
            .map(drop)
    }
}

fn pip(package: &Package) -> Command {
    Command::new([Pip.tool(package)]).env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
}

fn database(package: &Package, system: &System) -> Result<Rc<Database>> {
    system.prefetched(Pip.tool(package), || {
        let listing = pip(package).args(["list", "--format=freeze"]).run()?;
        let pairs = listing.lines().filter_map(|line| line.split_once("=="));
        Ok(Database(pairs.map(|(name, version)| (canonical(name), version.into())).collect()))
    })
}

/// pip ignores case and the kind of separator. Extras, as in `name[extra]`, are not part of the name.
fn canonical(name: &str) -> Str {
    name.split('[').next().unwrap_or(name).to_lowercase().replace(['_', '.'], "-").into()
}
