//! `kukla explain`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::subject::NodeOptions;
use crate::veil::Veil;
use crate::{output, views};

/// Show why a resource is in a node's catalog, and where its values came from
#[derive(clap::Args)]
pub struct Explain {
    /// The node's certificate name
    node: String,
    /// The resource, as in 'File[/etc/motd]'
    resource: String,
    #[command(flatten)]
    options: NodeOptions,
    #[arg(long, value_enum, default_value = "text")]
    format: views::Format,
}

impl Explain {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let fleet = self.options.open(flags.settings(Role::Server)?)?;
        let account = fleet.work_on(&self.node, |environment, node, options| {
            let explanation = kukla_compiler::explain(environment, node, &self.resource, options)?;
            let veil = Veil::new(explanation.others.iter().chain([&explanation.resource]), [environment]);
            Ok(views::Account::new(&explanation, environment.root(), &veil))
        })?;
        output::print(&match self.format {
            views::Format::Text => account.to_string(),
            views::Format::Json => serde_json::to_string_pretty(&account)?,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
