//! A class is not found.

use kukla_compiler::loader::Kind;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::Expr;
use kukla_model::names::unrooted;

use super::Rule;
use super::relative_name::has_class;
use crate::validate::body::Owner;
use crate::validate::check::Check;
use crate::validate::check::module_of;
use crate::validate::names::{declared_classes, referenced_classes};

pub const RULE: Rule = Rule { body, expression, ..Rule::new("unknown-class", "A class is not found.") };

fn body(check: &mut Check) {
    if let Owner::Class { parent: Some(parent), .. } = check.body.owner {
        require(check, parent, check.body.span);
    }
}

fn expression(check: &mut Check, expr: &Expr) {
    for (name, span) in declared_classes(expr) {
        require(check, &name, span);
    }
    // A reference fails only once it is used in a relationship.
    for (name, span) in referenced_classes(expr) {
        check.perhaps(|check| require(check, &name, span));
    }
}

fn require(check: &mut Check, name: &str, span: Span) {
    let bare = unrooted(name);
    let is_relative = || !check.is_puppet3() && check.relative_names(name).iter().any(|name| has_class(check, name));
    if matches!(bare, "main" | "settings" | "") || has_class(check, name) || is_relative() {
        return;
    }
    let mut error = check.environment.not_found(Kind::Class, name);
    if matches!(check.define(name), Ok(Some(_))) {
        error = error.help(format!("`{bare}` is a defined type: write `{bare} {{ 'title': }}`"));
    }
    check.missing(span, module_of(name).or(Some(bare)), error);
}
