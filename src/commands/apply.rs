//! `kukla apply`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use kukla_compiler::loader::{Entry, Site};
use kukla_compiler::source::Source;
use kukla_masterless::local::Local;
use kukla_model::catalog::Catalog;
use kukla_model::settings::{Role, Settings};

use crate::cli::Flags;
use crate::logging::Logdest;

/// Apply a manifest to this machine
#[derive(clap::Args)]
pub struct Apply {
    /// A manifest, or a folder of them; by default, standard input
    file: Option<PathBuf>,
    /// Apply this code
    #[arg(short, long, value_name = "CODE", conflicts_with = "file")]
    execute: Option<String>,
    /// Apply a compiled catalog in JSON; `-` is standard input
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["file", "execute"])]
    catalog: Option<PathBuf>,
    /// Keep the catalog as this node's document, for an agent with `refresh_mode = push` to enforce
    #[arg(long)]
    enforce: bool,
    /// Exit with 2 for changes, 4 for failures, and 6 for both
    #[arg(long)]
    detailed_exitcodes: bool,
    /// The same as --verbose --detailed-exitcodes --show_diff
    #[arg(short, long)]
    test: bool,
    /// Also declare the classes that `classfile` lists
    #[arg(short = 'L', long)]
    loadclasses: bool,
    /// Does nothing, as in Puppet
    #[arg(long, hide = true)]
    use_nodes: bool,
    #[command(flatten)]
    logdest: Logdest,
}

impl Apply {
    pub fn run(self, mut flags: Flags) -> Result<ExitCode> {
        if self.test {
            flags = flags.or("log_level", "info").or("show_diff", "true");
        }
        let settings = flags.settings(Role::User)?;
        self.logdest.open(&settings)?.logging(|| self.apply(settings))
    }

    fn apply(&self, settings: Settings) -> Result<ExitCode> {
        let mut local = Local::new(&Site::once(Arc::new(settings)).starting_at(self.entry()?))?;
        if self.loadclasses
            && let Some(names) = kukla_system::disk::read(&local.settings.classfile)?
        {
            // Every catalog lists `settings`, which no manifest defines.
            let names = names.split_whitespace().filter(|name| *name != "settings");
            local.node.classes = names.map(|name| (name.into(), Default::default())).collect();
        }
        let catalog = self.catalog.as_deref().map_or_else(|| compile(&local), read_catalog)?;
        let report = if self.enforce { local.enforce(catalog)? } else { local.apply(&catalog)? };
        local.terminal.summarize(&report);
        let is_detailed = self.detailed_exitcodes || self.test;
        Ok(ExitCode::from(if is_detailed { report.exit_code() } else { u8::from(!report.transaction_completed) }))
    }

    fn entry(&self) -> Result<Entry> {
        Ok(match (&self.file, &self.execute) {
            (Some(path), _) => {
                ensure!(path.exists(), "there is no manifest {}", path.display());
                Entry::Path(std::path::absolute(path)?)
            }
            (_, Some(code)) => Entry::Code(Source::new("<code>", code)),
            _ if self.catalog.is_some() => Entry::Code(Source::new("<code>", "")),
            _ => Entry::Code(Source::new("<stdin>", io::read_to_string(io::stdin()).context("standard input")?)),
        })
    }
}

fn compile(local: &Local) -> Result<Catalog> {
    let began = Instant::now();
    let catalog = local.compile()?;
    let (name, environment, seconds) = (&catalog.name, &catalog.environment, began.elapsed().as_secs_f64());
    tracing::info!("Compiled catalog for {name} in environment {environment} in {seconds:.2} seconds");
    Ok(catalog)
}

fn read_catalog(path: &Path) -> Result<Catalog> {
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { std::fs::read_to_string(path) };
    let text = text.with_context(|| format!("could not read {}", path.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not a catalog", path.display()))
}
