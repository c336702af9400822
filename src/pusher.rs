//! Joins the compiler, which the agent does not know, to a push: facts come from a host, and a catalog goes back.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::bundle::Contents;
use kukla_agent::files::ModuleFiles;
use kukla_agent::modules::{Arguments, Library};
use kukla_agent::providers;
use kukla_agent::push::{Host, Outcome, Purpose, Request, Session, Tally, Transport};
use kukla_compiler::classify::classify;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};
use kukla_ruby::format::to_s;
use parking_lot::Mutex;

use crate::views::push::Progress;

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
    transport: Transport,
    order: Order,
    progress: Progress,
    /// By environment.
    plugins: Mutex<Map<Str, Contents>>,
}

impl Pusher {
    pub fn new(settings: Settings, transport: Transport, mut order: Order) -> Self {
        let shared =
            settings.values().into_iter().filter(|(name, _)| SHARED_SETTINGS.contains(name) && settings.is_given(name));
        order.remote_settings.splice(..0, shared.map(|(name, value)| (name.into(), to_s(&value).to_string())));
        let progress = Progress::new(&settings);
        Self { site: Site::once(settings.into()), transport, order, progress, plugins: Mutex::default() }
    }

    pub fn push(&self, host: &Host) -> Outcome {
        let watch = |event| self.progress.show(host, event);
        let tally = Session::open(&self.transport, host, &watch).and_then(|session| match &self.order.work {
            Work::Catalog => self.push_catalog(session, host),
            Work::Module(name, arguments) => self.push_module(session, host, name, arguments),
        });
        self.progress.end(host, tally.as_ref().err());
        tally.map_or_else(|error| Outcome::of_error(&error), Outcome::Ran)
    }

    fn push_catalog(&self, mut session: Session, host: &Host) -> Result<Tally> {
        let settings = self.site.settings();
        let classification = classify(settings, &host.node)?;
        let environment = self.site.environment(classification.environment_for(settings, &settings.environment))?;
        let plugins = self.plugins_of(&environment)?;
        let facts = session.begin(&self.request(host, Purpose::Standing), &plugins)?;
        let node = classification.apply(Node::local(&host.node, facts));
        let catalog = kukla_compiler::compile(&environment, &node, Default::default())?.catalog;
        self.apply(session, catalog, plugins, &environment)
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
        self.apply(session, catalog, Contents::default(), &environment)
    }

    fn apply(
        &self,
        session: Session,
        catalog: Catalog,
        mut contents: Contents,
        environment: &Arc<Environment>,
    ) -> Result<Tally> {
        let library = Library::new(self.site.settings(), environment.modules().iter().map(|module| &module.path));
        contents.add_needs(&catalog, &ModuleFiles::new(environment.modulepath().to_vec()), &library)?;
        session.apply(catalog, &contents)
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
        let modules = environment.modules().iter().map(|module| (module.name.as_str(), module.path.as_path()));
        let plugins = Contents::plugins(self.site.settings(), modules)?;
        known.insert(environment.name().into(), plugins.clone());
        Ok(plugins)
    }
}
