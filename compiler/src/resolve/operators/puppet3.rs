//! Puppet 3's operators. A number is a string until one of them reads it, and `undef` is Ruby's symbol `:undef`.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use kukla_model::{Str, Value};
use kukla_ruby::{format, undef};
use regex::RegexSet;

use super::numbers::{Number, not_a_number};
use crate::resolve::{Operation, Operator};
use crate::values::limits::{MAX_ITEMS, check_items, check_string};
use crate::values::{compare_numbers, identical};
use crate::{Error, Result, bail};

pub(in crate::resolve) fn operation(operator: Operator) -> Operation {
    Operation::Apply(match operator {
        Operator::Match => return Operation::Match,
        Operator::NotMatch => return Operation::NotMatch,
        Operator::And | Operator::Or | Operator::In => is_in,
        Operator::Equal => |left, right| Ok(equal(left, right).into()),
        Operator::NotEqual => |left, right| Ok((!equal(left, right)).into()),
        Operator::Less => |left, right| Ok(order(left, right)?.is_lt().into()),
        Operator::LessOrEqual => |left, right| Ok(order(left, right)?.is_le().into()),
        Operator::Greater => |left, right| Ok(order(left, right)?.is_gt().into()),
        Operator::GreaterOrEqual => |left, right| Ok(order(left, right)?.is_ge().into()),
        Operator::Add => |left, right| calculate(Operator::Add, left, right),
        Operator::Subtract => |left, right| calculate(Operator::Subtract, left, right),
        Operator::Multiply => |left, right| calculate(Operator::Multiply, left, right),
        Operator::Divide => |left, right| calculate(Operator::Divide, left, right),
        Operator::Modulo => |left, right| calculate(Operator::Modulo, left, right),
        Operator::ShiftLeft => |left, right| calculate(Operator::ShiftLeft, left, right),
        Operator::ShiftRight => |left, right| calculate(Operator::ShiftRight, left, right),
    })
}

fn is_true(value: &Value) -> bool {
    value.is_truthy() && value.as_str() != Some("") && !value.is_nil()
}

pub fn truth(value: Value) -> Result<Value> {
    Ok(is_true(&value).into())
}

pub fn not(value: Value) -> Result<Value> {
    Ok((!is_true(&value)).into())
}

/// A variable or an element that holds a function's `nil` reads as `undef`.
pub fn undef_for_nil(value: Value) -> Result<Value> {
    Ok(if value.is_nil() { Value::Undef } else { value })
}

/// The items that a function's result adds to a list: none for `nil`.
pub fn unless_nil(value: Value) -> Result<Value> {
    Ok(Value::array(Some(value).filter(|value| !value.is_nil())))
}

/// A function gets `''` for `undef`, unless that is inside an array or a hash.
pub fn argument(value: Value) -> Result<Value> {
    Ok(if value.is_undef() { "".into() } else { value })
}

/// Strings ignore case and may spell numbers, but not inside arrays and hashes.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Undef, Value::String(text)) | (Value::String(text), Value::Undef) => text.is_empty(),
        (Value::String(a), Value::String(b)) if a.eq_ignore_ascii_case(b) => true,
        _ => match (folded_number(left), folded_number(right)) {
            (Some(a), Some(b)) => identical(&a.into(), &b.into()),
            _ => identical(left, right),
        },
    }
}

fn folded_number(value: &Value) -> Option<Number> {
    match value {
        Value::String(text) if may_be_number(text) => number(&text.to_ascii_lowercase().into()),
        Value::String(_) => None,
        other => number(other),
    }
}

fn order(left: &Value, right: &Value) -> Result<Ordering> {
    let read = |side: &Value| Ok::<_, Error>(checked_number(side)?.map_or_else(|| side.clone(), Value::from));
    let (a, b) = (read(left)?, read(right)?);
    let order = match (&a, &b) {
        (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
        (Value::Undef, Value::Undef) => Some(Ordering::Equal),
        _ => compare_numbers(&a, &b),
    };
    order.ok_or_else(|| Error::new(format!("{} and {} cannot be compared", a.type_name(), b.type_name())))
}

fn is_in(needle: &Value, haystack: &Value) -> Result<Value> {
    let Value::String(part) = needle else {
        bail!("the left side of `in` must be a String, not {}", needle.type_name())
    };
    Ok(Value::from(match haystack {
        Value::String(text) => text.contains(part.as_str()),
        Value::Array(items) => items.contains(needle),
        Value::Hash(entries) => entries.contains_key(needle),
        other => bail!("the right side of `in` must be a String, an Array or a Hash, not {}", other.type_name()),
    }))
}

fn calculate(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    if [left, right].iter().any(|side| matches!(side, Value::Array(_) | Value::Hash(_))) {
        return Err(Error::new("Puppet 3 has no arithmetic on arrays and hashes").help("it needs `compatibility = 7`"));
    }
    match (operator, operand(left)?, operand(right)?) {
        (Operator::Modulo, a, b) if matches!((a, b), (Number::Float(_), _) | (_, Number::Float(_))) => {
            let (rest, divisor) = (a.as_float() % b.as_float(), b.as_float());
            Number::finite(if rest != 0.0 && (rest < 0.0) != (divisor < 0.0) { rest + divisor } else { rest })
        }
        (operator, a, b) => a.calculate(operator, b),
    }
}

pub fn negate(value: Value) -> Result<Value> {
    operand(&value)?.negated()
}

fn operand(value: &Value) -> Result<Number> {
    checked_number(value)?.ok_or_else(|| not_a_number(value))
}

fn may_be_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || first == '-') || text.contains('\n')
}

