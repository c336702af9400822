//! Operators, by precedence climbing.

use super::lexer::{Kind, Token};
use super::{Parser, Result};
use crate::syntax::Rule;
use crate::syntax::ast::{Binary, Expr, ExprKind, Operator};
use crate::syntax::operators::{self, Power};

/// `in` binds no tighter than a match does, as it came to later.
fn operator(token: Token) -> Option<(Operator, Power)> {
    if !matches!(token.kind, Kind::Symbol | Kind::Keyword) {
        return None;
    }
    operators::binary(token.text).map(|(operator, power)| (operator, power.min(Power::Match)))
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.expression_above(Power::Nothing)
    }

    pub(super) fn expression_above(&mut self, floor: Power) -> Result<Expr> {
        self.within(Rule::expression, |parser| parser.climb(floor))
    }

    /// Takes an operand, and every operator after it that binds tighter than `floor`.
    fn climb(&mut self, floor: Power) -> Result<Expr> {
        let mut left = self.operand()?;
        while let Some((operator, power)) = operator(self.peek()).filter(|(_, power)| *power > floor) {
            self.lengthen_chain()?;
            let operator_span = self.advance().span;
            let right = match operator {
                Operator::Match | Operator::NotMatch if self.peek().kind == Kind::Regex => self.simple_value()?.0,
                Operator::Match | Operator::NotMatch => return Err(self.expected(Rule::no_regex)),
                _ => self.climb(power)?,
            };
            left = self.finish(left.span, ExprKind::Binary(Box::new(Binary { operator, operator_span, left, right })));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        let first = self.peek().span;
        let kind = if self.eat("!") {
            ExprKind::Not(Box::new(self.expression_above(Power::Prefix)?))
        } else if self.eat("-") {
            ExprKind::Negate(Box::new(self.expression_above(Power::Prefix)?))
        } else if self.is_at("{") {
            self.bracketed(Rule::hash, Self::hash)?
        } else if self.is_at("(") {
            return self.bracketed(Rule::group, Self::expression);
        } else {
            return self.value();
        };
        Ok(self.finish(first, kind))
    }
}
