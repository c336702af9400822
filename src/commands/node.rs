//! `kukla node`. It works on the master's store, whether or not the master is running.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_master::store::Store;
use kukla_model::settings::Role;
use kukla_system::terminal::printable;

use crate::cli::Flags;
use crate::output;

/// List, query and retire the nodes that the master knows
#[derive(clap::Args)]
pub struct Node {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each node, when it was last heard, and how its last run ended
    List,
    /// Print as JSON what `puppetdb_query` would return
    Query {
        /// PQL, or the AST form as JSON
        query: String,
    },
    /// Withdraw these nodes' exported resources, and forget their facts and catalogs
    Retire {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Node {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let settings = Arc::new(flags.settings(Role::Server)?);
        let none = || format!("{} has no store yet; `kukla master` makes one", settings.confdir.display());
        let store = Store::open_existing(&settings)?.with_context(none)?;
        match self.action {
            Action::List => {
                for node in store.nodes()? {
                    let outcome = node.last_run()?.map_or("unreported", |run| run.outcome().name());
                    output::print(&format!("{:.0}  {outcome:10}  {}", node.last_heard, printable(&node.name)))?;
                }
            }
            Action::Query { query } => {
                let rows = kukla_compiler::inventory::Inventory::query(&*store, &query.into())?;
                output::print(&serde_json::to_string_pretty(&rows)?)?;
            }
            Action::Retire { names } => {
                for name in names {
                    ensure!(store.retire(&name)?, "there is no node {name}");
                    output::print(&format!("Retired {name}"))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
