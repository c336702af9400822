//! `package`: what all package managers share. Each manager is a [`Manager`] in its own file.

mod apk;
mod apt;
mod dpkg;
mod gem;
mod pip;
mod rpm;
mod version;
mod yum;

use anyhow::{Result, anyhow, bail};
use kukla_model::catalog::Resource;
use kukla_model::report::Level;
use kukla_model::{Str, Value};

pub use dpkg::UNATTENDED;

use super::attributes::{not_an_option, resource, text};
use super::{Attributes, Prepared, Type, require_tool};
use crate::transaction::{AutomaticEdge, Batch, Identity, Index, Property, Provider, Refreshes, Refusal, System};
use kukla_system::command::Command;

pub static TYPE: Type = Type {
    name: "Package",
    summary: "Installs, upgrades, holds or removes a package.",
    attributes: "ensure allow_virtual allowcdrom command configfiles install_only install_options mark \
                 reinstall_on_refresh responsefile source uninstall_options",
    providers: &["apt", "dpkg", "dnf", "yum", "rpm", "apk", "pip", "pip3", "gem"],
    prepare,
    instances: Some(instances),
};

/// A package manager. It reads what is installed in bulk, through [`System::prefetched`].
trait Manager {
    /// The program that must exist.
    fn tool<'a>(&self, package: &'a Package) -> &'a str;

    fn names(&self, package: &Package, system: &System) -> Result<Vec<Str>>;

    fn state(&self, package: &Package, system: &System) -> Result<State>;

    /// The version that `ensure => latest` means, if one is known.
    fn latest(&self, package: &Package, system: &System) -> Result<Option<Str>>;

    /// The command that installs or upgrades, and its last argument.
    fn installation(&self, package: &Package, system: &System) -> Result<(Command, String)>;

    fn remove(&self, package: &Package, system: &System) -> Result<()>;

    /// Refuses an `ensure` that the manager cannot bring about.
    fn check(&self, package: &Package, _system: &System) -> Result<(), Refusal> {
        package.wanted.iter().try_for_each(|wanted| match wanted {
            Wanted::Purged => Err(anyhow!("the provider `{}` cannot purge", package.provider).into()),
            wanted => wanted.refuse_range(),
        })
    }

    fn accepts(&self, wanted: &str, installed: &str) -> bool {
        version::without_zeros(wanted) == version::without_zeros(installed)
    }

    fn install(&self, package: &Package, system: &System) -> Result<()> {
        let (command, argument) = self.installation(package, system)?;
        command.args([argument]).run().map(drop)
    }

    /// Whether `installation` is all that this package needs, so that others may share the command.
    fn can_share(&self, _package: &Package) -> bool {
        false
    }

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
    replaces_configuration: bool,
    allow_virtual: Option<bool>,
    allow_cdrom: bool,
    install_only: bool,
    /// What `read` found, and the work that it found could be shared.
    state: State,
    batch: Option<Batch>,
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
    package.manager.check(&package, system)?;
    Ok(Box::new(package))
}

fn instances(_: &Index, system: &System) -> Result<Vec<Resource>> {
    let any = Package::new(Attributes::of(&super::named("Package", "any")), system).map_err(anyhow::Error::from)?;
    let names = any.manager.names(&any, system)?;
    Ok(names.iter().map(|name| resource("Package", name, [("provider", any.provider.into())])).collect())
}

/// What the managers of languages have installed, such as `rake (gem)`, and the catalog does not name.
pub fn unmanaged_libraries(catalog: &Index, system: &System) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for provider in ["gem", "pip", "pip3"] {
        let any = Package::new(Attributes::of(&resource("Package", "any", [("provider", provider.into())])), system)?;
        if require_tool(any.manager.tool(&any), system).is_ok() {
            let names = any.manager.names(&any, system)?.into_iter();
            let unmanaged = names.filter(|name| catalog.get("Package", name).is_none());
            found.extend(unmanaged.map(|name| format!("{name} ({provider})")));
        }
    }
    Ok(found)
}

fn default_provider(system: &System) -> Result<&'static str, Refusal> {
    let fact = |name| system.fact(name).and_then(Value::as_str).unwrap_or_default();
    match (fact("os.family"), fact("os.name")) {
        ("Debian", _) => Ok("apt"),
        ("RedHat", _) if require_tool("dnf", system).is_ok() => Ok("dnf"),
        ("RedHat", _) => Ok("yum"),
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
            replaces_configuration: attributes.choice("configfiles", &["keep", "replace"])? == Some("replace"),
            allow_virtual: attributes.flag("allow_virtual")?,
            allow_cdrom: attributes.strict_flag("allowcdrom")?.unwrap_or(false),
            install_only: attributes.is_on("install_only")?,
            state: State::default(),
            batch: None,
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

    /// Whether the state is as wanted, and the wanted state in words.
    fn judge(&self, wanted: &Wanted, system: &System) -> Result<(bool, Str)> {
        let has = |version: &str| self.state.versions.iter().any(|installed| self.manager.accepts(version, installed));
        Ok(match wanted {
            Wanted::Present => (self.is_installed(), "present".into()),
            Wanted::Absent => (!self.is_installed(), "absent".into()),
            Wanted::Purged => (self.state.is_purged, "purged".into()),
            Wanted::Version(version) => (has(version), version.clone()),
            Wanted::Latest => {
                match self.is_installed().then(|| self.manager.latest(self, system)).transpose()?.flatten() {
                    Some(version) => (has(&version), version),
                    None => (false, "latest".into()),
                }
            }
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
        self.batch = None;
        if !is_satisfied && !removes && self.manager.can_share(self) {
            self.batch =
                self.manager.installation(self, system).ok().map(|(command, argument)| Batch { command, argument });
        }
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

    fn batch(&self) -> Option<Batch> {
        self.batch.clone()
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

    fn refuse_range(&self) -> Result<(), Refusal> {
        match self {
            Self::Version(text)
                if text.starts_with(['<', '>', '=', '~', '!']) || text.contains('*') || text == "disabled" =>
            {
                Err(Refusal::Unsupported(format!("`ensure => '{text}'` is not native for this provider")))
            }
            _ => Ok(()),
        }
    }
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
