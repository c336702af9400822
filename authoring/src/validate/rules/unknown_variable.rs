//! A qualified variable names a class that does not exist, or that does not set it.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::Expr;
use kukla_model::legacy_facts::successor;
use kukla_model::names::{split_last, unrooted};

use super::Rule;
use crate::validate::body::variable;
use crate::validate::check::{Check, Reach};
use crate::validate::lookup::is_implicit;

pub const RULE: Rule = Rule {
    expression,
    ..Rule::new("unknown-variable", "A qualified variable names a class that does not exist, or that does not set it.")
};

fn expression(check: &mut Check, expr: &Expr) {
    let Some(written) = variable(expr).filter(|_| check.reach != Reach::Guarded) else { return };
    let Some((class, name)) = split_last(written).filter(|(class, _)| !matches!(unrooted(class), "" | "settings"))
    else {
        return;
    };
    // In Puppet 3 a qualified name sees the top scope too.
    let may_be_outer = check.is_puppet3() && (check.survey.usage.sets("", name) || successor(name).is_some());
    let Some(error) = fault(check, class, name).filter(|_| !may_be_outer) else { return };
    let is_clone = check.environment.module_clone().is_some();
    if check.environment.settings().strict_variables {
        check.fails(expr.span, error);
    } else if is_clone && check.is_for_puppet_8() {
        check.fails(expr.span, error.note("this module supports Puppet 8, where that is an error"));
    } else {
        check.warn(expr.span, error.note("its value is `undef`, or an error with `strict_variables`"));
    }
}

fn fault(check: &Check, class: &str, name: &str) -> Option<Error> {
    let whole = format!("{}::{name}", unrooted(class));
    let error = Error::new(format!("unknown variable `${whole}`"));
    if check.class(class).ok()?.is_none() {
        let is_installed = check.environment.module(unrooted(class).split("::").next()?).is_some();
        let is_certain = is_installed || check.survey.is_complete && check.metadata().is_none();
        return is_certain.then(|| match check.define(class) {
            Ok(Some(_)) => {
                error.note(format!("`{class}` is a defined type, whose variables cannot be read from outside"))
            }
            _ => error.note(format!("there is no class `{}`", unrooted(class))),
        });
    }
    if is_implicit(name) || check.class_may_have(class, name) {
        return None;
    }
    let ancestry = check.ancestry(class)?;
    let known = ancestry.iter().flat_map(|class| check.with_variables(class, Clone::clone));
    Some(error.note(format!("class `{}` does not set `${name}`", unrooted(class))).suggest(name, known))
}
