//! Resources, defaults, overrides and collectors.

use kukla_model::Value;

use super::statements::is_statement_function;
use super::{Builder, Parts};
use crate::Result;
use crate::source::Span;
use crate::syntax::ast::{Amendment, Attribute, Collector, Expr, ExprKind, Form, Resource, ResourceBody};
use crate::syntax::{Pair, Pairs, Rule, faults};

impl Builder<'_> {
    /// What `left { ... }` means depends on `left`, and on whether there is a title.
    pub(super) fn resource(&mut self, left: Expr, pair: Pair) -> Result<ExprKind> {
        let span = self.span(&pair);
        let parts = pair.into_inner();
        if parts.peek().is_some_and(|first| first.as_rule() == Rule::titled) {
            let bodies = parts.map(|body| self.resource_body(body.into_inner())).collect::<Result<_>>()?;
            return Ok(ExprKind::Resource(Box::new(Resource { type_expr: left, form: Form::Regular, bodies })));
        }
        let attributes = self.attributes(parts)?;
        match &left.kind {
            ExprKind::TypeName(..) => {
                self.refuse_appends(&attributes);
                Ok(ExprKind::Defaults(Box::new(Amendment { target: left, attributes })))
            }
            ExprKind::Access(_) => Ok(ExprKind::Override(Box::new(Amendment { target: left, attributes }))),
            ExprKind::Word(name) if is_statement_function(name) => {
                self.refuse_appends(&attributes);
                Ok(super::calls::call(name, left.span, vec![as_hash(attributes, span)], None))
            }
            ExprKind::Word(name) => Err(faults::no_title(name, self.source.at(left.span))),
            _ => Err(self.error(left.span, "attributes can follow only a resource type, a reference or a collector")),
        }
    }

    fn resource_body(&mut self, mut parts: Pairs) -> Result<ResourceBody> {
        let title = self.expression(parts.required())?;
        let attributes = self.attributes(parts)?;
        self.refuse_appends(&attributes);
        for second in attributes.iter().filter(|attribute| attribute.name.is_none()).skip(1) {
            self.refuse_with_help(second.span, "a resource can have only one `* =>`", "merge the hashes with `+`");
        }
        Ok(ResourceBody { title, attributes })
    }

    fn attributes(&mut self, parts: Pairs) -> Result<Vec<Attribute>> {
        parts.map(|attribute| self.attribute(attribute.into_inner())).collect()
    }

    fn attribute(&mut self, mut parts: Pairs) -> Result<Attribute> {
        let key = parts.required();
        let (span, text) = (self.span(&key), key.as_str());
        let appends = parts.take_if(Rule::append).is_some();
        if text.contains('-') || text.starts_with('_') || matches!(text, "true" | "false") || (text == "*" && appends) {
            self.refuse(span, format!("`{text}` is not an attribute's name"));
        }
        let name = (text != "*").then(|| text.into());
        Ok(Attribute { name, appends, value: self.value(parts.required())?, span })
    }

    fn refuse_appends(&mut self, attributes: &[Attribute]) {
        self.faults.extend(faults::appends(attributes, self.source));
    }

    /// Applies `@` or `@@`.
    pub(super) fn with_form(&mut self, mut expr: Expr, mark: &Pair) -> Expr {
        expr.span = self.span(mark).to(expr.span);
        match &mut expr.kind {
            ExprKind::Resource(resource) if matches!(&resource.type_expr.kind, ExprKind::Word(name) if name == "class") =>
            {
                self.refuse(expr.span, "a class cannot be virtual or exported");
            }
            ExprKind::Resource(resource) => {
                resource.form = if mark.as_str() == "@" { Form::Virtual } else { Form::Exported };
            }
            _ => self.refuse(expr.span, format!("`{}` can mark only the declaration of a resource", mark.as_str())),
        }
        expr
    }

    pub(super) fn collector(&mut self, left: &Expr, pair: Pair) -> Result<ExprKind> {
        let ExprKind::TypeName(type_name) = &left.kind else {
            return Err(self.error(left.span, "a collector starts with a capitalised type, as in `User <| |>`"));
        };
        let mut parts = pair.into_inner();
        let exported = parts.take_if(Rule::exported).is_some();
        let query = parts.take_if(Rule::expression).map(|query| self.expression(query)).transpose()?;
        if let Some(query) = &query {
            self.check_query(query);
        }
        let attributes = self.attributes(parts)?;
        Ok(ExprKind::Collector(Box::new(Collector { type_name: type_name.clone(), exported, query, attributes })))
    }
}

/// In `notice { a => 1 }`, the braces turn out to be a hash.
fn as_hash(attributes: Vec<Attribute>, span: Span) -> Expr {
    let entry =
        |Attribute { name, value, span, .. }| (Expr { kind: ExprKind::Literal(Value::from(name)), span }, value);
    Expr { kind: ExprKind::Hash(attributes.into_iter().map(entry).collect()), span }
}
