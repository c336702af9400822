//! Classes, defined types, nodes and imports.

use std::sync::Arc;

use ecow::eco_format;
use kukla_model::Str;

use super::lexer::Kind;
use super::statements::Place;
use super::values::text;
use super::{Parser, Result};
use crate::source::Span;
use crate::syntax::ast::{Class, Define, Import, Node, NodeMatcher, Parameter};
use crate::syntax::{Rule, faults};

const METAPARAMETERS: [&str; 11] =
    ["alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage", "subscribe", "tag"];

impl<'a> Parser<'a> {
    pub(super) fn is_at_definition(&self) -> bool {
        self.is_at("define") || self.is_at("node") || (self.is_at("class") && !self.peek_second().is("{"))
    }

    pub(super) fn definition(&mut self, place: Place) -> Result<()> {
        let keyword = self.advance();
        if place != Place::Definitions {
            self.faults.push(self.error(keyword.span, faults::MISPLACED_DEFINITION));
        }
        match keyword.text {
            "class" => self.class(keyword.span),
            "define" => self.define(keyword.span),
            _ => self.node(keyword.span),
        }
    }

    fn class(&mut self, keyword: Span) -> Result<()> {
        let own = self.class_name()?;
        let name = self.full_name(own);
        let parameters = self.parameters()?;
        let mut parent = None;
        if self.eat("inherits") {
            let written = if self.eat("default") { "default" } else { self.class_name()? };
            parent = Some(written.to_ascii_lowercase().into());
        }
        let inner = if self.namespace.is_empty() { own.into() } else { eco_format!("{}::{own}", self.namespace) };
        let outer = std::mem::replace(&mut self.namespace, inner);
        let body = self.block(Place::Definitions)?;
        self.namespace = outer;
        let location = self.source.at(self.span_from(keyword));
        let class = Class { name, parameters, parent, body, location };
        self.program.classes.push(Arc::new(class));
        Ok(())
    }

    fn define(&mut self, keyword: Span) -> Result<()> {
        let own = self.class_name()?;
        let name = self.full_name(own);
        let parameters = self.parameters()?;
        let body = self.block(Place::Statements)?;
        let location = self.source.at(self.span_from(keyword));
        self.program.defines.push(Arc::new(Define { name, parameters, body, location }));
        Ok(())
    }

    fn class_name(&mut self) -> Result<&'a str> {
        if self.peek().kind != Kind::Name && !self.is_at("class") {
            return Err(self.expected(Rule::no_name));
        }
        Ok(self.advance().text)
    }

    /// `class ::a` keeps its `::`, so that no name ever finds it, as in Puppet.
    fn full_name(&self, own: &str) -> Str {
        let joined = format!("{}::{own}", self.namespace).to_ascii_lowercase();
        joined.strip_prefix("::").unwrap_or(&joined).into()
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>> {
        if !self.is_at("(") {
            return Ok(Vec::new());
        }
        self.bracketed(Rule::arguments, |parser| {
            let mut parameters = Vec::new();
            while !parser.is_at(")") {
                parameters.push(parser.parameter()?);
                if !parser.eat(",") {
                    break;
                }
            }
            Ok(parameters)
        })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        if self.peek().kind != Kind::Variable {
            return Err(self.expected(Rule::no_parameter));
        }
        let name = self.advance();
        let default = if self.eat("=") { Some(self.expression()?) } else { None };
        if default.is_none() && METAPARAMETERS.contains(&name.text) {
            let error = self.error(name.span, format!("`{}` is a metaparameter", name.text));
            self.faults.push(error.help("give this parameter another name, or a default"));
        }
        Ok(Parameter { name: name.text.into(), type_expr: None, default, captures_rest: false, span: name.span })
    }

    fn node(&mut self, keyword: Span) -> Result<()> {
        let mut matchers = Vec::new();
        loop {
            matchers.extend(self.node_matcher()?);
            if !self.eat(",") {
                break;
            }
        }
        let parent = if self.eat("inherits") { Some(self.node_name()?) } else { None };
        let body = self.block(Place::Statements)?;
        let location = self.source.at(self.span_from(keyword));
        self.program.nodes.push(Arc::new(Node { matchers, parent, body, location }));
        Ok(())
    }

    fn node_matcher(&mut self) -> Result<Option<NodeMatcher>> {
        let token = self.peek();
        if token.kind == Kind::Regex {
            self.advance();
            return Ok(self.regex(token).map(NodeMatcher::Regex));
        }
        let name = self.node_name()?;
        self.faults.extend(faults::node_name(&name, self.source.at(token.span)));
        Ok(Some(NodeMatcher::Name(name)))
    }

    fn node_name(&mut self) -> Result<Str> {
        if !matches!(self.peek().kind, Kind::Name | Kind::SingleQuoted | Kind::DoubleQuoted) && !self.is_at("default") {
            return Err(self.expected(Rule::no_host));
        }
        Ok(text(self.advance()).to_ascii_lowercase())
    }

    pub(super) fn imports(&mut self) -> Result<()> {
        self.advance();
        loop {
            let pattern = self.peek();
            match pattern.kind {
                Kind::SingleQuoted | Kind::DoubleQuoted => {
                    self.advance();
                    self.program.imports.push(Import { pattern: text(pattern), span: pattern.span });
                }
                Kind::StringStart => {
                    self.simple_value()?;
                    self.faults.push(self.error(pattern.span, faults::INTERPOLATED_IMPORT));
                }
                _ => return Err(self.expected(Rule::no_pattern)),
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }
}
