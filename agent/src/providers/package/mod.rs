//! `package`: what all package managers share. Each manager is a [`Manager`] in its own file.

mod apk;
mod apt;
mod dpkg;
mod gem;
mod pip;
mod rpm;
mod version;
mod yum;
mod zypper;

use std::cmp::Ordering;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use kukla_model::catalog::Resource;
use kukla_model::report::Level;
use kukla_model::{Str, Value};

pub use dpkg::UNATTENDED;

use super::attributes::{not_an_option, resource, text};
use super::{Attributes, Prepared, Type, require_tool};
use crate::transaction::{AutomaticEdge, Identity, Index, Property, Provider, Refreshes, Refusal, System};
use kukla_system::command::Command;

pub static TYPE: Type = Type {
    name: "Package",
    summary: "Installs, upgrades, holds or removes a package.",
    attributes: "ensure allow_virtual allowcdrom command configfiles environment install_only install_options \
                 mark reinstall_on_refresh responsefile source uninstall_options",
    providers: &["apt", "dpkg", "dnf", "yum", "zypper", "rpm", "apk", "pip", "pip2", "pip3", "gem"],
    prepare,
    instances: Some(instances),
};

/// A package manager. It reads what is installed in bulk, through [`System::prefetched`].
trait Manager {
    /// The program that must exist.
    fn tool<'a>(&self, package: &'a Package) -> &'a str;

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>>;

    fn state(&self, package: &Package, system: &System) -> Result<State>;

    /// What `ensure => latest` would bring in place of what is installed, if anything.
    fn upgrade(&self, package: &Package, system: &System) -> Result<Option<Str>>;

    /// Installs, upgrades or downgrades.
    fn install(&self, package: &Package, system: &System) -> Result<()>;

    fn remove(&self, package: &Package, system: &System) -> Result<()>;

    /// Refuses an `ensure` that the manager cannot bring about.
    fn check(&self, package: &Package, _system: &System) -> Result<(), Refusal> {
        package.refuse_purge()
    }

    /// Whether what is installed is the wanted version, or in the wanted range.
    fn has_version(&self, package: &Package, wanted: &str, system: &System) -> Result<bool>;

    fn set_hold(&self, package: &Package, _is_held: bool) -> Result<()> {
        bail!("the provider `{}` cannot hold a package", package.provider)
    }
}

struct Package {
    name: Str,
    provider: &'static str,
    manager: &'static dyn Manager,
    /// Any of these will do, and the first is the one to bring about.
    wanted: Vec<Wanted>,
    hold: Option<bool>,
    source: Option<Str>,
    command: Option<Str>,
    response_file: Option<Str>,
    install_options: Vec<Str>,
    uninstall_options: Vec<Str>,
    /// For the commands that change something.
    environment: Vec<(String, Option<String>)>,
    replaces_configuration: bool,
    allow_virtual: Option<bool>,
    allow_cdrom: bool,
    install_only: bool,
    /// What `read` found.
    state: State,
}

#[derive(Clone, PartialEq, Eq)]
enum Wanted {
    Present,
    Latest,
    Absent,
    Purged,
    Version(Str),
}

#[derive(Clone, Default)]
struct State {
    /// None if it is not installed. Kernels and gems can have several.
    versions: Vec<Str>,
    /// Not even configuration files are left.
    is_purged: bool,
    /// `None` where the manager has no holds.
    is_held: Option<bool>,
}

fn prepare(attributes: Attributes, system: &System) -> Prepared {
    let package = Package::new(attributes, system)?;
    if attributes.get("ensure") == Some(&Value::Bool(false)) && package.hold.is_none() {
        system.log(Level::Warning, "`ensure` is false, so the package is left as it is");
        return Ok(Box::new(super::Inert));
    }
    if package.hold.is_some() && matches!(package.wanted(), Wanted::Absent | Wanted::Purged) {
        return Err(anyhow!("`mark` cannot be set on a package that is to be removed").into());
    }
    if package.wanted.contains(&Wanted::Version("disabled".into())) {
        return Err(anyhow!("the provider `{}` cannot disable a package", package.provider).into());
    }
    package.manager.check(&package, system)?;
    Ok(Box::new(package))
}

