//! `+ - * / % << >>` on numbers and collections.

use std::sync::{Arc, LazyLock};

use kukla_model::{Hash, Set, Value};

use super::Evaluator;
use super::expression::pairs;
use crate::source::Span;
use crate::syntax::ast::{Binary, Expr, Operator};
use crate::values::identical;
use crate::values::limits;
use crate::{Error, Result, bail, values};

impl Evaluator {
    pub(super) fn calculate(&mut self, binary: &Binary, left: Value, right: Value) -> Result<Value> {
        match (binary.operator, left) {
            (Operator::Add, Value::Array(items)) => append(items, as_items(right)),
            (Operator::ShiftLeft, Value::Array(items)) => append(items, vec![self.bounded(right)?]),
            (Operator::Subtract, Value::Array(items)) => Ok(without(&items, as_items(right))),
            (Operator::Add, Value::Hash(entries)) => merge(entries, &right),
            (Operator::Subtract, Value::Hash(entries)) => Ok(without_keys(&entries, &right)),
            (Operator::Add, Value::Binary(mut bytes)) => {
                let Value::Binary(more) = right else { bail!("only a Binary can be added to a Binary") };
                limits::check_string(bytes.len() + more.len())?;
                Arc::make_mut(&mut bytes).extend(more.iter());
                Ok(Value::Binary(bytes))
            }
            (operator, left) => {
                if let Some(result) = rich_arithmetic(operator, &left, &right) {
                    return result;
                }
                let left = self.number(left, binary.left.span)?;
                let right = self.number(right, binary.right.span)?;
                match (left, right) {
                    (Number::Int(a), Number::Int(b)) => integer_arithmetic(operator, a, b).map(Value::Int),
                    _ => float_arithmetic(operator, left.as_float(), right.as_float()).map(Value::Float),
                }
            }
        }
    }

    pub(super) fn negate(&mut self, operand: &Expr) -> Result<Value> {
        let value = self.eval(operand)?;
        if let Some(negated) = values::negate_rich(&value) {
            return Ok(negated);
        }
        match self.number(value, operand.span)? {
            Number::Int(number) => number.checked_neg().map(Value::Int).ok_or_else(overflow),
            Number::Float(number) => Ok(Value::Float(-number)),
        }
    }

    /// Strings that spell numbers count as numbers, as `strict` allows.
    pub(super) fn number(&mut self, value: Value, span: Span) -> Result<Number> {
        let Some(number) = Number::of(&value) else {
            let error = Error::new(format!("{} is not a number", describe(&value))).at(self.locate(span));
            return Err(if value.as_str().is_some() {
                error.help("to join strings, write \"${a}${b}\"")
            } else {
                error
            });
        };
        if let Value::String(text) = &value {
            self.doubt(span, || format!("the string '{text}' was taken as a number"))?;
        }
        Ok(number)
    }
}

fn rich_arithmetic(operator: Operator, left: &Value, right: &Value) -> Option<Result<Value>> {
    let symbol = match operator {
        Operator::Add => '+',
        Operator::Subtract => '-',
        Operator::Multiply => '*',
        Operator::Divide => '/',
        Operator::Modulo => '%',
        _ => return None,
    };
    values::arithmetic_rich(symbol, left, right)
}

fn describe(value: &Value) -> String {
    match value {
        Value::Undef => "undef".into(),
        Value::String(text) => format!("the string '{text}'"),
        other => format!("a value of type {}", other.type_name()),
    }
}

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

    fn as_float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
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
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        _ => bail!("`%`, `<<` and `>>` work on integers, not on a Float"),
    };
    if !result.is_finite() {
        bail!("the result is not a finite number");
    }
    Ok(result)
}

fn as_items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => Arc::unwrap_or_clone(items),
        Value::Hash(entries) => pairs(&entries).collect(),
        other => vec![other],
    }
}

fn append(mut items: Arc<Vec<Value>>, more: Vec<Value>) -> Result<Value> {
    limits::check_items(items.len() + more.len())?;
    Arc::make_mut(&mut items).extend(more);
    Ok(Value::Array(items))
}

fn without(items: &[Value], unwanted: Vec<Value>) -> Value {
    // Strings, the usual case, are looked up; numbers of two kinds can be equal, so the rest are compared.
    let (strings, others): (Vec<_>, Vec<_>) = unwanted.into_iter().partition(|value| value.as_str().is_some());
    let strings: Set<Value> = strings.into_iter().collect();
    let is_unwanted = |item: &Value| strings.contains(item) || others.iter().any(|other| identical(item, other));
    Value::array(items.iter().filter(|item| !is_unwanted(item)).cloned())
}

fn without_keys(entries: &Hash, unwanted: &Value) -> Value {
    let unwanted: Set<&Value> = match unwanted {
        Value::Array(keys) => keys.iter().collect(),
        Value::Hash(other) => other.keys().collect(),
        key => Set::from_iter([key]),
    };
    Value::hash_of(entries.iter().filter(|(key, _)| !unwanted.contains(key)).map(|(k, v)| (k.clone(), v.clone())))
}

/// An array on the right is either pairs, or keys and values in turn.
fn merge(mut entries: Arc<Hash>, more: &Value) -> Result<Value> {
    let merged = Arc::make_mut(&mut entries);
    match more {
        Value::Hash(more) => merged.extend(more.iter().map(|(key, value)| (key.clone(), value.clone()))),
        Value::Array(items) if items.iter().all(|item| item.as_array().is_some()) => {
            for pair in items.iter().filter_map(Value::as_array) {
                match pair {
                    [key] => merged.insert(key.clone(), Value::Undef),
                    [key, value] => merged.insert(key.clone(), value.clone()),
                    _ => bail!("an array that is added to a hash must hold pairs"),
                };
            }
        }
        Value::Array(items) => match items.as_chunks() {
            (pairs, []) => merged.extend(pairs.iter().map(|[key, value]| (key.clone(), value.clone()))),
            _ => bail!("an array that is added to a hash must have an even number of items"),
        },
        other => bail!("only a Hash or an Array can be added to a Hash, not {}", other.type_name()),
    }
    limits::check_items(entries.len())?;
    Ok(Value::Hash(entries))
}
