//! Functions on numbers.

use kukla_model::Value;
use kukla_ruby::format;

use crate::functions::{Builtin, Signatures};
use crate::{Error, Result, bail, values};

pub(super) static ABS: Builtin = Builtin {
    name: "abs",
    signatures: Signatures::new(&["Numeric $number", r"Pattern[/\A-?\d+(\.\d+)?\Z/] $digits"]),
    summary: "Gives a number without its sign.",
    example: ("abs(-2.5)", "2.5"),
    run: |call| match call.value(0) {
        Value::Int(number) => fitted(number.checked_abs()),
        Value::Float(number) => Ok(number.abs().into()),
        _ if call.str(0)?.contains('.') => Ok(format::to_f(call.str(0)?).abs().into()),
        _ => fitted(format::to_i(call.str(0)?, 10).and_then(i64::checked_abs)),
    },
};

pub(super) static CEILING: Builtin = Builtin {
    name: "ceiling",
    signatures: Signatures::new(&["Variant[Numeric, String] $number"]),
    summary: "Rounds up to an integer.",
    example: ("ceiling(1.2)", "2"),
    run: |call| rounded(call.value(0), f64::ceil),
};

pub(super) static FLOOR: Builtin = Builtin {
    name: "floor",
    signatures: Signatures::new(&["Variant[Numeric, String] $number"]),
    summary: "Rounds down to an integer.",
    example: ("floor(-1.2)", "-2"),
    run: |call| rounded(call.value(0), f64::floor),
};

pub(super) static ROUND: Builtin = Builtin {
    name: "round",
    signatures: Signatures::new(&["Numeric $number"]),
    summary: "Rounds to the nearest integer, and a half away from zero.",
    example: ("round(2.5)", "3"),
    run: |call| rounded(call.value(0), |number| number + 0.5_f64.copysign(number)),
};

fn rounded(value: &Value, round: fn(f64) -> f64) -> Result<Value> {
    match value {
        Value::Float(number) => fitted(values::whole(round(*number))),
        Value::String(text) => match format::parse_float(text) {
            Some(number) => rounded(&number.into(), round),
            None => bail!("'{text}' is not a number"),
        },
        integer => Ok(integer.clone()),
    }
}

fn fitted(result: Option<i64>) -> Result<Value> {
    result.map(Value::Int).ok_or_else(|| Error::new("the result does not fit a 64-bit integer"))
}
