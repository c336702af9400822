//! An operator's questions about the fleet, answered alike for the commands, their routes and the dashboard.

mod changes;
mod filter;
mod inputs;
mod why;

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kukla_compiler::classify::{Wanted, classify};
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_compiler::{Options, StandIns, compile};
use kukla_model::catalog::Catalog;
use kukla_model::report::Report;
use kukla_model::{Map, Str, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use changes::{Change, Changes, Difference, below, fact_leaves};
pub use filter::{Filter, Term, fact_field, has_wildcard};
pub use inputs::{AnswerTo, ExportsAfter, INPUTS, NodeRecord, Outline, OutlineOf, RecordsOf, SentFacts};
pub use why::{Failure, Parameter, Why, WhyOf, failures};

use crate::deploy::Code;
use crate::store::{KnownSecrets, Redaction, Run, Store};
use crate::{Master, refusal};

pub const ROUTE: &str = "/kukla/v1/fleet";

/// Where the answers come from. The thread that asks needs the stack of a compile.
pub struct Records<'a> {
    pub store: &'a Arc<Store>,
    pub code: &'a Arc<Code>,
    pub server_facts: &'a Map<Str, Value>,
}

/// What can be asked on the master's machine, or of its route `ROUTE/NAME`.
pub trait Question: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned + Send;

    fn answer(&self, records: &Records<'_>) -> Result<Self::Answer>;
}

/// A node's last run, or the one with this id.
#[derive(Serialize, Deserialize)]
pub struct ReportOf {
    pub node: Str,
    pub id: Option<Str>,
}

/// A node's latest runs, newest first.
#[derive(Serialize, Deserialize)]
pub struct RunsOf {
    pub node: Str,
    pub limit: usize,
}

/// It has no secrets in it.
#[derive(Serialize, Deserialize)]
pub struct ShownReport {
    pub run: Run,
    #[serde(flatten)]
    pub report: Report,
}

impl Question for ReportOf {
    const NAME: &str = "report";
    type Answer = ShownReport;

    fn answer(&self, records: &Records<'_>) -> Result<ShownReport> {
        let Self { node, id } = self;
        let none = || refusal!(NOT_FOUND, "no such report of {node} is stored; it may be older than `report_ttl`");
        let id = match id {
            Some(id) => id.clone(),
            None => records.store.runs(node, 0, 1)?.pop().ok_or_else(none)?.id,
        };
        let mut shown = records.report(&id)?.filter(|shown| shown.report.host == *node).ok_or_else(none)?;
        let statuses = std::mem::take(&mut shown.report.resource_statuses);
        for (number, status) in statuses.into_values().enumerate() {
            // Hidden titles may now be the same.
            let is_taken = shown.report.resource_statuses.contains_key(&status.resource);
            let key = if is_taken { format!("{} {number}", status.resource).into() } else { status.resource.clone() };
            shown.report.resource_statuses.insert(key, status);
        }
        Ok(shown)
    }
}

impl Question for RunsOf {
    const NAME: &str = "runs";
    type Answer = Vec<Run>;

    fn answer(&self, records: &Records<'_>) -> Result<Vec<Run>> {
        records.store.runs(&self.node, 0, self.limit)
    }
}

impl Master {
    pub(crate) fn records(&self) -> Records<'_> {
        Records { store: &self.store, code: &self.code, server_facts: &self.server_facts }
    }
}

impl Records<'_> {
    /// The node's last catalog, which may have lost secrets that it held at the time of this run.
    fn catalog_of(&self, node: &str, run: &Run) -> Catalog {
        let mut catalog = self.store.catalog_with_secrets(node);
        catalog.holds_secrets |= run.holds_secrets;
        catalog
    }

    pub fn report(&self, id: &str) -> Result<Option<ShownReport>> {
        let Some((run, mut report)) = self.store.report(id)? else { return Ok(None) };
        let catalog = self.catalog_of(&report.host, &run);
        let twin = if report.resource_statuses.is_empty() { None } else { self.twin(&report.host, &catalog) };
        self.hide_in(&mut report, catalog, twin.as_ref());
        Ok(Some(ShownReport { run, report }))
    }

    /// A node's last catalog, and what may be shown of it.
    pub fn catalog(&self, node: &str) -> Redaction {
        let catalog = self.store.catalog_with_secrets(node);
        let twin = self.twin(node, &catalog);
        KnownSecrets::new(catalog, &self.code.loaded()).and_possible(twin.as_ref())
    }

    /// The known secrets too, since decoding a value may uncover one.
    fn hide_in(&self, report: &mut Report, catalog: Catalog, twin: Option<&Catalog>) -> Redaction {
        for event in report.resource_statuses.values_mut().flat_map(|status| &mut status.events) {
            decode(&mut event.previous_value, &event.message);
            decode(&mut event.desired_value, &event.message);
        }
        KnownSecrets::new(catalog, &self.code.loaded()).hide_all_in(report, twin)
    }

    /// For a catalog that holds secrets: the same with stand-ins. What the two have in common is no secret.
    fn twin(&self, node: &str, catalog: &Catalog) -> Option<Catalog> {
        if !catalog.holds_secrets {
            return None;
        }
        self.preview(node, compile).map(|compiled| compiled.catalog)
    }

    /// Runs a job on the code as it is now, with stand-ins. It has a site of its own, in which nothing is decrypted.
    fn preview<T>(
        &self,
        name: &str,
        job: impl FnOnce(&Arc<Environment>, &Node, Options) -> kukla_compiler::Result<T>,
    ) -> Option<T> {
        self.preview_in(&self.code.for_preview(name), name, job)
    }

    fn preview_in<T>(
        &self,
        site: &Site,
        name: &str,
        job: impl FnOnce(&Arc<Environment>, &Node, Options) -> kukla_compiler::Result<T>,
    ) -> Option<T> {
        let attempt = || {
            let Some(stored) = self.store.facts(name)? else { return anyhow::Ok(None) };
            let classification = classify(site.settings(), name, Wanted::Required(&stored.environment))?;
            let environment = site.environment(&classification.environment)?;
            let (facts, trusted, server_facts) = (stored.values, stored.trusted, self.server_facts.clone());
            let node =
                classification.apply(Node { name: name.into(), facts, trusted, server_facts, ..Node::default() });
            let (inventory, stand_ins) = (self.store.inventory(), StandIns::default());
            let options =
                Options { inventory, messages: Some(&|_| {}), stand_ins: Some(&stand_ins), ..Options::default() };
            Ok(Some(job(&environment, &node, options)?))
        };
        attempt().inspect_err(|error| tracing::debug!(node = name, "could not compile a preview: {error:#}")).ok()?
    }
}

/// Puppet reports some texts, such as the checksum of a file's new content, in Base64. Its message has them as they are.
fn decode(value: &mut Value, message: &str) {
    let bytes = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    if let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok())
        && message.contains(&format!("'{text}'"))
    {
        *value = text.into();
    }
}
