//! Runs the grammar, and turns the first `no_...` rule that matched into an error.

use std::ops::Range;
use std::sync::Arc;

use pest::{Parser, Token};

use super::ast::Attribute;
use super::grammar::Grammar;
use super::{Pair, Pairs, Rule, hints};
use crate::source::{Location, Source, Span};
use crate::{Error, Result};

/// The grammar's `enter` rule enforces this.
pub(super) const MAX_NESTING: usize = 500;
/// A chain such as `a + b + c` makes a tree as deep as it is long, and all that walks a tree recurses.
pub(super) const MAX_DEPTH: usize = 3000;

pub(super) const NO_EFFECT: &str = "this has no effect: its value is never used";
pub(super) const MISPLACED_DEFINITION: &str = "this can be defined only at the top of a file or directly in a class";
pub(super) const INTERPOLATED_IMPORT: &str = "an import cannot interpolate: files are read before any variable is set";

/// A syntax error, and the statements that it spoils.
pub(super) struct Stop {
    pub error: Error,
    /// Where the parser gave up.
    pub offset: usize,
    /// The start of the innermost statement.
    pub statement: usize,
    /// The start of the statement or definition at the top of the file.
    pub outermost: usize,
}

impl Stop {
    /// `statements` has the start of each that is open, outermost first.
    pub fn new(error: Error, offset: usize, statements: &[usize]) -> Self {
        let start = |statement: Option<&usize>| statement.copied().unwrap_or(offset);
        Self { error, offset, statement: start(statements.last()), outermost: start(statements.first()) }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        stop.error
    }
}

/// Where the grammar gave up. Offsets are into the source.
pub(super) struct Fault<'a> {
    pub source: &'a Arc<Source>,
    pub rule: Rule,
    pub offset: usize,
    /// The constructs that were open, outermost first, each with its start.
    pub open: Vec<(Rule, usize)>,
    /// The start of the first string that seems to have lost its closing quote.
    pub runaway_string: Option<usize>,
}

/// Matches `code`, which stands at the offset `base` of the source.
pub(super) fn recognise<'a>(source: &Arc<Source>, rule: Rule, code: &'a str, base: usize) -> Result<Pair<'a>, Stop> {
    let unreadable = |reason: &str| {
        Stop::new(Error::new(format!("cannot parse: {reason}")).at(source.at(Span::new(base, base))), base, &[])
    };
    let mut pairs = Grammar::parse(rule, code).map_err(|error| unreadable(&error.variant.message()))?;
    if pairs.clone().tokens().any(|token| matches!(token, Token::End { rule, .. } if expectation(rule).is_some())) {
        return Err(Fault::find(source, pairs, base).stop());
    }
    pairs.next().ok_or_else(|| unreadable("nothing matched"))
}

fn expectation(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::no_arrow => "an arrow such as `->`",
        Rule::no_comparison => "a comparison such as `tag == 'web'`",
        Rule::no_key => "a key, which is a word or a string",
        Rule::no_option => "an option, such as a string, a regex or `default`",
        Rule::no_regex => "a regex",
        Rule::no_resource => "a resource",
        Rule::no_title => "a title, such as a string or a variable",
        Rule::no_block => "`{`",
        Rule::no_brace => "`}`",
        Rule::no_bracket => "`,` or `]`",
        Rule::no_capital => "a capital letter after `::` in a type's name",
        Rule::no_colon => "`:`",
        Rule::no_equals => "`=`",
        Rule::no_host => "a node's name, a regex or `default`",
        Rule::no_name => "a name",
        Rule::no_parameter => "a parameter such as `$name`",
        Rule::no_paren => "`,` or `)`",
        Rule::no_pattern => "a file pattern in quotes",
        Rule::no_pipe => "`,` or `|`",
        Rule::no_query_end => "the end of the query",
        Rule::no_quote | Rule::unclosed_quote => "a closing quote",
        Rule::no_rocket => "`=>`",
        Rule::no_statement => "a statement",
        Rule::no_tag_end => "`%>`",
        Rule::no_title_colon => "`:` after the title",
        Rule::no_type => "a type",
        Rule::no_value => "a value",
        Rule::too_deep => "less nesting",
        _ => return None,
    })
}

impl<'a> Fault<'a> {
    fn find(source: &'a Arc<Source>, pairs: Pairs, base: usize) -> Self {
        let mut fault = Self { source, rule: Rule::no_value, offset: base, open: Vec::new(), runaway_string: None };
        for token in pairs.tokens() {
            match token {
                Token::Start { rule, pos } if expectation(rule).is_some() => {
                    return Self { rule, offset: base + pos.pos(), ..fault };
                }
                Token::Start { rule, pos } => fault.open.push((rule, base + pos.pos())),
                Token::End { pos, .. } => {
                    if let Some((Rule::single_quoted | Rule::double_quoted, start)) = fault.open.pop()
                        && is_runaway(&source.text, start..base + pos.pos())
                    {
                        fault.runaway_string.get_or_insert(start);
                    }
                }
            }
        }
        fault
    }

    pub fn stop(&self) -> Stop {
        self.stop_with(self.explain())
    }

