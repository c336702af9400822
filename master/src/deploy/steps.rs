//! Takes a deployment from its beginning to its end. Any master may take the next step, and only one's counts.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::{Map, Str};

use super::canaries::Request;
use super::serving::TRUSTED_FOR;
use super::{Act, Canary, Deployment, IN_PLACE, INTERVAL, State, Verdict, label, records};
use crate::db::Sql;
use crate::runs::{self, Ending, Progress};
use crate::store::Store;
use crate::{Master, params};

/// By then each master that runs has seen the deployment, and none trusts that there is none.
const NOTICE: Duration = TRUSTED_FOR.saturating_add(INTERVAL);
/// A master that takes longer may have died. If not, its requests wait until it has the code.
const UNPACKING: Duration = Duration::from_secs(15);
/// How often a canary is woken, if its runs settle nothing.
const MAX_REQUESTS: u32 = 3;
const BETWEEN_REQUESTS: Duration = Duration::from_secs(5);
/// How long a canary that was woken before has to wait again, for the run that takes it back.
const RETURN_PATIENCE: Duration = Duration::from_secs(30);
/// How far a master's clock may be behind the database's.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(600);

impl Master {
    /// A database that is away is told of by every request, so not several times a second here.
    pub(crate) fn follow_deployments(&self) {
        for deployment in self.database.read(records::in_progress).unwrap_or_default() {
            if let Err(error) = self.prepare(&deployment).and_then(|()| advance(&self.store, &deployment)) {
                tracing::error!(environment = %deployment.environment, "could not go on with a deployment: {error:#}");
            }
        }
    }

    pub(crate) fn tidy_code(&self) {
        if let Err(error) = self.code.tidy() {
            tracing::warn!("could not remove old code: {error:#}");
        }
    }

    pub(crate) fn expire_deployments(&self) {
        if let Err(error) = records::expire(&self.database) {
            tracing::error!("could not remove old deployments: {error:#}");
        }
    }

    fn prepare(&self, deployment: &Deployment) -> Result<()> {
        let (Deployment { environment, number, code, .. }, settings) = (deployment, &self.config.settings);
        let own = &format!("{} {} {}", settings.certname, settings.vardir.display(), number);
        let is_done = "SELECT 1 FROM preparations WHERE environment = $1 AND master = $2 AND is_done = 1";
        if deployment.state != State::Preparing
            || self.database.read(|sql| sql.row(is_done, params![environment, own]))?.is_some()
        {
            return Ok(());
        }
        let tell = |is_done: bool, error: Option<String>| {
            let upsert = "INSERT INTO preparations VALUES ($1, $2, $3, $4)
                ON CONFLICT (environment, master) DO UPDATE SET is_done = $3, error = $4";
            change(&self.store, deployment, |sql, _, _| {
                sql.execute(upsert, params![environment, own, is_done, error]).map(drop)
            })
        };
        tell(false, None)?;
        // The nodes that have just had their first catalog must be on record.
        self.store.flush_or_warn();
        match self.code.site(environment, *number, code.as_ref()) {
            Err(error) if error.is::<crate::db::Unavailable>() => Err(error),
            outcome => tell(true, outcome.err().map(|error| format!("{}: {error:#}", settings.certname))),
        }
    }
}

pub fn advance(store: &Store, deployment: &Deployment) -> Result<()> {
    match deployment.state {
        State::Preparing => await_masters(store, deployment),
        State::Trying => await_canaries(store, deployment),
        _ => Ok(()),
    }
}

/// Does nothing if the deployment is no longer as it was `seen`.
pub fn change(
    store: &Store,
    seen: &Deployment,
    work: impl FnOnce(&mut dyn Sql, &mut Deployment, Timestamp) -> Result<()>,
) -> Result<()> {
    let changed = store.database().write(|sql| {
        let now = records::lock(sql)?;
        let current = records::find(sql, &seen.environment, seen.number)?;
        let Some(mut deployment) = current.filter(|current| is_same(current, seen)) else { return Ok(None) };
        work(sql, &mut deployment, now)?;
        records::save(sql, &deployment).map(|()| Some(deployment))
    })?;
    if let Some(Deployment { environment, number, state, reason, .. }) = changed.filter(|it| it.state != seen.state) {
        tracing::debug!(%environment, reason, "{} is {}", label(number), state.name());
    }
    Ok(())
}

