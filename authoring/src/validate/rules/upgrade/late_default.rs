//! A resource default comes after resources that it reaches only in Puppet 3.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::Set;

use crate::validate::check::Check;
use crate::validate::names::{declared_classes, referenced_type, resource_type};
use crate::validate::rules::{Rule, When};

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    body,
    ..Rule::new("late-default", "A resource default comes after resources that it reaches only in Puppet 3.")
};

fn body(check: &mut Check) {
    let expressions: Vec<_> = check.body.expressions().collect();
    for (index, expr) in expressions.iter().enumerate() {
        if let (ExprKind::Defaults(_), Some((name, span))) = (&expr.kind, referenced_type(expr))
            && let Some(earlier) = first_to_declare(check, &name.to_ascii_lowercase(), &expressions[..index])
        {
            let error = Error::new("since Puppet 4, a default does not reach what is declared before it")
                .related(check.at(earlier.span), "this comes first");
            check.warn(span, error.help("move the default up"));
        }
    }
}

/// The first expression that declares a resource of a type, itself or through classes.
fn first_to_declare<'e>(check: &Check, type_name: &str, expressions: &[&'e Expr]) -> Option<&'e Expr> {
    let is_of_type = |expr: &Expr| {
        matches!(expr.kind, ExprKind::Resource(_)) && resource_type(expr).is_some_and(|(name, _)| name == type_name)
    };
    let mut seen = Set::default();
    expressions.iter().copied().find(|expr| {
        let mut waiting = declared_classes(expr);
        while let Some((name, _)) = waiting.pop() {
            let class = check.class(&name).ok().flatten().filter(|class| seen.insert(class.name.clone()));
            for inner in class.iter().flat_map(|class| &class.body).flat_map(Expr::descendants) {
                if is_of_type(inner) {
                    return true;
                }
                waiting.extend(declared_classes(inner));
            }
        }
        is_of_type(expr)
    })
}
