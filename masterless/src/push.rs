//! A push: facts come from a host, and a catalog goes back.

use anyhow::Result;
use kukla_agent::bundle::Contents;
use kukla_agent::modules::Arguments;
use kukla_agent::providers;
use kukla_agent::push::{Event, Host, Purpose, Request, Session, Tally, Transport};
use kukla_compiler::loader::{Environment, Site};
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};
use kukla_preview::inputs::{Fleet, Given};
use kukla_ruby::format::to_s;
use parking_lot::Mutex;

use crate::classify_machine;
use crate::publish::{add_needs, plugins};

/// The settings that hold on the hosts too, where they are given here. The others describe this machine.
const SHARED_SETTINGS: [&str; 11] = [
    "compatibility",
    "ignoreschedules",
    "include_legacy_facts",
    "keep_remote_files",
    "log_level",
    "noop",
    "preprocess_deferred",
    "ruby_facts",
    "show_diff",
    "skip_tags",
    "tags",
];

pub struct Order {
    pub work: Work,
    pub force: bool,
    pub remote_settings: Vec<(String, String)>,
}

pub enum Work {
    Catalog,
    Module(String, Arguments),
}

pub struct Pusher {
    site: Site,
    /// What the master knows, where this machine is one.
    fleet: Fleet,
    transport: Transport,
    order: Order,
    /// By environment.
    plugins: Mutex<Map<Str, Contents>>,
}

impl Pusher {
    pub fn new(settings: Settings, transport: Transport, mut order: Order) -> Result<Self> {
        let shared =
            settings.values().into_iter().filter(|(name, _)| SHARED_SETTINGS.contains(name) && settings.is_given(name));
        order.remote_settings.splice(..0, shared.map(|(name, value)| (name.into(), to_s(&value).to_string())));
        let fleet = Fleet::open(settings, Given::default())?;
        Ok(Self { site: Site::once(fleet.settings.clone()), fleet, transport, order, plugins: Mutex::default() })
    }

    pub fn push(&self, host: &Host, watch: &dyn Fn(Event)) -> Result<Tally> {
        let session = Session::open(&self.transport, host, watch)?;
        match &self.order.work {
            Work::Catalog => self.push_catalog(session, host),
            Work::Module(name, arguments) => self.push_module(session, host, name, arguments),
        }
    }

    fn push_catalog(&self, mut session: Session, host: &Host) -> Result<Tally> {
        let (classification, environment) = classify_machine(&self.site, &host.node)?;
        let plugins = self.plugins_of(&environment)?;
        let facts = session.begin(&self.request(host, Purpose::Standing), &plugins)?;
        let node = classification.apply(self.fleet.machine(&host.node, facts)?);
        let catalog = kukla_compiler::compile(&environment, &node, self.fleet.options())?.catalog;
        apply(session, catalog, plugins, &environment)
    }

    fn push_module(&self, mut session: Session, host: &Host, name: &str, arguments: &Arguments) -> Result<Tally> {
        let environment = self.site.environment(&self.site.settings().environment)?;
        let mut resource = providers::named("ansible_module", name);
        resource.parameters.extend([("args".into(), arguments.to_value()), ("logoutput".into(), Value::Bool(true))]);
        let catalog = Catalog {
            name: host.node.as_str().into(),
            environment: environment.name().into(),
            resources: vec![resource],
            ..Catalog::default()
        };
        session.begin(&self.request(host, Purpose::AdHoc), &Contents::default())?;
        apply(session, catalog, Contents::default(), &environment)
    }

    fn request(&self, host: &Host, purpose: Purpose) -> Request {
        let (settings, force) = (self.order.remote_settings.clone(), self.order.force);
        Request { node: host.node.clone(), purpose, settings, force }
    }

    fn plugins_of(&self, environment: &Environment) -> Result<Contents> {
        let mut known = self.plugins.lock();
        if let Some(plugins) = known.get(environment.name()) {
            return Ok(plugins.clone());
        }
        let plugins = plugins(environment)?;
        known.insert(environment.name().into(), plugins.clone());
        Ok(plugins)
    }
}

fn apply(session: Session, catalog: Catalog, mut contents: Contents, environment: &Environment) -> Result<Tally> {
    add_needs(&mut contents, &catalog, environment)?;
    session.apply(catalog, &contents)
}
