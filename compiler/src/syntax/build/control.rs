//! Conditionals, and a template's output.

use kukla_model::Value;

use super::{Builder, Parts};
use crate::Result;
use crate::syntax::ast::{Case, Expr, ExprKind, If, Selector};
use crate::syntax::{Pair, Pairs, Rule};

impl Builder<'_> {
    pub(super) fn conditional(&mut self, pair: Pair) -> Result<Expr> {
        let span = self.span(&pair);
        let mut parts = pair.into_inner();
        let is_unless = parts.take_if(Rule::unless).is_some();
        let mut conditional = self.descend(parts.len() / 2, span, |builder| builder.branches(parts))?;
        if let ExprKind::If(branches) = &mut conditional.kind
            && is_unless
        {
            std::mem::swap(&mut branches.then, &mut branches.otherwise);
        }
        Ok(Expr { span, ..conditional })
    }

    fn branches(&mut self, mut parts: Pairs) -> Result<Expr> {
        let condition = self.value(parts.required())?;
        let then = self.block(parts.required())?;
        let otherwise = match parts.take_if(Rule::block) {
            Some(block) => self.block(block)?,
            None if parts.is_empty() => Vec::new(),
            None => vec![self.branches(parts)?],
        };
        Ok(Expr { span: condition.span, kind: ExprKind::If(Box::new(If { condition, then, otherwise })) })
    }

    pub(super) fn case(&mut self, pair: Pair) -> Result<ExprKind> {
        let mut parts = pair.into_inner();
        let subject = self.value(parts.required())?;
        let mut options = Vec::new();
        for option in parts.required().into_inner() {
            let (mut parts, mut values) = (option.into_inner(), Vec::new());
            while let Some(value) = parts.take_if(Rule::expression) {
                values.push(self.value(value)?);
            }
            options.push((values, self.block(parts.required())?));
        }
        self.check_one_default(options.iter().flat_map(|(values, _)| values));
        Ok(ExprKind::Case(Box::new(Case { subject, options })))
    }

    pub(super) fn selector(&mut self, subject: Expr, pair: Pair) -> Result<ExprKind> {
        self.check_value(&subject);
        let options = self.entries(pair.into_inner())?;
        self.check_one_default(options.iter().map(|(value, _)| value));
        Ok(ExprKind::Selector(Box::new(Selector { subject, options })))
    }

    fn check_one_default<'e>(&mut self, values: impl Iterator<Item = &'e Expr>) {
        for second in values.filter(|value| matches!(value.kind, ExprKind::Literal(Value::Default))).skip(1) {
            self.refuse(second.span, "there is already a `default` among these options");
        }
    }

    pub(super) fn render(&mut self, pair: Pair) -> Result<ExprKind> {
        let span = self.span(&pair);
        let is_in_tag = self.source.text.get(span.start as usize..).is_some_and(|text| text.starts_with("<%="));
        let output = match (self.masked.texts.get(&(span.start as usize)), pair.into_inner().next()) {
            (Some(text), _) => Expr { kind: ExprKind::Literal(text.clone().into()), span },
            (_, Some(block)) if is_in_tag && block.as_rule() == Rule::block => {
                Expr { kind: ExprKind::Block(self.block(block)?), span }
            }
            (_, Some(expression)) if is_in_tag => self.expression(expression)?,
            _ => return Err(self.error(span, "a control character cannot stand outside a string")),
        };
        Ok(ExprKind::Render(Box::new(output)))
    }
}
