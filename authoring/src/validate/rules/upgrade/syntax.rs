//! A number, a word, a string or a selector is read differently.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Expr, ExprKind, Program};
use kukla_compiler::types::Type;
use kukla_compiler::values::text;
use kukla_model::{Map, Set, Value};

use crate::validate::body::{Body, literal_text};
use crate::validate::check::Check;
use crate::validate::names::referenced_type;
use crate::validate::rules::{Rule, When};

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    manifest,
    ..Rule::new("changed-syntax", "A number, a word, a string or a selector is read differently.")
};

/// Compares the two trees of one file, piece by piece.
fn manifest(check: &mut Check, program: &Program) {
    let later = check.upgraded.and_then(|survey| survey.environment.manifest(check.file.path()).ok()?);
    let Some(later) = later else { return };
    let earlier: Map<_, _> = expressions(program).map(|expr| (expr.span.range(), expr)).collect();
    // Arithmetic reads `010` as eight in both, and the name in `Package['a']` is a type in both.
    let mut unchanged = Set::default();
    for expr in expressions(program) {
        unchanged.extend(referenced_type(expr).map(|(_, span)| span.range()));
        if matches!(expr.kind, ExprKind::Binary(_)) {
            unchanged.extend(
                expr.children().iter().filter(|it| matches!(it.kind, ExprKind::Word(_))).map(|it| it.span.range()),
            );
        }
    }
    for expr in expressions(&later).filter(|expr| !unchanged.contains(&expr.span.range())) {
        let before = earlier.get(&expr.span.range());
        if let Some(error) = selector(expr, before).or_else(|| change(before?, expr)) {
            check.warn(expr.span, error);
        }
    }
}

fn expressions(program: &Program) -> impl Iterator<Item = &Expr> {
    Body::all_in(program).flat_map(|body| body.defaults_and_expressions())
}

/// Without parentheses, Puppet 3 selects on the last operand alone.
fn selector(later: &Expr, earlier: Option<&&Expr>) -> Option<Error> {
    let is_selector = |expr: &Expr| matches!(expr.kind, ExprKind::Selector(_));
    let is_operation = |expr: &Expr| matches!(expr.kind, ExprKind::Binary(_) | ExprKind::Not(_));
    (is_selector(later) && earlier.is_some_and(|expr| is_operation(expr))).then(|| {
        Error::new("this selector now takes the whole expression before its `?`")
            .help("put the selector in parentheses")
    })
}

fn change(earlier: &Expr, later: &Expr) -> Option<Error> {
    match &later.kind {
        ExprKind::Literal(number @ (Value::Int(_) | Value::Float(_))) => {
            let (spelling, now) = (literal_text(earlier)?, text(number));
            let error = || Error::new(format!("`{spelling}` is a number since Puppet 4, and is written as `{now}`"));
            (spelling != now).then(|| error().help(format!("write `'{spelling}'`")))
        }
        // Any other name is an unknown type there, which is an error.
        ExprKind::TypeName(name)
            if Type::builtin(name).is_some() || kukla_model::schema::is_core(&name.to_lowercase()) =>
        {
            Some(
                Error::new(format!("`{name}` is a type since Puppet 4, and no string"))
                    .help(format!("write `'{name}'`")),
            )
        }
        ExprKind::Binary(_) => {
            let word = literal_text(earlier)?;
            Some(Error::new(format!("`{word}` is arithmetic since Puppet 4")).help(format!("write `'{word}'`")))
        }
        _ => (fixed_text(earlier)? != fixed_text(later)?).then(|| {
            Error::new("a backslash in this string means something else since Puppet 4")
                .note("two in single quotes are now one, and one no longer joins two lines")
        }),
    }
}

/// A string without what it interpolates.
fn fixed_text(expr: &Expr) -> Option<String> {
    let literal =
        |expr: &Expr| if let ExprKind::Literal(value) = &expr.kind { value.as_str().map(String::from) } else { None };
    match &expr.kind {
        ExprKind::Interpolation(parts) => Some(parts.iter().filter_map(literal).collect()),
        _ => literal(expr),
    }
}
