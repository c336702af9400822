//! Puppet 3's grammar, by recursive descent. It never backtracks.
//!
//! The grammar is much narrower than later ones: each place takes only some kinds of value. Its faults are named
//! by the rules of `grammar.pest`, so that both parsers explain them in the same words.

mod control;
mod definitions;
mod expressions;
mod lexer;
mod resources;
mod statements;
mod values;

use std::sync::Arc;

use kukla_model::Str;

use super::ast::{Expr, ExprKind, Program};
use super::faults::{self, Fault, MAX_DEPTH, MAX_NESTING, Stop};
use super::{Checked, Rule};
use crate::Error;
use crate::source::{Source, Span};
use lexer::{Kind, Token};
use statements::Place;

type Result<T> = std::result::Result<T, Stop>;

struct Parser<'a> {
    source: &'a Arc<Source>,
    tokens: Vec<Token<'a>>,
    next: usize,
    /// Collects the definitions.
    program: Program,
    faults: Vec<Error>,
    /// The constructs that are open, outermost first, each with its start.
    open: Vec<(Rule, usize)>,
    /// How deep the innermost open construct's tree is so far.
    height: usize,
    /// The names of the enclosing classes, as written.
    namespace: Str,
}

/// `code` is the source's text, in which parts may be blanked out.
pub(super) fn program(source: &Arc<Source>, code: &str) -> Result<Checked<Program>> {
    let mut parser = Parser {
        source,
        tokens: lexer::tokens(code),
        next: 0,
        program: Program::empty(source),
        faults: Vec::new(),
        open: vec![(Rule::manifest, 0)],
        height: 0,
        namespace: Str::new(),
    };
    let body = parser.statements(Place::Definitions)?;
    if parser.peek().kind != Kind::End {
        return Err(parser.expected(Rule::no_statement));
    }
    Ok(Checked::new(Program { body, ..parser.program }, parser.faults))
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn peek_second(&self) -> Token<'a> {
        self.tokens[(self.next + 1).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    fn is_at(&self, spelling: &str) -> bool {
        self.peek().is(spelling)
    }

    fn eat(&mut self, spelling: &str) -> bool {
        let is_there = self.is_at(spelling);
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, spelling: &str, fault: Rule) -> Result<()> {
        if self.eat(spelling) { Ok(()) } else { Err(self.expected(fault)) }
    }

    /// From `first` to the last token that was taken.
    fn span_from(&self, first: Span) -> Span {
        first.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    fn finish(&self, first: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(first) }
    }

    /// Reads a construct that starts at the next token.
    fn within<T>(&mut self, construct: Rule, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // Each level is a bracket, and the statement or expression inside it.
        if self.open.len() > 2 * MAX_NESTING + 2 {
            return Err(self.expected(Rule::too_deep));
        }
        self.open.push((construct, self.peek().span.start as usize));
        let outer_height = std::mem::take(&mut self.height);
        let found = read(self)?;
        self.height = outer_height.max(self.height + 1);
        self.open.pop();
        Ok(found)
    }

    /// Reads what stands between the next token, which is an opening bracket, and its partner.
    fn bracketed<T>(&mut self, construct: Rule, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within(construct, |parser| {
            let (closing, fault) = match parser.advance().text {
                "(" => (")", Rule::no_paren),
                "[" => ("]", Rule::no_bracket),
                "<|" => ("|>", Rule::no_query_end),
                "<<|" => ("|>>", Rule::no_query_end),
                _ => ("}", Rule::no_brace),
            };
            let found = read(parser)?;
            parser.expect(closing, fault)?;
            Ok(found)
        })
    }

    fn braced<T>(&mut self, construct: Rule, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.is_at("{") { self.bracketed(construct, read) } else { Err(self.expected(Rule::no_block)) }
    }

    /// Counts one more link of a chain such as `a + b + c`.
    fn lengthen_chain(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_DEPTH {
            let error = faults::long_chain(self.source.at(self.peek().span));
            return Err(self.fault(Rule::too_deep).stop_with(error));
        }
        Ok(())
    }

    #[cold]
    fn expected(&self, rule: Rule) -> Stop {
        let (fault, token) = (self.fault(rule), self.peek());
        if fault.innermost() == Some(Rule::hash) && matches!(token.kind, Kind::StringMiddle | Kind::StringEnd) {
            let error = self.error(token.span, "in Puppet 3, the first `}` ends an interpolation");
            return fault.stop_with(error.note("a variable can hold this value instead"));
        }
        fault.stop()
    }

    fn fault(&self, rule: Rule) -> Fault<'a> {
        let offset = self.peek().span.start as usize;
        let mut strings = self.tokens[..self.next]
            .iter()
            .filter(|token| matches!(token.kind, Kind::SingleQuoted | Kind::DoubleQuoted | Kind::StringEnd));
        let runaway = strings.find(|string| faults::is_runaway(&self.source.text, string.span.range()));
        let runaway_string = runaway.map(|string| string.span.start as usize);
        let mut fault = Fault { source: self.source, rule, offset, open: self.open.clone(), runaway_string };
        if self.peek().kind == Kind::UnclosedString {
            fault.rule = Rule::no_quote;
            fault.open.push((Rule::double_quoted, offset));
        }
        fault
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Error {
        Error::new(message).at(self.source.at(span))
    }
}
