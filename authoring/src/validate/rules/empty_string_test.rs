//! A condition tests a variable that may be `''`, which was false in Puppet 3 and is true now.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Operator};
use kukla_model::{Map, Set, Str};

use super::Rule;
use crate::validate::body::{calls, literal_text, variable};
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    body,
    ..Rule::new(
        "empty-string-test",
        "A condition tests a variable that may be `''`, which was false in Puppet 3 and is true now.",
    )
};

fn body(check: &mut Check) {
    let defaults = check.body.parameters.iter().filter_map(|it| Some((&it.name, it.default.as_ref()?)));
    let mut values: Vec<(&Str, &Expr)> = defaults.collect();
    let mut conditions = Vec::new();
    for expr in check.body.expressions() {
        match &expr.kind {
            ExprKind::Assign(assign) => values.extend(variable(&assign.target).map(|name| (name, &assign.value))),
            ExprKind::If(branch) => conditions.push(&branch.condition),
            _ => {}
        }
    }
    let empty: Map<_, _> = values.into_iter().filter_map(|(name, value)| Some((name, empty_string(value)?))).collect();
    for condition in conditions.into_iter().filter(|_| !empty.is_empty()) {
        let operands = operands(condition);
        // `$a and $a != ''` knows what it is doing.
        let others = operands.iter().filter(|operand| variable(operand).is_none());
        let examined: Set<_> = others.flat_map(|operand| operand.descendants()).filter_map(variable).collect();
        for operand in &operands {
            if let Some((name, value)) = variable(operand).and_then(|name| empty.get_key_value(name))
                && !examined.contains(name)
            {
                let error = Error::new(format!("`${name}` may be `''`, which is true since Puppet 4"))
                    .related(check.at(value.span), "it gets that value here")
                    .help(format!("test `${name} != ''`, or use `undef` for no value"));
                check.warn(operand.span, error);
            }
        }
    }
}

/// The `''` that an expression may give: itself, a selector's result, or the default of a lookup.
fn empty_string(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Selector(selector) => selector.options.iter().find_map(|(_, value)| empty_string(value)),
        ExprKind::Call(call) if calls(expr, &["hiera", "extlookup"]) => empty_string(call.arguments.get(1)?),
        _ => (literal_text(expr) == Some("")).then_some(expr),
    }
}

/// The parts of a condition that count only as true or false.
fn operands(condition: &Expr) -> Vec<&Expr> {
    let (mut waiting, mut found) = (vec![condition], Vec::new());
    while let Some(expr) = waiting.pop() {
        match &expr.kind {
            ExprKind::Not(inner) => waiting.push(inner),
            ExprKind::Binary(it) if matches!(it.operator, Operator::And | Operator::Or) => {
                waiting.extend([&it.right, &it.left])
            }
            _ => found.push(expr),
        }
    }
    found
}
