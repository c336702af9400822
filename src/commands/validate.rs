//! `kukla validate`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use kukla_authoring::validate::{Report, check_all, check_syntax, site_paths};
use kukla_compiler::error::Severity;
use kukla_compiler::loader::Site;
use kukla_model::settings::Role;
use serde_json::json;

use crate::cli::Flags;
use crate::output;
use crate::views::findings;

/// Check files, modules or a whole site, without facts
#[derive(clap::Args)]
pub struct Validate {
    /// Files, modules and sites to check; the whole environment by default
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only parse each manifest and EPP template, whatever module it is in
    #[arg(long)]
    syntax_only: bool,
    /// List each class, defined type, function and type alias beside its file, in place of the findings
    #[arg(long, conflicts_with = "syntax_only")]
    map: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

impl Validate {
    pub fn run(self, flags: Flags) -> Result<ExitCode> {
        ensure!(!self.map || matches!(self.format, Format::Text | Format::Json), "`--map` is only text or JSON");
        let report = self.check(&Site::once(Arc::new(flags.settings(Role::Server)?)))?;
        ensure!(report.files > 0, "found no .pp or .epp file to check");
        output::print(&match self.format {
            Format::Json if self.map => format!("{:#}", json!({ "version": 1, "names": report.names })),
            Format::Text if self.map => findings::map(&report.names),
            Format::Json => {
                format!("{:#}", json!({ "version": 1, "files": report.files, "findings": report.findings }))
            }
            Format::Sarif => format!("{:#}", findings::sarif(&report.findings)),
            Format::Github => {
                report.findings.iter().map(findings::annotation).collect::<String>() + &findings::summary(&report)
            }
            Format::Text => {
                report.findings.iter().for_each(|finding| output::diagnose(&finding.diagnostic, finding.severity));
                findings::summary(&report)
            }
        })?;
        let fails = !self.map && report.findings.iter().any(|finding| finding.severity == Severity::Error);
        Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn check(&self, site: &Site) -> kukla_compiler::Result<Report> {
        let environment = || site.environment(&site.settings().environment);
        match (self.syntax_only, self.paths.as_slice()) {
            (true, []) => check_syntax(&site_paths(&*environment()?), environment()?.dialect()),
            (true, paths) => check_syntax(paths, site.settings().compatibility),
            (false, paths) => check_all(paths, &environment()?),
        }
    }
}
