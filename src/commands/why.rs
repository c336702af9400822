//! `kukla why`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use kukla_master::fleet::WhyOf;
use kukla_model::Str;
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::options::StoreOptions;
use crate::views::{self, Format};

/// Show why a node failed, what has changed since its last good run, and which nodes fail in the same way
#[derive(clap::Args)]
pub struct Why {
    /// The node's certificate name
    node: Str,
    #[command(flatten)]
    store: StoreOptions,
    /// `json` has all of each list and text
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Why {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let why = self.store.ask(&Arc::new(flags.settings(Role::Server)?), &WhyOf { node: self.node })?;
        self.format.print(&why, views::why::lines)?;
        Ok(ExitCode::SUCCESS)
    }
}
