//! A literal is not of its parameter's type.

use kukla_compiler::Error;
use kukla_compiler::eval;
use kukla_compiler::resolve::is_constant;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Parameter};
use kukla_compiler::values::as_attribute;
use kukla_model::Set;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::declaration::{Declaration, Target};

pub const RULE: Rule =
    Rule { body, declaration, ..Rule::new("wrong-type", "A literal is not of its parameter's type.") };

fn body(check: &mut Check) {
    for parameter in check.body.parameters.iter().filter(|parameter| !parameter.captures_rest) {
        if let Some(default) = &parameter.default
            && let Some(fault) = mismatch(check, parameter, default, Ok)
        {
            let error = Error::new(format!("the default of `${}` does not fit: it {fault}", parameter.name));
            check.perhaps(|check| check.fails(default.span, error));
        }
    }
}

fn declaration(check: &mut Check, Declaration { target, arguments, .. }: &Declaration) {
    let Some((parameters, source)) = target.signature() else { return };
    let convert = if matches!(target, Target::Template(..)) { Ok } else { as_attribute };
    for argument in arguments.iter().filter(|argument| !argument.appends) {
        if let Some(parameter) = parameters.iter().find(|parameter| parameter.name == argument.name)
            && let Some(fault) = mismatch(check, parameter, argument.value, convert)
        {
            let error = Error::new(format!("parameter `${}` of {} {fault}", parameter.name, target.subject()));
            check.fails(argument.value.span, error.related(source.at(parameter.span), "it is declared here"));
        }
    }
}

type Convert = fn(kukla_model::Value) -> kukla_compiler::Result<kukla_model::Value>;

/// `undef` always passes, because it asks for Hiera's value or the default.
fn mismatch(check: &mut Check, parameter: &Parameter, literal: &Expr, convert: Convert) -> Option<String> {
    let expected = parameter.type_expr.as_ref().filter(|expected| is_constant(expected) && is_plain(literal))?;
    let value = check.evaluator.eval_syntax(literal).and_then(convert).ok().filter(|value| !value.is_undef())?;
    let fault = eval::mismatch(&check.evaluator.eval_syntax(expected).ok()?, &value).ok()??;
    is_resolved(check, expected, &mut Set::default()).then_some(fault)
}

fn is_plain(expr: &Expr) -> bool {
    is_constant(expr) && !expr.descendants().any(|part| matches!(part.kind, ExprKind::TypeName(..)))
}

/// An alias may name a type of an absent module, which could have matched.
fn is_resolved(check: &Check, expr: &Expr, seen: &mut Set<kukla_model::Str>) -> bool {
    expr.descendants().all(|part| match &part.kind {
        ExprKind::TypeName(name) if seen.insert(name.clone()) => match check.environment.type_alias(name) {
            Ok(Some(alias)) => is_resolved(check, &alias.definition, seen),
            _ => check.has_type(name),
        },
        _ => true,
    })
}
