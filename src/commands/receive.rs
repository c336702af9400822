//! `kukla receive`.

use std::process::ExitCode;

use anyhow::Result;
use kukla_masterless::deferred;

use crate::cli::Flags;
use crate::logging;

/// Serve one push on standard input and output; `kukla push` starts this on each host
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Receive {}

impl Receive {
    pub fn run(self, _: Flags) -> Result<ExitCode> {
        kukla_agent::push::serve(deferred::resolver, logging::start)?;
        Ok(ExitCode::SUCCESS)
    }
}