fn is_same(one: &Deployment, other: &Deployment) -> bool {
    serde_json::to_vec(one).ok() == serde_json::to_vec(other).ok()
}

fn await_masters(store: &Store, seen: &Deployment) -> Result<()> {
    if store.database().read(records::now)? < seen.begun.time + NOTICE {
        return Ok(());
    }
    change(store, seen, |sql, deployment, now| {
        let environment = &seen.environment;
        let mut is_ready = true;
        for row in sql.rows("SELECT is_done, error FROM preparations WHERE environment = $1", params![environment])? {
            if let Some(error) = row.get(1)? {
                deployment.reason = Some(error);
                return stop(sql, deployment, State::Halted, Act { time: now, by: None });
            }
            is_ready &= row.get::<bool>(0)?;
        }
        if !is_ready && now < deployment.begun.time + UNPACKING {
            return Ok(());
        }
        if deployment.base == IN_PLACE {
            // Before the first deployment, nobody notes which code a catalog is of.
            let note = "INSERT INTO node_code (environment, node, catalog)
                SELECT catalog_environment, name, 0 FROM nodes WHERE catalog_environment = $1
                ON CONFLICT (environment, node) DO UPDATE SET catalog = COALESCE(node_code.catalog, 0)";
            sql.execute(note, params![environment])?;
        }
        if deployment.canaries.is_empty() {
            return promote(sql, deployment, now);
        }
        for canary in &deployment.canaries {
            let upsert = "INSERT INTO node_code (environment, node, canary) VALUES ($1, $2, $3)
                ON CONFLICT (environment, node) DO UPDATE SET canary = $3";
            sql.execute(upsert, params![environment, &canary.node, deployment.number])?;
        }
        (deployment.state, deployment.tried) = (State::Trying, Some(now));
        wake(sql, deployment, now, |_| true)
    })
}

fn await_canaries(store: &Store, seen: &Deployment) -> Result<()> {
    // An agent reports before it says that its run has ended, so these are read in the other order.
    let (now, progress) = store.database().read(|sql| Ok((records::now(sql)?, progress(sql, seen)?)))?;
    let (mut judged, tried) = (seen.clone(), seen.tried.unwrap_or(seen.begun.time));
    let nodes: Vec<_> = seen.canaries.iter().map(|canary| &canary.node).collect();
    for (node, run) in store.runs_since(&nodes, tried - CLOCK_TOLERANCE)? {
        let is_of_trial = run.deployment == Some(seen.number) || run.received > tried;
        if let Some(canary) = judged.canaries.iter_mut().find(|canary| canary.node == node)
            && let Some(change) = seen.changes.get(canary.change)
            && is_of_trial
            && run.environment == seen.environment
            && !canary.has_seen(&run)
        {
            canary.judge(&run, seen.number, change, store)?;
        }
    }
    for canary in &mut judged.canaries {
        if let Some(Progress::Ended(Ending::Refused(reason))) = progress.get(&canary.node) {
            canary.doubt(format!("it did not run: {reason}"));
        }
    }
    let is_due = |canary: &Canary| {
        let may_ask = |last: &Request| last.count < MAX_REQUESTS && now > last.time + BETWEEN_REQUESTS * last.count;
        matches!(canary.verdict, Verdict::Awaited)
            && canary.request.as_ref().is_some_and(may_ask)
            && matches!(progress.get(&canary.node), Some(Progress::Lost | Progress::Ended(_)))
    };
    let is_late = tried.checked_add(seen.canary_timeout).is_ok_and(|deadline| now > deadline);
    if is_same(&judged, seen) && !is_late && !judged.canaries.iter().any(is_due) {
        return Ok(());
    }
    change(store, seen, |sql, deployment, now| {
        *deployment = judged;
        let any = |test: fn(&Verdict) -> bool| deployment.canaries.iter().any(|canary| test(&canary.verdict));
        let reason = match (any(|it| matches!(it, Verdict::Failed(_))), any(|it| matches!(it, Verdict::Awaited))) {
            (true, _) => "a canary has a new failure",
            (false, true) if is_late => "a canary did not show within `canary_timeout` that the code works",
            (false, true) => return wake(sql, deployment, now, is_due),
            (false, false) => return promote(sql, deployment, now),
        };
        deployment.reason = Some(reason.into());
        stop(sql, deployment, State::Halted, Act { time: now, by: None })
    })
}

