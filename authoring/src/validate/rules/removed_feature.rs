//! Code uses `extlookup`, or a number as a title or a file mode, which Puppet 7 refuses.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::Value;

use super::Rule;
use crate::validate::body::items;
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target};

pub const RULE: Rule = Rule {
    declaration,
    expression,
    ..Rule::new(
        "removed-feature",
        "Code uses `extlookup`, or a number as a title or a file mode, which Puppet 7 refuses.",
    )
};

fn expression(check: &mut Check, expr: &Expr) {
    if let ExprKind::Call(call) = &expr.kind
        && call.name == "extlookup"
        && !check.evaluator.function_exists(&call.name).unwrap_or(true)
    {
        let help = "move the data to Hiera, and call `lookup`";
        check.fails(call.name_span, Error::new("`extlookup` is from Puppet 3").help(help));
    }
    if let ExprKind::Resource(resource) = &expr.kind {
        for title in resource.bodies.iter().flat_map(|body| items(&body.title)) {
            if matches!(title.kind, ExprKind::Literal(Value::Int(_) | Value::Float(_))) {
                quote(check, title, 0, "a title must be a string");
            }
        }
    }
}

fn declaration(check: &mut Check, Declaration { target, arguments, .. }: &Declaration) {
    if matches!(target, Target::Builtin(schema) if schema.name == "file")
        && let Some(mode) = arguments.iter().find(|argument| argument.name == "mode")
        && matches!(mode.value.kind, ExprKind::Literal(Value::Int(_)))
    {
        quote(check, mode.value, 4, "a file's mode must be in quotes");
    }
}

fn quote(check: &mut Check, number: &Expr, digits: usize, message: &str) {
    let written = check.text(number.span);
    let quoted = format!("'{written:0>digits$}'");
    check.fails(number.span, Error::new(message).help(format!("write `{quoted}`")).correct(written, &quoted));
}
