//! What only a master knows. `--inventory` answers first, then the store; with neither, a compile is told so.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use kukla_compiler::Error;
use kukla_compiler::inventory::{Export, Filter, Inventory};
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Trusted;
use kukla_compiler::source::Source;
use kukla_master::store::{StandIn, Store, StoredFacts};
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};

use crate::text::{count, relative};

pub struct MasterData {
    pub settings: Arc<Settings>,
    pub stand_in: StandIn,
    /// Opened on first need.
    store: OnceLock<Result<Option<Arc<Store>>, String>>,
    server_facts: OnceLock<Map<Str, Value>>,
}

impl MasterData {
    pub fn new(settings: Arc<Settings>, stand_in: StandIn) -> Self {
        Self { settings, stand_in, store: OnceLock::new(), server_facts: OnceLock::new() }
    }

    /// A checkout seldom has the master's `puppet.conf`, and whoever gives exports means them to be collected.
    pub fn fitted(&self, settings: &Arc<Settings>) -> Result<Arc<Settings>> {
        if self.stand_in.has_exports() && !settings.is_given("storeconfigs") {
            return Ok(Arc::new(settings.with("storeconfigs", "true")?));
        }
        Ok(settings.clone())
    }

    pub fn store(&self) -> Result<Option<&Arc<Store>>> {
        let open = || Store::open_existing(&self.settings).map_err(|error| format!("{error:#}"));
        self.store.get_or_init(open).as_ref().map(Option::as_ref).map_err(|reason| anyhow!("{reason}"))
    }

    pub fn stored_facts(&self, node: &str) -> Result<Option<StoredFacts>> {
        self.store()?.map_or(Ok(None), |store| store.facts(node))
    }

    pub fn trusted(&self, node: &str) -> Result<Option<Trusted>> {
        self.store()?.map_or(Ok(None), |store| store.trusted(node))
    }

    /// Unless they are given, this machine is taken to be the master.
    pub fn server_facts(&self) -> &Map<Str, Value> {
        let given = &self.stand_in.server_facts;
        if given.is_empty() { self.server_facts.get_or_init(kukla_agent::facts::of_server) } else { given }
    }

    fn inventory(&self, need: &str, section: &str) -> Result<Arc<dyn Inventory>, Error> {
        let reason = match self.store().map(|store| store.map(Store::inventory)) {
            Ok(Some(Some(inventory))) => return Ok(inventory),
            Ok(Some(None)) => "`storeconfigs` is off".to_owned(),
            Ok(None) => "there is no store to ask".to_owned(),
            Err(error) => error.to_string(),
        };
        let help = format!("run this on the master, or give `{section}` in a file with `--inventory`");
        Err(Error::new(format!("this {need}, but {reason}")).help(help))
    }
}

impl Inventory for MasterData {
    fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>, Error> {
        match self.stand_in.exported(type_name, filter, asker) {
            Some(exports) => Ok(exports),
            None => self.inventory("collects exported resources", "exports")?.exported(type_name, filter, asker),
        }
    }

    fn query(&self, query: &Value) -> Result<Value, Error> {
        match self.stand_in.query(query) {
            Some(answer) => Ok(answer.clone()),
            None => self.inventory("queries the fleet", "queries")?.query(query),
        }
    }
}

/// A warning for nodes whose certificates are unknown, if a file that was read so far uses their extensions.
/// `$trusted` is a plain hash, so it is the files that are searched: that costs the master's compiles nothing.
pub fn missing_extensions(environments: &[Arc<Environment>], uncertified: usize) -> Option<String> {
    let readers = environments.iter().filter(|_| uncertified > 0).flat_map(|environment| {
        let reader = |source: Arc<Source>| {
            reads_extensions(&source).map(|line| (relative(&source.path, environment.root()), line))
        };
        environment.sources().into_iter().filter_map(reader)
    });
    let ((path, line), nodes) = (readers.min()?, count(uncertified, "node"));
    Some(format!(
        "{path}:{line} reads certificate extensions, and those of {nodes} are not known, so the master's result may \
         differ; give `trusted` among the facts, or `extensions` in a file with `--inventory`"
    ))
}

fn reads_extensions(source: &Source) -> Option<usize> {
    const SPELLINGS: [&str; 6] =
        [":extensions", ".extensions", "'extensions", "\"extensions", "[extensions", "(extensions"];
    if !source.text.contains("trusted") || !source.text.contains("extensions") {
        return None;
    }
    let reads = |line: &str| !line.trim_start().starts_with('#') && SPELLINGS.iter().any(|it| line.contains(it));
    source.text.lines().position(reads).map(|index| index + 1)
}
