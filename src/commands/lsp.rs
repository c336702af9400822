//! `kukla lsp`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use kukla_model::settings::Role;

use crate::cli::Flags;

/// Be an editor's language server, on standard input and output
#[derive(clap::Args)]
pub struct Lsp {
    /// Changes nothing: some editors always pass it
    #[arg(long)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        kukla_authoring::lsp::serve(Arc::new(flags.settings(Role::Server)?))
    }
}
