//! What a move from Puppet 3 to a later dialect would change: what that refuses, and what means something else there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_compiler::error::Severity;
use kukla_compiler::loader::Environment;
use kukla_compiler::{Error, Result};
use kukla_model::settings::Dialect;
use kukla_model::{Set, Str};

use super::files::Selection;
use super::groups::Group;
use super::rules::{misplaced_definition, unknown_variable};
use super::survey::{self, Survey};
use super::{Finding, Report, check, finding, groups, on_all_cores};

/// The two environments are one site in two dialects. Faults that it has in both are left out.
pub fn check_upgrade(paths: &[PathBuf], own: &Arc<Environment>, later: &Arc<Environment>) -> Result<Report> {
    let selection = Selection::new(paths, own)?;
    let mut report = Report::default();
    for before in groups::sort(&selection, own)? {
        if before.environment.dialect() != Dialect::Three {
            let version = before.environment.dialect().as_str();
            let help = "if that is wrong, give `--compatibility 3`; if not, use `kukla diff --upgrade-to`";
            return Err(Error::new(format!("this code is taken for Puppet {version}'s, and not 3's")).help(help));
        }
        let after = before.moved_to(later)?;
        on_all_cores(|| {
            let (before, known) = Survey::new(before, &selection);
            let elsewhere = adopt_other_manifests(&before, &after, &selection);
            if paths.is_empty() {
                report.findings.extend(elsewhere);
            }
            let (after, found) = Survey::new(after, &selection);
            report.findings.extend(changes(&before, known, &after, found));
            report.files += before.files.len();
            report.environments.push(before.environment);
        })?;
    }
    report.findings = finding::tidy(report.findings);
    Ok(report)
}

/// A main manifest that is not being checked may well be refused later. What it defines must still be known.
fn adopt_other_manifests(before: &Survey, after: &Group, selection: &Selection) -> Vec<Finding> {
    let others = before.main.iter().filter(|path| !selection.covers(Path::new(path.as_str())));
    let sources = others.filter_map(|path| after.environment.read(path.as_str()).ok()?);
    sources.filter_map(|source| survey::parse(&after.environment, &source).ok()).flat_map(|(_, found)| found).collect()
}

/// Each survey comes with what reading its files found.
fn changes(before: &Survey, mut known: Vec<Finding>, after: &Survey, mut found: Vec<Finding>) -> Vec<Finding> {
    known.extend(check::apply_rules(before, None));
    found.extend(check::apply_rules(after, None));
    let is_error = |finding: &Finding| finding.severity == Severity::Error;
    let known: Set<_> = known.iter().map(|finding| (line_of(finding), is_error(finding))).collect();
    found.retain(|finding| {
        let is_known = [true, is_error(finding)].iter().any(|&level| known.contains(&(line_of(finding), level)));
        // Sharing a file is no worse than it was.
        !is_known && (is_error(finding) || finding.rule != misplaced_definition::RULE.id)
    });
    let changed = check::apply_rules(before, Some(after));
    // That a variable's name has changed says more than that it is unknown.
    let explained: Set<_> = changed.iter().map(Finding::place).collect();
    found.retain(|it| is_error(it) || it.rule != unknown_variable::RULE.id || !explained.contains(&it.place()));
    let reported: Set<_> = found.iter().map(Finding::place).collect();
    found.extend(changed.into_iter().filter(|it| !reported.contains(&it.place())));
    found
}

/// Two parsers may point at different columns for one fault.
fn line_of(finding: &Finding) -> (&'static str, Option<(Str, u32)>) {
    (finding.rule, finding.position().map(|(file, line, _)| (file.into(), line)))
}
