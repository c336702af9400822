//! Functions on numbers.

use kukla_model::regex::Regex;
use kukla_ruby::format;

use crate::functions::prelude::*;
use crate::values;

builtins!(
    /// Gives a number without its sign.
    #[example("abs(-2.5)", "2.5")]
    fn abs(number: Numeric) -> Result<Value> {
        match *number {
            Value::Float(number) => Ok(number.abs().into()),
            _ => fitted(number.as_int().and_then(i64::checked_abs)),
        }
    }

    #[overload]
    fn abs_of_text(digits: Digits) -> Result<Value> {
        match digits.as_str().unwrap_or_default() {
            text if text.contains('.') => Ok(format::to_f(text).abs().into()),
            text => fitted(format::to_i(text, 10).and_then(i64::checked_abs)),
        }
    }

    /// Rounds up to an integer.
    #[example("ceiling(1.2)", "2")]
    fn ceiling(number: Variant<Numeric, &str>) -> Result<Value> {
        rounded(&number, f64::ceil)
    }

    /// Rounds down to an integer.
    #[example("floor(-1.2)", "-2")]
    fn floor(number: Variant<Numeric, &str>) -> Result<Value> {
        rounded(&number, f64::floor)
    }

    /// Rounds to the nearest integer, and a half away from zero.
    #[example("round(2.5)", "3")]
    fn round(number: Numeric) -> Result<Value> {
        rounded(&number, |number| number + 0.5_f64.copysign(number))
    }
);

instances! {
    Digits = Type::Pattern(Regex::new(r"\A-?\d+(\.\d+)?\Z").into_iter().collect());
}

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
