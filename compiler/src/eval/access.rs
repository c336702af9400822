//! The `[]` operator.

use std::ops::Range;
use std::sync::Arc;

use kukla_model::{Hash, Value};

use super::Evaluator;
use crate::issue::Issue;
use crate::resolve::operators::numbers::Number;
use crate::resolve::{Access, Expr};
use crate::source::Span;
use crate::types::Type;
use crate::{Error, Result, bail};

impl Evaluator {
    pub(super) fn eval_access(&mut self, access: &Access) -> Result<Value> {
        if self.stands_for_sourced_facts(&access.target)
            && let [key] = &*access.keys
        {
            return self.eval_fact(key);
        }
        let target = self.eval(&access.target)?;
        if let (Value::Hash(entries), [key]) = (&target, &*access.keys) {
            return Ok(entries.get(&self.eval(key)?).cloned().unwrap_or_default());
        }
        let keys = access.keys.iter().map(|key| self.eval(key)).collect::<Result<Vec<_>>>()?;
        let span = access.keys.first().map_or(access.target.span, |key: &Expr| key.span);
        match &target {
            Value::Hash(entries) => Ok(select(entries, &keys)),
            Value::Array(items) => self.index_array(items, &keys, span),
            Value::String(text) => {
                let range = text_range(&keys, text.chars().count())?;
                Ok(text.chars().skip(range.start).take(range.len()).collect::<String>().into())
            }
            Value::Binary(bytes) => {
                let part = bytes.get(text_range(&keys, bytes.len())?).unwrap_or_default();
                Ok(Value::Binary(Arc::new(part.to_vec())))
            }
            _ => match target.as_rich::<Type>() {
                Some(Type::Resource { type_name, title }) => {
                    self.catalog.access_resource_type(type_name.as_ref(), title.as_ref(), &keys)
                }
                Some(Type::Class(name)) => self.catalog.access_class_type(name.as_ref(), &keys),
                Some(base) => base.parameterize(&keys).map(Value::rich),
                None if target.is_undef() => {
                    Err(Error::new("`[]` cannot be used on undef").because(Issue::IndexOfUndef))
                }
                None => bail!("`[]` cannot be used on a value of type {}", target.type_name()),
            },
        }
    }

    fn index_array(&mut self, items: &[Value], keys: &[Value], span: Span) -> Result<Value> {
        let indexes = keys.iter().flat_map(Value::flattened).map(|key| match self.number(key.clone(), span)? {
            Number::Int(index) => Ok(index),
            Number::Float(_) => bail!("an array's index must be an Integer, not a Float"),
        });
        match indexes.collect::<Result<Vec<_>>>()?[..] {
            [index] => Ok(items.get(slice(index, 1, items.len())).and_then(<[Value]>::first).cloned().into()),
            [start, count] => Ok(items.get(slice(start, count, items.len())).unwrap_or_default().to_vec().into()),
            _ => bail!("an array takes an index, or a start and a count, in `[]`"),
        }
    }
}

/// The values under several keys, without those that are missing.
fn select(entries: &Hash, keys: &[Value]) -> Value {
    Value::array(keys.iter().filter_map(|key| entries.get(key)).filter(|value| !value.is_undef()).cloned())
}

fn text_range(keys: &[Value], length: usize) -> Result<Range<usize>> {
    let indexes = keys.iter().flat_map(Value::flattened).map(|key| match Number::of(key) {
        Some(Number::Int(index)) => Ok(index),
        _ => bail!("a string's index must be an Integer, not {}", key.type_name()),
    });
    match indexes.collect::<Result<Vec<_>>>()?[..] {
        [index] => Ok(slice(index, 1, length)),
        [start, count] => Ok(slice(start, count, length)),
        _ => bail!("a string takes an index, or a start and a count, in `[]`"),
    }
}

/// A negative start counts from the end, and a negative count names the last position from the end.
fn slice(start: i64, count: i64, length: usize) -> Range<usize> {
    let length = length as i128;
    let start = i128::from(start) + if start < 0 { length } else { 0 };
    let end = if count < 0 { length + i128::from(count) + 1 } else { start + i128::from(count) };
    let start = start.clamp(0, length);
    start as usize..end.clamp(start, length) as usize
}
