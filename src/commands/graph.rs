//! `kukla graph`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::output;
use crate::structure::{Selection, Structure};
use crate::subject::NodeOptions;
use crate::veil::Veil;
use crate::views::graph::{self, Detail};

/// Draw a node's classes or resources, and how they order each other
#[derive(clap::Args)]
pub struct Graph {
    /// The node's certificate name
    node: String,
    #[command(flatten)]
    options: NodeOptions,
    /// Draw each resource, not only the classes
    #[arg(long)]
    resources: bool,
    #[command(flatten)]
    selection: Selection,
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
        let graph =
            self.options.open(flags.settings(Role::Server)?)?.work_on(&self.node, |environment, node, options| {
                let (compiled, declarations) = kukla_compiler::outline(environment, node, options)?;
                let veil = Veil::new(&compiled.catalog.resources, [environment]);
                Ok(graph::Graph::new(&Structure::new(&compiled.catalog), &declarations, detail, &self.selection, &veil))
            })?;
        output::print(&match self.format {
            Format::Dot => graph.dot(),
            Format::Html => graph.html(),
            Format::Json => serde_json::to_string(&graph)?,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
