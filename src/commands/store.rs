//! `kukla store`. It works on the master's database, whether or not the master is running.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use kukla_master::config::Config;
use kukla_master::db::Location;
use kukla_master::state;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::output;

/// Back up and restore the master's state
#[derive(clap::Args)]
pub struct Store {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the CA, the store, the named configurations and the filebucket to one private file
    Backup {
        /// The file to write
        file: PathBuf,
    },
    /// Bring back a backup, made from either kind of database
    Restore {
        /// The file to read
        file: PathBuf,
    },
}

impl Store {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let config = Arc::new(Config::load(flags.settings(Role::Server)?)?);
        match self.action {
            Action::Backup { file } => {
                state::back_up(&config.settings, &file)?;
                output::print(&format!("Wrote the master's state to {}", file.display()))?;
            }
            Action::Restore { file } => {
                state::restore(&config, &file)?;
                output::print(&format!("Restored the master's state to {}", Location::configured(&config.settings)))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
