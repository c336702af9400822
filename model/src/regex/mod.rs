//! Regular expressions with Ruby's meaning.
//!
//! A pattern is checked when it is made, and translated into an engine only when it is first matched.

mod cache;
mod class;
mod engine;
mod escape;
mod literal;
mod translate;

use std::ops::Range;
use std::sync::Arc;

use engine::Engines;
use translate::{Dialect, Shape, translate};

/// A Ruby regular expression. Cheap to clone.
#[derive(Clone)]
pub struct Regex(Arc<Pattern>);

struct Pattern {
    source: Box<str>,
    shape: Shape,
    /// A text without this has no match.
    required: Option<String>,
    engines: Engines,
}

/// The byte range of the whole match, then of each group that took part.
pub type Groups = Vec<Option<Range<usize>>>;

#[derive(Debug, thiserror::Error)]
#[error("regular expression /{pattern}/: {reason}")]
pub struct RegexError {
    pattern: String,
    reason: String,
}

impl Regex {
    pub fn new(source: &str) -> Result<Self, RegexError> {
        let (_, shape) = translate(source, Dialect::Ascii).map_err(|reason| failure(source, reason))?;
        Ok(Self(Arc::new(Pattern {
            source: source.into(),
            shape,
            required: literal::required(source),
            engines: Engines::default(),
        })))
    }

    /// Like `new`, for a pattern made from a string at run time: recent patterns keep their engines.
    pub fn cached(source: &str) -> Result<Self, RegexError> {
        cache::get(source)
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// Each named group with its number, in order. Ruby lets several groups share a name.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = (&str, usize)> {
        self.0.shape.names.iter().map(|(name, number)| (name.as_str(), *number))
    }

    /// The number of the group that `name` means in a match: the last of that name that took part.
    pub fn group_named(&self, name: &str, groups: &Groups) -> Option<usize> {
        let numbers = || self.names().rev().filter(|(known, _)| *known == name).map(|(_, number)| number);
        numbers().find(|&number| groups.get(number).is_some_and(Option::is_some)).or_else(|| numbers().next())
    }

    pub fn is_match(&self, text: &str) -> Result<bool, RegexError> {
        self.search(text).is_match()
    }

    /// The first match that starts at or after the byte offset `from`.
    pub fn captures_at(&self, text: &str, from: usize) -> Result<Option<Groups>, RegexError> {
        self.search(text).captures_at(from)
    }

    /// The matches that `scan` and `gsub` see. Unlike in Rust, an empty match may directly follow another match.
    pub fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Result<Groups, RegexError>> + 'a {
        let search = self.search(text);
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = search.captures_at(next.take()?).transpose()?;
            if let Ok([Some(whole), ..]) = found.as_deref() {
                let following = text[whole.end..].chars().next().map(|c| whole.end + c.len_utf8());
                next = if whole.is_empty() { following } else { Some(whole.end) };
            }
            Some(found)
        })
    }

    /// Prepares to search one text, perhaps many times.
    pub fn search<'a>(&'a self, text: &'a str) -> Search<'a> {
        let shape = &self.0.shape;
        let needs_full =
            shape.needs_backtracking || shape.minds_last_newline && text.ends_with('\n') || !text.is_ascii();
        Search { pattern: &self.0, text, dialect: if needs_full { Dialect::Full } else { Dialect::Ascii } }
    }
}

/// A pattern and a text, with the engine that suits them.
pub struct Search<'a> {
    pattern: &'a Pattern,
    text: &'a str,
    dialect: Dialect,
}

/// The pattern that matches exactly this text, as `Regexp.escape` writes it.
pub fn escape(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => pattern.push_str("\\n"),
            '\t' => pattern.push_str("\\t"),
            '\r' => pattern.push_str("\\r"),
            '\x0c' => pattern.push_str("\\f"),
            '\x0b' => pattern.push_str("\\v"),
            _ if "[]{}()|-*.\\?+^$# ".contains(c) => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

impl std::fmt::Debug for Regex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "/{}/", self.source())
    }
}

fn failure(pattern: &str, reason: impl ToString) -> RegexError {
    RegexError { pattern: pattern.into(), reason: reason.to_string() }
}
