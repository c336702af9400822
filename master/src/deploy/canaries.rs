//! Which nodes try a change first, and what their runs say of it.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::{Map, Set, Str};
use serde::{Deserialize, Serialize};

use super::{IN_PLACE, records};
use crate::runs;
use crate::store::{Cause, Run, Stage, Standing, State, Store};

/// How far back a run on accepted code is looked for.
const RUNS_SEARCHED: usize = 50;
const FAILURES_KEPT: usize = 10;

/// What a deployment does to some nodes. `<certname>` in its texts stands for each.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Change {
    /// The resources that are new or differ.
    pub touched: Vec<String>,
    /// What the old code does not undo.
    pub lasting: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Canary {
    pub node: Str,
    /// Its place among the deployment's changes.
    pub change: usize,
    pub verdict: Verdict,
    /// Why its last run settled nothing, or what it passed in spite of.
    pub remark: Option<String>,
    /// Whether it was sent a catalog of the new code. It is known once the trial is over.
    pub was_served: bool,
    pub(super) request: Option<Request>,
    before: Baseline,
    judged: Vec<Str>,
}

/// The last time that it was asked to run.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    pub job: Str,
    pub time: Timestamp,
    pub count: u32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Awaited,
    Passed,
    /// With the failures that are new.
    Failed(Vec<Cause>),
}

/// How a node's last run on accepted code went.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Baseline {
    is_noop: bool,
    /// The keys of their causes.
    failures: Vec<Str>,
    /// Of those that the change touches.
    skipped: Vec<String>,
}

/// Chooses among the nodes of one environment.
pub struct Chooser<'a> {
    store: &'a Store,
    environment: &'a str,
    /// The best first.
    able: Map<Str, Standing>,
    accepted: Set<usize>,
}

impl<'a> Chooser<'a> {
    pub fn new(store: &'a Store, environment: &'a str) -> Result<Self> {
        let is_away = |state: &State| matches!(state, State::Disabled | State::Silent | State::Held);
        let mut able = store.standings()?;
        able.retain(|node| !is_away(&node.state) && !node.also.iter().any(is_away) && !keeps_to_its_cache(node));
        let waiting = runs::waiting(store.database(), &Vec::from_iter(able.iter().map(|node| node.name.clone())))?;
        able.sort_by_cached_key(|node| {
            // Of those that cannot be woken, the one that was heard last is surest to be there.
            let heard = (!waiting.contains(&node.name)).then_some(Reverse(node.last_heard));
            (is_noop(node), heard.is_some(), node.last_run.is_none(), node.state == State::Failed, heard)
        });
        let all = store.database().read(|sql| records::all_of(sql, environment))?;
        let accepted = all.iter().filter(|it| it.state.is_accepted()).map(|it| it.number).chain([IN_PLACE]).collect();
        Ok(Self {
            store,
            environment,
            able: able.into_iter().map(|node| (node.name.clone(), node)).collect(),
            accepted,
        })
    }

    /// Up to `count` of the nodes. One that only runs with `noop` is taken if they all do.
    pub fn choose(&self, nodes: &[Str], count: usize, (index, change): (usize, &Change)) -> Result<Vec<Canary>> {
        let mut ranked: Vec<_> = nodes.iter().filter_map(|name| self.able.get_full(name)).collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        let best_is_noop = ranked.first().is_some_and(|(.., node)| is_noop(node));
        let chosen = ranked.into_iter().take(count).filter(|(.., node)| is_noop(node) == best_is_noop);
        let canary = |(_, name, _): (_, &Str, _)| {
            Ok(Canary {
                node: name.clone(),
                change: index,
                verdict: Verdict::Awaited,
                remark: None,
                was_served: false,
                request: None,
                before: Baseline { is_noop: best_is_noop, ..self.baseline(name, change)? },
                judged: Vec::new(),
            })
        };
        chosen.map(canary).collect()
    }

