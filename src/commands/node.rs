//! `kukla node`. It works on the master's store, whether or not the master is running.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use kukla_master::fleet::{Filter, ReportOf, RunsOf, Term};
use kukla_master::store::{State, Store};
use kukla_model::Str;
use kukla_model::settings::{Role, Settings};
use kukla_preview::inputs::{Fleet, Given};
use kukla_preview::text::count;

use crate::cli::Flags;
use crate::options::{SourceOptions, StoreOptions};
use crate::output;
use crate::views::{self, Format};

/// List, query, export and retire the nodes that the master knows
#[derive(clap::Args)]
pub struct Node {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    List(List),
    /// Show a node's latest runs, newest first
    Runs {
        /// The node's certificate name
        node: Str,
        /// How many to show
        #[arg(long, default_value = "20")]
        limit: usize,
        #[command(flatten)]
        asking: Asking,
    },
    /// Print a stored report, without its secrets
    Report {
        /// The node's certificate name
        node: Str,
        /// As `node runs` shows it; by default, the last run
        id: Option<Str>,
        #[command(flatten)]
        asking: Asking,
    },
    /// Print as JSON what `puppetdb_query` would return, without its secrets
    Query {
        /// PQL, or the AST form as JSON
        query: String,
    },
    /// Write what is known of the nodes, without secrets, as files that any preview takes with `--facts`
    Export {
        /// A new folder, or an earlier export
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        source: SourceOptions,
    },
    /// Withdraw these nodes' exported resources, and forget their facts and catalogs
    Retire {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

#[derive(clap::Args)]
struct Asking {
    #[command(flatten)]
    store: StoreOptions,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// Show each node, when it was last heard, its state and its error, the most urgent first
#[derive(clap::Args)]
struct List {
    /// Only nodes with one of these names, or what else the dashboard's search takes; `*` and `?` are wildcards
    #[arg(value_name = "NAME")]
    search: Vec<String>,
    /// Only nodes in one of these states
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = states())]
    state: Vec<String>,
    /// Only nodes in this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,
    /// Only nodes with this fact, as in os.family=Debian or os.family!=Debian
    #[arg(long, value_name = "NAME=VALUE")]
    fact: Vec<String>,
    /// Only nodes with this class
    #[arg(long)]
    class: Vec<String>,
    /// Only nodes with this resource, as in 'Package[nginx]'
    #[arg(long)]
    resource: Vec<String>,
    /// Only the nodes that this query finds
    #[arg(long)]
    query: Vec<String>,
    #[command(flatten)]
    asking: Asking,
}

fn states() -> PossibleValuesParser {
    let names = State::ALL.map(|state| PossibleValue::new(state.name()));
    PossibleValuesParser::new(names.into_iter().chain([PossibleValue::new("drifted").hide(true)]))
}

impl List {
    fn run(self, settings: &Arc<Settings>) -> Result<()> {
        let mut terms: Vec<_> = self.search.iter().flat_map(|search| Term::all_in(search)).collect();
        terms.extend(self.environment.map(Term::Environment));
        terms.extend(self.fact.into_iter().map(Term::Fact));
        terms.extend(self.class.into_iter().map(Term::Class));
        terms.extend(self.resource.into_iter().map(Term::Resource));
        terms.extend(self.query.into_iter().map(Term::Query));
        let filter = Filter { states: self.state.iter().flat_map(|name| State::named(name)).collect(), terms };
        self.asking.format.print(&*self.asking.store.ask(settings, &filter)?, views::fleet::nodes)
    }
}

impl Node {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = Arc::new(flags.settings(Role::Server)?);
        match self.action {
            Action::List(list) => list.run(&settings)?,
            Action::Runs { node, limit, asking } => {
                asking.format.print(&*asking.store.ask(&settings, &RunsOf { node, limit })?, views::fleet::runs)?;
            }
            Action::Report { node, id, asking } => {
                asking.format.print(&asking.store.ask(&settings, &ReportOf { node, id })?, views::fleet::report)?;
            }
            Action::Query { query } => {
                let rows = local_store(&settings)?.preview_query(&query.into())?;
                output::print(&serde_json::to_string_pretty(&rows)?)?;
            }
            Action::Export { folder, source } => {
                let fleet =
                    Fleet::open(Settings::clone(&settings), Given { source: source.into(), ..Given::default() })?;
                let nodes = count(fleet.export(&folder)?, "node");
                for caveat in fleet.caveats() {
                    tracing::warn!("{caveat}");
                }
                output::print(&format!("Wrote {nodes} to {}", folder.display()))?;
            }
            Action::Retire { names } => {
                let store = local_store(&settings)?;
                for name in names {
                    ensure!(store.retire(&name)?, "there is no node {name}");
                    output::print(&format!("Retired {name}"))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn local_store(settings: &Arc<Settings>) -> Result<Arc<Store>> {
    let none = || format!("{} has no store yet; `kukla master` makes one", settings.confdir.display());
    Store::open_existing(settings)?.with_context(none)
}
