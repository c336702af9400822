//! Leaves out the findings that a comment or a `.kuklaignore` file silences.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use kukla_compiler::error::Severity;
use kukla_compiler::loader::Environment;
use kukla_compiler::source::{Location, Source};
use kukla_compiler::{Error, Result, memo_table};

use super::Finding;
use super::rules::{RULES, SILENCER};

const FILE: &str = ".kuklaignore";
pub const MARK: &str = "kukla:ignore";

/// The comment that silences a rule at the end of a line, or on a line of its own for the next.
pub fn silencer(rule: &str) -> String {
    format!("# {MARK} {rule}")
}

/// The faults of an ignore file take the place of what it would have silenced.
pub fn unsilenced(environment: &Environment, findings: Vec<Finding>) -> Vec<Finding> {
    let mut kept = Vec::new();
    for finding in findings {
        let place = finding.diagnostic.location.as_ref();
        match place.map_or(Ok(false), |place| is_silenced(environment, place, finding.rule)) {
            Ok(true) => {}
            Ok(false) => kept.push(finding),
            Err(fault) => kept.extend([finding, Finding::new(SILENCER, Severity::Error, fault)]),
        }
    }
    kept
}

fn is_silenced(environment: &Environment, place: &Location, rule: &str) -> Result<bool> {
    let path = Path::new(&*place.source.path);
    for folder in path.ancestors().skip(1) {
        let entries = environment.memo::<Lists>(folder, || Ok(read_list(environment, folder).map(Arc::new)))??;
        let inside = path.strip_prefix(folder).unwrap_or(path);
        if entries.iter().any(|entry| entry.covers(inside, rule)) {
            return Ok(true);
        }
    }
    // A finding in data has a copy of its file, with all but the keys blanked out.
    let Ok(Some(source)) = environment.read(path) else { return Ok(false) };
    let line = |number| source.text.get(source.line_span(number).range()).unwrap_or_default();
    let above = Some(line(place.line() - 1)).filter(|text| place.line() > 1 && is_comment(text));
    Ok([line(place.line())].into_iter().chain(above).flat_map(named_in).any(|named| named == rule))
}

fn is_comment(line: &str) -> bool {
    line.trim_start().trim_start_matches("<%").trim_start_matches(['-', ' ']).starts_with('#')
}

/// The rules that a line's comment names. Any other words after them are the reason.
pub fn named_in(line: &str) -> impl Iterator<Item = &str> {
    let rest = line.split_once(MARK).filter(|(before, _)| before.contains('#')).map_or("", |(_, rest)| rest);
    let mut is_over = false;
    rest.split(',').map_while(move |item| {
        let mut words = item.split_whitespace();
        let name = words.next().filter(|_| !is_over);
        is_over = words.next().is_some();
        name.map(|name| name.trim_end_matches("%>").trim_end_matches('-'))
    })
}

pub fn unknown_rule(name: &str) -> Option<Error> {
    let known = || RULES.iter().map(|rule| rule.id);
    known().all(|id| id != name).then(|| Error::new(format!("there is no rule `{name}`")).suggest(name, known()))
}

memo_table!(Lists: PathBuf => Result<Arc<Vec<Entry>>>);

/// A line of an ignore file: a path or a pattern, then the rules to silence there, or none for all.
struct Entry {
    pattern: GlobMatcher,
    rules: Vec<String>,
}

impl Entry {
    fn covers(&self, path: &Path, rule: &str) -> bool {
        (self.rules.is_empty() || self.rules.iter().any(|named| named == rule))
            && path.ancestors().any(|above| self.pattern.is_match(above))
    }
}

fn read_list(environment: &Environment, folder: &Path) -> Result<Vec<Entry>> {
    let Some(source) = environment.read(folder.join(FILE))? else { return Ok(Vec::new()) };
    source.text.lines().zip(1..).filter_map(|(line, number)| read_entry(&source, line, number).transpose()).collect()
}

fn read_entry(source: &Arc<Source>, line: &str, number: u32) -> Result<Option<Entry>> {
    let place = source.at(source.line_span(number));
    let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    let Some(pattern) = words.next() else { return Ok(None) };
    let rules: Vec<_> = words.flat_map(|word| word.split_terminator(',')).map(String::from).collect();
    if let Some(fault) = rules.iter().find_map(|name| unknown_rule(name)) {
        return Err(fault.at(place));
    }
    match GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).literal_separator(true).build() {
        Ok(glob) => Ok(Some(Entry { pattern: glob.compile_matcher(), rules })),
        Err(fault) => Err(Error::new(fault.to_string()).at(place)),
    }
}
