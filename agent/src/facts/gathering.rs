//! The facts of one run. Most modules' Ruby facts are gathered only when something asks for them.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use anyhow::{Result, bail};
use kukla_model::facts::{Freshness, Pattern};
use kukla_model::settings::Settings;
use kukla_model::{Hash, Str, Value};
use kukla_system::deadline::{self, Deadline};

use super::cache::Cache;
use super::config::Config;
use super::custom::CustomFacts;
use super::machine::Machine;
use super::tree::{Tree, without_null};
use super::{cloud, external, legacy};
use crate::plugins::Plugins;

pub struct Gathering {
    /// The facts that are gathered in any case. No other overrides them.
    first: Value,
    custom: CustomFacts,
    all: OnceCell<Value>,
    /// Why a fact that was asked for could not be gathered.
    failure: RefCell<Option<String>>,
}

impl Gathering {
    pub fn begin(settings: &Settings, plugins: &Plugins) -> Result<Rc<Self>> {
        let _deadline = Deadline::within(settings.runtimeout);
        let machine = Machine::this();
        let config = Config::read(&machine)?;
        let cache = Cache::read(&config);
        let mut facts = core(settings, &machine, &config, &cache);
        let external = config.unblocked(external::read(settings, plugins, &config, &cache));
        // Ruby code can ask for a legacy fact even where none is sent.
        let mut known = config.unblocked(legacy::of(&facts, &machine));
        known.extend(facts.clone());
        if settings.include_legacy_facts && !config.blocks("legacy") {
            facts = known.clone();
        }
        let custom = CustomFacts::new(settings, plugins, known, &external, config, cache);
        custom.override_core(&mut facts)?;
        // A fact whose program was ended is missing.
        deadline::check()?;
        facts.extend(external);
        facts.set("clientcert", settings.certname.clone());
        facts.set("clientversion", settings.puppet_version());
        facts.set("clientnoop", settings.noop);
        let environment = settings.is_given("environment").then(|| settings.environment.clone());
        facts.set("agent_specified_environment", environment);
        let first = without_null(&Value::from(facts));
        let gathering = Rc::new(Self { first, custom, all: OnceCell::new(), failure: None.into() });
        plugins.keep_gathering(&gathering);
        Ok(gathering)
    }

    /// A hash that is right about this fact, and may lack any other.
    pub fn with(&self, name: &str) -> &Value {
        if self.first.get(name).is_some() {
            return &self.first;
        }
        match self.custom.group_of(name) {
            Some(Ok(facts)) => return facts,
            Some(Err(reason)) => self.fail(reason),
            None => {}
        }
        &self.first
    }

    /// The fact or the part of one that a name such as `os.release.major` or `processors.models.0` stands for.
    pub fn find(&self, name: &str) -> Option<&Value> {
        self.with(name).get(name).or_else(|| {
            let mut keys = name.split('.');
            let fact = keys.next().and_then(|first| self.with(first).get(first))?;
            keys.try_fold(fact, |value, key| {
                value.get(key).or_else(|| value.as_array()?.get(key.parse::<usize>().ok()?))
            })
        })
    }

    pub fn all(&self) -> &Value {
        self.all.get_or_init(|| {
            self.gather_ahead(|_| true);
            if let Some(reason) = self.custom.failures().next() {
                self.fail(reason);
            }
            self.so_far()
        })
    }

    /// A missing fact can silently change a catalog, so it is an error when one that was asked for could not be run.
    pub fn check(&self) -> Result<()> {
        match &*self.failure.borrow() {
            Some(reason) => bail!("{reason}"),
            None => Ok(()),
        }
    }

    pub fn finish(&self) -> Result<Value> {
        let all = self.all().clone();
        self.check().map(|()| all)
    }

    /// Those that have been gathered.
    pub fn so_far(&self) -> Value {
        self.beside(Hash::default())
    }

    /// What cannot be gathered stays stale, and is no error until it is asked for.
    pub(crate) fn gather_ahead(&self, is_wanted: impl Fn(&Pattern) -> bool) {
        self.custom.gather(is_wanted);
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &Str> {
        self.custom.failures()
    }

    pub(crate) fn freshness(&self) -> Freshness {
        self.custom.freshness()
    }

    /// Those that [`Self::freshness`] calls fresh.
    pub(crate) fn costly(&self) -> Hash {
        self.custom.gathered()
    }

    /// Those that have been gathered, and these others.
    pub(crate) fn beside(&self, others: Hash) -> Value {
        let mut facts = others;
        facts.extend(self.costly());
        facts.extend(self.first.as_hash().cloned().unwrap_or_default());
        Tree::from(facts).sorted().into()
    }

    fn fail(&self, reason: &str) {
        self.failure.borrow_mut().get_or_insert_with(|| reason.into());
    }
}

fn core(settings: &Settings, machine: &Machine, config: &Config, cache: &Cache) -> Tree {
    let is_wanted = |name: &str| !config.blocks(name) && !cache.has_group_of(name);
    let mut facts = super::core(machine, &is_wanted);
    if settings.cloud_metadata {
        cloud::add(&mut facts, cloud::METADATA_SERVICE, &is_wanted);
    }
    facts.set("puppetversion", settings.puppet_version());
    facts.set("kukla_version", env!("CARGO_PKG_VERSION"));
    for (path, value) in cache.facts() {
        facts.set(path, value);
    }
    config.unblocked(facts)
}
