//! `kukla compile`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_compiler::Options;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::subject::NodeOptions;
use crate::{output, views};

/// Compile a node's catalog and show it
#[derive(clap::Args)]
pub struct Compile {
    /// The node's certificate name
    node: String,
    #[command(flatten)]
    options: NodeOptions,
    /// `json` is the catalog as an agent gets it, secrets included
    #[arg(long, value_enum, default_value = "text")]
    format: views::Format,
    /// Show the time by class, template, function and lookup, and what went to Ruby
    #[arg(long)]
    profile: bool,
}

impl Compile {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let subject = self.options.subject(&self.node, flags.settings(Role::Server)?)?;
        let options = Options { profile: self.profile, ..Options::default() };
        let compiled = kukla_compiler::compile(&subject.environment, &subject.node, options)?;
        output::print(&match self.format {
            views::Format::Text => views::catalog(&compiled.catalog),
            views::Format::Json => String::from_utf8(compiled.catalog.to_json()?)?,
        })?;
        if let Some(profile) = &compiled.profile {
            eprintln!("{}", kukla_model::terminal::printable(&views::profile(profile)));
        }
        Ok(ExitCode::SUCCESS)
    }
}
