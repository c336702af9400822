//! `kukla validate`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_authoring::validate::{Finding, Report, Standing, check_all, check_syntax, check_upgrade};
use kukla_compiler::error::Severity;
use kukla_compiler::loader::Site;
use kukla_model::settings::{Dialect, Role};
use kukla_preview::inputs::code_here;
use kukla_preview::text::count;
use serde_json::json;

use crate::cli::Flags;
use crate::options::Upgrade;
use crate::output;
use crate::views::findings;

/// Check files, modules or a whole site, without facts
#[derive(clap::Args)]
pub struct Validate {
    /// Files, modules and sites to check; by default, the module or site that this is run in, or else the environment
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only parse each manifest and EPP template, whatever module it is in
    #[arg(long)]
    syntax_only: bool,
    /// List each class, defined type, function and type alias beside its file, in place of the findings
    #[arg(long, conflicts_with = "syntax_only")]
    map: bool,
    /// List only what would be refused, or mean something else, if this Puppet 3 site moved to this version
    #[arg(long, value_name = "VERSION", conflicts_with_all = ["syntax_only", "map"])]
    upgrade_to: Option<Upgrade>,
    /// Also report the third-party code that the site's own does not reach
    #[arg(long)]
    all: bool,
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
        let mut report = self.check(&Site::once(Arc::new(flags.settings(Role::Server)?)))?;
        for dialect in report.environments.iter().map(|environment| environment.describe_dialect()).unique() {
            tracing::info!("{dialect}");
        }
        if report.plans > 0 {
            tracing::info!("passed over {} in `plans`, which only Bolt reads", count(report.plans, "file"));
        }
        ensure!(report.files + report.plans > 0, "found no .pp or .epp file to check");
        let is_left_out = |finding: &mut Finding| finding.standing == Standing::Unreached && !self.all;
        let unreached = report.findings.extract_if(.., is_left_out).collect_vec();
        if !unreached.is_empty() && !self.map {
            tracing::info!("{}", findings::left_out(&unreached));
        }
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
                for finding in &report.findings {
                    output::diagnose(&finding.diagnostic, finding.severity);
                }
                findings::summary(&report)
            }
        })?;
        let fails = !self.map && report.findings.iter().any(|finding| finding.severity == Severity::Error);
        Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn check(&self, site: &Site) -> Result<Report> {
        let settings = site.settings();
        let environment = site.environment(&settings.environment)?;
        let paths = &if self.paths.is_empty() { Vec::from_iter(code_here(settings)?) } else { self.paths.clone() };
        Ok(match self.upgrade_to.map(Dialect::from) {
            Some(dialect) => {
                let later = Site::once(Arc::new(settings.with("compatibility", dialect.as_str())?));
                check_upgrade(paths, &environment, &later.environment(&settings.environment)?)?
            }
            None if self.syntax_only => check_syntax(paths, &environment)?,
            None => check_all(paths, &environment)?,
        })
    }
}