pub fn number(value: &Value) -> Option<Number> {
    checked_number(value).ok()?
}

/// Any one line of a string may give it the form of a number, as the output of a command does.
fn checked_number(value: &Value) -> Result<Option<Number>> {
    const FORMS: [&str; 4] = [
        r"(?m)^-?[0-9]+(:?\.[0-9]+|(:?\.[0-9]+)?e[0-9]+)$",
        r"(?m)^0[xX][0-9a-fA-F]+$",
        r"(?m)^0[0-7]+$",
        r"(?m)^-?[0-9]+$",
    ];
    static PATTERNS: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(FORMS).ok());
    let Value::String(text) = value else { return Ok(Number::of(value)) };
    if !may_be_number(text) {
        return Ok(None);
    }
    if !text.starts_with('0')
        && let Ok(plain) = text.parse()
    {
        return Ok(Some(Number::Int(plain)));
    }
    let radix = match PATTERNS.as_ref().and_then(|forms| forms.matches(text).iter().next()) {
        None => return Ok(None),
        Some(0) => return Ok(Some(Number::Float(format::to_f(text)))),
        Some(1) => 16,
        Some(2) => 8,
        Some(_) => 10,
    };
    match format::to_i(text, radix) {
        Some(whole) => Ok(Some(Number::Int(whole))),
        None => bail!("this number does not fit in a 64-bit integer"),
    }
}

/// `$list[key]`
pub fn index(container: &Value, key: &Value) -> Result<Value> {
    let found = match container {
        Value::Hash(entries) => entries.get(key),
        Value::Array(items) => position(key, items.len())?.and_then(|position| items.get(position)),
        other => bail!("`[]` needs an Array or a Hash, not {}", other.type_name()),
    };
    undef_for_nil(found.cloned().into())
}

/// The container that `$list[key] = value` leaves.
pub fn with_element(container: &Value, key: Value, value: Value) -> Result<Value> {
    match container {
        Value::Hash(entries) if entries.contains_key(&key) => bail!("the hash already has the key {key:?}"),
        Value::Hash(entries) => {
            Ok(Value::hash_of(entries.iter().map(|(key, value)| (key.clone(), value.clone())).chain([(key, value)])))
        }
        Value::Array(items) => {
            let Some(position) = position(&key, items.len())?.filter(|&position| position < MAX_ITEMS) else {
                bail!("the index {key:?} is out of the array's range");
            };
            let mut items = items.to_vec();
            items.resize(items.len().max(position + 1), Value::nil());
            items.splice(position..=position, [value]);
            Ok(items.into())
        }
        other => bail!("only an element of an Array or a Hash can be assigned, not of {}", other.type_name()),
    }
}

/// `None` before the start of the array.
fn position(key: &Value, length: usize) -> Result<Option<usize>> {
    let index = match number(key) {
        Some(Number::Int(index)) => index,
        Some(Number::Float(index)) => index as i64,
        None => bail!("an array's index must be a number, not {key:?}"),
    };
    Ok(usize::try_from(if index < 0 { index + length as i64 } else { index }).ok())
}

/// `$name += more`
pub fn append(outer: &Value, more: &Value) -> Result<Value> {
    match (outer, more) {
        (_, Value::String(_)) if outer.is_undef() || outer.is_nil() => Ok(more.clone()),
        (Value::String(old), Value::String(more)) => {
            check_string(old.len() + more.len())?;
            Ok((old.clone() + more.clone()).into())
        }
        (Value::Array(old), Value::Array(more)) => {
            check_items(old.len() + more.len())?;
            Ok(Value::array(old.iter().chain(more.iter()).cloned()))
        }
        (Value::Hash(old), Value::Hash(more)) => {
            Ok(Value::hash_of(old.iter().chain(more.iter()).map(|(key, value)| (key.clone(), value.clone()))))
        }
        (Value::Int(_) | Value::Float(_), Value::Int(_) | Value::Float(_)) => calculate(Operator::Add, outer, more),
        _ => bail!("`+=` cannot add {} to {}", more.type_name(), outer.type_name()),
    }
}

/// Ruby's `to_s`.
pub fn text(value: &Value) -> Str {
    match value {
        Value::String(text) => text.clone(),
        Value::Rich(rich) if !value.is_nil() => rich.to_string().into(),
        other => format::to_s(&undef::to_ruby(other)),
    }
}

/// What a regex is matched against.
pub fn match_text(value: &Value) -> Str {
    if value.is_undef() { Str::new() } else { text(value) }
}

pub fn matchable(value: Value) -> Result<Value> {
    Ok(match_text(&value).into())
}

/// A value inside a string. The items of an array follow each other with nothing between.
pub fn joined(value: Value) -> Result<Value> {
    match value {
        Value::String(_) => Ok(value),
        Value::Array(_) => {
            let mut joined = String::new();
            for item in value.flattened() {
                joined.push_str(&text(item));
                check_string(joined.len())?;
            }
            Ok(joined.into())
        }
        other => matchable(other),
    }
}

/// A list of one is its item. Inside a list or a hash, `undef` and every key are text.
pub fn published(value: Value) -> Value {
    fn inner(value: &Value) -> Value {
        match value {
            Value::Undef => text(value).into(),
            Value::Array(items) => Value::array(items.iter().map(inner)),
            Value::Hash(entries) => {
                Value::Hash(Arc::new(entries.iter().map(|(key, item)| (text(key).into(), inner(item))).collect()))
            }
            other if other.is_nil() => Value::Undef,
            other => other.clone(),
        }
    }
    match value.as_array() {
        Some([only]) => inner(only),
        _ => inner(&value),
    }
}
