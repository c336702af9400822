//! `kukla run`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use kukla_master::fleet::{Term, has_wildcard};
use kukla_master::runs::{Dispatcher, Progress, Request};
use kukla_model::settings::{Role, Settings};
use kukla_model::{Set, Str};

use crate::cli::Flags;
use crate::options::{RolloutOptions, StoreOptions};
use crate::views::outcomes::{self, Row};
use crate::views::{self, run::Ticker};

/// Whoever gives one of these as a flag expects a narrower run, or another, than the nodes would make.
const AGENTS_OWN: [&str; 5] = ["environment", "noop", "tags", "skip_tags", "use_cached_catalog"];

/// Have nodes' agents run now, and show how each run ended
#[derive(clap::Args)]
pub struct Run {
    /// A node's certificate name; `*` and `?` are wildcards
    #[arg(value_name = "NODE", required_unless_present = "query", conflicts_with = "query")]
    nodes: Vec<String>,
    /// The nodes that this query finds, in PQL or the AST form
    #[arg(long)]
    query: Option<String>,
    /// Only report what would change
    #[arg(long)]
    noop: bool,
    /// How long a node that is not waiting has to connect
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,
    #[command(flatten)]
    rollout: RolloutOptions,
    #[command(flatten)]
    store: StoreOptions,
}

impl Run {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let pairs = flags.clone().into_pairs();
        for name in AGENTS_OWN {
            ensure!(pairs.iter().all(|(given, _)| given != name), "a master cannot set `{name}` for an agent's run");
        }
        let settings = Arc::new(flags.settings(Role::Server)?);
        let dispatcher = Dispatcher::open(&settings, self.store.master())?;
        let nodes = self.selected(&settings)?;
        let (noop, patience) = (self.noop, Duration::from_secs(self.wait.into()));
        let mut ticker = Ticker::new(&settings, nodes.len());
        let ended = self.rollout.batches().run(&nodes, Progress::is_failure, |batch| {
            dispatcher.run(&Request { nodes: batch.into(), noop, patience }, |node, now| ticker.show(node, now))
        })?;
        let mut rows: Vec<_> = nodes.iter().zip(&ended).map(|(node, ended)| views::run::row(node, ended)).collect();
        rows.extend(nodes.iter().skip(ended.len()).map(|node| Row::not_tried(node.to_string())));
        outcomes::print(self.rollout.format, "Node", &rows)?;
        Ok(self.rollout.exit_code(rows.iter().map(Row::detailed_code)))
    }

    fn selected(&self, settings: &Arc<Settings>) -> Result<Vec<Str>> {
        if let Some(query) = &self.query {
            return self.store.names(settings, Term::Query(query.clone()));
        }
        let mut nodes = Set::default();
        for name in &self.nodes {
            if has_wildcard(name) {
                nodes.extend(self.store.names(settings, Term::Name(name.clone()))?);
            } else {
                nodes.insert(name.to_lowercase().into());
            }
        }
        Ok(nodes.into_iter().collect())
    }
}
