//! `kukla graph`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_model::settings::Role;
use kukla_preview::graph::{self, Detail};

use crate::aim::{AimOptions, TARGET_HELP};
use crate::cli::Flags;
use crate::options::{Filters, NodeOptions};
use crate::{output, views};

/// Draw a node's classes or resources, and how they order each other
#[derive(clap::Args)]
pub struct Graph {
    #[arg(help = TARGET_HELP, conflicts_with = "execute")]
    target: Option<String>,
    #[command(flatten)]
    aim: AimOptions,
    #[command(flatten)]
    options: NodeOptions,
    /// Draw each resource, not only the classes
    #[arg(long)]
    resources: bool,
    #[command(flatten)]
    filters: Filters,
    /// `dot` is for Graphviz; `html` is a page that needs nothing else
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Html,
    Json,
}

impl Graph {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let detail = if self.resources { Detail::Resources } else { Detail::Classes };
        let (mut fleet, selection) = (self.options.open(flags.settings(Role::Server)?)?, self.filters.into());
        let node = fleet.aim_at_one(self.aim.at(self.target))?;
        let graph = fleet.subject(&fleet.site()?, &node)?.preview(|environment, node, options| {
            graph::Graph::of_node(environment, node, options, detail, &selection)
        })?;
        for cycle in &graph.cycles {
            let names: Vec<_> = cycle.iter().chain(cycle.first()).map(|end| end.name.as_str()).collect();
            tracing::warn!("an agent would refuse this dependency cycle: {}", names.join(" -> "));
        }
        output::print(&match self.format {
            Format::Dot => views::graph::dot(&graph),
            Format::Html => views::graph::html(&graph),
            Format::Json => serde_json::to_string(&graph)?,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
