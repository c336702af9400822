//! A resource type, data type or type alias is not found.

use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::check::module_of;
use crate::validate::names::resource_type;

pub const RULE: Rule =
    Rule { expression, ..Rule::new("unknown-type", "A resource type, data type or type alias is not found.") };

fn expression(check: &mut Check, expr: &Expr) {
    if let ExprKind::TypeName(name) = &expr.kind {
        if !check.has_type(name) && !is_resource_type(check, name) {
            check.missing(expr.span, module_of(&name.to_ascii_lowercase()), check.evaluator.unknown_type(name));
        }
    } else if let Some((name, span)) = resource_type(expr).filter(|(name, _)| !is_resource_type(check, name)) {
        check.missing(span, module_of(&name), check.evaluator.catalog.unknown_resource_type(&name));
    }
}

fn is_resource_type(check: &Check, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    check.has_resource_type(&name) || check.relative_names(&name).iter().any(|name| check.has_resource_type(name))
}