/// The request stands for the whole trial, so an agent whose master has died gets it at another.
fn wake(
    sql: &mut dyn Sql,
    deployment: &mut Deployment,
    now: Timestamp,
    is_due: impl Fn(&Canary) -> bool,
) -> Result<()> {
    let due: Vec<_> = deployment.canaries.iter_mut().filter(|canary| is_due(canary)).collect();
    if due.is_empty() {
        return Ok(());
    }
    let nodes = due.iter().map(|canary| canary.node.clone()).collect();
    let request = runs::Request { nodes, noop: false, patience: deployment.canary_timeout };
    let job = runs::ask(sql, &request, deployment.begun.by.as_deref().unwrap_or_default())?;
    for canary in due {
        let count = canary.request.as_ref().map_or(0, |last| last.count) + 1;
        canary.request = Some(Request { job: job.clone(), time: now, count });
    }
    Ok(())
}

/// Of each canary's last request.
fn progress(sql: &mut dyn Sql, deployment: &Deployment) -> Result<Map<Str, Progress>> {
    let mut all = Map::default();
    for job in jobs(deployment) {
        let is_last = |node: &Str| {
            deployment
                .canaries
                .iter()
                .any(|it| it.node == *node && it.request.as_ref().is_some_and(|it| it.job == *job))
        };
        all.extend(runs::progress(sql, job)?.into_iter().filter(|(node, _)| is_last(node)));
    }
    Ok(all)
}

fn jobs(deployment: &Deployment) -> kukla_model::Set<&Str> {
    deployment.canaries.iter().filter_map(|canary| Some(&canary.request.as_ref()?.job)).collect()
}

fn promote(sql: &mut dyn Sql, deployment: &mut Deployment, now: Timestamp) -> Result<()> {
    end_trial(sql, deployment)?;
    if let Some(live) = records::live(sql, &deployment.environment)? {
        records::save(sql, &Deployment { state: State::Replaced, ended: Some(Act { time: now, by: None }), ..live })?;
    }
    deployment.state = State::Live;
    Ok(())
}

/// Ends a deployment in progress. The canaries that have its catalog and can be woken run the old code at once.
pub fn stop(sql: &mut dyn Sql, deployment: &mut Deployment, state: State, act: Act) -> Result<()> {
    end_trial(sql, deployment)?;
    let progress = progress(sql, deployment)?;
    let was_woken = |canary: &&Canary| {
        let is_taken = !matches!(progress.get(&canary.node), Some(Progress::Asked | Progress::NotWaiting));
        is_taken || canary.request.as_ref().is_some_and(|last| last.count > 1)
    };
    let served = deployment.canaries.iter().filter(|canary| canary.was_served);
    let nodes: Vec<_> = served.filter(was_woken).map(|canary| canary.node.clone()).collect();
    if !nodes.is_empty() {
        let by = act.by.as_ref().or(deployment.begun.by.as_ref()).map_or("", Str::as_str);
        deployment.return_job =
            Some(runs::ask(sql, &runs::Request { nodes, noop: false, patience: RETURN_PATIENCE }, by)?);
    }
    (deployment.state, deployment.ended) = (state, Some(act));
    Ok(())
}

fn end_trial(sql: &mut dyn Sql, deployment: &mut Deployment) -> Result<()> {
    sql.execute("DELETE FROM preparations WHERE environment = $1", params![&deployment.environment])?;
    for job in jobs(deployment) {
        runs::withdraw(sql, job)?;
    }
    let holders = records::holders(sql, deployment)?;
    for canary in &mut deployment.canaries {
        canary.was_served = holders.contains(&canary.node);
    }
    Ok(())
}
