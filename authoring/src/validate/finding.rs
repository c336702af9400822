//! What a rule found.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::source::{Location, Source, Span};
use kukla_model::catalog::capitalize_segments;
use kukla_model::{Map, Str};
use serde::Serialize;

use super::rules::{CAUSES, LOADING, SYNTAX};

#[derive(Clone)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub diagnostic: Error,
    /// Each mends it by itself.
    pub fixes: Vec<Fix>,
    pub standing: Standing,
}

#[derive(Clone)]
pub struct Fix {
    pub title: String,
    pub change: Change,
}

/// A change to the file that the finding is in.
#[derive(Clone)]
pub enum Change {
    Replace(Span, String),
    MoveFile(PathBuf),
}

/// Whose code a finding is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Own,
    /// Third-party code that the site's own leads to.
    Reached,
    Unreached,
}

impl Finding {
    pub(super) fn new(rule: &'static str, severity: Severity, diagnostic: Error) -> Self {
        Self { rule, severity, fixes: Vec::from_iter(correction(&diagnostic)), diagnostic, standing: Standing::Own }
    }

    pub(super) fn of_syntax(diagnostic: Error) -> Self {
        Self::new(SYNTAX.id, Severity::Error, diagnostic)
    }

    pub(crate) fn of_loading(diagnostic: Error) -> Self {
        Self::new(LOADING.id, Severity::Error, diagnostic)
    }

    /// Whether the loader trips over it, so that other findings may follow from it.
    pub(super) fn is_cause(&self) -> bool {
        self.severity == Severity::Error && CAUSES.contains(&self.rule)
    }

    /// What the parser has to say about one file, in the order of its lines.
    pub(super) fn of_parse(faults: Vec<Error>, doubts: &[Error]) -> Vec<Self> {
        let doubts = doubts.iter().map(|doubt| Self { severity: Severity::Warning, ..Self::of_syntax(doubt.clone()) });
        faults.into_iter().map(Self::of_syntax).chain(doubts).sorted_by_key(Self::place).collect()
    }

    pub fn level(&self) -> &'static str {
        if self.severity == Severity::Error { "error" } else { "warning" }
    }

    /// The file, line and column.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        let at = self.diagnostic.location.as_ref()?;
        Some((&at.source.path, at.line(), at.source.column(at.span.start)))
    }

    pub(super) fn place(&self) -> Option<(Str, u32)> {
        self.diagnostic.location.as_ref().map(|at| (at.source.path.clone(), at.span.start))
    }
}

impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let position = self.position();
        let record = serde_json::json!({
            "rule": self.rule,
            "severity": self.level(),
            "message": self.diagnostic.message,
            "file": position.map(|(file, ..)| file),
            "line": position.map(|(_, line, _)| line),
            "column": position.map(|(.., column)| column),
            "notes": self.diagnostic.notes,
            "help": self.diagnostic.help,
            "code": self.standing,
        });
        record.serialize(serializer)
    }
}

/// The text to replace must stand once, as a whole name, on the first line that the diagnostic marks.
fn correction(diagnostic: &Error) -> Option<Fix> {
    let ((wrong, right), at) = diagnostic.correction.as_ref().zip(diagnostic.location.as_ref())?;
    let marked = at.source.text.get(at.span.range())?.lines().next()?;
    let (lower, wanted) = (marked.to_ascii_lowercase(), wrong.to_ascii_lowercase());
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    let is_whole =
        |&start: &usize| !lower[..start].ends_with(is_in_name) && !lower[start + wrong.len()..].starts_with(is_in_name);
    let start = lower.match_indices(&wanted).map(|(start, _)| start).filter(is_whole).exactly_one().ok()?;
    let is_capitalized = marked[start..].starts_with(char::is_uppercase) && *wrong == wanted && !right.contains('/');
    let right = if is_capitalized { capitalize_segments(right).into() } else { right.clone() };
    let start = at.span.start as usize + start;
    let title = format!("Write `{right}`");
    Some(Fix { title, change: Change::Replace(Span::new(start, start + wrong.len()), right) })
}

/// Without those that were reached in two ways.
pub fn distinct(findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    findings.into_iter().unique_by(|finding| (finding.place(), finding.diagnostic.message.clone()))
}

/// Sorts the distinct findings, and shortens their paths.
pub fn tidy(findings: Vec<Finding>) -> Vec<Finding> {
    let mut findings =
        distinct(findings).sorted_by_cached_key(|it| (it.standing, !it.is_cause(), it.place())).collect_vec();
    let mut renamed: Map<*const Source, (Arc<Source>, Arc<Source>)> = Map::default();
    for finding in &mut findings {
        let diagnostic = &mut *finding.diagnostic;
        for Location { source, .. } in
            diagnostic.location.iter_mut().chain(diagnostic.related.iter_mut().map(|it| &mut it.0))
        {
            // Holding the original keeps its address from being used again.
            let pair = || (Arc::clone(source), Source::new(shown(&source.path), &*source.text));
            *source = Arc::clone(&renamed.entry(Arc::as_ptr(source)).or_insert_with(pair).1);
        }
    }
    findings
}

/// A path from the working folder if it is below that, as editors and code hosts expect.
pub fn shown(path: &str) -> &str {
    static HERE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    let inside = HERE.as_ref().and_then(|here| Path::new(path).strip_prefix(here).ok()?.to_str());
    inside.filter(|inside| !inside.is_empty()).unwrap_or(path)
}

/// The place of a finding about a file or folder as a whole.
pub fn whole(path: &Path) -> Location {
    Source::new(&*path.to_string_lossy(), "").at(Span::default())
}