/// As in Puppet, every manager on the node is asked, and the first to list a name has it.
fn instances(catalog: &Index, system: &System) -> Result<Vec<Resource>> {
    if let Some(provider) = lister_in_ruby(system) {
        match system.context.fallback.instances(TYPE.name, catalog.catalog, system) {
            Ok(mut found) => {
                // That is Puppet's word for no `command`.
                for package in &mut found {
                    package.parameters.retain(|name, value| name != "command" || value.as_str() != Some("default"));
                }
                return Ok(found);
            }
            Err(error) => system.log(Level::Err, format!("The packages of `{provider}` are left out: {error:#}")),
        }
    }
    let mut found = Vec::new();
    for provider in [default_provider(system)?, "apt", "dnf", "gem", "pip", "pip2", "pip3", "rpm"].into_iter().unique()
    {
        let declared = |name: &str| resource(TYPE.name, name, [("provider", provider.into())]);
        let any = Package::new(Attributes::of(&declared("any")), system)?;
        if require_tool(any.manager.tool(&any), system).is_ok() {
            found.extend(any.manager.names(&any, system)?.iter().map(|name| declared(name)));
        }
    }
    Ok(found.into_iter().unique_by(|package| package.title.clone()).collect())
}

/// A provider that is not native and may have packages on this node.
fn lister_in_ruby(system: &System) -> Option<Str> {
    let has_streams = !crate::plugins::files_in(Path::new("/etc/dnf/modules.d")).is_empty();
    let of_modules = super::defaults::module_providers(TYPE.name, system);
    let of_module = of_modules.keys().find(|name| !TYPE.providers.contains(&name.as_str())).cloned();
    of_module
        .or(has_streams.then(|| "dnfmodule".into()))
        .or(Path::new("/opt/puppetlabs/puppet/bin/gem").exists().then(|| "puppet_gem".into()))
}

fn default_provider(system: &System) -> Result<&'static str, Refusal> {
    let fact = |name| system.fact(name).and_then(Value::as_str).unwrap_or_default();
    match (fact("os.family"), fact("os.name")) {
        ("Debian", _) => Ok("apt"),
        ("RedHat", _) if matches!(fact("os.release.major"), "4" | "5" | "6" | "7") => Ok("yum"),
        ("RedHat", _) if require_tool("dnf", system).is_ok() => Ok("dnf"),
        ("RedHat" | "Redhat", _) => Ok("yum"),
        ("Suse", _) => Ok("zypper"),
        (_, "Alpine") => Ok("apk"),
        (_, name) => Err(Refusal::Unsupported(format!("the package manager of {name} is not native"))),
    }
}

impl Package {
    fn new(attributes: Attributes, system: &System) -> Result<Self, Refusal> {
        let provider = attributes.choice("provider", TYPE.providers)?.map_or_else(|| default_provider(system), Ok)?;
        // None of these managers can reinstall, in Puppet either.
        attributes.strict_flag("reinstall_on_refresh")?;
        Ok(Self {
            name: not_an_option(attributes.name("name"))?,
            provider,
            manager: match provider {
                "apt" => &apt::Apt,
                "dpkg" => &dpkg::Dpkg,
                "dnf" | "yum" => &yum::Yum,
                "zypper" => &zypper::Zypper,
                "rpm" => &rpm::Rpm,
                "apk" => &apk::Apk,
                "gem" => &gem::Gem,
                _ => &pip::Pip,
            },
            wanted: attributes.list("ensure").into_iter().map(Wanted::new).collect(),
            hold: attributes.choice("mark", &["hold", "none"])?.map(|mark| mark == "hold"),
            source: attributes.unless_false("source"),
            command: attributes.text("command"),
            response_file: attributes.unless_false("responsefile"),
            install_options: options(attributes.get("install_options")),
            uninstall_options: options(attributes.get("uninstall_options")),
            environment: environment(attributes)?,
            replaces_configuration: attributes.choice("configfiles", &["keep", "replace"])? == Some("replace"),
            allow_virtual: attributes.flag("allow_virtual")?,
            allow_cdrom: attributes.strict_flag("allowcdrom")?.unwrap_or(false),
            install_only: attributes.is_on("install_only")?,
            state: State::default(),
        })
    }

    fn wanted(&self) -> &Wanted {
        self.wanted.first().unwrap_or(&Wanted::Present)
    }

    fn is_installed(&self) -> bool {
        !self.state.versions.is_empty()
    }

    fn source(&self) -> Result<&str> {
        self.source.as_deref().ok_or_else(|| anyhow!("the provider `{}` needs a `source`", self.provider))
    }

    /// Runs a command that changes the package.
    fn change(&self, mut command: Command) -> Result<String> {
        command.environment.extend(self.environment.iter().cloned());
        command.run()
    }

    /// The newest version as an upgrade, unless it is installed. If none is known, installing has to tell.
    fn unless_installed(&self, newest: Option<Str>) -> Option<Str> {
        Some(newest.unwrap_or_else(|| "latest".into())).filter(|newest| !self.state.versions.contains(newest))
    }

    /// The version to ask the manager for: of a range, the newest that is on offer.
    fn best_version(
        &self,
        wanted: &Str,
        compare: fn(&str, &str) -> Ordering,
        offered: impl FnOnce() -> Result<Vec<Str>>,
    ) -> Result<Str> {
        if !version::is_range(wanted) {
            return Ok(wanted.clone());
        }
        let fitting = offered()?.into_iter().filter(|offered| version::in_range(wanted, offered, compare));
        let best = fitting.max_by(|a, b| compare(a, b));
        best.with_context(|| format!("no version of {} is in the range `{wanted}`", self.name))
    }

