//! The operators that need nothing but their operands. Those of Puppet 7 and 8 are here.

pub mod numbers;
pub mod puppet3;

use std::cmp::Ordering;

use kukla_model::Value;

use super::{Operation, Operator};
use crate::types::Type;
use crate::values::{self, compare_numbers, equal};
use crate::{Result, bail};

pub(super) fn operation(operator: Operator) -> Operation {
    match operator {
        Operator::In => Operation::In,
        Operator::Match => Operation::Match,
        Operator::NotMatch => Operation::NotMatch,
        Operator::Equal => Operation::Apply(|left, right| Ok(equal(left, right).into())),
        Operator::NotEqual => Operation::Apply(|left, right| Ok((!equal(left, right)).into())),
        Operator::Less => Operation::Apply(|left, right| ordered(left, right, Ordering::is_lt)),
        Operator::LessOrEqual => Operation::Apply(|left, right| ordered(left, right, Ordering::is_le)),
        Operator::Greater => Operation::Apply(|left, right| ordered(left, right, Ordering::is_gt)),
        Operator::GreaterOrEqual => Operation::Apply(|left, right| ordered(left, right, Ordering::is_ge)),
        arithmetic => Operation::Calculate(arithmetic, None),
    }
}

pub(super) fn not(value: Value) -> Result<Value> {
    Ok((!value.is_truthy()).into())
}

/// `<`, `<=`, `>` and `>=`. Of two types, the narrower is the lesser.
fn ordered(left: &Value, right: &Value, holds: fn(Ordering) -> bool) -> Result<Value> {
    if let Some(a) = left.as_rich::<Type>() {
        let Some(b) = right.as_rich::<Type>() else { return Ok(false.into()) };
        let (narrow, wide) = if holds(Ordering::Less) { (a, b) } else { (b, a) };
        return Ok((wide.is_assignable_from(narrow) && (holds(Ordering::Equal) || !a.is_equivalent(b))).into());
    }
    let order = match (left, right) {
        (Value::String(a), Value::String(b)) => Some(folded(a).cmp(folded(b))),
        _ => compare_numbers(left, right).or_else(|| values::compare_rich(left, right)),
    };
    match order {
        Some(order) => Ok(holds(order).into()),
        None => bail!("{} and {} cannot be compared", left.type_name(), right.type_name()),
    }
}

fn folded(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase())
}
