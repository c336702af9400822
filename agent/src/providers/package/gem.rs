//! RubyGems.

use std::rc::Rc;

use anyhow::{Result, ensure};
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, Wanted, version};
use crate::transaction::{Refusal, System};

pub struct Gem;

/// The versions of each gem, the newest first.
struct Listing(Map<Str, Vec<Str>>);

impl Manager for Gem {
    fn tool<'a>(&self, package: &'a Package) -> &'a str {
        package.command.as_deref().unwrap_or("gem")
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(installed(package, system)?.0.keys().cloned().collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        Ok(State {
            versions: installed(package, system)?.0.get(&package.name).cloned().unwrap_or_default(),
            ..State::default()
        })
    }

    fn upgrade(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let source = repository(package).into_iter().flat_map(|source| ["--source", source]);
        let offered = parse(&gem(package).args(["list", "--remote", "--exact", &package.name]).args(source).run()?);
        Ok(package.unless_installed(offered.0.get(&package.name).and_then(|versions| versions.first().cloned())))
    }

    fn install(&self, package: &Package, _: &System) -> Result<()> {
        let mut command = gem(package).args(["install"]).args(&package.install_options).args(["--no-document"]);
        if let Wanted::Version(version) = package.wanted() {
            command = command.args(["-v", version]);
        }
        package.change(match (repository(package), &package.source) {
            (Some(source), _) => command.args(["--source", source, &package.name]),
            (None, Some(file)) => {
                ensure!(!file.starts_with("puppet:"), "a gem's `source` cannot be a puppet URL");
                command.args([file.trim_start_matches("file://")])
            }
            (None, None) => command.args([&package.name]),
        })?;
        Ok(())
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        let command = gem(package).args(["uninstall", "--executables", "--all", &package.name]);
        package.change(command.args(&package.uninstall_options))?;
        Ok(())
    }

    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        package.refuse_purge().and(package.refuse_range())
    }

    fn has_version(&self, package: &Package, wanted: &str, _: &System) -> Result<bool> {
        Ok(package.state.versions.iter().any(|own| version::without_zeros(own) == version::without_zeros(wanted)))
    }
}

/// RubyGems finds its settings through `HOME`.
fn gem(package: &Package) -> Command {
    let command = Command::new([Gem.tool(package)]);
    std::env::var("HOME").iter().fold(command, |command, home| command.env("HOME", home))
}

fn repository(package: &Package) -> Option<&str> {
    package.source.as_deref().filter(|source| source.starts_with("http://") || source.starts_with("https://"))
}

fn installed(package: &Package, system: &System) -> Result<Rc<Listing>> {
    system.prefetched(Gem.tool(package), || Ok(parse(&gem(package).args(["list", "--local"]).run()?)))
}

/// Each line is like `json (2.7.1 ruby java, default: 2.6.1)`.
fn parse(listing: &str) -> Listing {
    let version = |item: &str| item.trim_start_matches("default: ").split(' ').next().map(Str::from);
    let gem = |line: &str| {
        let (name, versions) = line.strip_suffix(')')?.split_once(" (")?;
        Some((name.into(), versions.split(", ").filter_map(version).collect()))
    };
    Listing(listing.lines().filter_map(gem).collect())
}
