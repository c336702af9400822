//! What an administrator can ask, through the database or of a master's route `ROUTE/NAME`.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use kukla_compiler::loader::{Entry, Site, is_environment_name};
use kukla_model::{Set, Str};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::canaries::Chooser;
use super::tree::{Listing, PIECE_BYTES};
use super::{Act, Change, Deployment, IN_PLACE, State, StoredCode, label, records, steps, storage};
use crate::db::Sql;
use crate::runs;
use crate::store::Store;
use crate::{refusal, refuse};

const LASTING_KEPT: usize = 100;

pub trait Operation: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned + Send;

    fn perform(&self, store: &Store, by: &str) -> Result<Self::Answer>;
}

/// Names a tree. The answer is the pieces that the database lacks.
#[derive(Serialize, Deserialize)]
pub struct Offer(pub Listing);

/// In Base64.
#[derive(Serialize, Deserialize)]
pub struct Pieces(pub Vec<String>);

/// A tree in the database, to be checked against an environment's nodes.
#[derive(Serialize, Deserialize)]
pub struct Proposal {
    pub environment: Str,
    pub source: String,
    pub tree: Str,
    pub commit: Option<Str>,
}

/// What the check of a proposal has found.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub environment: Str,
    pub source: String,
    pub code: StoredCode,
    /// The deployment that it was compared with.
    pub base: usize,
    /// Each with the nodes that get it.
    pub changes: Vec<(Change, Vec<Str>)>,
    /// Why it should not go on.
    pub objections: Vec<String>,
}

/// The answer is the deployment's number.
#[derive(Serialize, Deserialize)]
pub struct Begin {
    pub plan: Plan,
    /// For each change.
    pub canaries: usize,
    pub canary_timeout: Duration,
    pub is_forced: bool,
}

/// The answer has each environment's newest first.
#[derive(Serialize, Deserialize)]
pub struct Status {
    pub environment: Option<Str>,
    pub number: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub deployment: Deployment,
    /// How many nodes had their last catalog from it.
    pub nodes: usize,
    /// The canaries among them.
    pub still_on: Vec<Str>,
    /// Canaries are running the old code again.
    pub is_returning: bool,
}

/// The answer is the number of the deployment that was in progress.
#[derive(Serialize, Deserialize)]
pub struct Abort {
    pub environment: Str,
}

/// The answer is the deployments that were taken back, newest first.
#[derive(Serialize, Deserialize)]
pub struct Rollback {
    pub environment: Str,
    /// By default, the one before the live one.
    pub to: Option<usize>,
}

impl Operation for Offer {
    const NAME: &str = "offer";
    type Answer = Set<Str>;

    fn perform(&self, store: &Store, _: &str) -> Result<Set<Str>> {
        self.0.check(store.settings()).map_err(|error| refusal!(BAD_REQUEST, "{error}"))?;
        storage::offer(store.database(), &self.0)
    }
}

impl Operation for Pieces {
    const NAME: &str = "pieces";
    type Answer = ();

    fn perform(&self, store: &Store, _: &str) -> Result<()> {
        let decode = |text| BASE64_STANDARD.decode(text).ok().filter(|piece| piece.len() <= PIECE_BYTES);
        let Some(pieces) = self.0.iter().map(decode).collect::<Option<Vec<_>>>() else {
            refuse!(BAD_REQUEST, "a piece must be Base64 of at most {PIECE_BYTES} bytes");
        };
        storage::add_pieces(store.database(), &pieces)
    }
}

impl Proposal {
    /// The deployment that is live. It is an error if another is in progress.
    pub fn base(&self, store: &Store) -> Result<Option<Deployment>> {
        store.database().read(|sql| undisturbed(sql, &self.environment))
    }
}

impl Operation for Begin {
    const NAME: &str = "begin";
    type Answer = usize;

