//! Numbers and booleans, and conversions between them and text.

use kukla_model::Value;
use kukla_ruby::format;

use super::decline;
use crate::functions::{Builtin, Signatures};
use crate::{Result, bail};

pub static ALL: &[&Builtin] =
    &[&STR2BOOL, &BOOL2NUM, &BOOL2STR, &NUM2BOOL, &ANY2BOOL, &CLAMP, &CONVERT_BASE, &TO_BYTES];

static STR2BOOL: Builtin = Builtin {
    name: "str2bool",
    signatures: Signatures::new(&["Variant[Boolean, String] $value"]),
    summary: "Reads yes, y, true, t and 1 as true; no, n, false, f, 0 and empty text as false.",
    example: ("str2bool('Yes')", "true"),
    run: |call| Ok(word_as_bool(call.value(0))?.into()),
};

static BOOL2NUM: Builtin = Builtin {
    name: "bool2num",
    signatures: Signatures::new(&["Variant[Boolean, String] $value"]),
    summary: "1 for what `str2bool` reads as true, else 0.",
    example: ("bool2num('yes')", "1"),
    run: |call| Ok(i64::from(word_as_bool(call.value(0))?).into()),
};

static BOOL2STR: Builtin = Builtin {
    name: "bool2str",
    signatures: Signatures::new(&["Boolean $value", "Boolean $value, String $if_true, String $if_false"]),
    summary: "A text for a boolean.",
    example: ("bool2str(false, 'on', 'off')", "'off'"),
    run: |call| {
        let (index, standard) = if call.value(0).is_truthy() { (1, "true") } else { (2, "false") };
        Ok(call.value(index).as_str().unwrap_or(standard).into())
    },
};

static NUM2BOOL: Builtin = Builtin {
    name: "num2bool",
    signatures: Signatures::new(&["Variant[Numeric, String] $number"]),
    summary: "Whether a number is 1 or more.",
    example: ("num2bool('0.5')", "false"),
    run: |call| Ok((number(call.value(0)).ok_or_else(decline)? >= 1.0).into()),
};

static ANY2BOOL: Builtin = Builtin {
    name: "any2bool",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Reads a number as `num2bool` does and a word as `str2bool` does. Anything else is true.",
    example: ("any2bool('no')", "false"),
    run: |call| {
        Ok(match (call.value(0), number(call.value(0))) {
            (_, Some(number)) => (number >= 1.0).into(),
            (word @ Value::String(_), _) => word_as_bool(word)?.into(),
            (other, _) => other.is_truthy().into(),
        })
    },
};

static CLAMP: Builtin = Builtin {
    name: "clamp",
    signatures: Signatures::new(&["Variant[Integer, String, Array] *$numbers"]),
    summary: "The middle one of three integers.",
    example: ("clamp(5, 1, '3')", "3"),
    run: |call| {
        let numbers = call.rest(0).iter().flat_map(Value::flattened).map(whole_number).collect::<Option<Vec<_>>>();
        let Some(&[a, b, c]) = numbers.as_deref() else { return Err(decline()) };
        Ok(a.clamp(b.min(c), b.max(c)).into())
    },
};

static CONVERT_BASE: Builtin = Builtin {
    name: "convert_base",
    signatures: Signatures::new(&["Variant[Integer, String] $number, Variant[Integer, String] $base"]),
    summary: "Writes an integer in a base from 2 to 36.",
    example: ("convert_base(255, 16)", "'ff'"),
    run: |call| match (whole_number(call.value(0)), whole_number(call.value(1))) {
        (Some(number), Some(base @ 2..=36)) => Ok(format::int_to_s(number, base as u32).into()),
        _ => Err(decline()),
    },
};

static TO_BYTES: Builtin = Builtin {
    name: "to_bytes",
    signatures: Signatures::new(&["Variant[Numeric, String] $size"]),
    summary: "The bytes in a size with a binary unit from k to E.",
    example: ("to_bytes('1.5 kB')", "1536"),
    run: |call| {
        let Some(text) = call.value(0).as_str() else { return Ok(call.take(0)) };
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || ".e+-".contains(c));
        let power = match unit.trim_ascii_start().chars().next() {
            None | Some('b' | 'B') => 0,
            Some(letter) => "kMGTPE".find(letter).ok_or_else(decline)? as i32 + 1,
        };
        let bytes = format::to_f(text.strip_suffix(unit).unwrap_or(text)) * 1024_f64.powi(power);
        if bytes.abs() < i64::MAX as f64 { Ok((bytes as i64).into()) } else { Err(decline()) }
    },
};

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
