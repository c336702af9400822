//! A string holds an array or a hash, which is written differently.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind};

use crate::validate::check::Check;
use crate::validate::rules::{Rule, When};
use crate::validate::sources::Sources;

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    body,
    ..Rule::new("changed-interpolation", "A string holds an array or a hash, which is written differently.")
};

fn body(check: &mut Check) {
    let sources = Sources::of(check.body);
    let is_collection = |expr: &&Expr| matches!(expr.kind, ExprKind::Array(_) | ExprKind::Hash(_));
    for expr in check.body.defaults_and_expressions() {
        let ExprKind::Interpolation(parts) = &expr.kind else { continue };
        for part in parts {
            if let Some(source) = sources.behind(part).into_iter().find(is_collection) {
                let error = Error::new("since Puppet 4, an array or a hash in a string has brackets and commas")
                    .related(check.at(source.span), "it gets that value here");
                check.warn(part.span, error.help("call `join`"));
            }
        }
    }
}
