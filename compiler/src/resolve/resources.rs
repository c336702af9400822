//! Declarations, defaults, overrides, collectors and arrows.

use super::{
    Attribute, Collector, Defaults, Operator, Override, Query, Relationship, Resolver, Resource, ResourceBody, TypeExpr,
};
use crate::syntax::ast::{self, ExprKind};

impl Resolver<'_> {
    pub(super) fn resource(&mut self, resource: &ast::Resource) -> Resource {
        let type_name = self.type_expr(&resource.type_expr);
        let bodies = resource.bodies.iter().map(|body| self.resource_body(body)).collect();
        Resource { type_name, form: resource.form, bodies, checks_titles: true }
    }

    pub(super) fn resource_body(&mut self, body: &ast::ResourceBody) -> ResourceBody {
        ResourceBody { title: self.expr(&body.title), attributes: self.attributes(&body.attributes) }
    }

    pub(super) fn defaults(&mut self, defaults: &ast::Amendment) -> Defaults {
        Defaults { type_name: self.type_expr(&defaults.target), attributes: self.attributes(&defaults.attributes) }
    }

    pub(super) fn resource_override(&mut self, change: &ast::Amendment) -> Override {
        Override {
            target: self.expr(&change.target),
            is_written_as_type: is_written_as_type(&change.target),
            attributes: self.attributes(&change.attributes),
        }
    }

    pub(super) fn collector(&mut self, collector: &ast::Collector) -> Collector {
        Collector {
            type_name: collector.type_name.clone(),
            exported: collector.exported,
            attributes: self.attributes(&collector.attributes),
            query: collector.query.as_ref().map(|query| self.query(query)),
        }
    }

    pub(super) fn relationship(&mut self, arrow: &ast::Relationship) -> Relationship {
        let (left, right) = (self.expr(&arrow.left), self.expr(&arrow.right));
        Relationship { left, right, leftward: arrow.leftward, notifies: arrow.notifies, skips_empty: true }
    }

    pub(super) fn attributes(&mut self, attributes: &[ast::Attribute]) -> Box<[Attribute]> {
        let resolve = |attribute: &ast::Attribute| Attribute {
            name: attribute.name.clone(),
            appends: attribute.appends,
            value: self.expr(&attribute.value),
            span: attribute.span,
        };
        attributes.iter().map(resolve).collect()
    }

    fn type_expr(&mut self, expr: &ast::Expr) -> TypeExpr {
        match &expr.kind {
            ExprKind::Word(name) => TypeExpr::Named(name.clone()),
            _ if is_written_as_type(expr) => TypeExpr::Computed(self.expr(expr)),
            _ => TypeExpr::Invalid(self.expr(expr)),
        }
    }

    fn query(&mut self, query: &ast::Expr) -> Query {
        let ExprKind::Binary(binary) = &query.kind else {
            return Query::Invalid("a collector's search must compare an attribute");
        };
        let sides = [&binary.left, &binary.right];
        match binary.operator {
            Operator::And => Query::And(sides.map(|side| self.query(side)).into()),
            Operator::Or => Query::Or(sides.map(|side| self.query(side)).into()),
            Operator::Equal => Query::Equal(sides.map(|side| self.expr(side)).into()),
            Operator::NotEqual => Query::NotEqual(sides.map(|side| self.expr(side)).into()),
            _ => Query::Invalid("a collector's search can use only `==`, `!=`, `and` and `or`"),
        }
    }
}

fn is_written_as_type(expr: &ast::Expr) -> bool {
    let named = if let ExprKind::Access(access) = &expr.kind { &access.target } else { expr };
    matches!(named.kind, ExprKind::TypeName(_))
}
