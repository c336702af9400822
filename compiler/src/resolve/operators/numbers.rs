//! Arithmetic on numbers.

use std::sync::LazyLock;

use kukla_model::Value;

use crate::resolve::Operator;
use crate::{Error, Result, bail};

#[derive(Clone, Copy)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(number) => Some(Self::Int(*number)),
            Value::Float(number) => Some(Self::Float(*number)),
            Value::String(text) => Self::parse(text),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        static FLOAT: LazyLock<Option<regex::Regex>> =
            LazyLock::new(|| regex::Regex::new(r"^[0-9]+(\.[0-9]+)?([eE]-?[0-9]+)?$").ok());
        let text = text.trim_matches([' ', '\t']);
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start_matches([' ', '\t']);
        let integer = |digits: &str, radix| {
            let magnitude = i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
            i64::try_from(magnitude * sign).ok().map(Self::Int)
        };
        if let Some(hex) = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
            integer(hex, 16)
        } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            integer(digits, if digits.starts_with('0') { 8 } else { 10 })
        } else {
            let number: f64 = FLOAT.as_ref()?.find(digits)?.as_str().parse().ok()?;
            // Puppet refuses `0e5`, which is more often a digest than a number.
            let is_zero_with_exponent = number == 0.0 && digits.contains(['e', 'E']);
            (number.is_finite() && !is_zero_with_exponent).then_some(Self::Float(number * sign as f64))
        }
    }

    pub fn calculate(self, operator: Operator, other: Self) -> Result<Value> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => integer_arithmetic(operator, a, b).map(Value::Int),
            _ => Self::finite(float_arithmetic(operator, self.as_float(), other.as_float())?),
        }
    }

    pub fn negated(self) -> Result<Value> {
        match self {
            Self::Int(number) => number.checked_neg().map(Value::Int).ok_or_else(overflow),
            Self::Float(number) => Ok(Value::Float(-number)),
        }
    }

    pub(super) fn finite(result: f64) -> Result<Value> {
        if !result.is_finite() {
            bail!("the result is not a finite number");
        }
        Ok(Value::Float(result))
    }

    pub(super) fn as_float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => Self::Int(number),
            Number::Float(number) => Self::Float(number),
        }
    }
}

pub fn not_a_number(value: &Value) -> Error {
    match value {
        Value::Undef => Error::new("undef is not a number"),
        Value::String(text) => {
            Error::new(format!("the string '{text}' is not a number")).help("to join strings, write \"${a}${b}\"")
        }
        other => Error::new(format!("a value of type {} is not a number", other.type_name())),
    }
}

fn overflow() -> Error {
    Error::new("the result does not fit in a 64-bit integer")
}

/// Division rounds down and the remainder takes the divisor's sign, as in Ruby.
fn integer_arithmetic(operator: Operator, a: i64, b: i64) -> Result<i64> {
    let (a, b) = (i128::from(a), i128::from(b));
    let result = match operator {
        Operator::Divide | Operator::Modulo if b == 0 => bail!("division by zero"),
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => (a * b.signum()).div_euclid(b.abs()),
        Operator::Modulo => (a * b.signum()).rem_euclid(b.abs()) * b.signum(),
        _ => {
            let leftward = if operator == Operator::ShiftLeft { b } else { -b };
            let distance = leftward.abs().min(64);
            if leftward < 0 { a >> distance } else { a << distance }
        }
    };
    i64::try_from(result).map_err(|_| overflow())
}

fn float_arithmetic(operator: Operator, a: f64, b: f64) -> Result<f64> {
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        _ => bail!("`%`, `<<` and `>>` work on integers, not on a Float"),
    })
}
