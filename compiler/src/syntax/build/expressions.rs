//! Gives a flat list of operands and operators its shape, by precedence climbing.

use super::{Builder, Parts};
use crate::Result;
use crate::syntax::ast::{Assign, Binary, Expr, ExprKind, Operator, Relationship};
use crate::syntax::operators::{self, Power};
use crate::syntax::{Pair, Pairs, Rule};

fn operator(symbol: &str) -> (Operator, Power) {
    operators::binary(symbol).expect("the grammar has no other operators")
}

fn power(pair: &Pair) -> Power {
    match pair.as_rule() {
        Rule::operator => operator(pair.as_str()).1,
        Rule::link if pair.as_str().ends_with('=') => Power::Assignment,
        Rule::link => Power::Arrow,
        Rule::resource_bodies => Power::Resource,
        Rule::selector => Power::Selector,
        _ => Power::Postfix,
    }
}

impl Builder<'_> {
    /// Builds any rule whose pairs are operands and operators, or a lone word.
    pub(super) fn expression(&mut self, pair: Pair) -> Result<Expr> {
        if pair.as_rule() == Rule::word {
            return self.primary(pair);
        }
        let span = self.span(&pair);
        let mut parts = pair.into_inner();
        self.descend(parts.len(), span, |builder| builder.climb(&mut parts, Power::Nothing))
    }

    /// An expression whose value is used.
    pub(super) fn value(&mut self, pair: Pair) -> Result<Expr> {
        let value = self.expression(pair)?;
        self.check_value(&value);
        Ok(value)
    }

    /// Takes an operand, and every operator after it that binds tighter than `floor`.
    fn climb(&mut self, parts: &mut Pairs, floor: Power) -> Result<Expr> {
        let mut left = self.operand(parts)?;
        while parts.peek().is_some_and(|next| power(&next) > floor) {
            let pair = parts.required();
            left = match pair.as_rule() {
                Rule::operator => self.binary(left, &pair, parts)?,
                Rule::link if power(&pair) == Power::Assignment => self.assignment(left, &pair, parts)?,
                Rule::link => self.relationship(left, &pair, parts)?,
                _ => self.postfix(left, pair)?,
            };
        }
        Ok(left)
    }

    fn operand(&mut self, parts: &mut Pairs) -> Result<Expr> {
        let pair = parts.required();
        let wrap = match pair.as_rule() {
            Rule::not => ExprKind::Not,
            Rule::negate => ExprKind::Negate,
            Rule::splat => ExprKind::Splat,
            Rule::form => {
                let resource = self.climb(parts, Power::Arrow)?;
                return Ok(self.with_form(resource, &pair));
            }
            _ => return self.primary(pair),
        };
        let operand = self.climb(parts, Power::Prefix)?;
        self.check_value(&operand);
        Ok(Expr { span: self.span(&pair).to(operand.span), kind: wrap(Box::new(operand)) })
    }

    fn postfix(&mut self, left: Expr, pair: Pair) -> Result<Expr> {
        let span = left.span.to(self.span(&pair));
        let kind = match pair.as_rule() {
            Rule::index => self.access(left, pair)?,
            Rule::call => self.function_call(left, pair)?,
            Rule::method => self.method_call(left, pair)?,
            Rule::selector => self.selector(left, pair)?,
            Rule::collector => self.collector(&left, pair)?,
            _ => self.resource(left, pair)?,
        };
        Ok(Expr { kind, span })
    }

    fn binary(&mut self, left: Expr, symbol: &Pair, parts: &mut Pairs) -> Result<Expr> {
        let (operator, power) = operator(symbol.as_str());
        let right = self.climb(parts, power)?;
        self.check_value(&left);
        self.check_value(&right);
        let (span, operator_span) = (left.span.to(right.span), self.span(symbol));
        Ok(Expr { kind: ExprKind::Binary(Box::new(Binary { operator, operator_span, left, right })), span })
    }

    fn assignment(&mut self, target: Expr, symbol: &Pair, parts: &mut Pairs) -> Result<Expr> {
        let value = self.climb(parts, Power::Nothing)?;
        if let Some(sign @ ("+" | "-")) = symbol.as_str().strip_suffix('=') {
            let help = format!("assign `$old {sign} $value` to a new variable");
            self.refuse_with_help(self.span(symbol), format!("there is no operator `{sign}=`"), help);
        }
        if self.is_in_default_value {
            self.refuse(self.span(symbol), "a parameter's default cannot assign to a variable");
        }
        self.check_target(&target);
        self.check_value(&value);
        let span = target.span.to(value.span);
        Ok(Expr { kind: ExprKind::Assign(Box::new(Assign { target, appends: false, value })), span })
    }

    fn relationship(&mut self, left: Expr, arrow: &Pair, parts: &mut Pairs) -> Result<Expr> {
        let right = self.climb(parts, Power::Arrow)?;
        let (leftward, notifies) = (arrow.as_str().starts_with('<'), arrow.as_str().contains('~'));
        let span = left.span.to(right.span);
        let relationship = Relationship { left, right, leftward, notifies, operator_span: self.span(arrow) };
        Ok(Expr { kind: ExprKind::Relationship(Box::new(relationship)), span })
    }

    fn primary(&mut self, pair: Pair) -> Result<Expr> {
        let (span, text) = (self.span(&pair), pair.as_str());
        let kind = match pair.as_rule() {
            Rule::variable => self.variable(&text[1..], span),
            Rule::bare_variable => self.variable(text, span),
            Rule::word => super::literals::word(text),
            Rule::class_resource => ExprKind::Word("class".into()),
            Rule::type_name => ExprKind::TypeName(text.into()),
            Rule::group => return self.expression(pair.into_inner().required()),
            Rule::array => self.array(pair)?,
            Rule::hash => self.hash(pair)?,
            Rule::conditional => return self.conditional(pair),
            Rule::case => self.case(pair)?,
            Rule::text | Rule::render => self.render(pair)?,
            _ => self.literal(pair)?,
        };
        Ok(Expr { kind, span })
    }
}
