//! Functions that compare and sort.

use std::cmp::Ordering;

use itertools::Itertools;
use kukla_model::settings::Dialect;
use kukla_ruby::format;

use super::text::joined;
use crate::functions::prelude::*;
use crate::values::{self, Timespan, Timestamp, compare_versions};

builtins!(
    /// Gives -1, 0 or 1 as the first value is less than, equal to or greater than the second.
    #[example("[compare('a', 'B'), compare('a', 'B', false)]", "[-1, 1]")]
    fn compare(a: &str, b: &str, ignore_case: Option<bool>) -> i64 {
        let order =
            if ignore_case == Some(false) { a.cmp(b) } else { a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()) };
        order as i64
    }

    #[overload]
    fn compare_magnitudes(a: Magnitude, b: Magnitude) -> Result<i64> {
        Ok(ordered(&a, &b)? as i64)
    }

    /// Sorts an array, or the characters of a string, with upper case first or by what the block answers.
    #[example("[['b', 'C', 'a'].sort, [1, 3, 2].sort |$a, $b| { $b - $a }]", "[['C', 'a', 'b'], [3, 2, 1]]")]
    fn sort(evaluator: &mut Evaluator, items: Variant<&[Value], &str>, comparison: Option<Lambda<2>>) -> Result<Value> {
        let unsorted = values::iterate(&items).into_iter().flatten().collect();
        let sorted = match comparison {
            Some(block) => merge_sort(unsorted, &mut |a, b| by_block(evaluator, &block, a, b))?,
            None => merge_sort(unsorted, &mut ordered)?,
        };
        Ok(if items.as_str().is_some() { joined(&sorted, "")?.into() } else { sorted.into() })
    }

    /// Gives the greatest of its arguments, or of the items of one array.
    #[example("max(3, 10, 2.5)", "10")]
    fn max(evaluator: &mut Evaluator, values: Rest<&Value>, comparison: Option<Lambda<2>>) -> Result<Value> {
        extreme(evaluator, &values, comparison.as_deref(), Ordering::Greater)
    }

    /// Gives the least of its arguments, or of the items of one array.
    #[example("['10', '9'].min", "'9'")]
    fn min(evaluator: &mut Evaluator, values: Rest<&Value>, comparison: Option<Lambda<2>>) -> Result<Value> {
        extreme(evaluator, &values, comparison.as_deref(), Ordering::Less)
    }

    /// Compares two version strings piece by piece, giving -1, 0 or 1.
    #[example("[versioncmp('1.10', '1.9'), versioncmp('2.0', '2', true)]", "[1, 0]")]
    fn versioncmp(a: &str, b: &str, ignore_trailing_zeros: Option<bool>) -> i64 {
        match ignore_trailing_zeros {
            Some(true) => compare_versions(&without_zeros(a), &without_zeros(b)) as i64,
            _ => compare_versions(a, b) as i64,
        }
    }
);

type Magnitude<'a> = Variant<'a, Numeric<'a>, SemVer<'a>, &'a Timespan, &'a Timestamp>;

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

fn by_block(evaluator: &mut Evaluator, block: &Block, a: &Value, b: &Value) -> Result<Ordering> {
    let answer = evaluator.call_block(block, [a.clone(), b.clone()])?;
    natural(&answer, &Value::Int(0))
        .ok_or_else(|| Error::new(format!("a block that compares must give a number, not {}", answer.type_name())))
}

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

fn extreme(evaluator: &mut Evaluator, values: &[Value], block: Option<&Block>, wanted: Ordering) -> Result<Value> {
    let candidates = if let [Value::Array(items)] = values { items } else { values };
    let are_numbers = candidates.iter().all(|value| values::number(value).is_some());
    let Some((mut best, others)) = candidates.split_first() else {
        return if block.is_some() { Ok(Value::Undef) } else { bail!("this function needs at least one value") };
    };
    for next in others {
        let order = match (block, values::compare_rich(next, best)) {
            (Some(block), _) => by_block(evaluator, block, next, best)?,
            _ if are_numbers => ordered(next, best)?,
            (_, Some(order)) if evaluator.environment().dialect() == Dialect::Eight => order,
            _ => as_text(&format::to_s(next), &format::to_s(best)),
        };
        if order == wanted {
            best = next;
        }
    }
    Ok(best.clone())
}

/// Two texts that both look like numbers compare as numbers.
fn as_text(a: &str, b: &str) -> Ordering {
    let is_number = |text: &str| text.strip_prefix('-').unwrap_or(text).splitn(2, ['.', '_', 'e', 'E']).all(is_digits);
    if is_number(a) && is_number(b) { format::to_f(a).total_cmp(&format::to_f(b)) } else { a.cmp(b) }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_zeros(version: &str) -> String {
    let mut parts = version.trim_end_matches('-').split('-');
    parts.next().map(|first| first.trim_end_matches(['.', '0'])).into_iter().chain(parts).join("-")
}
