//! The names of classes and resource types that an expression spells out.

use kukla_compiler::loader::Kind;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Attribute, Expr, ExprKind};
use kukla_model::Str;

use super::body::{Body, Owner, calls, items, literal_text};

pub const INCLUDERS: [&str; 3] = ["include", "require", "contain"];

/// The name of a class or of a resource type, in lower case.
pub struct Use {
    pub kind: Kind,
    pub name: Str,
    pub span: Span,
}

/// Each that an expression declares, collects or refers to.
pub fn uses(expr: &Expr) -> Vec<Use> {
    let classes = declared_classes(expr).into_iter().chain(referenced_classes(expr)).map(|it| (Kind::Class, it));
    let referenced = referenced_type(expr).map(|(name, span)| (name.to_ascii_lowercase(), span));
    let types = resource_type(expr).into_iter().chain(referenced).map(|it| (Kind::Define, it));
    classes.chain(types).map(|(kind, (name, span))| Use { kind, name, span }).collect()
}

pub fn parent_class(body: Body) -> Option<Use> {
    let Owner::Class { parent, .. } = body.owner else { return None };
    Some(Use { kind: Kind::Class, name: parent?.clone(), span: body.span })
}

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

/// The name in `Type['title']` or `Type { ... }`, as it is written.
pub fn referenced_type(expr: &Expr) -> Option<(&Str, Span)> {
    let target = match &expr.kind {
        ExprKind::Access(access) => &access.target,
        ExprKind::Defaults(defaults) => &defaults.target,
        _ => return None,
    };
    if let ExprKind::TypeName(name) = &target.kind { Some((name, target.span)) } else { None }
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
