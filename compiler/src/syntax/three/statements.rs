//! Statements: assignments, calls and chains of arrows.

use super::lexer::Kind;
use super::values::{Shape, access, call, type_name};
use super::{Parser, Result};
use crate::source::Span;
use crate::syntax::Rule;
use crate::syntax::ast::{Assign, Block, Expr, ExprKind, Relationship};

/// Whether a list of statements may hold definitions, as a file and a class may.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Definitions,
    Statements,
}

impl Parser<'_> {
    pub(super) fn block(&mut self, place: Place) -> Result<Block> {
        self.braced(Rule::block, |parser| parser.statements(place))
    }

    pub(super) fn statements(&mut self, place: Place) -> Result<Block> {
        let mut block = Vec::new();
        while !self.is_at("}") && self.peek().kind != Kind::End {
            if self.is_at_definition() {
                self.within(Rule::class, |parser| parser.definition(place))?;
            } else if self.is_at("import") {
                self.within(Rule::import, Self::imports)?;
            } else {
                block.push(self.within(Rule::assignment, Self::statement)?);
            }
        }
        Ok(block)
    }

    fn statement(&mut self) -> Result<Expr> {
        let (first, second) = (self.peek(), self.peek_second());
        match first.kind {
            _ if first.is("if") => self.conditional(),
            _ if first.is("unless") => self.unless(),
            _ if first.is("@") => self.marked_resource(),
            Kind::Variable if second.is("=") || second.is("+=") => {
                if second.is("=") && first.text.contains("::") {
                    let error = self.error(first.span, "cannot assign to a variable of another scope");
                    self.faults.push(error.help("assign to a name without `::`"));
                }
                let (target, _) = self.simple_value()?;
                self.assignment(target)
            }
            Kind::Name if second.is("(") => self.call_with_parentheses(),
            Kind::Name if second.is("[") => self.name_and_brackets(),
            Kind::Name if !second.is("{") && !second.is("?") => {
                self.advance();
                let arguments = vec![self.value()?];
                self.call_without_parentheses(first.text, first.span, arguments)
            }
            Kind::Symbol => Err(self.expected(Rule::no_statement)),
            _ if first.is("else") || first.is("elsif") => Err(self.expected(Rule::no_statement)),
            _ => {
                let (side, shape) = self.side()?;
                self.statement_from(side, shape)
            }
        }
    }

    fn statement_from(&mut self, start: Expr, shape: Shape) -> Result<Expr> {
        match shape {
            Shape::Element if self.is_at("=") => self.assignment(start),
            Shape::Reference if self.is_at("{") => self.resource_override(start),
            Shape::Statement => self.arrows(start),
            _ if self.is_at_arrow() => self.arrows(start),
            Shape::Variable | Shape::Element => Err(self.expected(Rule::no_equals)),
            _ => Err(self.expected(Rule::no_arrow)),
        }
    }

    fn assignment(&mut self, target: Expr) -> Result<Expr> {
        let appends = self.advance().is("+=");
        let value = self.expression()?;
        Ok(self.finish(target.span, ExprKind::Assign(Box::new(Assign { target, appends, value }))))
    }

    /// Only a call that is a statement may end with a comma.
    fn call_with_parentheses(&mut self) -> Result<Expr> {
        let name = self.advance();
        let list = self.list(Rule::arguments)?;
        let call = self.finish(name.span, call(name.text, name.span, list.items));
        if list.ends_with_comma || !self.is_at("?") {
            return Ok(call);
        }
        let selector = self.selector(call)?;
        self.statement_from(selector, Shape::Selector)
    }

    /// `file['a'] { ... }` starts with a reference, and `include ['a']` is a call.
    fn name_and_brackets(&mut self) -> Result<Expr> {
        let name = self.advance();
        let bracket = self.peek().span;
        let list = self.list(Rule::array)?;
        if !list.items.is_empty() && !list.ends_with_comma && (self.is_at("{") || self.is_at_arrow()) {
            let reference = self.finish(name.span, access(type_name(name), list.items));
            return self.statement_from(reference, Shape::Reference);
        }
        let arguments = vec![self.finish(bracket, ExprKind::Array(list.items))];
        self.call_without_parentheses(name.text, name.span, arguments)
    }

    fn call_without_parentheses(&mut self, name: &str, span: Span, mut arguments: Vec<Expr>) -> Result<Expr> {
        while self.eat(",") {
            arguments.push(self.value()?);
        }
        Ok(self.finish(span, call(name, span, arguments)))
    }

    fn is_at_arrow(&self) -> bool {
        ["->", "~>", "<-", "<~"].iter().any(|arrow| self.is_at(arrow))
    }

    fn arrows(&mut self, mut left: Expr) -> Result<Expr> {
        while self.is_at_arrow() {
            self.lengthen_chain()?;
            let arrow = self.advance();
            let (right, _) = self.within(Rule::expression, Self::side)?;
            let (leftward, notifies) = (arrow.text.starts_with('<'), arrow.text.contains('~'));
            let first = left.span;
            let relationship = Relationship { left, right, leftward, notifies, operator_span: arrow.span };
            left = self.finish(first, ExprKind::Relationship(Box::new(relationship)));
        }
        Ok(left)
    }

    /// What may stand beside an arrow.
    fn side(&mut self) -> Result<(Expr, Shape)> {
        let (first, second) = (self.peek(), self.peek_second());
        let statement = match first.kind {
            _ if first.is("case") => self.case()?,
            _ if self.is_at_resource() => self.resource()?,
            Kind::TypeName if second.is("<|") || second.is("<<|") => self.collector()?,
            _ => {
                use Shape::*;
                let shapes = [Reference, Variable, Text, Selector, Element, NestedElement];
                return self.value_among(&shapes, Rule::no_resource);
            }
        };
        Ok((statement, Shape::Statement))
    }
}
