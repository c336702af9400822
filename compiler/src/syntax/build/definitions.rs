//! Classes, defined types, nodes, functions, type aliases and imports.

use std::sync::Arc;

use kukla_model::{Str, Value};

use super::statements::Place;
use super::type_set;
use super::{Builder, Parts};
use crate::Result;
use crate::source::{Location, Span};
use crate::syntax::ast::{
    Access, Class, Define, Expr, ExprKind, Function, Import, Node, NodeMatcher, Parameter, TypeAlias,
};
use crate::syntax::{Pair, Pairs, Rule, faults};

const TYPE_NAMES: &str = "any array boolean collection enum float hash init integer numeric object optional pattern \
    regexp runtime scalar semver semverrange sensitive string struct timespan timestamp tuple type typeset unit variant";

impl Builder<'_> {
    pub(super) fn definition(&mut self, pair: Pair, place: Place) -> Result<()> {
        let (rule, location) = (pair.as_rule(), self.source.at(self.span(&pair)));
        match (rule, place) {
            (Rule::import, _) | (_, Place::Top) | (Rule::class | Rule::define | Rule::node, Place::Class) => {}
            (Rule::function | Rule::type_alias, _) => {
                self.refuse(location.span, "a function or type alias can be defined only at the top of a file");
            }
            _ => self.refuse(location.span, faults::MISPLACED_DEFINITION),
        }
        self.lifted.push(location.span.start);
        let mut parts = pair.into_inner();
        match rule {
            Rule::class => self.class(parts, location),
            Rule::define => self.define(parts, location),
            Rule::node => self.node(parts, location),
            Rule::function => self.function(parts, location),
            Rule::type_alias => self.type_alias(parts, location),
            _ => parts.try_for_each(|pattern| self.import(pattern)),
        }
    }

    fn class(&mut self, mut parts: Pairs, location: Location) -> Result<()> {
        let (name, parameters) = self.heading(&mut parts, location.span)?;
        let parent = (parts.len() > 1).then(|| parts.required().as_str().to_ascii_lowercase().into());
        let outer = std::mem::replace(&mut self.namespace, name.clone());
        let body = self.statements(parts.required().into_inner(), Place::Class)?;
        self.namespace = outer;
        self.program.classes.push(Arc::new(Class { name, parameters, parent, body, location }));
        Ok(())
    }

    fn define(&mut self, mut parts: Pairs, location: Location) -> Result<()> {
        let (name, parameters) = self.heading(&mut parts, location.span)?;
        let body = self.statements(parts.required().into_inner(), Place::Declaration)?;
        self.program.defines.push(Arc::new(Define { name, parameters, body, location }));
        Ok(())
    }

    /// The full name and the parameters of a class or defined type.
    fn heading(&mut self, parts: &mut Pairs, span: Span) -> Result<(Str, Vec<Parameter>)> {
        let own = parts.required().as_str();
        let name = if self.namespace.is_empty() { own.into() } else { ecow::eco_format!("{}::{own}", self.namespace) };
        self.check_defined_name(&name, span);
        let parameters = self.optional_parameters(parts)?;
        self.check_named_parameters(&parameters);
        for parameter in parameters.iter().filter(|parameter| matches!(parameter.name.as_str(), "name" | "title")) {
            self.refuse(parameter.span, format!("`${}` is always set, and cannot be a parameter", parameter.name));
        }
        Ok((name.to_ascii_lowercase(), parameters))
    }

    fn check_defined_name(&mut self, name: &str, span: Span) {
        if !name.split("::").all(super::rules::is_name_segment) {
            let help = "each part of a name starts with a lower-case letter, and has only letters, digits and `_`";
            self.refuse_with_help(span, format!("`{name}` is not a valid name"), help);
        } else if TYPE_NAMES.split(' ').any(|reserved| reserved == name) {
            self.refuse(span, format!("`{name}` is the name of a built-in data type"));
        }
    }

    fn function(&mut self, mut parts: Pairs, location: Location) -> Result<()> {
        let name = parts.required().as_str();
        self.check_defined_name(name, location.span);
        let lambda = self.lambda(location.span, parts)?;
        self.check_distinct(&lambda.parameters);
        self.program.functions.push(Arc::new(Function { name: name.into(), lambda, location }));
        Ok(())
    }

    fn type_alias(&mut self, mut parts: Pairs, location: Location) -> Result<()> {
        let name = match self.expression(parts.required())?.kind {
            ExprKind::TypeName(name) if !name.starts_with("::") => name,
            _ => return Err(self.error(location.span, "a type alias is named like `Module::Name`")),
        };
        let written = match parts.take_if(Rule::plain_type) {
            Some(pair) => self.expression(pair)?,
            None => type_name("Object", location.span),
        };
        let definition = match parts.next() {
            Some(hash) => Expr { span: self.span(&hash), kind: self.object_type(written, hash)? },
            None => written,
        };
        let alias = type_set::unpack(TypeAlias { name, definition, members: Vec::new(), location })?;
        self.program.type_aliases.push(Arc::new(alias));
        Ok(())
    }

    /// `Parent { ... }` is short for `Object[{ ..., parent => Parent }]`.
    fn object_type(&mut self, parent: Expr, hash: Pair) -> Result<ExprKind> {
        let span = self.span(&hash);
        let mut entries = self.entries(hash.into_inner())?;
        let target = match &parent.kind {
            ExprKind::TypeName(name) if name == "Object" || name == "TypeSet" => parent,
            _ => {
                entries.push((Expr { kind: ExprKind::Word("parent".into()), span }, parent));
                type_name("Object", span)
            }
        };
        let keys = vec![Expr { kind: ExprKind::Hash(entries), span }];
        Ok(ExprKind::Access(Box::new(Access { target, keys })))
    }

    fn node(&mut self, mut parts: Pairs, location: Location) -> Result<()> {
        let (mut matchers, mut parent) = (Vec::new(), None);
        while parts.len() > 1 {
            let part = parts.required();
            if part.as_rule() != Rule::node_parent {
                matchers.push(self.host(part)?);
            } else if let NodeMatcher::Name(name) = self.host(part.into_inner().required())? {
                parent = Some(name);
            } else {
                self.refuse(location.span, "a node can inherit only from a name, not from a regex");
            }
        }
        let body = self.statements(parts.required().into_inner(), Place::Declaration)?;
        self.program.nodes.push(Arc::new(Node { matchers, parent, body, location }));
        Ok(())
    }

    fn host(&mut self, pair: Pair) -> Result<NodeMatcher> {
        let span = self.span(&pair);
        if pair.as_rule() == Rule::host_name {
            return Ok(NodeMatcher::Name(pair.as_str().to_ascii_lowercase().into()));
        }
        match self.literal(pair)? {
            ExprKind::Literal(Value::Regex(regex)) => Ok(NodeMatcher::Regex(regex)),
            ExprKind::Literal(Value::String(name)) => {
                self.faults.extend(faults::node_name(&name, self.source.at(span)));
                Ok(NodeMatcher::Name(name.to_ascii_lowercase()))
            }
            _ => Err(self.error(span, "a node's name cannot interpolate")),
        }
    }

    fn import(&mut self, pair: Pair) -> Result<()> {
        let span = self.span(&pair);
        match self.literal(pair)? {
            ExprKind::Literal(Value::String(pattern)) => self.program.imports.push(Import { pattern, span }),
            _ => self.refuse(span, faults::INTERPOLATED_IMPORT),
        }
        Ok(())
    }
}

pub(super) fn type_name(name: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::TypeName(name.into()), span }
}
