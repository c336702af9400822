//! `kukla document`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kukla_agent::documents::{Document as Stored, Documents, Slot};
use kukla_agent::run::{Agent, Lock};
use kukla_agent::transaction::deferred::{holds, is_sensitive};
use kukla_masterless::deferred;
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::settings::{Role, Settings};
use kukla_model::value::REDACTED;
use kukla_preview::redaction::Redactor;
use kukla_ruby::format::to_s;

use crate::cli::Flags;
use crate::output;

/// Inspect, test and restore this node's stored configurations
#[derive(clap::Args)]
pub struct Document {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the documents, and mark the one in force
    Status,
    /// Print a document's catalog as JSON, without its secrets
    Show {
        /// By default, the one in force
        #[arg(value_parser = slot())]
        document: Option<Slot>,
        /// Hide only Sensitive values
        #[arg(long)]
        show_secrets: bool,
    },
    /// Report drift from the document in force, and change nothing. Exits 2 after drift, and 4 after failures
    Test,
    /// Apply an older document, and hold it against newer ones until `release`
    Restore {
        /// The one to apply
        #[arg(value_parser = slot(), default_value = "previous")]
        document: Slot,
    },
    /// Stop holding a restored document
    Release,
    /// Delete documents
    Remove {
        /// The ones to delete. The backup goes with current
        #[arg(value_parser = slot(), required = true)]
        documents: Vec<Slot>,
    },
}

fn slot() -> impl TypedValueParser<Value = Slot> {
    let named = |name: String| Slot::ALL.into_iter().find(|slot| slot.name() == name).ok_or("no such document");
    PossibleValuesParser::new(Slot::ALL.map(Slot::name)).try_map(named)
}

impl Document {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let agent = Agent { settings: flags.settings(Role::Agent)?, resolver: deferred::resolver };
        let documents = Documents::new(&agent.settings);
        match self.action {
            Action::Status => status(&documents)?,
            Action::Show { document, show_secrets } => {
                let catalog = catalog_in(&documents, document)?;
                let shown = if show_secrets {
                    without_sensitive(catalog)
                } else {
                    Redactor::of_catalog(&catalog).catalog(&catalog)
                };
                output::print(&serde_json::to_string_pretty(&shown)?)?;
            }
            Action::Release => remove(&agent.settings, &[Slot::Held])?,
            Action::Remove { documents } => remove(&agent.settings, &documents)?,
            Action::Restore { document } => return Ok((agent.restore_document(document)?.exit_code() & !2).into()),
            Action::Test => {
                let report = agent.test_document()?;
                let drifted = report.count("resources", "out_of_sync") > report.count("resources", "failed");
                return Ok((report.exit_code() | (2 * u8::from(drifted && report.transaction_completed))).into());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn status(documents: &Documents) -> Result<()> {
    let found = Slot::ALL.map(|slot| (slot, documents.read(slot)));
    let is_usable =
        |found: &&(Slot, Result<Option<Stored>>)| found.0 != Slot::Previous && matches!(found.1, Ok(Some(_)));
    let in_force = found.iter().find(is_usable).map(|(slot, _)| *slot);
    for (slot, document) in &found {
        let description = match document {
            Ok(Some(Stored { catalog, saved, .. })) => {
                let (version, count) = (to_s(&catalog.version), catalog.resources.len());
                format!("saved {saved:.0}, environment {}, version {version}, {count} resources", catalog.environment)
            }
            Ok(None) => "none".into(),
            Err(error) => format!("{error:#}"),
        };
        let mark = if in_force == Some(*slot) { " (in force)" } else { "" };
        output::print(&format!("{:<9} {description}{mark}", slot.name()))?;
    }
    Ok(())
}

fn catalog_in(documents: &Documents, slot: Option<Slot>) -> Result<Catalog> {
    let document = match slot {
        Some(slot) => documents.read(slot)?,
        None => documents.standing()?.map(|(_, document)| document),
    };
    Ok(document.context("there is no such document")?.catalog)
}

fn without_sensitive(mut catalog: Catalog) -> Catalog {
    for Resource { parameters, sensitive_parameters, .. } in &mut catalog.resources {
        for (name, value) in parameters {
            if sensitive_parameters.contains(name) || holds(value, is_sensitive) {
                *value = REDACTED.into();
            }
        }
    }
    catalog
}

fn remove(settings: &Settings, slots: &[Slot]) -> Result<()> {
    let (_lock, documents) = (Lock::for_run(settings)?, Documents::new(settings));
    for slot in slots {
        ensure!(documents.has(*slot), "there is no {} document", slot.name());
    }
    slots.iter().try_for_each(|&slot| documents.remove(slot))
}
