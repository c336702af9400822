//! What only a master knows. `--inventory` answers first, then the source; with neither, a compile is told so.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use kukla_compiler::Error;
use kukla_compiler::inventory::{Export, Filter, Inventory};
use kukla_compiler::redaction::HIDDEN;
use kukla_master::fleet::NodeRecord;
use kukla_master::store::{Answered, Exports, StandIn};
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};
use parking_lot::Mutex;

use super::KnownNode;
use super::source::{self, Need, RunningMaster, Source};

/// An error is kept as its text, to be told to each node that needs the value.
type Once<T> = OnceLock<Result<T, String>>;

pub struct MasterData {
    pub settings: Arc<Settings>,
    pub stand_in: StandIn,
    /// Unless one is chosen, it is found on first need.
    source: Once<Option<Arc<dyn Source>>>,
    is_chosen: bool,
    lacks_global_data: bool,
    server_facts: OnceLock<Map<Str, Value>>,
    exports: Once<Exports>,
    /// Each query is asked once, so both sides of a diff get one answer.
    answers: Mutex<Map<Value, Arc<Once<Value>>>>,
    has_hidden: AtomicBool,
}

/// Asks the source as another machine would, even where it could give more.
pub struct WithoutSecrets(pub Arc<MasterData>);

impl MasterData {
    pub fn new(settings: Arc<Settings>, stand_in: StandIn) -> Self {
        let (source, server_facts, exports, answers, has_hidden) = Default::default();
        let (is_chosen, lacks_global_data) = (false, false);
        Self { settings, stand_in, source, is_chosen, lacks_global_data, server_facts, exports, answers, has_hidden }
    }

    pub fn with_source(self, source: Arc<dyn Source>) -> Self {
        Self { source: Ok(Some(source)).into(), is_chosen: true, ..self }
    }

    pub fn with_master(mut self, master: RunningMaster) -> Self {
        for (name, value) in &master.outline.settings {
            self.stand_in.settings.entry(name.clone()).or_insert_with(|| value.clone());
        }
        let has_config = self.settings.hiera_config.as_ref().is_some_and(|path| path.exists());
        let lacks_global_data = master.outline.has_global_data && !has_config;
        let server_facts = master.outline.server_facts.clone().into();
        Self { lacks_global_data, server_facts, ..self }.with_source(Arc::new(master))
    }

    /// A checkout seldom has the master's `puppet.conf`, and whoever gives exports means them to be collected.
    pub fn fitted(&self, settings: &Settings) -> Result<Arc<Settings>> {
        let settings = self.stand_in.add_settings(settings.clone())?;
        if self.stand_in.exports.is_some() && !settings.is_given("storeconfigs") {
            return Ok(Arc::new(settings.with("storeconfigs", "true")?));
        }
        Ok(Arc::new(settings))
    }

    pub fn source(&self) -> Result<Option<&dyn Source>> {
        Ok(once(&self.source, || source::local(&self.settings))?.as_deref())
    }

    /// Whether a flag named the source. Its failures are then never passed over.
    pub fn has_chosen_source(&self) -> bool {
        self.is_chosen
    }

    pub fn record(&self, known: &KnownNode, need: Need) -> Result<NodeRecord> {
        let Some(source) = self.source()? else { return Ok(NodeRecord::default()) };
        let ask = |nodes: &[Str]| source.records(nodes, need);
        let record = match known.page.as_ref().map_or(Ok(None), |page| page.take(&known.name, ask))? {
            Some(record) => record,
            None => ask(std::slice::from_ref(&known.name))?.pop().unwrap_or_default(),
        };
        let assigned = record.assignment.iter().flat_map(|it| it.classes.values().chain([&it.parameters]));
        self.note_hidden(assigned.flat_map(Map::values).chain(record.facts.iter().map(|facts| &facts.values)));
        Ok(record)
    }

    /// Unless they are given, this machine is taken to be the master.
    pub fn server_facts(&self) -> &Map<Str, Value> {
        let given = &self.stand_in.server_facts;
        if given.is_empty() { self.server_facts.get_or_init(kukla_agent::facts::of_server) } else { given }
    }

