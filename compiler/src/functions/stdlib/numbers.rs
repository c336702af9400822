//! Numbers and booleans, and conversions between them and text.

use kukla_ruby::format;

use super::decline;
use crate::functions::prelude::*;

builtins!(
    /// Reads yes, y, true, t and 1 as true; no, n, false, f, 0 and empty text as false.
    #[example("str2bool('Yes')", "true")]
    fn str2bool(value: Variant<bool, &str>) -> Result<bool> {
        word_as_bool(&value)
    }

    /// 1 for what `str2bool` reads as true, else 0.
    #[example("bool2num('yes')", "1")]
    fn bool2num(value: Variant<bool, &str>) -> Result<i64> {
        word_as_bool(&value).map(i64::from)
    }

    /// A text for a boolean.
    #[example("bool2str(false, 'on', 'off')", "'off'")]
    fn bool2str(value: bool) -> Value {
        bool2str_as(value, "true", "false")
    }

    #[overload]
    fn bool2str_as(value: bool, if_true: &str, if_false: &str) -> Value {
        if value { if_true } else { if_false }.into()
    }

    /// Whether a number is 1 or more.
    #[example("num2bool('0.5')", "false")]
    fn num2bool(value: Variant<Numeric, &str>) -> Result<bool> {
        Ok(number(&value).ok_or_else(decline)? >= 1.0)
    }

    /// Reads a number as `num2bool` does and a word as `str2bool` does. Anything else is true.
    #[example("any2bool('no')", "false")]
    fn any2bool(value: &Value) -> Result<bool> {
        number(value).map_or_else(|| word_as_bool(value), |number| Ok(number >= 1.0))
    }

    /// The middle one of three integers.
    #[example("clamp(5, 1, '3')", "3")]
    fn clamp(numbers: Rest<Variant<i64, &str, &[Value]>>) -> Result<i64> {
        let numbers = numbers.iter().flat_map(Value::flattened).map(whole_number).collect::<Option<Vec<_>>>();
        let Some(&[a, b, c]) = numbers.as_deref() else { return Err(decline()) };
        Ok(a.clamp(b.min(c), b.max(c)))
    }

    /// Writes an integer in a base from 2 to 36.
    #[example("convert_base(255, 16)", "'ff'")]
    fn convert_base(number: Variant<i64, &str>, base: Variant<i64, &str>) -> Result<String> {
        match (whole_number(&number), whole_number(&base)) {
            (Some(number), Some(base @ 2..=36)) => Ok(format::int_to_s(number, base as u32)),
            _ => Err(decline()),
        }
    }

    /// The bytes in a size with a binary unit from k to E.
    #[example("to_bytes('1.5 kB')", "1536")]
    fn to_bytes(size: Variant<Numeric, &str>) -> Result<Value> {
        let Some(text) = size.as_str() else { return Ok(Value::clone(&size)) };
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || ".e+-".contains(c));
        let power = match unit.trim_ascii_start().chars().next() {
            None | Some('b' | 'B') => 0,
            Some(letter) => "kMGTPE".find(letter).ok_or_else(decline)? as i32 + 1,
        };
        let bytes = format::to_f(text.strip_suffix(unit).unwrap_or(text)) * 1024_f64.powi(power);
        if bytes.abs() < i64::MAX as f64 { Ok((bytes as i64).into()) } else { Err(decline()) }
    }
);

fn word_as_bool(value: &Value) -> Result<bool> {
    let Some(word) = value.as_str() else { return Ok(value.is_truthy()) };
    let is = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    if is(&["1", "t", "y", "true", "yes"]) {
        Ok(true)
    } else if is(&["", "0", "f", "n", "false", "no"]) || matches!(word, "undef" | "undefined") {
        Ok(false)
    } else if word.contains('\n') {
        Err(decline())
    } else {
        bail!("str2bool(): Unknown type of boolean given")
    }
}

/// A number, or a text that Ruby's `Float()` reads.
pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        other => format::parse_float(other.as_str()?),
    }
}

/// An integer, or a text of nothing but digits.
pub fn whole_number(value: &Value) -> Option<i64> {
    value
        .as_int()
        .or_else(|| value.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok())
}
