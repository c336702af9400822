//! `kukla explain`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_compiler::provenance::explain;
use kukla_model::settings::Role;

use crate::aim::{AimOptions, TARGET_HELP};
use crate::cli::Flags;
use crate::options::NodeOptions;
use crate::{output, views};

/// Show why a resource is in a node's catalog, and where its values came from
#[derive(clap::Args)]
#[command(override_usage = "kukla explain [OPTIONS] [TARGET] <RESOURCE>")]
pub struct Explain {
    // Clap's `allow_missing_positional` refuses an option between the two.
    #[arg(value_name = "TARGET", help = TARGET_HELP)]
    first: String,
    /// The resource, as in 'File[/etc/motd]'
    #[arg(value_name = "RESOURCE", conflicts_with = "execute")]
    second: Option<String>,
    #[command(flatten)]
    aim: AimOptions,
    #[command(flatten)]
    options: NodeOptions,
    #[arg(long, value_enum, default_value = "text")]
    format: views::Format,
}

impl Explain {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let mut fleet = self.options.open(flags.settings(Role::Server)?)?;
        let (target, resource) = match self.second {
            Some(resource) => (Some(self.first), resource),
            None => (None, self.first),
        };
        let node = fleet.aim_at_one(self.aim.at(target))?;
        let provenance = fleet
            .subject(&fleet.site()?, &node)?
            .preview(|environment, node, options| Ok(explain(environment, node, &resource, options)?))?;
        output::print(&match self.format {
            views::Format::Text => views::explanation::text(&provenance),
            views::Format::Json => serde_json::to_string_pretty(&provenance)?,
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
