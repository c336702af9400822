//! Why a node failed: the failure, where it comes from, what has changed, and which nodes share it.

use anyhow::Result;
use kukla_compiler::provenance::{self, Declaration, Source};
use kukla_model::Str;
use kukla_model::report::{Level, Report};
use serde::{Deserialize, Serialize};

use super::changes::{self, Changes};
use super::{Question, Records};
use crate::refusal;
use crate::store::{Cause, KnownSecrets, Redaction, Stage, Standing, State};

/// Each search for output reads the whole log.
const MAX_WITH_OUTPUT: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct WhyOf {
    pub node: Str,
}

#[derive(Serialize, Deserialize)]
pub struct Why {
    #[serde(flatten)]
    pub node: Standing,
    /// In the order of the run.
    pub failures: Vec<Failure>,
    /// How many resources were not tried.
    pub skipped: usize,
    /// What led to the first resource that failed, from the top down, by the code as it is now.
    pub declarations: Vec<Declaration>,
    /// That resource's, as the node got them.
    pub parameters: Vec<Parameter>,
    /// `None` if no good run is on record.
    pub since_last_good_run: Option<Changes>,
    /// The other nodes whose first failure is the same.
    pub alike: Vec<Str>,
    /// Those whose first failure is at the same resource or line, in other words. The two agents word most differently.
    pub at_same_place: Vec<Str>,
}

#[derive(Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub cause: Cause,
    /// What else the resource logged, such as a command's output.
    pub output: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Parameter {
    pub name: Str,
    pub value: String,
    pub source: Option<Source>,
}

impl Question for WhyOf {
    const NAME: &str = "why";
    type Answer = Why;

    fn answer(&self, records: &Records<'_>) -> Result<Why> {
        let (store, name) = (records.store, &self.node);
        let node = store.standing(name)?.ok_or_else(|| refusal!(NOT_FOUND, "there is no node {name}"))?;
        let mut why = Why {
            node,
            failures: Vec::new(),
            skipped: 0,
            declarations: Vec::new(),
            parameters: Vec::new(),
            since_last_good_run: None,
            alike: Vec::new(),
            at_same_place: Vec::new(),
        };
        let Some(run) = why.node.last_run.clone().filter(|_| why.node.state == State::Failed) else { return Ok(why) };
        let mut report = store.report(&run.id)?.map(|(_, report)| report).unwrap_or_default();
        let catalog = records.catalog_of(name, &run);
        let is_compile = run.cause.as_ref().is_some_and(|cause| cause.stage == Stage::Compile);
        let twin = if is_compile { None } else { records.twin(name, &catalog) };
        let redaction = records.hide_in(&mut report, catalog, twin.as_ref());

        why.failures = failures(&report, run.cause.as_ref());
        why.skipped = report.resource_statuses.values().filter(|status| status.skipped).count();
        let first = report.resource_statuses.iter().find(|(_, status)| status.has_failed());
        if let Some((reference, _)) = first.filter(|_| !is_compile) {
            why.trace(reference, &redaction, records);
        }
        if let Some(good) = store.good_run(name)? {
            let old = KnownSecrets::new(good.catalog, &records.code.loaded()).and_possible(twin.as_ref());
            let facts = store.facts(name)?.map(|now| changes::of_facts(&good.facts, &now.values)).unwrap_or_default();
            let mut resources = changes::of_catalogs(&old, &redaction);
            let has_failed = |name: &str| why.failures.iter().any(|it| it.cause.resource.as_deref() == Some(name));
            resources.sort_by_cached_key(|change| !has_failed(&change.resource));
            why.since_last_good_run = Some(Changes { run: good.id, received: good.received, facts, resources });
        }
        if let Some(cause) = &run.cause {
            for other in store.standings()?.into_iter().filter(|other| other.name != *name) {
                match other.cause().map(|it| &it.key) {
                    Some(key) if *key == cause.key => why.alike.push(other.name),
                    Some(key) if key.starts_with(cause.key_of_place()) => why.at_same_place.push(other.name),
                    _ => {}
                }
            }
        }
        Ok(why)
    }
}

impl Why {
    /// The other nodes that fail so: a heading, the start of their causes' keys, and their names.
    pub fn companions(&self) -> Vec<(&'static str, &str, &[Str])> {
        let Some(Failure { cause, .. }) = self.failures.first() else { return Vec::new() };
        let mut lists = vec![
            ("Failing in the same way", cause.key.as_str(), self.alike.as_slice()),
            ("Failing at the same place, in other words", cause.key_of_place(), self.at_same_place.as_slice()),
        ];
        lists.retain(|(.., names)| !names.is_empty());
        lists
    }

    fn trace(&mut self, reference: &str, redaction: &Redaction, records: &Records<'_>) {
        let explain =
            |code: &_, node: &_, options: kukla_compiler::Options| provenance::explain(code, node, reference, options);
        let mut sources = Vec::new();
        if let Some(provenance) = records.preview(&self.node.name, explain) {
            self.declarations = provenance.declarations;
            sources.extend(provenance.parameters.into_iter().map(|parameter| parameter.source));
        }
        let Some(resource) = redaction.resource(reference) else { return };
        for name in resource.parameters.keys() {
            let value = redaction.parameter(resource, name).map_or_else(String::from, |value| changes::as_code(&value));
            let source = sources.iter().position(|source| source.name == *name).map(|at| sources.swap_remove(at));
            self.parameters.push(Parameter { name: name.clone(), value, source });
        }
    }
}

impl Parameter {
    /// Each step back to where the value came from, with its depth.
    pub fn steps(&self) -> Vec<(usize, &Source)> {
        let (mut steps, mut unseen) = (Vec::new(), Vec::from_iter(self.source.iter().map(|source| (0, source))));
        while let Some((depth, source)) = unseen.pop() {
            steps.push((depth, source));
            unseen.extend(source.from.iter().rev().map(|input| (depth + 1, input)));
        }
        steps
    }
}

/// The summary of the first outlives its report, and alone knows a compile's error for one.
pub fn failures(report: &Report, summary: Option<&Cause>) -> Vec<Failure> {
    let mut causes: Vec<_> = Cause::all_in(report).filter(|_| !report.host.is_empty()).collect();
    match (summary, causes.first_mut()) {
        (Some(summary), None) => causes.push(summary.clone()),
        (Some(summary), Some(first)) if summary.stage == Stage::Compile => {
            let start = first.message.find(summary.message.trim_end_matches('…'));
            let message = start.map_or(summary.message.as_str(), |start| &first.message[start..]).to_owned();
            *first = Cause { message, ..summary.clone() };
        }
        (Some(summary), Some(first)) => first.key.clone_from(&summary.key),
        (None, _) => {}
    }
    let with_output = |(number, cause): (usize, Cause)| {
        let own = report.logs.iter().filter(|_| number < MAX_WITH_OUTPUT).filter(|log| {
            let repeats = cause.message.contains(log.message.trim()) || log.message.contains(&cause.message);
            let is_its_own = cause.resource.as_ref().is_some_and(|reference| log.source.contains(reference.as_str()));
            is_its_own && log.level >= Level::Notice && !(log.level >= Level::Err && repeats)
        });
        Failure { output: own.map(|log| log.message.clone()).collect(), cause }
    };
    causes.into_iter().enumerate().map(with_output).collect()
}
