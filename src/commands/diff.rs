//! `kukla diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use globset::Glob;
use kukla_model::settings::Role;
use kukla_preview::diff::{Comparison, Depth, Sides};

use crate::cli::Flags;
use crate::options::NodeOptions;
use crate::{output, views};

/// Show what a change of code does to every node whose facts are known
#[derive(clap::Args)]
pub struct Diff {
    /// A git revision, a folder or an environment, with `git:`, `dir:` or `env:` before it if need be; by default, HEAD
    old: Option<String>,
    /// The same; by default, the working folder
    new: Option<String>,
    /// Compare a folder of Puppet's catalogs, each NODE.json, with this site or with the one side that is named
    #[arg(long, value_name = "DIR", conflicts_with = "new")]
    against_catalogs: Option<PathBuf>,
    /// Only the nodes with such a name, as in 'web*'
    #[arg(long = "node", value_name = "PATTERN")]
    patterns: Vec<Glob>,
    #[command(flatten)]
    options: NodeOptions,
    /// Also compare tags, and the parameters of classes and defined resources; `--against-catalogs` always does
    #[arg(long)]
    everything: bool,
    /// Exit with 1 unless every node was compared and stays the same
    #[arg(long)]
    exit_code: bool,
    /// `markdown` fits in a comment on a pull request; `html` is a page that needs nothing else
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Html,
    Json,
}

impl Diff {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let fleet = self.options.open(flags.settings(Role::Server)?)?;
        let batch = fleet.batch(&self.patterns)?;
        let sides = match &self.against_catalogs {
            Some(catalogs) => Sides::against(catalogs, self.old.as_deref(), &fleet)?,
            None => Sides::of_code(self.old.as_deref(), self.new.as_deref(), &fleet)?,
        };
        let depth = if self.everything || sides.old.is_recorded() { Depth::Everything } else { Depth::Effects };
        let report = Comparison { fleet: &fleet, sides: &sides, depth }.run(&batch)?;
        match self.format {
            Format::Text => output::print_tinted(&views::diff::terminal(&report))?,
            Format::Markdown => output::print(&views::diff::markdown(&report))?,
            Format::Html => output::print(&views::diff::html(&report))?,
            Format::Json => output::print(&serde_json::to_string(&report)?)?,
        }
        Ok(if self.exit_code && !report.groups.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}
