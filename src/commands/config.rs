//! `kukla config`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use kukla_model::Value;
use kukla_model::settings::{DECLARATIONS, Role};
use kukla_system::change_setting;

use crate::cli::Flags;
use crate::output;

/// Print the values of settings, or change puppet.conf
#[derive(clap::Args)]
pub struct Config {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    print: Print,
    /// The section of puppet.conf: `user` by default for printing, and `main` for a change
    #[arg(long, global = true, value_parser = ["main", "server", "master", "agent", "user"])]
    section: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the values of settings, as with no command
    Print(Print),
    /// Give a setting a value in puppet.conf
    Set {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a setting from puppet.conf
    Delete { name: String },
}

#[derive(clap::Args)]
struct Print {
    /// The settings to print; all by default. A single one is printed without its name
    #[arg(value_name = "SETTING")]
    names: Vec<String>,
}

impl Config {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let section = self.section.as_deref().unwrap_or("main");
        let role = match section {
            "server" | "master" => Role::Server,
            "agent" => Role::Agent,
            _ => Role::User,
        };
        match self.action.unwrap_or(Action::Print(self.print)) {
            Action::Print(print) => print.run(flags, role)?,
            Action::Set { name, value } => change_setting(role, flags.into_pairs(), section, &name, Some(&value))?,
            Action::Delete { name } => change_setting(role, flags.into_pairs(), section, &name, None)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Print {
    fn run(self, flags: Flags, role: Role) -> Result<()> {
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
        Ok(())
    }
}
