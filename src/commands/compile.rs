//! `kukla compile`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_compiler::{Options, compile_to_json};
use kukla_master::remote::{self, LogEntry, Preview, Secrets};
use kukla_model::catalog::Catalog;
use kukla_model::settings::Role;
use kukla_preview::compile_all::compile_all;
use kukla_preview::inputs::Fleet;
use kukla_preview::redaction::Redactor;
use kukla_preview::structure::{Selection, Structure};
use kukla_system::terminal::printable;

use crate::aim::{AimOptions, TARGET_HELP};
use crate::cli::Flags;
use crate::options::{Filters, NodeOptions};
use crate::views::Format;
use crate::views::catalog::{Listing, classification};
use crate::{output, views};

/// Compile the catalog of a node, a manifest or a class, and show it
#[derive(clap::Args)]
pub struct Compile {
    #[arg(help = TARGET_HELP, conflicts_with = "execute")]
    target: Option<String>,
    /// Compile every node whose facts are known, or a module on each of its systems, and show which fail
    #[arg(long, conflicts_with_all = ["target", "node", "profile", "Filters"])]
    all: bool,
    #[command(flatten)]
    aim: AimOptions,
    #[command(flatten)]
    options: NodeOptions,
    #[command(flatten)]
    filters: Filters,
    /// `json` is the catalog as an agent gets it, secrets included
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Show where the CPU went, and which change would gain most
    #[arg(long)]
    profile: bool,
}

struct View {
    selection: Selection,
    format: Format,
}

impl Compile {
    pub fn run(mut self, flags: Flags) -> Result<ExitCode> {
        let master = if self.all || self.profile { None } else { self.options.take_master() };
        let mut fleet = self.options.open(flags.settings(Role::Server)?)?;
        let view = View { selection: self.filters.into(), format: self.format };
        let aim = self.aim.at(self.target);
        if self.all {
            fleet.aim_at_all(aim)?;
            return all(&fleet, view.format);
        }
        let has_system = !aim.systems.is_empty();
        let name = &fleet.aim_at_one(aim)?;
        let text = match &master {
            Some(master) => {
                ensure!(!fleet.is_trial() && !has_system, "a master compiles only a node, with its own code");
                ask(master, name, &fleet, &view)?
            }
            None if view.is_as_sent() && !self.profile => {
                let sent =
                    |environment: &_, node: &_, options: Options| Ok(compile_to_json(environment, node, options)?);
                String::from_utf8(fleet.subject(&fleet.site()?, name)?.compile(sent)?.json)?
            }
            None => {
                let job = |environment: &Arc<Environment>, node: &Node, options: Options| {
                    let options = Options { profile: self.profile, ..options };
                    let (compiled, declarations) = kukla_compiler::outline(environment, node, options)?;
                    if let Some(profile) = &compiled.profile {
                        eprintln!("{}", printable(&views::profile(profile)));
                    }
                    let (catalog, exports) = (&compiled.catalog, &compiled.exports);
                    view.show(catalog, || {
                        let redactor = Redactor::of_compile(catalog.resources.iter().chain(exports), environment);
                        let classification =
                            if fleet.is_trial() { Vec::new() } else { classification(environment, node)? };
                        let root = environment.root();
                        Ok(Listing { catalog, exports, classification, nesting: &declarations, root, redactor })
                    })
                };
                let subject = fleet.subject(&fleet.site()?, name)?;
                if view.secrets() == Secrets::StandIns { subject.preview(job)? } else { subject.compile(job)? }
            }
        };
        output::print(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl View {
    fn secrets(&self) -> Secrets {
        if matches!(self.format, Format::Json) { Secrets::Decrypted } else { Secrets::StandIns }
    }

    fn is_as_sent(&self) -> bool {
        matches!(self.format, Format::Json) && self.selection.is_everything()
    }

    fn show<'a>(&self, catalog: &Catalog, listing: impl FnOnce() -> Result<Listing<'a>>) -> Result<String> {
        Ok(match self.format {
            Format::Text => listing()?.text(&self.selection),
            Format::Json if self.is_as_sent() => String::from_utf8(catalog.to_json()?)?,
            Format::Json => {
                let structure = Structure::new(catalog);
                let selected = structure.resources().filter(|&(id, _)| self.selection.has(&structure, id));
                serde_json::to_string(&selected.map(|(_, resource)| resource).collect::<Vec<_>>())?
            }
        })
    }
}

fn ask(master: &str, node: &str, fleet: &Fleet, view: &View) -> Result<String> {
    let facts = fleet.given_facts(node)?;
    if facts.is_none() {
        tracing::info!("facts are from the store of {master}");
    }
    let Preview { mut catalog, logs, stand_ins } =
        remote::preview(&fleet.settings, master, node, facts.as_ref(), view.secrets())?;
    catalog.holds_secrets |= stand_ins.is_none() && view.secrets() == Secrets::StandIns;
    if stand_ins == Some(true) {
        tracing::info!("encrypted values are replaced by stand-ins");
    }
    let redactor = Redactor::of_catalog(&catalog);
    for LogEntry { level, message } in logs {
        let message = redactor.text(&message);
        match level.as_str() {
            "debug" | "info" => tracing::debug!("{message}"),
            "notice" => tracing::info!("{message}"),
            _ => tracing::warn!("{message}"),
        }
    }
    view.show(&catalog, || {
        let catalog = &catalog;
        let definition = catalog.resources.iter().filter(|resource| resource.type_name == "Node");
        let classification = definition.map(|node| format!("{master} chose {}.", node.reference())).collect();
        Ok(Listing { catalog, exports: &[], classification, nesting: &catalog.edges, root: Path::new(""), redactor })
    })
}

fn all(fleet: &Fleet, format: Format) -> Result<ExitCode> {
    let entries = compile_all(fleet)?;
    output::print(&match format {
        Format::Text => entries.iter().map(views::compile_all::line).collect::<Vec<_>>().join("\n"),
        Format::Json => serde_json::to_string(&entries)?,
    })?;
    let (failed, nodes) =
        (entries.iter().filter(|entry| entry.has_failed()).count(), kukla_preview::text::count(entries.len(), "node"));
    ensure!(failed == 0, "{failed} of {nodes} did not compile");
    tracing::info!("compiled {nodes}");
    Ok(ExitCode::SUCCESS)
}
