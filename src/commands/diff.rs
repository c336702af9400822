//! `kukla diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use globset::Glob;
use kukla_model::settings::Role;
use kukla_preview::diff::{Comparison, Depth, Recorded, Request, Sides};
use kukla_preview::inputs::{Asked, Fleet, Given};

use crate::aim::CodeOptions;
use crate::cli::Flags;
use crate::options::{NodeOptions, Upgrade};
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
    /// The same for the catalogs in this Puppet Server's PuppetDB, which also gives the nodes
    #[arg(long, conflicts_with_all = ["new", "against_catalogs", "master"])]
    against_puppetdb: bool,
    /// Compile the new side as this version of Puppet; with no side named, both have the same code
    #[arg(long, value_name = "VERSION")]
    upgrade_to: Option<Upgrade>,
    /// Only the nodes with such a name, as in 'web*'
    #[arg(long = "node", value_name = "PATTERN")]
    patterns: Vec<Glob>,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    options: NodeOptions,
    /// Also compare tags, and the parameters of classes and defined resources; `--against-...` always does
    #[arg(long)]
    everything: bool,
    /// Compile both sides even for a node that reads nothing that differs
    #[arg(long)]
    no_skip: bool,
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
        let mut given = Given::from(self.options);
        let mut catalogs = self.against_catalogs.as_deref().map(Recorded::InFolder);
        if self.against_puppetdb {
            (given.source, catalogs) = (Asked::PuppetDb, Some(Recorded::InPuppetDb));
        }
        let mut fleet = Fleet::open(flags.settings(Role::Server)?, given)?;
        fleet.aim_at_all(self.code.into())?;
        let batch = fleet.batch(&self.patterns)?;
        let request = Request {
            old: self.old.as_deref(),
            new: self.new.as_deref(),
            catalogs,
            upgrade_to: self.upgrade_to.map(Into::into),
        };
        let sides = Sides::new(&request, &fleet)?;
        let sides = if self.no_skip { sides.without_skipping() } else { sides };
        let is_in_full = self.everything || sides.old.is_recorded() && self.upgrade_to.is_none();
        let depth = if is_in_full { Depth::Everything } else { Depth::Effects };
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
