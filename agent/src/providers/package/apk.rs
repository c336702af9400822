//! Alpine's apk.

use std::rc::Rc;

use anyhow::Result;
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, Wanted};
use crate::transaction::{Refusal, System};

pub struct Apk;

struct Database(Map<Str, Str>);

impl Manager for Apk {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "apk"
    }

    fn names(&self, _: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(database(system)?.0.keys().cloned().collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        Ok(State {
            versions: database(system)?.0.get(&package.name).into_iter().cloned().collect(),
            ..State::default()
        })
    }

    /// The last line is `name-1.0-r0 < 1.1-r0`, with `=` if there is nothing newer.
    fn upgrade(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let report = Command::new(["apk", "version", &package.name]).run()?;
        let newer = report.lines().last().and_then(|line| line.split_once(" < ")?.1.split_whitespace().next());
        Ok(newer.map(Str::from))
    }

    fn install(&self, package: &Package, _: &System) -> Result<()> {
        let upgrade = (*package.wanted() == Wanted::Latest).then_some("--upgrade");
        let argument = match (&package.source, package.wanted()) {
            (Some(source), _) => source.to_string(),
            (None, Wanted::Version(version)) => format!("{}={version}", package.name),
            (None, _) => package.name.to_string(),
        };
        package.change(Command::new(["apk", "add"]).args(upgrade).args(&package.install_options).args([argument]))?;
        Ok(())
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        package.change(Command::new(["apk", "del"]).args(&package.uninstall_options).args([&package.name]))?;
        Ok(())
    }

    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        package.refuse_purge().and(package.refuse_range())
    }

    fn has_version(&self, package: &Package, wanted: &str, _: &System) -> Result<bool> {
        Ok(package.state.versions.iter().any(|installed| installed == wanted))
    }
}

/// Each line is `name-version-rRELEASE`.
fn database(system: &System) -> Result<Rc<Database>> {
    let parse = |line: &str| {
        let (name, version) = line.split_at(line.rmatch_indices('-').nth(1)?.0);
        Some((name.into(), version.trim_start_matches('-').into()))
    };
    system
        .prefetched("", || Ok(Database(Command::new(["apk", "info", "-v"]).run()?.lines().filter_map(parse).collect())))
}
