//! `kukla ssl`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_agent::run;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::output;

/// Manage this node's certificate
#[derive(clap::Args)]
pub struct Ssl {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Enrol without a run: send a request, and ask every `waitforcert` until it is signed
    Bootstrap,
}

impl Ssl {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let Action::Bootstrap = self.action;
        let settings = flags.or("log_level", "info").settings(Role::Agent)?;
        run::wait_for_certificate(&settings, settings.waitforcert)?;
        output::print(&format!("{} has its certificate, in {}", settings.certname, settings.hostcert.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
