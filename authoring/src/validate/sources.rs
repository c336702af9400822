//! The expressions that a variable's value may come from, as far as its own body shows.

use kukla_compiler::syntax::ast::{Expr, ExprKind};
use kukla_model::Map;

use super::body::{Body, calls, variable};

/// Each variable's default and assignments.
pub struct Sources<'a>(Map<&'a str, Vec<&'a Expr>>);

impl<'a> Sources<'a> {
    pub fn of(body: Body<'a>) -> Self {
        let mut sources = Map::<_, Vec<_>>::default();
        for parameter in body.parameters {
            sources.entry(parameter.name.as_str()).or_default().extend(parameter.default.iter().flat_map(results));
        }
        for expr in body.expressions() {
            if let ExprKind::Assign(assign) = &expr.kind
                && let Some(name) = variable(&assign.target)
            {
                sources.entry(name.as_str()).or_default().extend(results(&assign.value));
            }
        }
        Self(sources)
    }

    /// What one of the body's variables is given, or else the expression's own results.
    pub fn behind(&self, expr: &'a Expr) -> Vec<&'a Expr> {
        variable(expr).and_then(|name| self.0.get(name.as_str())).cloned().unwrap_or_else(|| results(expr))
    }
}

/// Each result of a selector, the default of a lookup, or else the expression itself.
pub fn results(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Selector(selector) => selector.options.iter().flat_map(|(_, value)| results(value)).collect(),
        ExprKind::Call(call) if calls(expr, &["hiera", "extlookup"]) => {
            call.arguments.get(1).map(results).unwrap_or_default()
        }
        _ => vec![expr],
    }
}
