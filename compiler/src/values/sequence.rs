//! Iteration: what each kind of value yields, and the `Iterator` values that `step` and `reverse_each` return.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kukla_model::value::{Misuse, Rich};
use kukla_model::{Hash, Value};

use crate::values::types::{Bounds, Type};
use crate::{Result, bail};

/// The most items that a range of integers is expanded to.
const MOST_ITEMS: usize = 10_000_000;

/// The items of an iterable value. They are made as they are asked for, so a range costs no memory.
#[derive(Clone)]
pub struct Items {
    source: Source,
    /// The position in the source of the next item.
    next: i128,
    stride: i128,
    remaining: u128,
}

#[derive(Clone)]
enum Source {
    Array(Arc<Vec<Value>>),
    Hash(Arc<Hash>),
    Integers,
}

/// An `Iterator` value. What Puppet's gives a second time depends on how it was made and used, so that is refused.
pub struct Sequence {
    items: Items,
    is_used: AtomicBool,
    reused: Misuse,
}

/// The items of an array, the `[key, value]` pairs of a hash, the characters of a string, the integers below a count,
/// or the instances of a type that has a known number of them.
pub fn iterate(value: &Value) -> Option<Items> {
    Some(match value {
        Value::Array(items) => Items::new(Source::Array(items.clone()), 0, items.len() as u128),
        Value::Hash(entries) => Items::new(Source::Hash(entries.clone()), 0, entries.len() as u128),
        Value::String(text) => iterate(&Value::array(text.chars().map(kukla_model::Str::from)))?,
        Value::Int(count) => Items::new(Source::Integers, 0, u128::try_from(*count).ok()?),
        _ => match Type::of(value).map(Type::resolved) {
            Some(&Type::Integer(Bounds { from: Some(from), to: Some(to) })) => {
                Items::new(Source::Integers, from.into(), u128::from(to.abs_diff(from)) + 1)
            }
            Some(Type::Enum { choices, .. }) => iterate(&Value::array(choices.iter().cloned()))?,
            _ => value.as_rich::<Sequence>()?.take(),
        },
    })
}

pub fn is_iterable(value: &Value) -> bool {
    value.as_str().is_some() || value.as_rich::<Sequence>().is_some() || iterate(value).is_some()
}

impl Items {
    fn new(source: Source, next: i128, remaining: u128) -> Self {
        Self { source, next, stride: 1, remaining }
    }

    /// Whether the items are a hash's, which a block with two parameters takes as key and value.
    pub fn is_pairs(&self) -> bool {
        matches!(self.source, Source::Hash(_))
    }

    /// Each item with its index, or for a hash each value with its key.
    pub fn keyed(mut self) -> impl Iterator<Item = (Value, Value)> {
        (0_usize..).map_while(move |index| {
            let position = self.advance()?;
            let Source::Hash(entries) = &self.source else { return Some((index.into(), self.at(position)?)) };
            let (key, value) = entries.get_index(usize::try_from(position).ok()?)?;
            Some((key.clone(), value.clone()))
        })
    }

    pub fn reversed(self) -> Self {
        let last = self.next + self.stride * self.remaining.saturating_sub(1).cast_signed();
        Self { next: last, stride: -self.stride, ..self.without_keys() }
    }

    /// The first item, and then every `step`th.
    pub fn stepped(self, step: u64) -> Self {
        if step <= 1 {
            return self;
        }
        let remaining = self.remaining.div_ceil(step.into());
        let stride = if remaining > 1 { self.stride * i128::from(step) } else { 1 };
        Self { stride, remaining, ..self.without_keys() }
    }

    pub fn into_vec(self) -> Result<Vec<Value>> {
        if matches!(self.source, Source::Integers) && self.size_hint().0 > MOST_ITEMS {
            bail!("a range of more than {MOST_ITEMS} integers is too large to hold");
        }
        Ok(self.collect())
    }

    fn advance(&mut self) -> Option<i128> {
        self.remaining = self.remaining.checked_sub(1)?;
        let position = self.next;
        self.next += self.stride;
        Some(position)
    }

    fn at(&self, position: i128) -> Option<Value> {
        match &self.source {
            Source::Array(items) => items.get(usize::try_from(position).ok()?).cloned(),
            Source::Hash(entries) => entries.get_index(usize::try_from(position).ok()?).map(pair),
            Source::Integers => i64::try_from(position).ok().map(Value::Int),
        }
    }

    fn without_keys(self) -> Self {
        let Source::Hash(entries) = &self.source else { return self };
        Self { source: Source::Array(Arc::new(entries.iter().map(pair).collect())), ..self }
    }
}

fn pair((key, value): (&Value, &Value)) -> Value {
    vec![key.clone(), value.clone()].into()
}

impl Iterator for Items {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let position = self.advance()?;
        self.at(position)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let exact = usize::try_from(self.remaining).ok();
        // Collecting reserves the lower bound, which for a range may be absurd.
        (exact.unwrap_or(usize::MAX).min(MOST_ITEMS + 1), exact)
    }
}

impl Sequence {
    pub fn new(items: Items, reused: Misuse) -> Self {
        Self { items, is_used: AtomicBool::new(false), reused }
    }

    pub fn take(&self) -> Items {
        if self.is_used.swap(true, Relaxed) {
            self.reused.report();
        }
        self.items.clone()
    }

    pub fn element_type(&self) -> Type {
        match self.items.source {
            Source::Integers => {
                let [first, last] = [self.items.clone(), self.items.clone().reversed()]
                    .map(|mut items| items.next().and_then(|end| end.as_int()).map(Bounds::exactly));
                first.zip(last).map_or(Type::Unit, |(first, last)| Type::Integer(first.hull(&last)))
            }
            _ if self.items.remaining == 0 => Type::Unit,
            _ => Type::variant(self.items.clone().map(|item| Type::infer(&item))),
        }
    }
}

impl Rich for Sequence {
    fn type_name(&self) -> &str {
        "Iterator"
    }

    fn to_wire(&self) -> Value {
        self.to_string().into()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Iterator[{}]-Value", self.element_type().generalized())
    }
}
