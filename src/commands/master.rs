//! `kukla master`.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use kukla_master::config::Config;
use kukla_model::settings::Role;

use crate::cli::Flags;

/// Serve catalogs, files and certificates, in the foreground
#[derive(clap::Args)]
pub struct Master {
    /// Check the deployment that standard input proposes, with the settings of the master that has these arguments
    #[arg(long, hide = true)]
    check_deployment: bool,
}

impl Master {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let config = Config::load(flags.clone().settings(Role::Server)?)?;
        if self.check_deployment {
            return super::deploy::check_for_master(flags);
        }
        if config.variables.iter().any(|(name, value)| env::var(name).as_ref() != Ok(value)) {
            // A process cannot safely change its own environment, so it starts again with the new one.
            let error = Command::new(env::current_exe()?).args(env::args_os().skip(1)).envs(config.variables).exec();
            return Err(error).context("could not set Puppet Server's `environment-vars`");
        }
        let arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
        // The file that was started may since have been replaced by another release.
        let checker = ["/proc/self/exe".into()].into_iter().chain(arguments).chain(["--check-deployment".into()]);
        kukla_master::serve(kukla_master::Master::open(config, kukla_agent::facts::of_server(), checker.collect())?)?;
        Ok(ExitCode::SUCCESS)
    }
}
