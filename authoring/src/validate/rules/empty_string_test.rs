//! A condition tests a variable that may be `''`, which was false in Puppet 3 and is true now.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Operator};
use kukla_model::Set;

use super::{Rule, When};
use crate::validate::body::{literal_text, variable};
use crate::validate::check::Check;
use crate::validate::sources::Sources;

pub const RULE: Rule = Rule {
    when: When::Migrated,
    body,
    ..Rule::new(
        "empty-string-test",
        "A condition tests a variable that may be `''`, which was false in Puppet 3 and is true now.",
    )
};

fn body(check: &mut Check) {
    let sources = Sources::of(check.body);
    for expr in check.body.expressions() {
        let ExprKind::If(branch) = &expr.kind else { continue };
        let operands = operands(&branch.condition);
        // `$a and $a != ''` knows what it is doing.
        let others = operands.iter().filter(|operand| variable(operand).is_none());
        let examined: Set<_> = others.flat_map(|operand| operand.descendants()).filter_map(variable).collect();
        for operand in &operands {
            if let Some(name) = variable(operand)
                && let Some(value) = sources.behind(operand).into_iter().find(|value| literal_text(value) == Some(""))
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