    fn refuse_purge(&self) -> Result<(), Refusal> {
        if self.wanted.contains(&Wanted::Purged) {
            return Err(anyhow!("the provider `{}` cannot purge", self.provider).into());
        }
        Ok(())
    }

    fn refuse_range(&self) -> Result<(), Refusal> {
        for wanted in &self.wanted {
            if let Wanted::Version(text) = wanted
                && (text.starts_with(['<', '>', '=', '~', '!']) || text.contains('*'))
            {
                return Err(Refusal::Unsupported(format!("`ensure => '{text}'` is not native for this provider")));
            }
        }
        Ok(())
    }

    /// Whether the state is as wanted, and the wanted state in words.
    fn judge(&self, wanted: &Wanted, system: &System) -> Result<(bool, Str)> {
        Ok(match wanted {
            Wanted::Present => (self.is_installed(), "present".into()),
            Wanted::Absent => (!self.is_installed(), "absent".into()),
            Wanted::Purged => (self.state.is_purged, "purged".into()),
            Wanted::Version(version) => (self.manager.has_version(self, version, system)?, version.clone()),
            Wanted::Latest if !self.is_installed() => (false, "latest".into()),
            Wanted::Latest => match self.manager.upgrade(self, system)? {
                Some(version) => (false, version),
                None => (true, "latest".into()),
            },
        })
    }
}

impl Provider for Package {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        self.state = self.manager.state(self, system)?;
        let (mut is_satisfied, desired) = self.judge(self.wanted(), system)?;
        for alternative in self.wanted.iter().skip(1) {
            is_satisfied = is_satisfied || self.judge(alternative, system)?.0;
        }
        let current = match self.state.versions.as_slice() {
            [] if self.state.is_purged => "purged".into(),
            [] => "absent".into(),
            versions => versions.join("; "),
        };
        let removes = matches!(self.wanted(), Wanted::Absent | Wanted::Purged);
        let mut ensure = Property::new("ensure", current, desired).satisfied_if(is_satisfied);
        ensure.event = (!removes && !self.is_installed()).then(|| "package_installed".into());
        ensure.message = (*self.wanted() == Wanted::Purged).then(|| "purged".into());
        let word = |is_held| if is_held { "hold" } else { "none" };
        let mark = self.state.is_held.filter(|_| self.is_installed());
        Ok([ensure]
            .into_iter()
            .chain(mark.map(|is_held| Property::new("mark", word(is_held), self.hold.map(word))))
            .collect())
    }

    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        match self.wanted() {
            _ if property.name == "mark" => self.manager.set_hold(self, self.hold == Some(true)),
            Wanted::Absent | Wanted::Purged => self.manager.remove(self, system),
            _ => self.manager.install(self, system),
        }
    }

    fn name(&self) -> Option<Str> {
        Some(self.provider.into())
    }

    fn identity(&self) -> Option<Identity> {
        let qualifier = format!("{} {}", self.provider, self.command.as_deref().unwrap_or_default()).into();
        Some(Identity { name: self.name.clone(), qualifier })
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        require_tool(self.manager.tool(self), system)
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        self.response_file.iter().chain(&self.source).map(|path| AutomaticEdge::require("File", path)).collect()
    }

    fn refreshes(&self) -> Refreshes {
        Refreshes::OnEvents
    }
}

impl Wanted {
    fn new(word: Str) -> Self {
        match word.as_str() {
            "present" | "installed" => Self::Present,
            "latest" => Self::Latest,
            "absent" => Self::Absent,
            "purged" => Self::Purged,
            _ => Self::Version(word),
        }
    }
}

fn environment(attributes: Attributes) -> Result<Vec<(String, Option<String>)>> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let variable = |setting: &Str| {
        let (name, value) = setting.split_once('=').filter(|(name, _)| is_name(name))?;
        Some((name.to_owned(), Some(value.to_owned())))
    };
    let variables: Option<_> = attributes.list("environment").iter().map(variable).collect();
    variables.context("each `environment` item must be NAME=VALUE")
}

/// Each option is a word, or a hash whose entries become `key=value`.
fn options(value: Option<&Value>) -> Vec<Str> {
    let words = |option: &Value| match option.as_hash() {
        Some(entries) => {
            let mut pairs: Vec<Str> =
                entries.iter().map(|(key, value)| format!("{}={}", text(key), text(value)).into()).collect();
            pairs.sort();
            pairs
        }
        None => vec![text(option)],
    };
    value.into_iter().flat_map(Value::flattened).flat_map(words).collect()
}
