//! What a compile elsewhere needs to know of the nodes. No answer holds a secret, and a reader may ask for nothing else.

use anyhow::Result;
use jiff::Timestamp;
use kukla_compiler::classify::{Wanted, classify};
use kukla_compiler::compile;
use kukla_compiler::hiera::{LayerName, holdings};
use kukla_compiler::node::Trusted;
use kukla_compiler::redaction::Redactor;
use kukla_model::catalog::Resource;
use kukla_model::{Hash, Map, Str, Value};
use serde::{Deserialize, Serialize};

use super::{Question, Records};
use crate::refuse;
use crate::store::{Assignment, Store, shared_settings};

/// All of these questions' routes begin with it.
pub const INPUTS: &str = "/kukla/v1/fleet/inputs/";
const MAX_NODES: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct OutlineOf {}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    /// Those with facts, by name.
    pub nodes: Vec<Str>,
    pub server_facts: Map<Str, Value>,
    pub settings: Map<Str, Value>,
    /// Whether Hiera has data outside the environments, which no checkout of one has.
    pub has_global_data: bool,
}

#[derive(Serialize, Deserialize)]
pub struct RecordsOf {
    pub nodes: Vec<Str>,
}

/// What is known of one node.
#[derive(Default, Serialize, Deserialize)]
pub struct NodeRecord {
    pub facts: Option<SentFacts>,
    pub extensions: Option<Hash>,
    pub assignment: Option<Assignment>,
}

#[derive(Serialize, Deserialize)]
pub struct SentFacts {
    pub values: Value,
    pub environment: Str,
    pub time: Timestamp,
}

/// The exports of the next few nodes that have any, in the order of their names. There are none after the last.
#[derive(Serialize, Deserialize)]
pub struct ExportsAfter {
    pub node: Str,
}

/// What `puppetdb_query` returns.
#[derive(Serialize, Deserialize)]
pub struct AnswerTo {
    pub query: Value,
}

impl Question for OutlineOf {
    const NAME: &str = "inputs/outline";
    type Answer = Outline;

    fn answer(&self, records: &Records<'_>) -> Result<Outline> {
        let settings = records.store.settings();
        let environment = records.code.live(&settings.environment)?.environment(&settings.environment).ok();
        let global = environment.as_ref().filter(|it| !it.is_classic()).map(|it| holdings(it, &LayerName::Global));
        Ok(Outline {
            nodes: records.store.nodes_with_facts()?,
            server_facts: records.server_facts.clone(),
            settings: shared_settings(settings, environment.map(|it| it.dialect())),
            has_global_data: global.is_some_and(|it| it.is_ok_and(|it| !it.files.is_empty() || !it.is_exhaustive)),
        })
    }
}

impl Question for RecordsOf {
    const NAME: &str = "inputs/nodes";
    type Answer = Vec<NodeRecord>;

    fn answer(&self, records: &Records<'_>) -> Result<Vec<NodeRecord>> {
        if self.nodes.len() > MAX_NODES {
            refuse!(BAD_REQUEST, "ask for at most {MAX_NODES} nodes at once");
        }
        let shown = |name: &Str| {
            let mut record = records.store.record(name)?;
            record.assignment = assignment(records.store, name, &record);
            Ok(record.without_secrets())
        };
        self.nodes.iter().map(shown).collect()
    }
}

/// The site's programs are run only for a name that a node has, never for any text that a reader sends.
fn assignment(store: &Store, name: &Str, record: &NodeRecord) -> Option<Assignment> {
    let settings = store.settings();
    if record.extensions.is_none() {
        let error = Some(format!("the master knows no node {name}, so it cannot be classified"));
        return settings.has_classifier().then(|| Assignment { error, ..Assignment::default() });
    }
    let asked = record.facts.as_ref().map_or(&settings.environment, |facts| &facts.environment);
    let mut trusted = Trusted { certname: name.clone(), ..Trusted::default() };
    let classified = trusted.complete(settings).and_then(|()| classify(settings, name, Wanted::Preferred(asked)));
    Some(Assignment::of(classified.map_err(Into::into), trusted.external))
}

impl NodeRecord {
    pub fn without_secrets(self) -> Self {
        let hide = |value: &Value| Redactor::default().value(value);
        Self {
            facts: self.facts.map(|facts| SentFacts { values: hide(&facts.values), ..facts }),
            extensions: self.extensions.and_then(|extensions| hide(&extensions.into()).as_hash().cloned()),
            assignment: self.assignment.map(Assignment::without_secrets),
        }
    }
}

impl Question for ExportsAfter {
    const NAME: &str = "inputs/exports";
    type Answer = Map<Str, Vec<Resource>>;

    /// Any value of a node that decrypted something may be a secret. What it exports with stand-ins is known not to be.
    fn answer(&self, records: &Records<'_>) -> Result<Self::Answer> {
        let site = records.code.for_preview("").unversioned();
        let mut shown = Map::default();
        for (node, mut exports) in records.store.exports_after(&self.node, MAX_NODES)? {
            let mut redactor = records.store.current_redactor(&node)?;
            if redactor.may_be_decrypted(&Resource::default(), "")
                && let Some(twin) = records.preview_in(&site, &node, compile)
            {
                redactor = Redactor::new(twin.catalog.resources.iter().chain(&twin.exports));
                exports = twin.exports;
            }
            shown.insert(node, exports.iter().map(|export| redactor.resource(export)).collect());
        }
        Ok(shown)
    }
}

impl Question for AnswerTo {
    const NAME: &str = "inputs/query";
    type Answer = Value;

    fn answer(&self, records: &Records<'_>) -> Result<Value> {
        if records.store.inventory().is_none() {
            refuse!(CONFLICT, "`storeconfigs` is off");
        }
        records.store.search_whole(&self.query)
    }
}
