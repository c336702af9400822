//! Gets plugins and a catalog from the master, in the environment that the master chooses.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::Value;
use kukla_model::catalog::Catalog;
use kukla_model::report::Level;

use super::{Agent, Means, Run, exchange, record};
use crate::client::Client;
use crate::documents::{Document, Documents, Origin, Slot};
use crate::facts::Remembered;
use crate::plugins::{self, Plugins};
use crate::{named, repository};

/// Each environment's plugins can give other facts, and those can make the master choose yet another.
const MAX_SWITCHES: usize = 4;

struct Fetched {
    catalog: Catalog,
    facts: Value,
    plugins: Plugins,
}

impl Agent {
    pub(super) fn pull(&self, run: &mut Run, client: &Client) -> Result<()> {
        let settings = &self.settings;
        let documents = Documents::new(settings);
        if documents.has(Slot::Held) || settings.use_cached_catalog && documents.standing()?.is_some() {
            run.report.cached_catalog_status = Some("explicitly_requested".into());
            run.report.held = documents.has(Slot::Held);
            return self.enforce_standing(run, Some(client));
        }
        if !settings.configuration_names.is_empty() {
            return match named::pull(settings, client, run) {
                Ok(document) => self.with_means(run, &document, None, |run, means| run.enforce(&document, means)),
                Err(error) => self.fall_back(run, client, error),
            };
        }
        self.choose_environment(run, client);
        let fetched = self
            .fetch_where_sent(run, client)
            .or_else(|error| if self.has_moved(run, client) { self.fetch_where_sent(run, client) } else { Err(error) })
            .and_then(|fetched| {
                repository::fetch(&fetched.catalog, &fetched.plugins.library, client, settings, run)?;
                Ok(fetched)
            });
        run.report.environment = client.environment();
        let Fetched { catalog, facts, plugins } = match fetched {
            Ok(fetched) => fetched,
            Err(error) => return self.fall_back(run, client, error),
        };
        let deferred = &*(self.resolver)(settings, &facts, &plugins);
        let means = Means { facts: &facts, plugins: &plugins, files: client, deferred };
        run.enforce(&Document::new(catalog, Origin::Master), &means)?;
        exchange::refresh(run, client, &plugins);
        Ok(())
    }

    fn fall_back(&self, run: &mut Run, client: &Client, error: anyhow::Error) -> Result<()> {
        let error = error.context("Could not retrieve a catalog");
        let standing = if self.settings.usecacheonfailure { Documents::new(&self.settings).standing()? } else { None };
        let Some((slot, document)) = standing else { return Err(error) };
        run.log(Level::Err, format!("{error:#}"));
        let (stored, wanted) = (&document.catalog.environment, client.environment());
        let is_named = !self.settings.configuration_names.is_empty();
        ensure!(is_named || *stored == wanted, "The stored catalog is for the environment '{stored}', not '{wanted}'");
        run.report.cached_catalog_status = Some("on_failure".into());
        self.enforce_stored(run, slot, &document, Some(client))
    }

    /// Starts where the master is likely to send the node, to save syncing another environment's plugins first.
    fn choose_environment(&self, run: &mut Run, client: &Client) {
        let settings = &self.settings;
        if self.insists_on_environment() {
            return;
        }
        let last = settings.use_last_environment.then(|| record::last_environment(settings)).flatten();
        match last.map_or_else(|| client.node_environment(&settings.node_name_value, &run.transaction()), Ok) {
            Ok(environment) => client.set_environment(&environment),
            Err(error) => run.log(Level::Info, format!("Could not ask for this node's environment: {error:#}")),
        }
    }

    /// The environment of the last run may have been deleted since. If the master now names another, this enters it.
    fn has_moved(&self, run: &Run, client: &Client) -> bool {
        if self.insists_on_environment() || client.environment() == self.settings.environment {
            return false;
        }
        let last = client.environment();
        client.set_environment(&self.settings.environment);
        let now = client.node_environment(&self.settings.node_name_value, &run.transaction());
        client.set_environment(now.as_ref().unwrap_or(&last));
        client.environment() != last
    }

    fn insists_on_environment(&self) -> bool {
        self.settings.is_flag("environment") || self.settings.strict_environment_mode
    }

    fn fetch_where_sent(&self, run: &mut Run, client: &Client) -> Result<Fetched> {
        for _ in 0..=MAX_SWITCHES {
            let asked = client.environment();
            run.log(Level::Info, format!("Using environment '{asked}'"));
            let fetched = self.fetch(run, client)?;
            let given = &fetched.catalog.environment;
            if *given == asked {
                return Ok(fetched);
            }
            ensure!(
                !self.settings.strict_environment_mode,
                "the master chose '{given}', which `strict_environment_mode` forbids"
            );
            run.log(Level::Notice, format!("The master puts this node in the environment '{given}', not '{asked}'"));
            client.set_environment(given);
        }
        bail!("the master changed the environment more than {MAX_SWITCHES} times")
    }

    fn fetch(&self, run: &mut Run, client: &Client) -> Result<Fetched> {
        match run.timed("plugin_sync", || plugins::sync(client, &self.settings)) {
            Ok(0) => {}
            Ok(count) => {
                run.log(Level::Info, format!("Plugin files fetched or removed: {count}"));
                Remembered::forget(&self.settings)?;
            }
            Err(error) if self.settings.ignore_plugin_errors => {
                run.log(Level::Err, format!("Could not sync plugins: {error:#}"))
            }
            Err(error) => return Err(error).context("could not sync plugins"),
        }
        let plugins = Plugins::synced(&self.settings);
        let (catalog, facts) = exchange::catalog(run, client, &plugins)?;
        Ok(Fetched { catalog, facts, plugins })
    }
}
