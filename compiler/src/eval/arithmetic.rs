//! `+ - * / % << >>` on numbers and collections.

use std::sync::Arc;

use kukla_model::{Hash, Set, Value};

use super::Evaluator;
use super::expression::pairs;
use crate::resolve::operators::numbers::{Number, not_a_number};
use crate::resolve::{Binary, Expr, Operator, Rules};
use crate::source::Span;
use crate::values::{self, identical, limits};
use crate::{Result, bail};

impl Evaluator {
    pub(super) fn calculate(
        &mut self,
        operator: Operator,
        binary: &Binary,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        match (operator, left) {
            (Operator::Add, Value::Array(items)) => append(items, as_items(right)),
            (Operator::ShiftLeft, Value::Array(items)) => append(items, vec![self.bounded(right)?]),
            (Operator::Subtract, Value::Array(items)) => Ok(without(&items, as_items(right))),
            (Operator::Add, Value::Hash(entries)) => merge(entries, &right, self.rules),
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
                left.calculate(operator, self.number(right, binary.right.span)?)
            }
        }
    }

    pub(super) fn negate(&mut self, operand: &Expr) -> Result<Value> {
        let value = self.eval(operand)?;
        if let Some(negated) = values::negate_rich(&value) {
            return Ok(negated);
        }
        self.number(value, operand.span)?.negated()
    }

    /// Strings that spell numbers count as numbers, as `strict` allows.
    pub(super) fn number(&mut self, value: Value, span: Span) -> Result<Number> {
        let number = Number::of(&value).ok_or_else(|| not_a_number(&value).at(self.locate(span)))?;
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
fn merge(mut entries: Arc<Hash>, more: &Value, rules: &Rules) -> Result<Value> {
    let merged = Arc::make_mut(&mut entries);
    match more {
        Value::Hash(more) => merged.extend(more.iter().map(|(key, value)| (key.clone(), value.clone()))),
        Value::Array(items) if items.iter().all(|item| item.as_array().is_some()) => {
            for pair in items.iter().filter_map(Value::as_array) {
                match pair {
                    [key] if rules.pairs_may_lack_values => merged.insert(key.clone(), Value::Undef),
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
