//! A name relies on the namespace around it, as only Puppet 3 allows.

use kukla_compiler::Error;
use kukla_compiler::loader::Kind;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::Expr;
use kukla_model::catalog::capitalize_segments;
use kukla_model::settings::Dialect;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::names::{Use, parent_class, uses};

pub const RULE: Rule = Rule {
    body,
    expression,
    ..Rule::new("relative-name", "A name relies on the namespace around it, as only Puppet 3 allows.")
};

fn body(check: &mut Check) {
    if let Some(parent) = parent_class(check.body) {
        judge(check, &parent);
    }
}

fn expression(check: &mut Check, expr: &Expr) {
    for used in uses(expr) {
        judge(check, &used);
    }
}

pub fn has_class(check: &Check, name: &str) -> bool {
    !matches!(check.class(name), Ok(None))
}

fn judge(check: &mut Check, Use { kind, name, span }: &Use) {
    let exists = |name: &str| {
        if *kind == Kind::Class { has_class(check, name) } else { check.has_type(&capitalize_segments(name)) }
    };
    if !exists(name)
        && let Some(inner) = check.relative_names(name).into_iter().find(|inner| exists(inner))
    {
        report(check, name, &inner, *span);
    }
}

fn report(check: &mut Check, name: &str, inner: &str, span: Span) {
    let is_modern = check.metadata().is_some_and(|metadata| metadata.rules_out(Dialect::Three));
    if is_modern || check.body.name().is_some_and(|own| own == inner) {
        // Such code means a module of that name.
        let error = check.environment.not_found(Kind::Class, name);
        check.missing(span, name.split("::").next(), error.note(format!("`{inner}` needs its whole name")));
    } else {
        let error = Error::new(format!("`{name}` is a relative name")).note("only Puppet 3 finds it");
        check.fails(span, error.help(format!("write `{inner}`")).correct(name, inner));
    }
}
