//! Python's pip.

use std::rc::Rc;

use anyhow::Result;
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::version::{self, PythonVersion};
use super::{Manager, Package, State, Wanted};
use crate::transaction::{Refusal, System};

/// No package has this version, so asking for it makes every pip list those that it has.
const NO_VERSION: &str = "9!0dev0+x";
/// The names of `pip`, in the order in which they are looked for.
const PROGRAMS: [&str; 4] = ["pip", "pip-python", "pip2", "pip-2"];

pub struct Pip;

struct Versions(Map<Str, Str>);

/// What `pip freeze` printed. Unlike `pip list`, it gives the URL of a package that came from one, and no version.
struct Requirements(String);

impl Manager for Pip {
    fn tool<'a>(&self, package: &'a Package) -> &'a str {
        match (&package.command, package.provider) {
            (Some(command), _) => command,
            (None, "pip") => PROGRAMS.into_iter().find(|program| which::which(program).is_ok()).unwrap_or("pip"),
            (None, provider) => provider,
        }
    }

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(pins(&requirements(package, system)?.0).map(|(name, _)| name.into()).collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let version = versions(package, system)?.0.get(&canonical(&package.name)).cloned();
        Ok(State { versions: version.into_iter().collect(), ..State::default() })
    }

    /// Only installing from a `source` tells what it holds now.
    fn upgrade(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let mut offered = if package.source.is_some() { Vec::new() } else { offered(package)? };
        offered.sort_by(|a, b| version::compare_python(a, b));
        let is_final = |text: &&Str| PythonVersion::parse(text).is_some_and(|version| version.is_final());
        let newest = match offered.last() {
            None => return Ok(package.unless_installed(None)),
            Some(last) if is_final(&last) || takes_prereleases(package) => last,
            Some(last) => offered.iter().rfind(is_final).unwrap_or(last),
        };
        let is_newer = package.state.versions.iter().all(|own| version::compare_python(newest, own).is_gt());
        Ok(is_newer.then(|| newest.clone()))
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        let (name, command) = (&package.name, pip(package).args(["install", "-q"]).args(&package.install_options));
        package.change(match (&package.source, package.wanted()) {
            (Some(source), Wanted::Version(revision)) => {
                let command = command.args([format!("{source}@{revision}#egg={name}")]);
                // pip keeps what it has if the other commit declares the same version.
                if is_commit(revision) && package.is_installed() {
                    package.change(command.clone())?;
                    system.forget_prefetched();
                    if has_commit(package, revision, system)? {
                        return Ok(());
                    }
                    command.args(["--force-reinstall", "--no-deps"])
                } else {
                    command
                }
            }
            (Some(source), _) => command.args([format!("{source}#egg={name}")]),
            (None, Wanted::Version(wanted)) => {
                let version = package.best_version(wanted, version::compare_python, || offered(package))?;
                command.args([format!("{name}=={version}")])
            }
            (None, Wanted::Latest) => command.args(["--upgrade", name]),
            (None, _) => command.args([name]),
        })?;
        Ok(())
    }

    fn remove(&self, package: &Package, _: &System) -> Result<()> {
        let command = pip(package).args(["uninstall", "-y", "-q"]).args(&package.uninstall_options);
        package.change(command.args([&package.name]))?;
        Ok(())
    }

    /// A range in pip's own notation, such as `>=1,<2`, is none of Puppet's.
    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        let is_bound = |bound: &str| PythonVersion::parse(bound.trim_start_matches(['<', '>', '='])).is_some();
        match package.wanted() {
            Wanted::Version(range) if version::is_range(range) && !range.split_whitespace().all(is_bound) => {
                package.refuse_range()
            }
            _ => package.refuse_purge(),
        }
    }

    fn has_version(&self, package: &Package, wanted: &str, system: &System) -> Result<bool> {
        if package.state.versions.iter().any(|own| version::in_range(wanted, own, version::compare_python)) {
            return Ok(true);
        }
        Ok(package.is_installed() && is_commit(wanted) && has_commit(package, wanted, system)?)
    }
}

fn pip(package: &Package) -> Command {
    Command::new([Pip.tool(package)]).env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
}

fn versions(package: &Package, system: &System) -> Result<Rc<Versions>> {
    system.prefetched(Pip.tool(package), || {
        // There is no `--format` before pip 9.
        let listing = pip(package).args(["list", "--format=freeze"]).run();
        let listing = listing.or_else(|_| requirements(package, system).map(|frozen| frozen.0.clone()))?;
        Ok(Versions(pins(&listing).map(|(name, version)| (canonical(name), version.into())).collect()))
    })
}

fn requirements(package: &Package, system: &System) -> Result<Rc<Requirements>> {
    // There is no `--all` before pip 8.1.
    let freeze = || pip(package).args(["freeze", "--all"]).run().or_else(|_| pip(package).args(["freeze"]).run());
    system.prefetched(Pip.tool(package), || Ok(Requirements(freeze()?)))
}

/// The name and the version in each line such as `name==1.0`.
fn pins(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = listing.lines().filter(|line| !line.contains(' ')).filter_map(|line| line.split_once("=="));
    pairs.map(|(name, version)| (name, version.trim_start_matches('=')))
}

/// The versions that an installation with the same options could choose from.
fn offered(package: &Package) -> Result<Vec<Str>> {
    let mut command = pip(package).args(["install", &format!("{}=={NO_VERSION}", package.name)]);
    command.environment.extend(package.environment.iter().cloned());
    // From pip 20.3 to 21.0, only the old resolver lists them.
    for resolver in [None, Some("--use-deprecated=legacy-resolver")] {
        let complaint = command.clone().args(resolver).args(&package.install_options).output()?.complaint();
        if let Some((list, _)) = complaint.split_once("(from versions: ").and_then(|(_, rest)| rest.split_once(')')) {
            return Ok(list.split(", ").filter(|version| !matches!(*version, "" | "none")).map(Str::from).collect());
        }
    }
    Ok(Vec::new())
}

fn takes_prereleases(package: &Package) -> bool {
    let is_on = |line: &str| ["1", "true", "yes", "on"].iter().any(|word| line.ends_with(&format!(".pre='{word}'")));
    package.install_options.iter().any(|option| option == "--pre")
        || pip(package).args(["config", "list"]).run().is_ok_and(|settings| settings.to_lowercase().lines().any(is_on))
}

fn is_commit(revision: &str) -> bool {
    revision.len() >= 7 && revision.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The package's line is `name @ URL@COMMIT`, or `-e URL@COMMIT#egg=name` if it is editable.
fn has_commit(package: &Package, commit: &str, system: &System) -> Result<bool> {
    let (own, mark) = (canonical(&package.name), format!("@{}", commit.to_lowercase()));
    let is_it = |line: &str| {
        let editable = || line.split_once("#egg=").and_then(|(url, name)| Some((name.split('&').next()?, url)));
        line.split_once(" @ ")
            .or_else(editable)
            .is_some_and(|(name, url)| canonical(name) == own && url.contains(&mark))
    };
    Ok(requirements(package, system)?.0.lines().any(is_it))
}

/// pip ignores case and the kind of separator. Extras, as in `name[extra]`, are not part of the name.
fn canonical(name: &str) -> Str {
    name.split('[').next().unwrap_or(name).to_lowercase().replace(['_', '.'], "-").into()
}
