//! `kukla master`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_master::config::Config;
use kukla_model::settings::Role;

use crate::cli::Flags;

/// Serve catalogs, files and certificates, in the foreground
#[derive(clap::Args)]
pub struct Master {}

impl Master {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let config = Config::load(flags.settings(Role::Server)?)?;
        kukla_master::serve(kukla_master::Master::open(config, kukla_agent::facts::of_server())?)?;
        Ok(ExitCode::SUCCESS)
    }
}
