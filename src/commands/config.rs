//! `kukla config`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use kukla_model::Value;
use kukla_model::settings::{DECLARATIONS, Role};

use crate::cli::Flags;
use crate::output;

/// Print the values of settings
#[derive(clap::Args)]
pub struct Config {
    /// The settings to print; all by default. A single one is printed without its name
    #[arg(value_name = "SETTING")]
    names: Vec<String>,
    /// The section of puppet.conf to read before [main]
    #[arg(long, value_enum, default_value = "user")]
    section: Section,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Section {
    Server,
    Agent,
    User,
}

impl Config {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let role = match self.section {
            Section::Server => Role::Server,
            Section::Agent => Role::Agent,
            Section::User => Role::User,
        };
        let values = flags.settings(role)?.values();
        let mut names: Vec<_> = self.names.iter().map(String::as_str).collect();
        if names.is_empty() {
            names.extend(DECLARATIONS.iter().map(|declared| declared.name));
            names.sort_unstable();
        }
        for &name in &names {
            let found = values.iter().find(|(known, _)| *known == name);
            let text = match &found.with_context(|| format!("there is no setting `{name}`"))?.1 {
                Value::Undef => String::new(),
                Value::String(text) => text.to_string(),
                other => serde_json::to_string(other)?,
            };
            output::print(&if names.len() == 1 { text } else { format!("{name} = {text}") })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
