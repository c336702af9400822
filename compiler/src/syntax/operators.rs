//! How tightly operators bind.

use super::ast::Operator;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Power {
    Nothing,
    Assignment,
    Arrow,
    Resource,
    Or,
    And,
    Selector,
    Order,
    Equality,
    Shift,
    Sum,
    Product,
    Match,
    In,
    Prefix,
    Postfix,
}

pub(super) fn binary(symbol: &str) -> Option<(Operator, Power)> {
    Some(match symbol {
        "or" => (Operator::Or, Power::Or),
        "and" => (Operator::And, Power::And),
        "<" => (Operator::Less, Power::Order),
        "<=" => (Operator::LessOrEqual, Power::Order),
        ">" => (Operator::Greater, Power::Order),
        ">=" => (Operator::GreaterOrEqual, Power::Order),
        "==" => (Operator::Equal, Power::Equality),
        "!=" => (Operator::NotEqual, Power::Equality),
        "<<" => (Operator::ShiftLeft, Power::Shift),
        ">>" => (Operator::ShiftRight, Power::Shift),
        "+" => (Operator::Add, Power::Sum),
        "-" => (Operator::Subtract, Power::Sum),
        "*" => (Operator::Multiply, Power::Product),
        "/" => (Operator::Divide, Power::Product),
        "%" => (Operator::Modulo, Power::Product),
        "=~" => (Operator::Match, Power::Match),
        "!~" => (Operator::NotMatch, Power::Match),
        "in" => (Operator::In, Power::In),
        _ => return None,
    })
}
