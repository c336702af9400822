//! Checks code without compiling it, and reports every fault in one run.
//!
//! `groups` sorts the files by the environment that they would be loaded in. For each group, `survey` parses them all
//! and notes what one file may need to know of another. Then `check` walks each file and shows it to the `rules`.
//! Last, `reach` tells the findings in a site's own code from those in third-party code that it does or does not use.
//!
//! An error is what fails whenever its class or file is used, whatever the facts are. Anything less is a warning.

mod body;
mod check;
mod declaration;
mod files;
mod finding;
mod groups;
mod live;
mod lookup;
mod names;
mod reach;
mod rules;
mod silence;
mod sources;
mod survey;
mod third_party;
mod upgrade;
mod usage;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use declaration::epp_name;
use files::{Kind, Selection};
pub use finding::{Change, Finding, Fix, Standing};
use groups::Group;
use kukla_compiler::loader::{Environment, read_source};
use kukla_compiler::{Error, Result, syntax};
use kukla_model::Str;
use kukla_model::settings::Dialect;
pub(crate) use live::{Live, Whereabouts};
pub(crate) use names::INCLUDERS;
use rayon::prelude::*;
pub use rules::{RULES, Rule};
use serde::Serialize;
pub use silence::silencer;
use survey::Survey;
pub use upgrade::check_upgrade;

/// Roomy enough that neither the parser nor the evaluator has to map a stack of its own.
const STACK_BYTES: usize = 2 * syntax::STACK_BYTES + kukla_compiler::STACK_SIZE;

#[derive(Default)]
pub struct Report {
    pub files: usize,
    /// How many of Bolt's plans were passed over.
    pub plans: usize,
    /// The site's own code first. Within each standing, what trips the loader, then the rest by file and line.
    pub findings: Vec<Finding>,
    /// By name.
    pub names: Vec<Name>,
    /// Those that the files were checked in.
    pub environments: Vec<Arc<Environment>>,
}

/// A definition and its place.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Name {
    pub name: Str,
    pub kind: &'static str,
    pub file: Str,
    pub line: u32,
}

/// Checks each manifest and EPP template by itself, in the dialect of its site.
pub fn check_syntax(paths: &[PathBuf], environment: &Arc<Environment>) -> Result<Report> {
    let selection = Selection::of_puppet_code(paths, environment)?;
    let mut report = Report { files: selection.files.len(), plans: selection.plans, ..Report::default() };
    for Group { environment, files, .. } in groups::sort(&selection, environment)? {
        let check = |(file, _): &(PathBuf, _)| {
            syntax_findings(file, environment.dialect()).unwrap_or_else(|error| vec![Finding::of_syntax(error)])
        };
        let findings = on_all_cores(|| files.par_iter().flat_map_iter(check).collect())?;
        report.findings.extend(silence::unsilenced(&environment, findings));
        report.environments.push(environment);
    }
    report.findings = finding::tidy(report.findings);
    Ok(report)
}

fn syntax_findings(file: &Path, dialect: Dialect) -> Result<Vec<Finding>> {
    let source = read_source(file)?;
    Ok(match Kind::of(file) {
        Some(Kind::Epp) => Finding::of_parse(syntax::check_template(&source)?.faults, &[]),
        _ => {
            let checked = syntax::check(&source, dialect);
            Finding::of_parse(checked.faults, &checked.tree.doubts)
        }
    })
}

/// Applies every rule to what is at some paths, or else to the whole environment.
pub fn check_all(paths: &[PathBuf], environment: &Arc<Environment>) -> Result<Report> {
    let selection = Selection::new(paths, environment)?;
    let mut report = Report { plans: selection.plans, ..Report::default() };
    for group in groups::sort(&selection, environment)? {
        on_all_cores(|| {
            let (survey, mut findings) = Survey::new(group, &selection);
            report.files += survey.files.len();
            report.environments.push(Arc::clone(&survey.environment));
            report.names.extend(survey.names());
            findings.extend(check::apply_rules(&survey, None));
            reach::assign_standing(&survey, &selection, &mut findings);
            report.findings.extend(findings);
        })?;
    }
    report.findings = finding::tidy(report.findings);
    report.names.sort();
    Ok(report)
}

pub(crate) fn on_all_cores<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    Ok(pool.map_err(|error| Error::new(format!("cannot start threads: {error}")))?.install(work))
}
