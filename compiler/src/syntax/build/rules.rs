//! What Puppet refuses in code that its grammar accepts.

use kukla_model::{Set, Value};

use super::Builder;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Operator, Parameter};
use crate::syntax::{faults, hints};

pub(super) fn is_name_segment(text: &str) -> bool {
    is_local_name(text) && !text.starts_with('_')
}

pub(super) fn is_local_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Builder<'_> {
    pub(super) fn check_value(&mut self, expr: &Expr) {
        if let ExprKind::Collector(_) = expr.kind {
            self.refuse(expr.span, "a collector has no value; it can stand only alone or beside an arrow");
        }
    }

    pub(super) fn check_target(&mut self, target: &Expr) {
        let (message, help) = match &target.kind {
            ExprKind::Variable(name) if !name.contains("::") => return,
            ExprKind::Array(targets) => return targets.iter().for_each(|target| self.check_target(target)),
            ExprKind::Variable(..) => ("cannot assign to a variable of another scope", "assign to a name without `::`"),
            ExprKind::MatchGroup(_) => ("cannot assign to a numbered variable", "these hold a regex's captures"),
            ExprKind::Access(_) => ("cannot change a part of an array or hash", "make a new one with `+`"),
            _ => ("only a variable can be assigned to", "a variable starts with `$`"),
        };
        self.refuse_with_help(target.span, message, help);
    }

    pub(super) fn check_query(&mut self, query: &Expr) {
        match &query.kind {
            ExprKind::Binary(binary) if matches!(binary.operator, Operator::And | Operator::Or) => {
                self.check_query(&binary.left);
                self.check_query(&binary.right);
            }
            ExprKind::Binary(binary) if matches!(binary.operator, Operator::Equal | Operator::NotEqual) => {}
            ExprKind::Variable(..) | ExprKind::MatchGroup(_) | ExprKind::Word(_) => {}
            ExprKind::Literal(Value::String(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_)) => {}
            _ => self.refuse(pivot(query), "a query can use only `==`, `!=`, `and` and `or`"),
        }
    }

    /// For parameters that are passed by name.
    pub(super) fn check_named_parameters(&mut self, parameters: &[Parameter]) {
        self.check_distinct(parameters);
        for parameter in parameters.iter().filter(|parameter| parameter.captures_rest) {
            self.refuse(parameter.span, "only a function or a lambda can take the rest of its arguments with `*`");
        }
    }

    pub(super) fn check_distinct(&mut self, parameters: &[Parameter]) {
        let mut seen = Set::with_capacity_and_hasher(parameters.len(), Default::default());
        for parameter in parameters.iter().filter(|parameter| !seen.insert(&parameter.name)) {
            self.refuse(parameter.span, format!("there is already a parameter `${}`", parameter.name));
        }
    }

    pub(super) fn check_keys(&mut self, entries: &[(Expr, Expr)]) {
        if entries.len() < 2 {
            return;
        }
        let mut seen = Set::with_capacity_and_hasher(entries.len(), Default::default());
        for (key, _) in entries {
            let value = match &key.kind {
                ExprKind::Literal(value) => value.clone(),
                ExprKind::Word(word) => word.clone().into(),
                _ => continue,
            };
            if let Some(value) = seen.replace(value) {
                self.program.doubts.push(self.error(key.span, format!("this hash already has the key {value:?}")));
            }
        }
    }

    /// Refuses the first of these statements that only makes a value, since nothing takes it.
    pub(super) fn check_effects(&mut self, statements: &[Expr]) {
        let Some(idle) = statements.iter().find(|statement| is_idle(statement) && !self.held_definition(statement))
        else {
            return;
        };
        let mut error = self.error(pivot(idle), faults::NO_EFFECT);
        let text = self.source.text.get(idle.span.range()).unwrap_or_default();
        error.help = hints::for_word(faults::token(text)).or_else(|| match &idle.kind {
            ExprKind::Word(name) => Some(format!("to call `{name}`, write `{name}(...)`")),
            ExprKind::If(_) | ExprKind::Case(_) => Some("none of its branches does anything".to_owned()),
            _ => None,
        });
        self.faults.push(error);
    }

    fn held_definition(&self, statement: &Expr) -> bool {
        let next = self.lifted.partition_point(|start| *start < statement.span.start);
        self.lifted.get(next).is_some_and(|start| *start < statement.span.end)
    }
}

/// Puppet judges by the outermost form alone: a match sets variables, but `[f()]` is idle.
fn is_idle(expr: &Expr) -> bool {
    use ExprKind::*;
    match &expr.kind {
        Binary(binary) => !matches!(binary.operator, Operator::Match | Operator::NotMatch),
        If(branches) => is_idle(&branches.condition) && branches.then.iter().chain(&branches.otherwise).all(is_idle),
        Case(case) => {
            is_idle(&case.subject) && case.options.iter().all(|(values, block)| values.iter().chain(block).all(is_idle))
        }
        Assign(_) | Call(_) | Render(_) | Block(_) => false,
        Resource(_) | Defaults(_) | Override(_) | Collector(_) | Relationship(_) => false,
        _ => true,
    }
}

/// The place that Puppet names for an expression.
fn pivot(expr: &Expr) -> Span {
    if let ExprKind::Binary(binary) = &expr.kind { binary.operator_span } else { expr.span }
}
