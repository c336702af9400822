//! The engines behind a pattern, each built when it is first needed.
//!
//! Nearly all texts are ASCII, and nearly all patterns are matched a few times only. So a pattern starts with a
//! byte-wise NFA, which is quick to build, and earns a lazy DFA once it proves hot. Look-around, back-references and
//! other text go to fancy-regex.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regex_automata::util::syntax;
use regex_automata::{Input, meta};

use super::translate::{Dialect, translate};
use super::{Groups, RegexError, Search, failure};

/// How often one match may backtrack before it is given up.
const BACKTRACK_LIMIT: usize = 10_000_000;

/// How many bytes a pattern searches before the faster engine pays for its building.
const HOT_BYTES: usize = 8192;

/// What a search costs before it reads a byte, in bytes.
const SEARCH_OVERHEAD: usize = 32;

type Lazy<T> = OnceLock<Result<T, String>>;

#[derive(Default)]
pub(super) struct Engines {
    searched: AtomicUsize,
    cold: Lazy<meta::Regex>,
    hot: Lazy<meta::Regex>,
    full: Lazy<Box<fancy_regex::Regex>>,
}

impl Search<'_> {
    pub fn is_match(&self) -> Result<bool, RegexError> {
        match self.dialect {
            _ if self.lacks_required() => Ok(false),
            Dialect::Ascii => Ok(self.ascii_engine()?.is_match(self.text)),
            Dialect::Full => self.full_engine()?.is_match(self.text).map_err(|error| self.failure(error)),
        }
    }

    /// The first match that starts at or after the byte offset `from`.
    pub fn captures_at(&self, from: usize) -> Result<Option<Groups>, RegexError> {
        if !self.text.is_char_boundary(from) || from == 0 && self.lacks_required() {
            return Ok(None);
        }
        if self.dialect == Dialect::Full || self.pattern.shape.repeats_nothing {
            let found = self.full_engine()?.captures_from_pos(self.text, from).map_err(|error| self.failure(error))?;
            return Ok(found.map(|found| self.groups(|number| Some(found.get(number)?.range()))));
        }
        let engine = self.ascii_engine()?;
        let mut found = engine.create_captures();
        engine.search_captures(&Input::new(self.text).range(from..), &mut found);
        Ok(found.is_match().then(|| self.groups(|number| Some(found.get_group(number)?.range()))))
    }

    fn lacks_required(&self) -> bool {
        self.pattern.required.as_ref().is_some_and(|required| !self.text.contains(required.as_str()))
    }

    /// The engines drop a last group that can never match, and Ruby does not.
    fn groups(&self, group: impl Fn(usize) -> Option<std::ops::Range<usize>>) -> Groups {
        (0..=self.pattern.shape.groups).map(group).collect()
    }

    fn ascii_engine(&self) -> Result<&meta::Regex, RegexError> {
        let Engines { searched, cold, hot, .. } = &self.pattern.engines;
        let cost = self.text.len() + SEARCH_OVERHEAD;
        let is_hot = hot.get().is_some() || searched.fetch_add(cost, Relaxed) + cost > HOT_BYTES;
        self.built(if is_hot { hot } else { cold }, Dialect::Ascii, |pattern| {
            let config = meta::Config::new().utf8_empty(false).dfa(false);
            let config = config.hybrid(is_hot).onepass(is_hot).auto_prefilter(is_hot);
            let syntax = syntax::Config::new().unicode(false).utf8(false);
            meta::Builder::new().configure(config).syntax(syntax).build(pattern).map_err(|error| error.to_string())
        })
    }

    fn full_engine(&self) -> Result<&fancy_regex::Regex, RegexError> {
        let engine = self.built(&self.pattern.engines.full, Dialect::Full, |pattern| {
            let mut builder = fancy_regex::RegexBuilder::new(pattern);
            builder.oniguruma_mode(true).backtrack_limit(BACKTRACK_LIMIT);
            builder.build().map(Box::new).map_err(|error| format!("is not supported ({error})"))
        });
        engine.map(|engine| &**engine)
    }

    fn built<'e, T>(
        &self,
        engine: &'e Lazy<T>,
        dialect: Dialect,
        build: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<&'e T, RegexError> {
        let engine = engine.get_or_init(|| build(&translate(&self.pattern.source, dialect)?.0));
        engine.as_ref().map_err(|reason| self.failure(reason))
    }

    fn failure(&self, reason: impl ToString) -> RegexError {
        failure(&self.pattern.source, reason)
    }
}
