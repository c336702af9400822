//! A comparison relies on numbers being strings, on `undef` being empty, or on case.

use itertools::iproduct;
use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Binary, Expr, ExprKind, Operator};
use kukla_model::Value;
use kukla_model::names::unrooted;

use crate::validate::body::{items, literal_text};
use crate::validate::check::Check;
use crate::validate::rules::{Rule, When};
use crate::validate::sources::Sources;

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    body,
    ..Rule::new(
        "changed-comparison",
        "A comparison relies on numbers being strings, on `undef` being empty, or on case.",
    )
};

/// The common facts that are strings only in Puppet 3.
const BOOLEAN_FACTS: [&str; 3] = ["is_virtual", "selinux", "selinux_enforced"];
const NUMERIC_FACTS: [&str; 9] = [
    "memoryfree_mb",
    "memorysize_mb",
    "physicalprocessorcount",
    "processorcount",
    "swapfree_mb",
    "swapsize_mb",
    "uptime_days",
    "uptime_hours",
    "uptime_seconds",
];

/// What an operand is since Puppet 4.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    Number,
    NumberInQuotes,
    Boolean,
    BooleanInQuotes,
    BooleanFact,
    /// A string, or `undef` on a node that lacks it.
    Fact,
    Empty,
    Undef,
}

struct Judge<'c, 'a> {
    check: &'c Check<'a>,
    sources: Sources<'a>,
}

fn body(check: &mut Check) {
    let judge = Judge { check, sources: Sources::of(check.body) };
    let mut found = Vec::new();
    for expr in check.body.defaults_and_expressions() {
        let (subject, options): (_, Vec<_>) = match &expr.kind {
            ExprKind::Binary(binary) => {
                found.extend(judge.binary(binary).map(|error| (expr.span, error)));
                continue;
            }
            ExprKind::Case(case) => (&case.subject, case.options.iter().flat_map(|(tests, _)| tests).collect()),
            ExprKind::Selector(selector) => {
                (&selector.subject, selector.options.iter().map(|(test, _)| test).collect())
            }
            _ => continue,
        };
        found.extend(options.iter().find_map(|option| Some((option.span, judge.pair(subject, option, equality)?))));
    }
    for (span, error) in found {
        check.warn(span, error);
    }
}

impl<'a> Judge<'_, 'a> {
    fn binary(&self, Binary { operator, left, right, .. }: &'a Binary) -> Option<Error> {
        use Operator::*;
        match operator {
            Equal | NotEqual => self.pair(left, right, equality),
            Less | LessOrEqual | Greater | GreaterOrEqual => self.pair(left, right, order),
            In => {
                let members = self.sources.behind(right).into_iter().flat_map(items);
                let by_type = members.clone().find_map(|member| self.pair(left, member, membership));
                let has_capital =
                    members.chain([left]).filter_map(literal_text).any(|it| it.contains(char::is_uppercase));
                by_type.or_else(|| has_capital.then(|| Error::new("`in` ignores case since Puppet 4")))
            }
            Match | NotMatch => {
                let is_no_string = |it: &Operand| {
                    matches!(it, Operand::Number | Operand::Boolean | Operand::BooleanFact | Operand::Undef)
                };
                let error = || {
                    Error::new("since Puppet 4, matching fails unless this is a string").help("put it in double quotes")
                };
                self.operands(left).iter().any(is_no_string).then(error)
            }
            _ => None,
        }
    }

    fn pair(&self, left: &'a Expr, right: &'a Expr, rule: fn(Operand, Operand) -> Option<Error>) -> Option<Error> {
        iproduct!(self.operands(left), self.operands(right))
            .find_map(|(left, right)| rule(left, right).or_else(|| rule(right, left)))
    }

    fn operands(&self, expr: &'a Expr) -> Vec<Operand> {
        let mut distinct = Vec::new();
        for operand in self.sources.behind(expr).into_iter().filter_map(|source| self.operand(source)) {
            if !distinct.contains(&operand) {
                distinct.push(operand);
            }
        }
        distinct
    }

    fn operand(&self, expr: &Expr) -> Option<Operand> {
        Some(match &expr.kind {
            ExprKind::Word(word) if is_number(word) => Operand::Number,
            ExprKind::Literal(Value::Undef) => Operand::Undef,
            ExprKind::Literal(Value::Bool(_)) => Operand::Boolean,
            ExprKind::Literal(Value::String(text)) => match text.as_str() {
                "" => Operand::Empty,
                "true" | "false" => Operand::BooleanInQuotes,
                text if is_number(text) => Operand::NumberInQuotes,
                _ => return None,
            },
            ExprKind::Variable(name) => match unrooted(name) {
                name if name.contains(':') || self.check.sees_variable(name) => return None,
                name if BOOLEAN_FACTS.contains(&name) => Operand::BooleanFact,
                name if NUMERIC_FACTS.contains(&name) => Operand::Number,
                _ => Operand::Fact,
            },
            _ => return None,
        })
    }
}

fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

fn membership(left: Operand, right: Operand) -> Option<Error> {
    let (message, help) = match (left, right) {
        (Operand::Number, Operand::NumberInQuotes | Operand::Fact) => {
            ("since Puppet 4, a number never equals a string", "put both in quotes, or neither")
        }
        (Operand::BooleanFact, Operand::BooleanInQuotes | Operand::Boolean) => (
            "this fact is a string in Puppet 3, and a boolean since",
            "put the fact in double quotes, and compare it with a string",
        ),
        _ => return None,
    };
    Some(Error::new(message).help(help))
}

fn equality(left: Operand, right: Operand) -> Option<Error> {
    if left == Operand::Empty && matches!(right, Operand::Undef | Operand::Fact) {
        return Some(
            Error::new("since Puppet 4, `undef` does not equal `''`").help("put the variable in double quotes"),
        );
    }
    membership(left, right)
}

fn order(left: Operand, right: Operand) -> Option<Error> {
    let message = match (left, right) {
        (Operand::Number, Operand::NumberInQuotes | Operand::Fact) => {
            "since Puppet 4, ordering a string and a number fails"
        }
        (Operand::NumberInQuotes, Operand::NumberInQuotes | Operand::Fact) => {
            "since Puppet 4, numbers in strings are ordered as text"
        }
        _ => return None,
    };
    Some(Error::new(message).help("use `versioncmp`"))
}
