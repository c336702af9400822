//! Findings as diagnostics, and their fixes as code actions.

use std::path::Path;

use itertools::Itertools;
use kukla_compiler::error::Severity;
use kukla_compiler::source::Span;
use lsp_types::{
    Code, CodeAction, CodeActionKind, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DocumentChange,
    Range, RenameFile, TextEdit, WorkspaceEdit,
};

use super::document::{Document, uri_of};
use super::outline::is_in_string;
use super::positions::Lines;
use super::workspace::Workspace;
use crate::validate::{Change, Finding, Fix, silencer};

pub struct Findings<'a> {
    workspace: &'a Workspace,
    document: &'a Document,
    lines: Lines<'a>,
    all: Vec<Finding>,
}

impl<'a> Findings<'a> {
    /// `None` unless the file is open. A site that cannot be read is a finding in each of its documents.
    pub fn of(workspace: &'a mut Workspace, path: &Path) -> Option<Self> {
        workspace.documents.get(path)?;
        let all = match workspace.site_of(path) {
            Ok((site, _)) => site.findings(path),
            Err(error) => vec![Finding::of_loading(error)],
        };
        let document = workspace.documents.get(path)?;
        Some(Self { workspace, document, lines: document.lines(), all })
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.all.iter().map(|finding| self.diagnostic(finding)).collect()
    }

    /// For the findings on the lines of a range.
    pub fn actions(&self, range: Range) -> Vec<CodeAction> {
        let mut actions = Vec::new();
        let is_asked = |it: &&Finding| (range.start.line..=range.end.line).contains(&self.range(it).start.line);
        for finding in self.all.iter().filter(is_asked) {
            actions.extend(finding.fixes.iter().chain(&self.silencing(finding)).map(|fix| CodeAction {
                title: fix.title.clone(),
                kind: Some(CodeActionKind::QuickFix),
                diagnostics: Some(vec![self.diagnostic(finding)]),
                edit: self.edit(&fix.change),
                ..CodeAction::default()
            }));
        }
        actions
    }

    /// A comment on a line of its own. It would displace one that is there already, and change a string.
    fn silencing(&self, finding: &Finding) -> Option<Fix> {
        let source = &self.document.source;
        let line = finding.diagnostic.location.as_ref().filter(|it| it.source.path == source.path)?.line();
        let start = source.line_span(line).start;
        let (before, rest) = source.text.split_at_checked(start as usize)?;
        let is_taken = before.lines().next_back().is_some_and(|above| above.contains(silencer("").trim()));
        if finding.rule == "syntax" || !source.path.ends_with(".pp") || is_taken || is_in_string(&source.text, start) {
            return None;
        }
        let indent = rest.strip_suffix(rest.trim_start_matches([' ', '\t']))?;
        let end = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let change = Change::Replace(Span { start, end: start }, format!("{indent}{}{end}", silencer(finding.rule)));
        Some(Fix { title: format!("Silence `{}` on this line", finding.rule), change })
    }

    /// Only its first line is marked: a whole class would bury the other findings in it.
    fn range(&self, finding: &Finding) -> Range {
        let own = finding.diagnostic.location.as_ref().filter(|it| it.source.path == self.document.source.path);
        self.lines.first_line(own.map_or(Span::default(), |location| location.span))
    }

    fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let fault = &finding.diagnostic;
        let help = fault.help.iter().map(|help| format!("help: {help}"));
        let elsewhere = fault.location.iter().filter(|it| it.source.path != self.document.source.path);
        let related = fault.related.iter().map(|(place, label)| (place, label.as_str()));
        let related =
            related.chain(elsewhere.map(|place| (place, "the fault is here"))).filter_map(|(place, label)| {
                let location = self.workspace.locations([place.clone()]).pop()?;
                Some(DiagnosticRelatedInformation { location, message: label.into() })
            });
        Diagnostic {
            range: self.range(finding),
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
            }),
            code: Some(Code::String(finding.rule.into())),
            source: Some("kukla".into()),
            message: [fault.message.clone()].into_iter().chain(fault.notes.clone()).chain(help).join("\n").into(),
            related_information: Some(related.collect_vec()).filter(|related| !related.is_empty()),
            ..Diagnostic::default()
        }
    }

    fn edit(&self, change: &Change) -> Option<WorkspaceEdit> {
        let uri = self.document.uri.clone();
        Some(match change {
            Change::Replace(span, text) => {
                let edit = TextEdit { range: self.lines.range(*span), new_text: text.clone() };
                WorkspaceEdit { changes: Some([(uri, vec![edit])].into()), ..WorkspaceEdit::default() }
            }
            Change::MoveFile(path) => {
                let rename = RenameFile { old_uri: uri, new_uri: uri_of(path)?, options: None, annotation_id: None };
                WorkspaceEdit { document_changes: Some(vec![DocumentChange::RenameFile(rename)]), ..Default::default() }
            }
        })
    }
}
