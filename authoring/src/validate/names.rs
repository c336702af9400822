//! The names of classes and resource types that an expression spells out.

use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Attribute, Expr, ExprKind};
use kukla_model::Str;

use super::body::{calls, items, literal_text};

pub const INCLUDERS: [&str; 3] = ["include", "require", "contain"];

/// The classes that an expression declares, in lower case.
pub fn declared_classes(expr: &Expr) -> Vec<(Str, Span)> {
    match &expr.kind {
        ExprKind::Call(call) if calls(expr, &INCLUDERS) => literals(&call.arguments),
        ExprKind::Resource(resource) if literal_text(&resource.type_expr) == Some("class") => {
            literals(resource.bodies.iter().map(|body| &body.title))
        }
        _ => Vec::new(),
    }
}

/// The classes in `Class['a', 'b']`.
pub fn referenced_classes(expr: &Expr) -> Vec<(Str, Span)> {
    match &expr.kind {
        ExprKind::Access(access) if type_name(&access.target).is_some_and(|it| it == "class") => literals(&access.keys),
        _ => Vec::new(),
    }
}

/// The resource type that an expression declares or collects, in lower case.
pub fn resource_type(expr: &Expr) -> Option<(Str, Span)> {
    let found = match &expr.kind {
        ExprKind::Resource(resource) => literals([&resource.type_expr]).pop(),
        ExprKind::Collector(collector) => Some((collector.type_name.to_ascii_lowercase(), expr.span)),
        ExprKind::Call(call) if calls(expr, &["create_resources", "ensure_resource", "ensure_resources"]) => {
            literals(call.arguments.first()).pop().map(|(name, span)| (name.trim_start_matches('@').into(), span))
        }
        _ => None,
    };
    found.filter(|(name, _)| name != "class")
}

/// The type and the attributes of defaults, an override or a collector. The type is `None` if it is computed.
pub fn amendment(expr: &Expr) -> Option<(Option<Str>, &[Attribute])> {
    match &expr.kind {
        ExprKind::Collector(collector) => Some((Some(collector.type_name.to_ascii_lowercase()), &collector.attributes)),
        ExprKind::Defaults(change) | ExprKind::Override(change) => {
            let target =
                if let ExprKind::Access(access) = &change.target.kind { &access.target } else { &change.target };
            Some((type_name(target).filter(|name| name != "resource"), &change.attributes))
        }
        _ => None,
    }
}

pub fn type_name(expr: &Expr) -> Option<Str> {
    if let ExprKind::TypeName(name) = &expr.kind { Some(name.to_ascii_lowercase()) } else { None }
}

fn literals<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<(Str, Span)> {
    let named = |expr: &Expr| Some((literal_text(expr)?.to_ascii_lowercase().into(), expr.span));
    exprs.into_iter().flat_map(items).filter_map(named).collect()
}
