//! Facts for a catalog. Our master tells which Ruby facts its compile read, and later runs gather only those first.
//! The rest are sent as they last were, marked stale, and the master refuses to compile from one of them.

use std::time::Instant;

use anyhow::{Context, Result};
use kukla_model::catalog::Catalog;
use kukla_model::facts::Facts;
use kukla_model::report::Level;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};

use super::Run;
use crate::client::Client;
use crate::facts::{Gathering, Remembered};
use crate::plugins::Plugins;

/// A catalog, and those of the facts that are fresh.
pub(super) fn catalog(run: &mut Run, client: &Client, plugins: &Plugins) -> Result<(Catalog, Value)> {
    let (settings, transaction) = (run.settings, run.transaction());
    let gathering = run.timed("fact_generation", || Gathering::begin(settings, plugins))?;
    let name = node_name(settings, &gathering)?;
    run.report.host.clone_from(&name);
    if !settings.unread_facts_interval.is_zero() && !gathering.freshness().is_empty() {
        // Where runs keep failing, none comes as far as to gather the rest.
        let limit = settings.unread_facts_interval.saturating_mul(2);
        let remembered = Remembered::load(settings).filter(|remembered| !remembered.is_older_than(limit));
        for remembered in remembered.map(Some).into_iter().chain([None]).filter(|_| client.takes_stale_facts()) {
            if let Some(catalog) = ask(run, client, &gathering, &name, remembered)? {
                return Ok((catalog, gathering.so_far()));
            }
        }
    }
    let facts = Facts::new(name, run.timed("fact_generation", || gathering.finish())?);
    Ok((run.timed("config_retrieval", || client.catalog(&facts, &transaction))?, facts.values))
}

/// Gathers all the facts anew and sends them, if `resubmit_facts` says so or the unread ones are due.
pub(super) fn refresh(run: &mut Run, client: &Client, plugins: &Plugins) {
    let settings = run.settings;
    let has_stale = plugins.gathering().is_some_and(|gathering| !gathering.freshness().stale.is_empty());
    let remembered = Remembered::load(settings).filter(|_| has_stale);
    if !settings.resubmit_facts
        && !remembered.as_ref().is_some_and(|it| it.is_older_than(settings.unread_facts_interval))
    {
        return;
    }
    let resubmit = |run: &mut Run| {
        let gathering = Gathering::begin(settings, &Plugins::synced(settings))?;
        let values = match remembered {
            Some(remembered) => {
                gather_all(run, &gathering);
                Remembered::new(remembered.read, gathering.costly()).save(settings)?;
                gathering.so_far()
            }
            None => gathering.finish()?,
        };
        client.send_facts(&Facts::new(node_name(settings, &gathering)?, values))
    };
    let began = Instant::now();
    if let Err(error) = resubmit(run) {
        let level = if settings.resubmit_facts { Level::Err } else { Level::Warning };
        run.log(level, format!("Could not send the facts again: {error:#}"));
    }
    run.add_time("resubmit_facts", began);
}

/// With nothing remembered, only the facts that cannot be gathered here are stale.
fn ask(
    run: &mut Run,
    client: &Client,
    gathering: &Gathering,
    name: &Str,
    remembered: Option<Remembered>,
) -> Result<Option<Catalog>> {
    let began = Instant::now();
    match &remembered {
        Some(remembered) => gathering.gather_ahead(|fact| remembered.read.contains(fact)),
        None => gather_all(run, gathering),
    }
    run.add_time("fact_generation", began);
    let (freshness, transaction) = (gathering.freshness(), run.transaction());
    let stale = remembered.as_ref().map(|remembered| remembered.values_of(&freshness.stale));
    let facts = Facts::new(name.clone(), gathering.beside(stale.unwrap_or_default()));
    let answer = run.timed("config_retrieval", || client.catalog_unless_stale(&facts, &freshness, &transaction))?;
    let Some((catalog, read)) = answer else {
        run.log(Level::Debug, "The master needs a fact that was not gathered");
        return Ok(None);
    };
    let changed = match remembered {
        Some(remembered) if remembered.read == read => None,
        Some(remembered) => Some(remembered.having_read(read)),
        None => Some(Remembered::new(read, gathering.costly())),
    };
    if let Some(Err(error)) = changed.map(|remembered| remembered.save(run.settings)) {
        run.log(Level::Warning, format!("{error:#}"));
    }
    Ok(Some(catalog))
}

fn gather_all(run: &mut Run, gathering: &Gathering) {
    gathering.gather_ahead(|_| true);
    for reason in gathering.failures() {
        run.log(Level::Warning, format!("Some facts are left out while no code reads them: {reason}"));
    }
}

fn node_name(settings: &Settings, gathering: &Gathering) -> Result<Str> {
    let Some(fact) = &settings.node_name_fact else { return Ok(settings.node_name_value.clone()) };
    let name = gathering.find(fact).and_then(Value::as_str);
    gathering.check()?;
    name.map(Str::from).with_context(|| format!("`node_name_fact` is `{fact}`, but no such fact holds text"))
}
