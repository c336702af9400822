//! The name of a class, a type or a variable stands for another.

use kukla_compiler::Error;
use kukla_compiler::loader::Kind;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::Expr;
use kukla_model::names::{split_last, unrooted};

use crate::validate::body::variable;
use crate::validate::check::Check;
use crate::validate::names::{Use, parent_class, uses};
use crate::validate::rules::{Rule, When};

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    body,
    expression,
    ..Rule::new("changed-name", "The name of a class, a type or a variable stands for another.")
};

fn body(check: &mut Check) {
    if let Some(parent) = parent_class(check.body) {
        definition(check, &parent);
    }
}

fn expression(check: &mut Check, expr: &Expr) {
    for used in uses(expr) {
        definition(check, &used);
    }
    if let Some((class, name)) = variable(expr).and_then(|name| split_last(name)) {
        qualified_variable(check, class, name, expr.span);
    }
}

/// Where nothing has the name at the top level, the later dialect has an error to report.
fn definition(check: &mut Check, Use { kind, name, span }: &Use) {
    let find = |name: &str| match kind {
        Kind::Class => Some(check.class(name).ok()??.name.clone()),
        _ if check.is_native_type(name) => None,
        _ => Some(check.define(name).ok()??.name.clone()),
    };
    if let Some(inner) = find(name).filter(|found| found != unrooted(name))
        && find(&format!("::{name}")).is_some()
    {
        let error = Error::new(format!("`{name}` means `{inner}` in Puppet 3, and `::{name}` since"));
        check.warn(*span, error.help(format!("write `{inner}` to keep its meaning")));
    }
}

fn qualified_variable(check: &mut Check, class: &str, name: &str, span: Span) {
    let Some(found) = Some(class).filter(|it| !it.is_empty()).and_then(|it| check.class(it).ok()?) else { return };
    if !found.name.eq_ignore_ascii_case(unrooted(class)) {
        let error = Error::new(format!("`${class}::{name}` is a relative name, which only Puppet 3 finds"));
        check.warn(span, error.help(format!("write `${}::{name}`", found.name)));
    } else if check.survey.usage.sets("", name) && !check.class_may_have(class, name) {
        let error = Error::new(format!("`{class}` does not set `${name}`, and only Puppet 3 then looks further out"));
        check.warn(span, error.help(format!("write `${name}`")));
    }
}
