//! Source text, and places in it.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use kukla_model::Str;

/// The text of a manifest, template or data file.
#[derive(Debug)]
pub struct Source {
    /// The absolute path, or a description where the text comes from no file.
    pub path: Str,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

/// A span together with its source.
#[derive(Clone, Debug)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Source {
    pub fn new(path: impl Into<Str>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn at(self: &Arc<Self>, span: Span) -> Location {
        Location { source: Arc::clone(self), span }
    }

    /// The line, counted from 1, that holds a byte offset.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset) as u32
    }

    /// The column in characters, counted from 1.
    pub fn column(&self, offset: u32) -> u32 {
        let start = self.line_span(self.line(offset)).start;
        self.text.get(start as usize..offset as usize).map_or(0, |text| text.chars().count()) as u32 + 1
    }

    /// The span of a line, counted from 1, without its line end.
    pub fn line_span(&self, line: u32) -> Span {
        let length = self.text.len() as u32;
        let starts = self.line_starts();
        let start = starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(length);
        Span { start, end: starts.get(line.max(1) as usize).map_or(length, |next| next - 1) }
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        })
    }
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Location {
    pub fn line(&self) -> u32 {
        self.source.line(self.span.start)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.path, self.line())
    }
}

pub fn relative(path: &str, root: &Path) -> String {
    Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)).display().to_string()
}

/// `manifests/site.pp:4`
pub fn place(location: &Location, root: &Path) -> String {
    format!("{}:{}", relative(&location.source.path, root), location.line())
}