    /// Never from code that was halted, or its failure would be no news at the second attempt.
    fn baseline(&self, node: &str, change: &Change) -> Result<Baseline> {
        let is_telling = |run: &Run| {
            let is_accepted = self.accepted.contains(&run.deployment.unwrap_or(IN_PLACE));
            run.environment == self.environment && is_accepted && !has_no_catalog(run)
        };
        let Some(run) = self.store.runs(node, 0, RUNS_SEARCHED)?.into_iter().find(is_telling) else {
            return Ok(Baseline::default());
        };
        let faults = self.store.faults(&run)?;
        Ok(Baseline {
            is_noop: false,
            failures: faults.failures.into_iter().map(|(_, cause)| cause.key).collect(),
            skipped: change.touched_among(&faults.skipped, node).cloned().collect(),
        })
    }
}

fn is_noop(node: &Standing) -> bool {
    node.last_run.as_ref().is_some_and(|run| run.noop)
}

fn keeps_to_its_cache(node: &Standing) -> bool {
    node.last_run.as_ref().is_some_and(|run| run.cached_catalog_status.as_deref() == Some("explicitly_requested"))
}

/// For a reason other than the code, such as a master that died.
fn has_no_catalog(run: &Run) -> bool {
    match run.cause.as_ref().map(|cause| cause.stage) {
        Some(Stage::Compile) => false,
        Some(Stage::Fetch) => true,
        _ => run.stored_catalog().is_some(),
    }
}

impl Change {
    fn touched_among<'a>(&'a self, resources: &'a Set<Str>, node: &'a str) -> impl Iterator<Item = &'a String> {
        self.touched.iter().filter(move |it| resources.contains(it.replace("<certname>", node).as_str()))
    }
}

impl Canary {
    pub(super) fn has_seen(&self, run: &Run) -> bool {
        self.judged.contains(&run.id)
    }

    /// Takes in a run that it made during the trial of the deployment with this number.
    pub(super) fn judge(&mut self, run: &Run, number: usize, change: &Change, store: &Store) -> Result<()> {
        self.judged.push(run.id.clone());
        let (new, known, untried) = match run.deployment {
            Some(own) if own == number && !has_no_catalog(run) => self.compare(run, change, store)?,
            _ => {
                let cause = run.cause.as_ref().filter(|_| has_no_catalog(run) || run.resources == 0);
                self.doubt(match cause {
                    Some(cause) => format!("its last run got no catalog: {}", cause.message),
                    None => "its last run was not of the new code".into(),
                });
                return Ok(());
            }
        };
        if !new.is_empty() {
            (self.verdict, self.remark) = (Verdict::Failed(new), None);
        } else if run.noop && !self.before.is_noop {
            self.doubt("its last run was with noop".into());
        } else if let Some(resource) = untried {
            self.doubt(format!("its last run skipped {resource}"));
        } else if !matches!(self.verdict, Verdict::Failed(_)) {
            let known = known.map(|cause| format!("but for a failure that it had before: {}", cause.subject()));
            self.remark = known.or_else(|| run.noop.then(|| "with noop, as it always runs".into()));
            self.verdict = Verdict::Passed;
        }
        Ok(())
    }

    pub(super) fn doubt(&mut self, remark: String) {
        if matches!(self.verdict, Verdict::Awaited) {
            self.remark = Some(remark);
        }
    }

    /// The failures that are new, the first that is not, and the first part of the change that the run left out.
    fn compare(
        &self,
        run: &Run,
        change: &Change,
        store: &Store,
    ) -> Result<(Vec<Cause>, Option<Cause>, Option<String>)> {
        let faults = store.faults(run)?;
        let is_known = |resource: &Option<Str>, cause: &Cause| {
            // Messages have paths, which differ between deployments. So words count only where the change had a hand.
            let is_touched = change.touched_among(&resource.iter().cloned().collect(), &self.node).next().is_some();
            let start = if is_touched { cause.key.as_str() } else { cause.key_of_place() };
            self.before.failures.iter().any(|key| key.starts_with(start))
        };
        let (known, new): (Vec<_>, Vec<_>) = faults.failures.into_iter().partition(|(it, cause)| is_known(it, cause));
        let mut untried = change.touched_among(&faults.skipped, &self.node);
        Ok((
            new.into_iter().take(FAILURES_KEPT).map(|(_, cause)| cause).collect(),
            known.into_iter().next().map(|(_, cause)| cause),
            untried.find(|it| !self.before.skipped.contains(it)).cloned(),
        ))
    }
}
