//! Regular expressions with Ruby's meaning.

use std::ops::Range;
use std::sync::Arc;

/// A Ruby regular expression. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Regex(Arc<(Box<str>, fancy_regex::Regex)>);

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
        let engine = fancy_regex::RegexBuilder::new(source).oniguruma_mode(true).multi_line(true).build();
        Ok(Self(Arc::new((source.into(), engine.map_err(|error| failure(source, &error))?))))
    }

    pub fn source(&self) -> &str {
        &self.0.0
    }

    pub fn is_match(&self, text: &str) -> Result<bool, RegexError> {
        self.0.1.is_match(text).map_err(|error| failure(self.source(), &error))
    }

    /// The first match that starts at or after the byte offset `from`.
    pub fn captures_at(&self, text: &str, from: usize) -> Result<Option<Groups>, RegexError> {
        let found = self.0.1.captures_from_pos(text, from).map_err(|error| failure(self.source(), &error))?;
        Ok(found.map(|groups| groups.iter().map(|group| group.map(|group| group.range())).collect()))
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

fn failure(pattern: &str, error: &fancy_regex::Error) -> RegexError {
    RegexError { pattern: pattern.into(), reason: error.to_string() }
}
