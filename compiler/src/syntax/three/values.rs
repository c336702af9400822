//! The values that need no operator: words, strings, variables, references, calls, arrays and hashes.

use kukla_model::regex::Regex;
use kukla_model::{Map, Str, Value};

use super::lexer::{Kind, Token};
use super::{Parser, Result};
use crate::Error;
use crate::source::Span;
use crate::syntax::Rule;
use crate::syntax::ast::{Access, Call, Expr, ExprKind};
use crate::syntax::escapes::unescape_as_three;

/// How something is written, which decides where it may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Capitalised or not.
    Word,
    Text,
    /// `true`, `false` or `undef`.
    Constant,
    /// `default` or a regex.
    Pattern,
    Variable,
    /// `$a[1]`
    Element,
    /// `$a[1][2]`
    NestedElement,
    Reference,
    Call,
    Array,
    Selector,
    /// A resource, a collector or a `case`.
    Statement,
}

/// What a selector can test, and what an option can be.
const COMPARABLE: &[Shape] =
    &[Shape::Word, Shape::Text, Shape::Constant, Shape::Pattern, Shape::Variable, Shape::Element, Shape::Call];

pub(super) struct List {
    pub items: Vec<Expr>,
    pub ends_with_comma: bool,
}

impl Parser<'_> {
    pub(super) fn value(&mut self) -> Result<Expr> {
        use Shape::*;
        let shapes = [Word, Text, Constant, Variable, Element, NestedElement, Reference, Call, Array, Selector];
        Ok(self.value_among(&shapes, Rule::no_value)?.0)
    }

    pub(super) fn option(&mut self) -> Result<Expr> {
        Ok(self.value_among(COMPARABLE, Rule::no_option)?.0)
    }

    pub(super) fn value_among(&mut self, shapes: &[Shape], fault: Rule) -> Result<(Expr, Shape)> {
        let first = self.next;
        let (value, shape) = self.simple_value()?;
        if self.is_at("?") && COMPARABLE.contains(&shape) && shapes.contains(&Shape::Selector) {
            return Ok((self.selector(value)?, Shape::Selector));
        }
        if !shapes.contains(&shape) {
            self.next = first;
            return Err(self.expected(fault));
        }
        Ok((value, shape))
    }

    /// Any value but a selector.
    pub(super) fn simple_value(&mut self) -> Result<(Expr, Shape)> {
        let (first, second) = (self.peek(), self.peek_second());
        let (kind, shape) = match first.kind {
            Kind::Variable => return self.variable(),
            Kind::StringStart => (self.within(Rule::double_quoted, Self::interpolation)?, Shape::Text),
            Kind::Name if second.is("(") => {
                self.advance();
                (call(first.text, first.span, self.closed_list(Rule::arguments)?), Shape::Call)
            }
            Kind::Name | Kind::TypeName if second.is("[") => {
                self.advance();
                (access(type_name(first), self.closed_list(Rule::index)?), Shape::Reference)
            }
            _ if first.is("[") => (ExprKind::Array(self.list(Rule::array)?.items), Shape::Array),
            _ => self.single_token()?,
        };
        Ok((self.finish(first.span, kind), shape))
    }

    fn single_token(&mut self) -> Result<(ExprKind, Shape)> {
        let token = self.peek();
        let found = match token.kind {
            Kind::Name => (ExprKind::Word(token.text.into()), Shape::Word),
            Kind::TypeName => (type_name(token).kind, Shape::Word),
            Kind::SingleQuoted | Kind::DoubleQuoted => (ExprKind::Literal(text(token).into()), Shape::Text),
            Kind::Regex => (ExprKind::Literal(self.regex(token).map(Value::from).unwrap_or_default()), Shape::Pattern),
            _ if token.is("default") => (ExprKind::Literal(Value::Default), Shape::Pattern),
            _ if token.is("undef") => (ExprKind::Literal(Value::Undef), Shape::Constant),
            _ if token.is("true") || token.is("false") => (ExprKind::Literal(token.is("true").into()), Shape::Constant),
            _ => return Err(self.expected(Rule::no_value)),
        };
        self.advance();
        Ok(found)
    }

    pub(super) fn regex(&mut self, token: Token) -> Option<Regex> {
        let regex = Regex::new(&token.text.replace("\\/", "/"));
        regex.map_err(|error| self.faults.push(Error::from(error).at(self.source.at(token.span)))).ok()
    }

    fn variable(&mut self) -> Result<(Expr, Shape)> {
        let name = self.advance();
        let kind = if name.text.bytes().all(|byte| byte.is_ascii_digit()) {
            ExprKind::MatchGroup(name.text.parse().unwrap_or(usize::MAX))
        } else {
            ExprKind::Variable(name.text.into())
        };
        let mut value = Expr { kind, span: name.span };
        let mut shape = Shape::Variable;
        while self.is_at("[") {
            self.lengthen_chain()?;
            let key = self.bracketed(Rule::index, Self::expression)?;
            value = self.finish(name.span, access(value, vec![key]));
            shape = if shape == Shape::Variable { Shape::Element } else { Shape::NestedElement };
        }
        Ok((value, shape))
    }

    fn interpolation(&mut self) -> Result<ExprKind> {
        let mut pieces = Vec::new();
        loop {
            let piece = self.advance();
            if !piece.text.is_empty() {
                pieces.push(Expr { kind: ExprKind::Literal(text(piece).into()), span: piece.span });
            }
            if piece.kind == Kind::StringEnd {
                return Ok(ExprKind::Interpolation(pieces));
            }
            pieces.push(self.expression()?);
            if !matches!(self.peek().kind, Kind::StringMiddle | Kind::StringEnd) {
                return Err(self.expected(Rule::no_brace));
            }
        }
    }

    /// Expressions in brackets or parentheses. `=>` separates them as a comma does.
    pub(super) fn list(&mut self, construct: Rule) -> Result<List> {
        self.bracketed(construct, |parser| {
            let is_at_end = |parser: &Self| parser.is_at("]") || parser.is_at(")");
            let mut list = List { items: Vec::new(), ends_with_comma: false };
            let mut has_more = !is_at_end(parser);
            while has_more {
                list.items.push(parser.expression()?);
                let has_comma = parser.eat(",");
                list.ends_with_comma = has_comma && is_at_end(parser);
                has_more = if has_comma { !list.ends_with_comma } else { parser.eat("=>") };
            }
            Ok(list)
        })
    }

    /// The arguments of a call that gives a value, or the titles of a reference, of which there must be one.
    fn closed_list(&mut self, construct: Rule) -> Result<Vec<Expr>> {
        let list = self.list(construct)?;
        if list.ends_with_comma || (list.items.is_empty() && construct == Rule::index) {
            self.next -= 1;
            return Err(self.expected(Rule::no_value));
        }
        Ok(list.items)
    }

    /// A bare key that comes twice keeps its first place and its last value. The other value is never evaluated.
    pub(super) fn hash(&mut self) -> Result<ExprKind> {
        let mut entries: Vec<(Expr, Expr)> = Vec::new();
        let mut places: Map<&str, usize> = Map::default();
        while !self.is_at("}") {
            let first = self.peek();
            let key = match first.kind {
                Kind::Name => Expr { kind: self.single_token()?.0, span: first.span },
                Kind::SingleQuoted | Kind::DoubleQuoted | Kind::StringStart => self.simple_value()?.0,
                _ => return Err(self.expected(Rule::no_key)),
            };
            self.expect("=>", Rule::no_rocket)?;
            let value = self.expression()?;
            let end = entries.len();
            let place = if first.kind == Kind::Name { *places.entry(first.text).or_insert(end) } else { end };
            match entries.get_mut(place) {
                Some(entry) => entry.1 = value,
                None => entries.push((key, value)),
            }
            if !self.eat(",") {
                break;
            }
        }
        Ok(ExprKind::Hash(entries))
    }
}

/// In single quotes only `\'` is an escape: `\\` stays two backslashes.
pub(super) fn text(token: Token) -> Str {
    unescape_as_three(token.text, if token.kind == Kind::SingleQuoted { "'" } else { "\\$'\"rnts\n" })
}

pub(super) fn type_name(token: Token) -> Expr {
    Expr { kind: ExprKind::TypeName(token.text.into()), span: token.span }
}

pub(super) fn access(target: Expr, keys: Vec<Expr>) -> ExprKind {
    ExprKind::Access(Box::new(Access { target, keys }))
}

pub(super) fn call(name: &str, name_span: Span, arguments: Vec<Expr>) -> ExprKind {
    ExprKind::Call(Box::new(Call { name: name.into(), name_span, arguments, lambda: None }))
}
