//! `kukla validate`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kukla_compiler::error::Severity;
use kukla_compiler::loader::Site;
use kukla_compiler::validate::{check_files, code_files, site_paths};
use kukla_model::settings::Role;

use crate::cli::Flags;
use crate::output;

/// Check manifests and EPP templates, without facts
#[derive(clap::Args)]
pub struct Validate {
    /// Files and folders to check; the whole environment by default
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Check each file by itself, whatever module it is in
    #[arg(long)]
    syntax_only: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Validate {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        let site = Site::once(Arc::new(flags.settings(Role::Server)?));
        let environment = || site.environment(&site.settings().environment);
        let paths = if self.paths.is_empty() { site_paths(&*environment()?) } else { self.paths };
        let files = code_files(&paths)?;
        ensure!(!files.is_empty(), "found no .pp or .epp file to check");
        let context = (!self.syntax_only).then(environment).transpose()?;
        let findings = check_files(&files, context.as_deref())?;
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        match self.format {
            Format::Json => {
                let report = serde_json::json!({ "version": 1, "files": files.len(), "findings": findings });
                output::print(&serde_json::to_string_pretty(&report)?)?;
            }
            Format::Text => {
                findings.iter().for_each(|finding| output::diagnose(&finding.diagnostic, finding.severity));
                let counts = [(files.len(), "file"), (errors, "error"), (findings.len() - errors, "warning")];
                let [files, errors, warnings] =
                    counts.map(|(n, noun)| format!("{n} {noun}{}", if n == 1 { "" } else { "s" }));
                output::print(&format!("checked {files}: {errors}, {warnings}"))?;
            }
        }
        Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