    fn perform(&self, store: &Store, by: &str) -> Result<usize> {
        let Plan { environment, source, code, base, changes, .. } = &self.plan;
        let lasting: Set<_> = changes.iter().flat_map(|(change, _)| &change.lasting).collect();
        let mut deployment = Deployment {
            state: State::Preparing,
            source: source.clone(),
            code: Some(code.clone()),
            base: *base,
            forced: self.plan.objections.clone(),
            lasting: lasting.into_iter().take(LASTING_KEPT).cloned().collect(),
            canary_timeout: self.canary_timeout,
            ..Deployment::in_place(environment)
        };
        if self.canaries > 0 && !changes.is_empty() {
            self.add_canaries(&mut deployment, store)?;
        }
        if !self.is_forced && !deployment.forced.is_empty() {
            refuse!(CONFLICT, "nothing was deployed: {}; `--force` overrules that", deployment.forced.join("; "));
        }
        store.database().write(|sql| {
            let time = records::lock(sql)?;
            let live = undisturbed(sql, environment)?;
            if live.as_ref().map_or(IN_PLACE, |live| live.number) != *base {
                refuse!(CONFLICT, "the code of `{environment}` has changed since the check; deploy again");
            } else if !storage::is_whole(sql, &code.tree)? {
                refuse!(CONFLICT, "the database does not have all of this code; deploy again");
            } else if live.is_none() {
                records::save(sql, &Deployment { begun: Act { time, by: None }, ..Deployment::in_place(environment) })?;
            }
            deployment.number = records::last_number(sql, environment)? + 1;
            deployment.begun = Act { time, by: Some(by.into()) };
            records::save(sql, &deployment)
        })?;
        tracing::debug!(%environment, by, "{} has begun", label(deployment.number));
        Ok(deployment.number)
    }
}

impl Begin {
    fn add_canaries(&self, deployment: &mut Deployment, store: &Store) -> Result<()> {
        if !store.settings().reports.iter().any(|name| name == "store") {
            refuse!(BAD_REQUEST, "canaries are judged by their reports, so `reports` must include `store`");
        }
        let chooser = Chooser::new(store, &self.plan.environment)?;
        for (change, nodes) in &self.plan.changes {
            let canaries = chooser.choose(nodes, self.canaries, (deployment.changes.len(), change))?;
            match nodes.first() {
                Some(node) if canaries.is_empty() => deployment.forced.push(format!(
                    "the change to {node} has no canary, as each of its nodes is silent, disabled or on a stored catalog"
                )),
                _ => deployment.changes.push(change.clone()),
            }
            deployment.canaries.extend(canaries);
        }
        Ok(())
    }
}

impl Operation for Status {
    const NAME: &str = "status";
    type Answer = Vec<Shown>;

    fn perform(&self, store: &Store, _: &str) -> Result<Vec<Shown>> {
        store.database().read(|sql| {
            let mut deployments = Vec::new();
            for name in records::environments(sql)?.keys() {
                match self.number {
                    _ if self.environment.as_ref().is_some_and(|wanted| wanted != name) => {}
                    Some(number) => deployments.extend(records::find(sql, name, number)?),
                    None => deployments.extend(records::all_of(sql, name)?),
                }
            }
            deployments.into_iter().map(|deployment| Shown::of(sql, deployment)).collect()
        })
    }
}

impl Shown {
    fn of(sql: &mut dyn Sql, deployment: Deployment) -> Result<Self> {
        // A canary's last request for a catalog comes before the end of its run.
        let returns = deployment.return_job.as_ref().map(|job| runs::progress(sql, job)).transpose()?;
        let holders = records::holders(sql, &deployment)?;
        let canaries = deployment.canaries.iter().map(|canary| canary.node.clone());
        Ok(Self {
            nodes: holders.len(),
            still_on: canaries.filter(|node| holders.contains(node)).collect(),
            is_returning: returns.iter().flatten().any(|(_, progress)| !progress.is_over()),
            deployment,
        })
    }
}

impl Operation for Abort {
    const NAME: &str = "abort";
    type Answer = usize;

