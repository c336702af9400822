//! Conversions to numbers and booleans. Each gives `None` for what it cannot convert.

use std::sync::LazyLock;

use kukla_model::Value;
use kukla_ruby::format::{parse_float, parse_integer};
use regex::Regex;

use crate::values::{Timespan, number};

pub(super) fn integer(arguments: &[Value]) -> Option<Value> {
    let (from, rest) = arguments.split_first()?;
    let radix = match rest.first() {
        None | Some(Value::Default) => None,
        Some(Value::Int(radix @ (2 | 8 | 10 | 16))) => u32::try_from(*radix).ok(),
        Some(_) => return None,
    };
    let value = match from {
        Value::Int(value) => *value,
        Value::Float(value) => whole(*value)?,
        Value::Bool(value) => i64::from(*value),
        Value::String(text) => {
            let text = signed(text)?;
            let digits = text.trim_start_matches(['+', '-']);
            let has_prefix = ["0x", "0X", "0b", "0B"].iter().any(|prefix| digits.starts_with(prefix));
            parse_integer(&text, radix).filter(|_| has_prefix || digits.bytes().all(|byte| byte.is_ascii_digit()))?
        }
        _ => i64::try_from(Timespan::within(from)?.whole_seconds()).ok()?,
    };
    finish(value.into(), rest.get(1..).unwrap_or_default())
}

pub(super) fn float(arguments: &[Value]) -> Option<Value> {
    let (from, rest) = arguments.split_first()?;
    // Unlike for the other numbers, a leading zero does not mean octal.
    let value = match (convert(from)?, from.as_str().and_then(signed)) {
        (_, Some(text)) if let Some(value) = parse_float(&text) => value,
        (value, _) => number(&value)?,
    };
    finish(value.into(), rest)
}

pub(super) fn numeric(arguments: &[Value]) -> Option<Value> {
    let (from, rest) = arguments.split_first()?;
    finish(convert(from)?, rest)
}

pub(super) fn boolean(from: &Value) -> Option<Value> {
    Some(Value::Bool(match from {
        Value::Bool(value) => *value,
        Value::String(text) => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" => true,
            "false" | "no" | "n" => false,
            _ => return None,
        },
        _ => number(from)? != 0.0,
    }))
}

/// A float without its fraction, if that fits an integer.
pub fn whole(value: f64) -> Option<i64> {
    i64::try_from(value as i128).ok().filter(|_| !value.is_nan())
}

fn convert(from: &Value) -> Option<Value> {
    static DECIMAL: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"\A[-+]?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE]-?[0-9]+)?\z"));
    match from {
        Value::Int(_) | Value::Float(_) => Some(from.clone()),
        Value::Bool(value) => Some(i64::from(*value).into()),
        Value::String(text) => {
            let text = signed(text)?;
            let decimal = || parse_float(&text).filter(|_| DECIMAL.as_ref().is_ok_and(|form| form.is_match(&text)));
            parse_integer(&text, None)
                .map(Value::Int)
                .or_else(|| decimal().filter(|value| value.is_finite()).map(Value::Float))
        }
        _ => Some(Timespan::within(from)?.seconds().into()),
    }
}

/// Drops the space that may come ahead of the digits. Refuses what Ruby reads as a number but Puppet does not.
fn signed(text: &str) -> Option<String> {
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let digits = digits.trim_ascii_start();
    let is_plain = digits.starts_with(|c: char| c.is_ascii_digit())
        && !digits.starts_with("0d")
        && digits.chars().all(|c| c.is_ascii_hexdigit() || ".xX-".contains(c));
    is_plain.then(|| format!("{sign}{digits}"))
}

/// Applies the last argument, which asks for the absolute value.
fn finish(value: Value, rest: &[Value]) -> Option<Value> {
    match (value, rest) {
        (value, [] | [Value::Bool(false)]) => Some(value),
        (Value::Int(value), [Value::Bool(true)]) => value.checked_abs().map(Value::Int),
        (Value::Float(value), [Value::Bool(true)]) => Some(value.abs().into()),
        _ => None,
    }
}