    /// The queries that the source has answered so far.
    pub fn answered(&self) -> Vec<Answered> {
        let answered = |(query, answer): (&Value, &Arc<Once<Value>>)| {
            Some(Answered { query: query.clone(), answer: answer.get()?.clone().ok()? })
        };
        self.answers.lock().iter().filter_map(answered).collect()
    }

    /// Why the master's own results may differ.
    pub fn caveats(&self) -> Vec<String> {
        let hidden =
            "the master hides the secrets in what it knows of the nodes, so both sides have `[hidden]` for those";
        let global = "the master has a global layer of Hiera, and this machine has none; `--hiera_config` names one";
        let caveats = [(self.has_hidden.load(Relaxed), hidden), (self.lacks_global_data, global)];
        caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, caveat)| caveat.into()).collect()
    }

    fn note_hidden<'a>(&self, mut values: impl Iterator<Item = &'a Value>) {
        fn is_hidden(value: &Value) -> bool {
            value.as_str().map_or_else(|| value.parts().any(is_hidden), |text| text.contains(HIDDEN))
        }
        if self.is_chosen && !self.has_hidden.load(Relaxed) && values.any(is_hidden) {
            self.has_hidden.store(true, Relaxed);
        }
    }

    fn required_source(&self) -> Result<&dyn Source> {
        self.source()?.context("there is no store to ask")
    }

    /// The store on this machine, unless the file answers.
    fn own_inventory(&self, is_in_file: bool) -> Option<Result<Arc<dyn Inventory>>> {
        if is_in_file { None } else { self.source().ok()??.inventory() }
    }

    fn collect(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>, Error> {
        let all = || self.stand_in.exports.clone().map_or_else(|| self.required_source()?.exports(), Ok);
        let exports = once(&self.exports, || all().map(Exports::new)).map_err(cannot_collect)?;
        let found = exports.select(type_name, filter, asker);
        self.note_hidden(found.iter().flat_map(|export| export.resource.parameters.values()));
        Ok(found)
    }

    fn ask(&self, query: &Value) -> Result<Value, Error> {
        if let Some(answer) = self.stand_in.query(query) {
            return Ok(answer.clone());
        }
        let slot = self.answers.lock().entry(query.clone()).or_default().clone();
        let ask = || self.required_source()?.answer(query).inspect(|answer| self.note_hidden([answer].into_iter()));
        once(&slot, ask).cloned().map_err(cannot_query)
    }
}

impl Inventory for MasterData {
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>, Error> {
        match self.own_inventory(self.stand_in.exports.is_some()) {
            Some(store) => store.map_err(cannot_collect)?.exported(type_name, filter, asker),
            None => self.collect(type_name, filter, asker),
        }
    }

    fn query(&self, query: &Value) -> Result<Value, Error> {
        match self.own_inventory(self.stand_in.query(query).is_some()) {
            Some(store) => store.map_err(cannot_query)?.query(query),
            None => self.ask(query),
        }
    }
}

impl Inventory for WithoutSecrets {
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>, Error> {
        self.0.collect(type_name, filter, asker)
    }

    fn query(&self, query: &Value) -> Result<Value, Error> {
        self.0.ask(query)
    }
}

fn once<T>(slot: &Once<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    slot.get_or_init(|| make().map_err(|error| format!("{error:#}"))).as_ref().map_err(|reason| anyhow!("{reason}"))
}

fn cannot_collect(reason: anyhow::Error) -> Error {
    unanswered("collects exported resources", "exports", &reason)
}

fn cannot_query(reason: anyhow::Error) -> Error {
    unanswered("queries the fleet", "queries", &reason)
}

fn unanswered(need: &str, section: &str, reason: &anyhow::Error) -> Error {
    let help = format!("`--master` asks a master, and `--inventory` takes `{section}` from a file");
    Error::new(format!("this {need}, but {reason}")).help(help)
}
