//! The native resource types. Each is a [`Type`] in its own file, and one line in [`TYPES`].

mod ansible_module;
mod attributes;
mod concat;
pub(crate) mod defaults;
mod exec;
mod file;
mod file_line;
mod filebucket;
mod group;
mod ini;
mod k5login;
mod libuser;
mod notify;
mod package;
pub mod puppet3;
mod records;
pub(crate) mod rehearsal;
mod resources;
mod schedule;
mod selboolean;
mod service;
mod tidy;
mod user;
mod yumrepo;

use anyhow::{Result, anyhow, bail};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::schema;
use kukla_model::schema::stand_in::{Found, Original};

pub use attributes::{Attributes, named};
pub use schedule::Schedule;

use crate::transaction::{Index, Property, Provider, Refusal, System};

/// The most used come first, because they are searched in order.
pub static TYPES: &[&Type] = &[
    &file::TYPE,
    &exec::TYPE,
    &package::TYPE,
    &service::TYPE,
    &concat::FRAGMENT,
    &concat::FILE,
    &user::TYPE,
    &group::TYPE,
    &file_line::TYPE,
    &ini::SETTING,
    &ini::SUBSETTING,
    &records::authorized_key::TYPE,
    &records::cron::TYPE,
    &records::host::TYPE,
    &records::known_host::TYPE,
    &records::mount::TYPE,
    &yumrepo::TYPE,
    &selboolean::TYPE,
    &notify::TYPE,
    &notify::ANCHOR,
    &filebucket::TYPE,
    &resources::TYPE,
    &schedule::TYPE,
    &tidy::TYPE,
    &ansible_module::TYPE,
];

pub struct Type {
    /// As a catalog spells it.
    pub name: &'static str,
    /// One sentence, for the reference.
    pub summary: &'static str,
    /// The attributes that are supported, apart from `name`, `provider` and the metaparameters.
    pub attributes: &'static str,
    pub providers: &'static [&'static str],
    /// Validates a resource. It must not change the system, and should not read it.
    prepare: fn(Attributes, &System) -> Prepared,
    /// Lists what exists, if the type can.
    instances: Option<Instances>,
}

type Prepared = Result<Box<dyn Provider>, Refusal>;
type Instances = fn(&Index, &System) -> Result<Vec<Resource>>;

/// The native provider for a resource, or else the fallback's.
pub fn prepare(resource: &Resource, catalog: &Catalog, system: &System) -> Prepared {
    let fallback = || match system.context.fallback.prepare(resource, catalog, system) {
        // The library is a later Puppet's, which lacks types and values that Puppet 3 would have taken.
        Err(Refusal::Invalid(error)) if catalog.is_of_puppet_3() => Err(Refusal::Unsupported(format!(
            "{} needs Ruby, but the library refuses it: {error:#}",
            resource.reference()
        ))),
        prepared => prepared,
    };
    let Some(native) = native(&resource.type_name, catalog) else { return fallback() };
    match native.provider(resource, system) {
        Err(Refusal::Unsupported(ours)) => fallback().map_err(|refusal| match refusal {
            Refusal::Unsupported(theirs) => Refusal::Unsupported(format!("{ours}, and {theirs}")),
            invalid => invalid,
        }),
        prepared => prepared,
    }
}

/// What exists of a type, each with the parameters that identify it.
pub fn instances(type_name: &str, catalog: &Index, system: &System) -> Result<Vec<Resource>> {
    match native(type_name, catalog.catalog).map(|native| native.instances) {
        // Types that are kin may share one list.
        Some(Some(instances)) => {
            Ok(instances(catalog, system)?.into_iter().filter(|found| found.type_name == type_name).collect())
        }
        Some(None) => bail!("resources of the type `{}` cannot be listed", type_name.to_lowercase()),
        None => system.context.fallback.instances(type_name, catalog.catalog, system),
    }
}

fn native(type_name: &str, catalog: &Catalog) -> Option<&'static Type> {
    catalog.is_of_puppet_3().then(|| puppet3::native(type_name)).flatten().or_else(|| usual(type_name))
}

fn usual(type_name: &str) -> Option<&'static Type> {
    TYPES.iter().copied().find(|native| native.name == type_name)
}

/// How the module on this node behaves. It is refused unless it is byte for byte a release that kukla knows.
fn behaviour_of<Behaviour: Copy>(original: &Original<Behaviour>, system: &System) -> Result<Behaviour, Refusal> {
    let read = |name: &str| {
        let mut places = system.context.fallback.libraries().iter().map(|library| library.join(name));
        places.find(|path| path.exists()).map(|path| std::fs::read(path).unwrap_or_default())
    };
    match *system.kept(original.module, || Ok(original.recognise(read)))? {
        Found::Nothing => Ok(original.otherwise),
        Found::Release(behaviour) => Ok(behaviour),
        Found::OtherCode => Err(Refusal::Unsupported(format!(
            "the Ruby of {} is not that of a release for which kukla can stand in",
            original.module
        ))),
    }
}

/// Fails unless a program is on the path.
fn require_tool(program: &str, system: &System) -> Result<()> {
    struct Found;
    let find = || which::which(program).map(|_| Found).map_err(|_| anyhow!("the command `{program}` is not installed"));
    system.prefetched(program, find).map(drop)
}

fn presence(exists: bool) -> &'static str {
    if exists { "present" } else { "absent" }
}

impl Type {
    fn provider(&self, resource: &Resource, system: &System) -> Prepared {
        self.check_names(resource)?;
        if !self.providers.is_empty() && !Attributes::of(resource).has("provider") {
            defaults::check_default(self, system)?;
        }
        let provider = (self.prepare)(Attributes::of(resource), system)?;
        if let Some(name) = provider.name() {
            defaults::check_copies(self, &name, system)?;
        }
        Ok(provider)
    }

    fn check_names(&self, resource: &Resource) -> Result<(), Refusal> {
        let is_supported = |name: &str| {
            schema::is_metaparameter(name)
                || matches!(name, "name" | "provider")
                || self.attributes.split(' ').any(|known| known == name)
        };
        let type_name = || self.name.to_lowercase();
        let mut set = resource.parameters.iter().filter(|(_, value)| !value.is_undef());
        if let Some((name, _)) = set.find(|(name, _)| !is_supported(name)) {
            let core = schema::of(resource).filter(|core| schema::is_core(&core.name));
            return Err(match core {
                Some(core) if !core.accepts(name) => anyhow!("there is no attribute `{name}`").into(),
                _ => Refusal::Unsupported(format!("the attribute `{name}` of `{}` is not native", type_name())),
            });
        }
        match Attributes::of(resource).text("provider") {
            Some(name) if !self.providers.contains(&name.as_str()) => {
                Err(Refusal::Unsupported(format!("the provider `{name}` of `{}` is not native", type_name())))
            }
            _ => Ok(()),
        }
    }
}

/// Stands for a resource that nothing here can manage. It fails in its turn, with the reason.
pub struct Unsupported(pub String);

impl Provider for Unsupported {
    fn read(&mut self, _: &System) -> Result<Vec<Property>> {
        bail!("{}", self.0)
    }
}

/// Stands for a resource that only describes something to others.
struct Inert;

impl Provider for Inert {}
