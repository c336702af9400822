//! When two values are the same.

use std::cmp::Ordering;

use kukla_model::Value;

use super::types::Type;
use super::{Timespan, Version, compare_rich};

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
            _ if right.as_rich::<Version>().is_some() => left == right,
            _ => left == right || compare_rich(left, right) == Some(Ordering::Equal),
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
        (Value::Rich(_), Value::Rich(_)) if Timespan::within(left).is_some() => {
            compare_rich(left, right) == Some(Ordering::Equal)
        }
        _ => compare_numbers(left, right).map_or_else(|| left == right, Ordering::is_eq),
    }
}

pub fn compare_numbers(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        // Beyond 2^53 the conversion rounds, so a tie is settled in integers.
        (Value::Int(a), Value::Float(b)) => Some((*a as f64).partial_cmp(b)?.then(i128::from(*a).cmp(&(*b as i128)))),
        (Value::Float(_), Value::Int(_)) => compare_numbers(right, left).map(Ordering::reverse),
        _ => None,
    }
}
