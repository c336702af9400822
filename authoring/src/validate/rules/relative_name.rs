//! A name relies on the namespace around it, or meant another class in Puppet 3.

use kukla_compiler::Error;
use kukla_compiler::source::Span;
use kukla_compiler::syntax::ast::Expr;

use super::Rule;
use crate::validate::body::Owner;
use crate::validate::check::Check;
use crate::validate::names::{declared_classes, resource_type};

pub const RULE: Rule = Rule {
    body,
    expression,
    ..Rule::new("relative-name", "A name relies on the namespace around it, or meant another class in Puppet 3.")
};

fn body(check: &mut Check) {
    if let Owner::Class { parent: Some(parent), .. } = check.body.owner {
        judge(check, parent, check.body.span, has_class);
    }
}

fn expression(check: &mut Check, expr: &Expr) {
    for (name, span) in declared_classes(expr) {
        judge(check, &name, span, has_class);
    }
    if let Some((name, span)) = resource_type(expr).filter(|(name, _)| !check.has_resource_type(name)) {
        judge(check, &name, span, |check, name| check.has_resource_type(name));
    }
}

fn has_class(check: &Check, name: &str) -> bool {
    !matches!(check.class(name), Ok(None))
}

fn judge(check: &mut Check, name: &str, span: Span, exists: fn(&Check, &str) -> bool) {
    let Some(inner) = check.relative_names(name).into_iter().find(|inner| exists(check, inner)) else { return };
    let is_modern = check.metadata().is_some_and(|metadata| metadata.rules_out_puppet_3());
    if !exists(check, name) {
        if is_modern || check.body.name() == Some(&inner) {
            // Such code means a module of that name.
            let error = check.environment.not_found(kukla_compiler::loader::Kind::Class, name);
            return check.missing(span, name.split("::").next(), error.note(format!("`{inner}` needs its whole name")));
        }
        check.outdated(span, Error::new(format!("`{name}` is a relative name")).help(format!("write `{inner}`")));
    } else if check.environment.is_classic() && !is_modern {
        let error = Error::new(format!("`{name}` is the top-level class, where Puppet 3 would have loaded `{inner}`"));
        check.warn(span, error.help(format!("write `::{name}` or `{inner}`")));
    }
}
