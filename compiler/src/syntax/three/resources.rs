//! Resources, defaults, overrides and collectors.

use super::lexer::Kind;
use super::values::{Shape, type_name};
use super::{Parser, Result};
use crate::syntax::ast::{
    Amendment, Attribute, Binary, Collector, Expr, ExprKind, Form, Operator, Resource, ResourceBody,
};
use crate::syntax::operators::Power;
use crate::syntax::{Rule, faults};

impl Parser<'_> {
    pub(super) fn is_at_resource(&self) -> bool {
        (matches!(self.peek().kind, Kind::Name | Kind::TypeName) || self.is_at("class")) && self.peek_second().is("{")
    }

    /// With `@` or `@@`.
    pub(super) fn marked_resource(&mut self) -> Result<Expr> {
        if self.peek_second().is("(") {
            return Err(self.expected(Rule::no_statement));
        }
        let mark = self.advance().span;
        let form = if self.eat("@") { Form::Exported } else { Form::Virtual };
        if !self.is_at_resource() {
            return Err(self.expected(Rule::no_resource));
        }
        let mut kind = self.resource()?.kind;
        match &mut kind {
            ExprKind::Resource(resource) => resource.form = form,
            _ => self.faults.push(self.error(mark, "defaults cannot be virtual or exported")),
        }
        Ok(self.finish(mark, kind))
    }

    /// A declaration, or defaults.
    pub(super) fn resource(&mut self) -> Result<Expr> {
        let name = self.advance();
        let kind = self.bracketed(Rule::resource_bodies, |parser| {
            let has_title = !(parser.is_at("}") || parser.is_at(",") || parser.is_at_attribute());
            if name.kind != Kind::TypeName && has_title {
                let type_expr = Expr { kind: ExprKind::Word(name.text.into()), span: name.span };
                let bodies = parser.resource_bodies()?;
                return Ok(ExprKind::Resource(Box::new(Resource { type_expr, form: Form::Regular, bodies })));
            }
            if name.kind != Kind::TypeName {
                parser.faults.push(faults::no_title(name.text, parser.source.at(name.span)));
            }
            let attributes = parser.plain_attributes()?;
            Ok(ExprKind::Defaults(Box::new(Amendment { target: type_name(name), attributes })))
        })?;
        Ok(self.finish(name.span, kind))
    }

    fn resource_bodies(&mut self) -> Result<Vec<ResourceBody>> {
        use Shape::*;
        let mut bodies = Vec::new();
        loop {
            let shapes = [Text, Word, Selector, Variable, Array, Element, NestedElement];
            let (title, _) = self.within(Rule::titled, |parser| parser.value_among(&shapes, Rule::no_title))?;
            self.expect(":", Rule::no_title_colon)?;
            bodies.push(ResourceBody { title, attributes: self.plain_attributes()? });
            if !self.eat(";") || self.is_at("}") {
                return Ok(bodies);
            }
        }
    }

    pub(super) fn resource_override(&mut self, target: Expr) -> Result<Expr> {
        let attributes = self.bracketed(Rule::resource_bodies, Self::attributes)?;
        Ok(self.finish(target.span, ExprKind::Override(Box::new(Amendment { target, attributes }))))
    }

    fn is_at_attribute(&self) -> bool {
        matches!(self.peek().kind, Kind::Name | Kind::Keyword) && self.peek_second().is("=>")
    }

    fn plain_attributes(&mut self) -> Result<Vec<Attribute>> {
        let attributes = self.attributes()?;
        self.faults.extend(faults::appends(&attributes, self.source));
        Ok(attributes)
    }

    /// A comma may lead, as well as trail.
    fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let mut attributes = Vec::new();
        self.eat(",");
        while matches!(self.peek().kind, Kind::Name | Kind::Keyword) {
            let name = self.advance();
            let appends = name.kind == Kind::Name && self.eat("+>");
            if !appends {
                self.expect("=>", Rule::no_rocket)?;
            }
            let value = self.expression()?;
            attributes.push(Attribute { name: Some(name.text.into()), appends, value, span: name.span });
            if !self.eat(",") {
                break;
            }
        }
        Ok(attributes)
    }

    pub(super) fn collector(&mut self) -> Result<Expr> {
        let name = self.advance();
        let exported = self.is_at("<<|");
        let query = self.bracketed(Rule::collector, |parser| {
            if parser.is_at("|>") || parser.is_at("|>>") { Ok(None) } else { parser.query().map(Some) }
        })?;
        let mut collector = Collector { type_name: name.text.into(), exported, query, attributes: Vec::new() };
        if self.is_at("{") {
            collector.attributes = self.bracketed(Rule::resource_bodies, Self::attributes)?;
        }
        Ok(self.finish(name.span, ExprKind::Collector(Box::new(collector))))
    }

    /// Here `and` binds no tighter than `or`.
    fn query(&mut self) -> Result<Expr> {
        self.within(Rule::expression, |parser| {
            let mut left = parser.comparison()?;
            while parser.is_at("and") || parser.is_at("or") {
                parser.lengthen_chain()?;
                let word = parser.advance();
                let operator = if word.is("and") { Operator::And } else { Operator::Or };
                let binary = Binary { operator, operator_span: word.span, right: parser.comparison()?, left };
                left = parser.finish(binary.left.span, ExprKind::Binary(Box::new(binary)));
            }
            Ok(left)
        })
    }

    fn comparison(&mut self) -> Result<Expr> {
        if self.is_at("(") {
            return self.bracketed(Rule::group, Self::query);
        }
        let symbol = self.peek_second();
        if !matches!(self.peek().kind, Kind::Name | Kind::Variable) || !(symbol.is("==") || symbol.is("!=")) {
            return Err(self.expected(Rule::no_comparison));
        }
        let (left, _) = self.simple_value()?;
        let operator = if self.advance().is("==") { Operator::Equal } else { Operator::NotEqual };
        let binary = Binary { operator, operator_span: symbol.span, left, right: self.expression_above(Power::And)? };
        Ok(self.finish(binary.left.span, ExprKind::Binary(Box::new(binary))))
    }
}
