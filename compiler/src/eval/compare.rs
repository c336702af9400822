//! Equality and order as Puppet's operators see them.

use std::cmp::Ordering;

use kukla_model::Value;

use crate::syntax::ast::Operator;
use crate::types::Type;
use crate::{Result, bail, values};

/// `==`: strings ignore ASCII case, and `1` equals `1.0`.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::String(a), Value::String(b)) => a.eq_ignore_ascii_case(b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(a, b)),
        (Value::Hash(a), Value::Hash(b)) => {
            a.len() == b.len() && a.iter().all(|(key, value)| equal(b.get(key).unwrap_or(&Value::Undef), value))
        }
        (Value::Rich(_), _) => match (Type::of(left), Type::of(right)) {
            (Some(a), Some(b)) => a.is_equivalent(b),
            // Versions that differ in their builds are unequal, although neither comes first.
            _ if right.as_rich::<values::Version>().is_some() => left == right,
            _ => left == right || values::compare_rich(left, right) == Some(Ordering::Equal),
        },
        _ => identical(left, right),
    }
}

/// Ruby's `==`: strings keep their case, and `1` equals `1.0`.
pub fn identical(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| identical(a, b))
        }
        (Value::Hash(a), Value::Hash(b)) => {
            a.len() == b.len() && a.iter().all(|(key, value)| b.get(key).is_some_and(|other| identical(value, other)))
        }
        _ => compare_numbers(left, right).map_or_else(|| left == right, Ordering::is_eq),
    }
}

/// `<`, `<=`, `>` and `>=`. Between types they ask which is the narrower.
pub fn ordered(operator: Operator, left: &Value, right: &Value) -> Result<bool> {
    let strict = matches!(operator, Operator::Less | Operator::Greater);
    let ascending = matches!(operator, Operator::Less | Operator::LessOrEqual);
    if let Some(a) = left.as_rich::<Type>() {
        let Some(b) = right.as_rich::<Type>() else { return Ok(false) };
        let (narrow, wide) = if ascending { (a, b) } else { (b, a) };
        return Ok(wide.is_assignable_from(narrow) && !(strict && a.is_equivalent(b)));
    }
    let order = match (left, right) {
        (Value::String(a), Value::String(b)) => Some(folded(a).cmp(folded(b))),
        _ => compare_numbers(left, right).or_else(|| values::compare_rich(left, right)),
    };
    match order {
        Some(Ordering::Equal) => Ok(!strict),
        Some(order) => Ok(order.is_lt() == ascending),
        None => bail!("{} and {} cannot be compared", left.type_name(), right.type_name()),
    }
}

fn folded(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| byte.to_ascii_lowercase())
}

fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        // Beyond 2^53 the conversion rounds, so a tie is settled in integers.
        (Value::Int(a), Value::Float(b)) => Some((*a as f64).partial_cmp(b)?.then(i128::from(*a).cmp(&(*b as i128)))),
        (Value::Float(_), Value::Int(_)) => compare_numbers(right, left).map(Ordering::reverse),
        _ => None,
    }
}
