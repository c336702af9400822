//! Functions that compare and sort.

use std::cmp::Ordering;

use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;

use super::is_puppet_8;
use super::text::joined;
use crate::functions::{Builtin, Call, Signatures};
use crate::{Error, Result, bail, values};

/// Ruby's `<=>`, in which letter case counts.
fn natural(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Int(_) | Value::Float(_), Value::Int(_) | Value::Float(_)) => {
            values::number(a).partial_cmp(&values::number(b))
        }
        (Value::Array(a), Value::Array(b)) => {
            let difference =
                a.iter().zip(&**b).map(|(a, b)| natural(a, b)).find(|order| *order != Some(Ordering::Equal));
            difference.unwrap_or(Some(a.len().cmp(&b.len())))
        }
        _ => values::compare_rich(a, b).or((a == b).then_some(Ordering::Equal)),
    }
}

fn ordered(a: &Value, b: &Value) -> Result<Ordering> {
    natural(a, b).ok_or_else(|| Error::new(format!("cannot compare {} with {}", a.type_name(), b.type_name())))
}

fn by_block(call: &mut Call, a: &Value, b: &Value) -> Result<Ordering> {
    let answer = call.yield_to([a.clone(), b.clone()])?;
    natural(&answer, &Value::Int(0))
        .ok_or_else(|| Error::new(format!("a block that compares must give a number, not {}", answer.type_name())))
}

fn sign(order: Ordering) -> Value {
    Value::Int(order as i64)
}

pub(super) static COMPARE: Builtin = Builtin {
    name: "compare",
    signatures: Signatures::new(&[
        "String $a, String $b, Boolean $ignore_case?",
        "Variant[Numeric, SemVer, Timespan, Timestamp] $a, Variant[Numeric, SemVer, Timespan, Timestamp] $b",
    ]),
    summary: "Gives -1, 0 or 1 as the first value is less than, equal to or greater than the second.",
    example: ("[compare('a', 'B'), compare('a', 'B', false)]", "[-1, 1]"),
    run: |call| match call.rest(0) {
        [Value::String(a), Value::String(b)] | [Value::String(a), Value::String(b), Value::Bool(true)] => {
            Ok(sign(a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())))
        }
        _ => ordered(call.value(0), call.value(1)).map(sign),
    },
};

pub(super) static SORT: Builtin = Builtin {
    name: "sort",
    signatures: Signatures::new(&["Variant[Array, String] $items |$a, $b|?"]),
    summary: "Sorts an array, or the characters of a string, with upper case first or by what the block answers.",
    example: ("[['b', 'C', 'a'].sort, [1, 3, 2].sort |$a, $b| { $b - $a }]", "[['C', 'a', 'b'], [3, 2, 1]]"),
    run: |call| {
        let items = call.items(0)?.collect();
        let sorted = match call.block {
            Some(_) => merge_sort(items, &mut |a, b| by_block(call, a, b)),
            None => merge_sort(items, &mut ordered),
        }?;
        Ok(if call.value(0).as_str().is_some() { joined(&sorted, "")?.into() } else { sorted.into() })
    },
};

/// The standard sort may panic when a block contradicts itself, and cannot stop at an error.
fn merge_sort(
    mut items: Vec<Value>,
    compare: &mut dyn FnMut(&Value, &Value) -> Result<Ordering>,
) -> Result<Vec<Value>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let second_half = items.split_off(items.len() / 2);
    let mut left = merge_sort(items, compare)?.into_iter().peekable();
    let mut right = merge_sort(second_half, compare)?.into_iter().peekable();
    while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
        merged.extend(if compare(a, b)?.is_le() { left.next() } else { right.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}

pub(super) static MAX: Builtin = Builtin {
    name: "max",
    signatures: Signatures::new(&["Any *$values |$a, $b|?"]),
    summary: "Gives the greatest of its arguments, or of the items of one array.",
    example: ("max(3, 10, 2.5)", "10"),
    run: |call| extreme(call, Ordering::Greater),
};

pub(super) static MIN: Builtin = Builtin {
    name: "min",
    signatures: Signatures::new(&["Any *$values |$a, $b|?"]),
    summary: "Gives the least of its arguments, or of the items of one array.",
    example: ("['10', '9'].min", "'9'"),
    run: |call| extreme(call, Ordering::Less),
};

fn extreme(call: &mut Call, wanted: Ordering) -> Result<Value> {
    let candidates = if let [Value::Array(items)] = call.rest(0) { items.to_vec() } else { call.arguments.clone() };
    let are_numbers = candidates.iter().all(|value| values::number(value).is_some());
    let mut candidates = candidates.into_iter();
    let Some(first) = candidates.next() else {
        return if call.block.is_some() { Ok(Value::Undef) } else { bail!("this function needs at least one value") };
    };
    candidates.try_fold(first, |best, next| {
        let order = match values::compare_rich(&next, &best) {
            _ if call.block.is_some() => by_block(call, &next, &best)?,
            _ if are_numbers => ordered(&next, &best)?,
            Some(order) if is_puppet_8(call) => order,
            _ => as_text(&format::to_s(&next), &format::to_s(&best)),
        };
        Ok(if order == wanted { next } else { best })
    })
}

/// Two texts that both look like numbers compare as numbers.
fn as_text(a: &str, b: &str) -> Ordering {
    let is_number = |text: &str| text.strip_prefix('-').unwrap_or(text).splitn(2, ['.', '_', 'e', 'E']).all(is_digits);
    if is_number(a) && is_number(b) { format::to_f(a).total_cmp(&format::to_f(b)) } else { a.cmp(b) }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) static VERSIONCMP: Builtin = Builtin {
    name: "versioncmp",
    signatures: Signatures::new(&["String $a, String $b, Boolean $ignore_trailing_zeros?"]),
    summary: "Compares two version strings piece by piece, giving -1, 0 or 1.",
    example: ("[versioncmp('1.10', '1.9'), versioncmp('2.0', '2', true)]", "[1, 0]"),
    run: |call| {
        let (a, b) = (call.str(0)?, call.str(1)?);
        Ok(sign(if call.value(2).is_truthy() {
            versions(&without_zeros(a), &without_zeros(b))
        } else {
            versions(a, b)
        }))
    },
};

fn without_zeros(version: &str) -> String {
    let mut parts = version.trim_end_matches('-').split('-');
    parts.next().map(|first| first.trim_end_matches(['.', '0'])).into_iter().chain(parts).join("-")
}

pub fn versions(a: &str, b: &str) -> Ordering {
    let is_count = |piece: &str| is_digits(piece) && !piece.starts_with('0');
    match pieces(a).zip(pieces(b)).find(|(a, b)| a != b) {
        None => a.cmp(b),
        Some(("-", _)) => Ordering::Less,
        Some((_, "-")) => Ordering::Greater,
        Some((".", _)) => Ordering::Less,
        Some((_, ".")) => Ordering::Greater,
        Some((a, b)) if is_count(a) && is_count(b) => (a.len(), a).cmp(&(b.len(), b)),
        Some((a, b)) => a.to_uppercase().cmp(&b.to_uppercase()),
    }
}

/// Each dot, each dash, and the runs of digits and of other characters between them.
fn pieces(mut version: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = version.chars().next()?;
        let ends_run = |c: char| c == '.' || c == '-' || c.is_ascii_digit() != first.is_ascii_digit();
        let (piece, rest) = version.split_at(version.find(ends_run).unwrap_or(version.len()).max(1));
        version = rest;
        Some(piece)
    })
}
