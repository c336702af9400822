//! A function is not found.

use kukla_compiler::functions;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use super::Rule;
use crate::validate::check::Check;
use crate::validate::check::module_of;

pub const RULE: Rule = Rule { expression, ..Rule::new("unknown-function", "A function is not found.") };

fn expression(check: &mut Check, expr: &Expr) {
    let ExprKind::Call(call) = &expr.kind else { return };
    let name = call.name.as_str();
    if check.evaluator.function_exists(name).unwrap_or(true) || name == "extlookup" || check.defines("function", name) {
        return;
    }
    let Some(error) = check.evaluator.unknown_function(name) else { return };
    let is_method = call.arguments.first().is_some_and(|receiver| receiver.span.start < call.name_span.start);
    if functions::stdlib().any(|builtin| builtin.name == name) {
        check.missing(call.name_span, Some("stdlib"), error.note("some versions of stdlib have it"));
    } else if !is_method {
        check.missing(call.name_span, module_of(name), error);
    } else if error.help.is_some() || call.lambda.is_some() {
        // It may be a member of an object, such as `$uri.host`.
        check.perhaps(|check| check.missing(call.name_span, module_of(name), error));
    }
}
