//! Conditionals.

use super::statements::Place;
use super::{Parser, Result};
use crate::source::Span;
use crate::syntax::Rule;
use crate::syntax::ast::{Block, Case, Expr, ExprKind, If, Selector};

impl Parser<'_> {
    pub(super) fn conditional(&mut self) -> Result<Expr> {
        let mut last = self.branch()?;
        let mut earlier = Vec::new();
        while self.is_at("elsif") {
            earlier.push(std::mem::replace(&mut last, self.branch()?));
        }
        if self.eat("else") {
            last.1.otherwise = self.block(Place::Statements)?;
        }
        let mut conditional = self.finish(last.0, ExprKind::If(Box::new(last.1)));
        for (keyword, branch) in earlier.into_iter().rev() {
            self.lengthen_chain()?;
            conditional = self.finish(keyword, ExprKind::If(Box::new(If { otherwise: vec![conditional], ..branch })));
        }
        Ok(conditional)
    }

    /// It has no `else`.
    pub(super) fn unless(&mut self) -> Result<Expr> {
        let (keyword, mut branch) = self.branch()?;
        std::mem::swap(&mut branch.then, &mut branch.otherwise);
        Ok(self.finish(keyword, ExprKind::If(Box::new(branch))))
    }

    /// A keyword's place, and the condition and block after it.
    fn branch(&mut self) -> Result<(Span, If)> {
        let keyword = self.advance().span;
        let condition = self.expression()?;
        Ok((keyword, If { condition, then: self.block(Place::Statements)?, otherwise: Vec::new() }))
    }

    pub(super) fn case(&mut self) -> Result<Expr> {
        let keyword = self.advance().span;
        let subject = self.expression()?;
        let options = self.braced(Rule::options, |parser| {
            let mut options = vec![parser.case_option()?];
            while !parser.is_at("}") {
                options.push(parser.case_option()?);
            }
            Ok(options)
        })?;
        Ok(self.finish(keyword, ExprKind::Case(Box::new(Case { subject, options }))))
    }

    fn case_option(&mut self) -> Result<(Vec<Expr>, Block)> {
        let mut values = vec![self.option()?];
        while self.eat(",") {
            values.push(self.option()?);
        }
        self.expect(":", Rule::no_colon)?;
        Ok((values, self.block(Place::Statements)?))
    }

    /// From the `?`. A single option needs no braces.
    pub(super) fn selector(&mut self, subject: Expr) -> Result<Expr> {
        self.advance();
        let options = if self.is_at("{") {
            self.bracketed(Rule::hash, Self::selector_options)?
        } else {
            vec![self.within(Rule::selector, Self::selector_option)?]
        };
        Ok(self.finish(subject.span, ExprKind::Selector(Box::new(Selector { subject, options }))))
    }

    fn selector_options(&mut self) -> Result<Vec<(Expr, Expr)>> {
        let mut options = vec![self.selector_option()?];
        while self.eat("=>") || (self.eat(",") && !self.is_at("}")) {
            options.push(self.selector_option()?);
        }
        Ok(options)
    }

    fn selector_option(&mut self) -> Result<(Expr, Expr)> {
        let option = self.option()?;
        self.expect("=>", Rule::no_rocket)?;
        Ok((option, self.within(Rule::expression, Self::value)?))
    }
}