    pub fn stop_with(&self, error: Error) -> Stop {
        let holders =
            self.open.iter().enumerate().filter(|(_, (rule, _))| matches!(rule, Rule::manifest | Rule::block));
        let statements = holders.map(|(index, _)| self.open.get(index + 1).map_or(self.offset, |(_, start)| *start));
        Stop::new(error, self.offset, &statements.collect::<Vec<_>>())
    }

    fn explain(&self) -> Error {
        if self.rule == Rule::too_deep {
            return self.error(format!("this is nested more than {MAX_NESTING} levels deep"), self.offset);
        }
        if self.rest().starts_with("/*") {
            return self.error("this comment is never closed with `*/`".into(), self.offset);
        }
        let error = self.unclosed().unwrap_or_else(|| self.unexpected());
        match self.runaway_string {
            Some(start) => {
                let blamed = self.error("this string seems to lack its closing quote".into(), start);
                error.location.iter().fold(blamed, |blamed, at| blamed.related(at.clone(), &error.message))
            }
            None => error,
        }
    }

    /// At the end of the file, the fault is with whatever is still open.
    fn unclosed(&self) -> Option<Error> {
        if matches!(self.rule, Rule::no_quote | Rule::unclosed_quote) {
            return Some(self.error("this string is never closed".into(), self.open.last()?.1));
        }
        let &(_, start) = self.open.iter().rfind(|(rule, _)| is_bracketed(*rule))?;
        let message = format!("this `{}` is never closed", token(self.text_from(start)));
        self.rest().is_empty().then(|| self.error(message, start))
    }

    fn unexpected(&self) -> Error {
        let expected = match (self.rule, self.innermost()) {
            (Rule::no_brace, Some(Rule::hash | Rule::resource_bodies | Rule::selector | Rule::collector)) => {
                "`,` or `}`"
            }
            (Rule::no_brace, Some(Rule::block)) => "a statement or `}`",
            (Rule::no_paren, Some(Rule::group)) => "`)`",
            _ => expectation(self.rule).unwrap_or_default(),
        };
        let found = match token(self.rest()) {
            "" => "the end of the file".to_owned(),
            quote @ ("'" | "\"") => format!("a string ({quote})"),
            other => format!("`{}`", other.escape_debug()),
        };
        let mut error = self.error(format!("expected {expected}, found {found}"), self.offset);
        error.help = hints::for_fault(self);
        error
    }

    pub fn innermost(&self) -> Option<Rule> {
        self.open.last().map(|(rule, _)| *rule)
    }

    pub fn rest(&self) -> &'a str {
        self.text_from(self.offset)
    }

    pub fn text_from(&self, offset: usize) -> &'a str {
        self.source.text.get(offset..).unwrap_or_default()
    }

    fn error(&self, message: String, offset: usize) -> Error {
        Error::new(message).at(self.source.at(Span::new(offset, offset + token(self.text_from(offset)).len())))
    }
}

/// A string that lost its closing quote runs on to the next string's opening one, so that text touches its end.
pub(super) fn is_runaway(text: &str, string: Range<usize>) -> bool {
    let after = text.get(string.end..).and_then(|rest| rest.chars().next());
    after.is_some_and(|after| !after.is_whitespace() && !",:;)]}".contains(after))
        && text.get(string).is_some_and(|string| string.contains('\n'))
}

fn is_bracketed(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, block | hash | array | group | index | arguments | options | resource_bodies | embedded)
}

/// The token that `text` starts with, near enough for a message.
pub(super) fn token(text: &str) -> &str {
    const SYMBOLS: [&str; 12] = ["${", "=>", "+>", "->", "~>", "==", "<%=", "<%", "-%>", "%>", "|>", "::"];
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || "_$".contains(character);
    let word = text.find(|character| !is_in_word(character)).unwrap_or(text.len()).min(80);
    let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)).map(|symbol| symbol.len());
    &text[..text.ceil_char_boundary(symbol.unwrap_or(word.max(1)).min(text.len()))]
}

pub(super) fn long_chain(location: Location) -> Error {
    let error = Error::new(format!("this chains more than {MAX_DEPTH} operators, operands or branches"));
    error.at(location).help("split it into several statements")
}

pub(super) fn no_title(type_name: &str, location: Location) -> Error {
    let defaults = kukla_model::catalog::capitalize_segments(type_name);
    let help = format!("write `{type_name} {{ 'title': ... }}`, or `{defaults} {{ ... }}` to set defaults");
    Error::new(format!("this `{type_name}` has no title")).at(location).help(help)
}

/// For the attributes of a declaration or of defaults.
pub(super) fn appends(attributes: &[Attribute], source: &Arc<Source>) -> impl Iterator<Item = Error> {
    attributes.iter().filter(|attribute| attribute.appends).map(|attribute| {
        Error::new("`+>` works only in an override or a collector").at(source.at(attribute.span)).help("write `=>`")
    })
}

pub(super) fn node_name(name: &str, location: Location) -> Option<Error> {
    if name.chars().all(|character| character.is_ascii_alphanumeric() || "_-.".contains(character)) {
        return None;
    }
    let error = Error::new("a node's name has only letters, digits, `_`, `-` and `.`").at(location);
    Some(error.help("to match several nodes, write a regex such as `/^web\\d+/`"))
}
