//! rpm: its database, and packages that come as files.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use kukla_model::{Map, Str};
use kukla_system::command::Command;

use super::{Manager, Package, State, version};
use crate::transaction::{Refusal, System};

const QUERY: [&str; 4] =
    ["--nosignature", "--nodigest", "--qf", "%{NAME} %|EPOCH?{%{EPOCH}}:{0}| %{VERSION} %{RELEASE} %{ARCH}\\n"];
/// Has a folder such as `riscv64-linux` for each architecture that rpm knows.
const PLATFORMS: &str = "/usr/lib/rpm/platform";

pub struct Rpm;

/// One package in one version, for one architecture.
#[derive(Clone)]
struct Build {
    name: Str,
    /// With its colon, or empty.
    epoch: Str,
    version: Str,
    release: Str,
    architecture: Str,
}

/// What is installed, by name.
struct Database(Map<Str, Vec<Build>>);

impl Manager for Rpm {
    fn tool<'a>(&self, _: &'a Package) -> &'a str {
        "rpm"
    }

    fn names(&self, _: &Package, system: &System) -> Result<Vec<Str>> {
        Ok(database(system)?.0.keys().cloned().collect())
    }

    fn state(&self, package: &Package, system: &System) -> Result<State> {
        let versions = installed(package, system)?.iter().map(Build::full_version).unique().collect();
        Ok(State { versions, ..State::default() })
    }

    fn upgrade(&self, package: &Package, _: &System) -> Result<Option<Str>> {
        let source = package.source()?;
        let build = query(&["-q", "-p"], source)?.pop().with_context(|| format!("{source} is not an rpm package"))?;
        Ok(Some(build.full_version()).filter(|version| package.state.versions != [version.clone()]))
    }

    fn install(&self, package: &Package, _: &System) -> Result<()> {
        let flags: &[&str] = if package.is_installed() { &["-U", "--oldpackage"] } else { &["-i"] };
        package.change(Command::new(["rpm"]).args(flags).args(&package.install_options).args([package.source()?]))?;
        Ok(())
    }

    /// rpm refuses a name that stands for several versions or architectures. Only `install_only` names each version.
    fn remove(&self, package: &Package, system: &System) -> Result<()> {
        let builds = installed(package, system)?;
        let names = builds.iter().map(|build| &build.name).unique().collect_vec();
        ensure!(names.len() < 2, "{} is provided by several packages: {}", package.name, names.iter().join(", "));
        let labels = builds.iter().map(|build| build.label(package)).unique();
        package.change(Command::new(["rpm", "-e"]).args(&package.uninstall_options).args(labels))?;
        Ok(())
    }

    fn check(&self, package: &Package, _: &System) -> Result<(), Refusal> {
        package.refuse_purge().and(package.refuse_range())
    }

    fn has_version(&self, package: &Package, wanted: &str, _: &System) -> Result<bool> {
        Ok(accepts(package, wanted, &package.state.versions))
    }
}

impl Build {
    fn parse(line: &str) -> Option<Self> {
        let (name, epoch, version, release, architecture) = line.split(' ').map(Str::from).collect_tuple()?;
        let epoch = if epoch == "0" { Str::new() } else { format!("{epoch}:").into() };
        Some(Self { name, epoch, version, release, architecture })
    }

    fn full_version(&self) -> Str {
        format!("{}{}-{}", self.epoch, self.version, self.release).into()
    }

    /// The build's own name, with as much of its version and architecture as the resource's name has.
    fn label(&self, package: &Package) -> String {
        let with_version = format!("{}-{}", self.name, self.version);
        let with_release = format!("{with_version}-{}", self.release);
        let label = match [with_release, with_version].into_iter().find(|label| package.name.starts_with(label)) {
            Some(label) => label,
            None if package.install_only => format!("{}-{}", self.name, self.full_version()),
            None => self.name.to_string(),
        };
        let suffix = format!(".{}", self.architecture);
        if package.name.ends_with(&suffix) { label + &suffix } else { label }
    }
}

/// Of several versions side by side, one will do only with `install_only`.
pub fn accepts(package: &Package, wanted: &str, versions: &[Str]) -> bool {
    let fits = |installed: &Str| match version::is_range(wanted) {
        true => version::in_range(wanted, installed, version::compare_rpm),
        false => version::compare_rpm(split_architecture(wanted).0, installed).is_eq(),
    };
    (versions.len() == 1 || package.install_only) && versions.iter().any(fits)
}

/// `glibc` and `.i686` for `glibc.i686`. The second is empty for `python3.11`.
pub fn split_architecture(text: &str) -> (&str, &str) {
    let is_known = |&dot: &usize| Path::new(&format!("{PLATFORMS}/{}-linux", &text[dot + 1..])).is_dir();
    text.split_at(text.rfind('.').filter(is_known).unwrap_or(text.len()))
}

/// The architecture comes last: `glibc-2.34-1.i686`.
pub fn versioned(name: &str, version: &str) -> String {
    let (name, architecture) = split_architecture(name);
    format!("{name}-{version}{architecture}")
}

/// A name that is not in the listing may still be one with a version or an architecture, or a capability.
fn installed(package: &Package, system: &System) -> Result<Vec<Build>> {
    if let Some(builds) = database(system)?.0.get(&package.name) {
        return Ok(builds.clone());
    }
    let builds = query(&["-q"], &package.name)?;
    if builds.is_empty() && package.allow_virtual != Some(false) {
        return query(&["-q", "--whatprovides"], &package.name);
    }
    Ok(builds)
}

fn database(system: &System) -> Result<Rc<Database>> {
    system.prefetched("", || {
        let mut packages = Map::<Str, Vec<Build>>::default();
        for build in Command::new(["rpm", "-qa"]).args(QUERY).run()?.lines().sorted().filter_map(Build::parse) {
            packages.entry(build.name.clone()).or_default().push(build);
        }
        Ok(Database(packages))
    })
}

fn query(flags: &[&str], subject: &str) -> Result<Vec<Build>> {
    let output = Command::new(["rpm"]).args(flags).args([subject]).args(QUERY).output()?;
    Ok(output.text().lines().filter(|_| output.code == 0).filter_map(Build::parse).collect())
}
