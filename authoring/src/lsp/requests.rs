//! The answer to each request, in the protocol's terms.

use itertools::Itertools;
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CompletionItem, CompletionList, Hover, Location, MarkupContent,
    MarkupKind, ReferenceParams, TextDocumentPositionParams, TextEdit, Uri,
};
use serde::{Deserialize, Serialize};

use super::completion::Candidate;
use super::document::path_of;
use super::findings::Findings;
use super::symbols::{Place, Resolver, Symbol};
use super::workspace::Workspace;

/// The editor asks again as more is typed.
const MAX_COMPLETIONS: usize = 500;

/// Goes out with a completion, and comes back when the editor wants its documentation.
#[derive(Serialize, Deserialize)]
struct Subject {
    uri: Uri,
    symbol: Symbol,
}

impl Workspace {
    pub fn definition(&mut self, place: TextDocumentPositionParams) -> Option<Vec<Location>> {
        let (workspace, resolver, offset) = self.cursor(&place)?;
        let places = resolver.definitions(resolver.file.mention_at(offset)?);
        Some(workspace.locations(places.iter().map(Place::location)))
    }

    pub fn references(&mut self, request: ReferenceParams) -> Option<Vec<Location>> {
        let (workspace, resolver, offset) = self.cursor(&request.text_document_position_params)?;
        let mention = resolver.file.mention_at(offset)?;
        let places = match request.context.include_declaration {
            true => resolver.declarations_and_uses(mention),
            false => resolver.uses(mention),
        };
        Some(workspace.locations(places.iter().map(Place::location)))
    }

    pub fn hover(&mut self, place: TextDocumentPositionParams) -> Option<Hover> {
        let (workspace, resolver, offset) = self.cursor(&place)?;
        let mention = resolver.file.mention_at(offset)?;
        let text = resolver.hover(&resolver.symbol(&resolver.file, mention)?)?;
        let range = workspace.lines(&resolver.file.source).range(mention.span);
        Some(Hover { contents: markdown(text).into(), range: Some(range) })
    }

    pub fn completion(&mut self, place: TextDocumentPositionParams) -> Option<CompletionList> {
        let (workspace, resolver, offset) = self.cursor(&place)?;
        let (span, candidates) = resolver.complete(offset)?;
        let range = workspace.lines(&resolver.file.source).range(span);
        let subject = |symbol| serde_json::to_value(Subject { uri: place.text_document.uri.clone(), symbol }).ok();
        let item = |(rank, Candidate { name, kind, symbol }): (usize, Candidate)| CompletionItem {
            label: name.to_string(),
            kind: Some(kind),
            sort_text: Some(format!("{rank:03}")),
            text_edit: Some(TextEdit { range, new_text: name.into() }.into()),
            data: symbol.and_then(subject),
            ..CompletionItem::default()
        };
        let items = candidates.into_iter().take(MAX_COMPLETIONS).enumerate().map(item).collect();
        // Even a short list is no subset of the next one: `::` or `/` leads on to other names.
        Some(CompletionList { is_incomplete: true, items, ..CompletionList::default() })
    }

    pub fn document_completion(&mut self, mut item: CompletionItem) -> CompletionItem {
        let mut describe = || {
            let Subject { uri, symbol } = serde_json::from_value(item.data.clone()?).ok()?;
            self.resolver(&uri)?.1.describe(&symbol)
        };
        item.documentation = describe().map(|text| markdown(text).into());
        item
    }

    pub fn code_actions(&mut self, request: CodeActionParams) -> Vec<CodeAction> {
        let is_wanted = |kind: &CodeActionKind| matches!(kind, CodeActionKind::QuickFix | CodeActionKind::Empty);
        let path = path_of(&request.text_document.uri);
        let path = path.filter(|_| request.context.only.is_none_or(|kinds| kinds.iter().any(is_wanted)));
        let findings = path.and_then(|path| Findings::of(self, &path));
        findings.into_iter().flat_map(|findings| findings.actions(request.range)).collect_vec()
    }

    fn resolver(&mut self, uri: &Uri) -> Option<(&Self, Resolver<'_>)> {
        let path = path_of(uri)?;
        let (site, workspace) = self.site_of(&path).ok()?;
        Some((workspace, Resolver::new(site, &path)?))
    }

    fn cursor(&mut self, place: &TextDocumentPositionParams) -> Option<(&Self, Resolver<'_>, u32)> {
        let (workspace, resolver) = self.resolver(&place.text_document.uri)?;
        let offset = workspace.lines(&resolver.file.source).offset(place.position);
        Some((workspace, resolver, offset))
    }
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}
