//! Lists of statements, and calls without parentheses.

use super::{Builder, Parts};
use crate::Result;
use crate::source::Span;
use crate::syntax::ast::{Block, Expr, ExprKind};
use crate::syntax::{Pair, Pairs, Rule};

/// What a list of statements belongs to, which decides what may be defined in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Top,
    Class,
    /// The body of a defined type or a node.
    Declaration,
    Nested,
}

/// Whether a function may be called without parentheses.
pub(super) fn is_statement_function(name: &str) -> bool {
    matches!(name, "include" | "contain" | "require" | "realize" | "tag" | "fail" | "break" | "next" | "return")
        || matches!(name, "debug" | "info" | "notice" | "warning" | "err")
}

impl Builder<'_> {
    pub(super) fn block(&mut self, pair: Pair) -> Result<Block> {
        self.statements(pair.into_inner(), Place::Nested)
    }

    pub(super) fn statements(&mut self, mut pairs: Pairs, place: Place) -> Result<Block> {
        let mut block = Vec::with_capacity(pairs.len());
        let mut ends_with_definition = false;
        while let Some(pair) = pairs.next() {
            ends_with_definition = pair.as_rule() != Rule::assignment;
            self.open_statements.push(self.span(&pair).start as usize);
            match pair.as_rule() {
                Rule::assignment => block.push(self.statement(pair, &mut pairs)?),
                Rule::comma => return Err(self.stray_comma(self.span(&pair), &block)),
                _ => self.definition(pair, place)?,
            }
            self.open_statements.pop();
        }
        let last_is_value = !ends_with_definition && matches!(place, Place::Top | Place::Nested);
        self.check_effects(&block[..block.len().saturating_sub(last_is_value.into())]);
        Ok(block)
    }

    /// To the grammar, `include a, b` is a bare word and then a list.
    fn statement(&mut self, pair: Pair, following: &mut Pairs) -> Result<Expr> {
        let statement = self.expression(pair)?;
        let name = match &statement.kind {
            ExprKind::Word(name) if is_statement_function(name) => name,
            _ => return Ok(statement),
        };
        let Some(first) = following.take_if(Rule::assignment) else { return Ok(statement) };
        let mut arguments = vec![self.expression(first)?];
        while following.take_if(Rule::comma).is_some() {
            arguments.push(self.expression(following.required())?);
        }
        let span = arguments.last().map_or(statement.span, |last| statement.span.to(last.span));
        Ok(Expr { kind: super::calls::call(name, statement.span, arguments, None), span })
    }

    fn stray_comma(&self, comma: Span, before: &[Expr]) -> crate::Error {
        let error = self.error(comma, "a comma cannot separate statements");
        match before {
            [.., Expr { kind: ExprKind::Word(name), .. }, _] => error.help(
                crate::syntax::hints::for_word(name).unwrap_or(format!("to call `{name}`, write `{name}(a, b)`")),
            ),
            _ => error,
        }
    }
}
