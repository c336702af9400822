//! A resource type, data type or type alias is not found.

use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::check::module_of;
use crate::validate::names::{referenced_type, resource_type};

pub const RULE: Rule =
    Rule { expression, ..Rule::new("unknown-type", "A resource type, data type or type alias is not found.") };

fn expression(check: &mut Check, expr: &Expr) {
    if check.is_puppet3() {
        // A capitalised word is a string there, and a reference or a default needs no type until it is used.
        if let Some((name, span)) = referenced_type(expr).filter(|(name, _)| !check.has_type(name)) {
            check.perhaps(|check| report(check, &name.to_ascii_lowercase(), span));
        }
    } else if let ExprKind::TypeName(name) = &expr.kind
        && !check.has_type(name)
        && !is_relative(check, name)
    {
        check.missing(expr.span, module_of(&name.to_ascii_lowercase()), check.evaluator.unknown_type(name));
    }
    if let Some((name, span)) = resource_type(expr)
        && !check.has_resource_type(&name)
        && !is_relative(check, &name)
    {
        report(check, &name, span);
    }
}

fn report(check: &mut Check, name: &str, span: Span) {
    check.missing(span, module_of(name), check.evaluator.catalog.unknown_resource_type(name));
}

/// Another rule reports those.
fn is_relative(check: &Check, name: &str) -> bool {
    check.relative_names(name).iter().any(|name| check.has_resource_type(name))
}
