//! A text that the editor has open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kukla_compiler::loader::normalize;
use kukla_compiler::source::Source;
use lsp_types::TextDocumentContentChangeEvent::{self, *};
use lsp_types::{TextDocumentItem, Uri};
use url::Url;

use super::positions::{BYTE_ORDER_MARK, Lines};

pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub version: i32,
    text: String,
    pub source: Arc<Source>,
}

impl Document {
    pub fn new(path: &Path, TextDocumentItem { uri, version, text, .. }: TextDocumentItem) -> Self {
        Self { uri, version, source: source(&path.to_string_lossy(), &text), text }
    }

    pub fn change(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        for change in changes {
            match change {
                TextDocumentContentChangeWholeDocument(whole) => self.text = whole.text,
                TextDocumentContentChangePartial(part) => {
                    let lines = self.lines();
                    let (start, end) = (lines.index(part.range.start), lines.index(part.range.end));
                    self.text.replace_range(start.min(end)..end.max(start), &part.text);
                }
            }
        }
        self.version = version;
        self.source = source(&self.source.path, &self.text);
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines::new(&self.text)
    }
}

fn source(path: &str, text: &str) -> Arc<Source> {
    Source::new(path, text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))
}

/// A text that has no name yet stands for a manifest in no site. Other schemes, such as an old revision's, get nothing.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let url = Url::parse(uri.as_ref()).ok()?;
    match url.scheme() {
        "file" => Some(normalize(&url.to_file_path().ok()?)).filter(|path| path.to_str().is_some()),
        "untitled" => Some(format!("/untitled/{}.pp", url.path().replace('/', "%2F")).into()),
        _ => None,
    }
}

pub fn uri_of(path: &Path) -> Option<Uri> {
    Some(Url::from_file_path(path).ok()?.as_str().into())
}