    fn perform(&self, store: &Store, by: &str) -> Result<usize> {
        store.database().write(|sql| {
            let act = Act { time: records::lock(sql)?, by: Some(by.into()) };
            let Some(mut deployment) = in_progress(sql, &self.environment)? else {
                refuse!(CONFLICT, "no deployment of `{}` is in progress", self.environment);
            };
            steps::stop(sql, &mut deployment, State::Aborted, act)?;
            records::save(sql, &deployment).map(|()| deployment.number)
        })
    }
}

impl Operation for Rollback {
    const NAME: &str = "rollback";
    type Answer = Vec<Shown>;

    fn perform(&self, store: &Store, by: &str) -> Result<Vec<Shown>> {
        let environment = &self.environment;
        store.database().write(|sql| {
            let act = Act { time: records::lock(sql)?, by: Some(by.into()) };
            let Some(mut current) = undisturbed(sql, environment)?.filter(|live| live.number != IN_PLACE) else {
                refuse!(
                    CONFLICT,
                    "`{environment}` is served from its files in place, so there is nothing to roll back"
                );
            };
            let (to, mut undone) = (self.to.unwrap_or(current.base), Vec::new());
            while current.number > to {
                let base = records::find(sql, environment, current.base)?;
                let base = base.map_or_else(|| records::find(sql, environment, IN_PLACE), |base| Ok(Some(base)))?;
                let taken_back = Deployment { state: State::RolledBack, ended: Some(act.clone()), ..current };
                records::save(sql, &taken_back)?;
                undone.push(Shown::of(sql, taken_back)?);
                current = base.unwrap_or_else(|| Deployment::in_place(environment));
            }
            if current.number != to || undone.is_empty() {
                refuse!(CONFLICT, "{} is not one of those that led to the live code of `{environment}`", label(to));
            }
            match &current.code {
                Some(code) if !storage::is_whole(sql, &code.tree)? => {
                    refuse!(CONFLICT, "the code of {} is no longer kept; deploy it again", label(to))
                }
                None if !has_files_in_place(store, environment) => {
                    refuse!(CONFLICT, "`{environment}` has no files in place to go back to")
                }
                _ => records::save(sql, &Deployment { state: State::Live, ended: None, ..current }).map(|()| undone),
            }
        })
    }
}

/// Without a manifest or a classifier every node would get an empty catalog.
fn has_files_in_place(store: &Store, environment: &str) -> bool {
    Site::once(store.settings().clone()).environment(environment).is_ok_and(|it| {
        let has_manifest = matches!(it.entry(), Entry::Path(path) if it.exists(path));
        has_manifest || it.settings().has_classifier() && !it.modules().is_empty()
    })
}

fn in_progress(sql: &mut dyn Sql, environment: &str) -> Result<Option<Deployment>> {
    Ok(records::in_progress(sql)?.into_iter().find(|deployment| deployment.environment == environment))
}

/// The live deployment, provided that none is in progress.
fn undisturbed(sql: &mut dyn Sql, environment: &str) -> Result<Option<Deployment>> {
    if !is_environment_name(environment) {
        refuse!(BAD_REQUEST, "{environment:?} is not an environment's name, which has only letters, digits and `_`");
    } else if let Some(Deployment { number, begun, .. }) = in_progress(sql, environment)? {
        let by = begun.by.unwrap_or_default();
        refuse!(
            CONFLICT,
            "deployment {number} of `{environment}`, by {by}, is in progress; wait for it, or end it with `kukla deploy \
             abort`"
        );
    }
    records::live(sql, environment)
}

impl Deployment {
    fn in_place(environment: &Str) -> Self {
        Self {
            environment: environment.clone(),
            number: IN_PLACE,
            state: State::Live,
            source: label(IN_PLACE),
            code: None,
            base: IN_PLACE,
            begun: Act { time: Default::default(), by: None },
            ended: None,
            reason: None,
            forced: Vec::new(),
            lasting: Vec::new(),
            changes: Vec::new(),
            canaries: Vec::new(),
            canary_timeout: Duration::ZERO,
            tried: None,
            return_job: None,
        }
    }
}
