//! Functions that run a lambda for each item.

use std::ops::ControlFlow::{self, Break, Continue};

use super::prelude::*;
use crate::error::Jump;
use crate::values::Items;

builtins!(
    /// Runs the lambda for each item, and returns the items. A lambda with two parameters gets the key or index first.
    #[example("['a', 'b'].each |$name| { notify { $name: } }", "['a', 'b']")]
    fn each(evaluator: &mut Evaluator, items: Iterable, lambda: Lambda<1, 2>) -> Result<Value> {
        until_break(visit(evaluator, items.items, &lambda, |_, _| Continue(())))?;
        Ok(items.value.clone())
    }

    /// The lambda's result for each item.
    #[example("{ a => 1 }.map |$key, $value| { \"${key}=${value}\" }", "['a=1']")]
    fn map(evaluator: &mut Evaluator, items: Items, lambda: Lambda<1, 2>) -> Result<Value> {
        let mut results = Vec::new();
        until_break(visit(evaluator, items, &lambda, |_, result| {
            results.push(result);
            Continue(())
        }))?;
        evaluator.bounded(results.into())
    }

    /// The items for which the lambda is true. A hash gives a hash.
    #[example("[1, 2, 3].filter |$n| { $n > 1 }", "[2, 3]")]
    fn filter(evaluator: &mut Evaluator, items: Iterable, lambda: Lambda<1, 2>) -> Result<Value> {
        let is_hash = items.value.as_hash().is_some() || lambda.arity().contains(&2) && items.items.is_pairs();
        let mut kept = Vec::new();
        let mut entries = Hash::default();
        let outcome = visit(evaluator, items.items, &lambda, |item, result| {
            match item {
                _ if !result.is_truthy() => {}
                Item::Entry(key, value) if is_hash => entries.extend([(key, value)]),
                item => kept.push(item.into_value()),
            }
            Continue(())
        });
        // Puppet cannot break out of filtering a hash.
        if is_hash { outcome.map(|_| entries.into()) } else { until_break(outcome).map(|()| kept.into()) }
    }

    /// Whether the lambda is true for some item. It stops at the first.
    #[example("[1, 2].any |$n| { $n == 2 }", "true")]
    fn any(evaluator: &mut Evaluator, items: Items, lambda: Lambda<1, 2>) -> Result<bool> {
        let until_true = |_, result: Value| if result.is_truthy() { Break(()) } else { Continue(()) };
        Ok(visit(evaluator, items, &lambda, until_true)?.is_break())
    }

    /// Whether the lambda is true for every item. It stops at the first for which it is not.
    #[example("[1, 2].all |$n| { $n == 2 }", "false")]
    fn all(evaluator: &mut Evaluator, items: Items, lambda: Lambda<1, 2>) -> Result<bool> {
        let until_false = |_, result: Value| if result.is_truthy() { Continue(()) } else { Break(()) };
        Ok(visit(evaluator, items, &lambda, until_false)?.is_continue())
    }

    /// Folds the items into one value. Without a start, the first item is the start.
    #[example("[1, 2, 3].reduce |$sum, $n| { $sum + $n }", "6")]
    fn reduce(evaluator: &mut Evaluator, items: Items, start: Option<&Value>, lambda: Lambda<2>) -> Result<Value> {
        let mut items = items;
        let mut memo = start.cloned().or_else(|| items.next()).unwrap_or_default();
        for (round, item) in items.enumerate() {
            // Often enough to stop a value that doubles, and seldom enough to stay linear.
            if round < 64 || round.is_power_of_two() {
                memo = evaluator.bounded(memo)?;
            }
            memo = match evaluator.fold_step(&lambda, memo, item)? {
                ControlFlow::Continue(next) => next,
                ControlFlow::Break(last) => return Ok(last),
            };
        }
        Ok(memo)
    }
);

enum Item {
    Single(Value),
    Entry(Value, Value),
}

impl Item {
    fn into_value(self) -> Value {
        match self {
            Self::Single(value) => value,
            Self::Entry(key, value) => vec![key, value].into(),
        }
    }
}

/// Runs the lambda on each item, with the key or the index first if it takes two arguments.
fn visit(
    evaluator: &mut Evaluator,
    items: Items,
    lambda: &Block,
    mut then: impl FnMut(Item, Value) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    let takes_two = lambda.arity().contains(&2);
    let is_pairs = items.is_pairs();
    for (key, value) in items.keyed() {
        let result = match (takes_two, is_pairs) {
            (true, _) => evaluator.call_block(lambda, [key.clone(), value.clone()])?,
            (false, true) => evaluator.call_block(lambda, [vec![key.clone(), value.clone()].into()])?,
            (false, false) => evaluator.call_block(lambda, [value.clone()])?,
        };
        if then(if is_pairs { Item::Entry(key, value) } else { Item::Single(value) }, result).is_break() {
            return Ok(Break(()));
        }
    }
    Ok(Continue(()))
}

/// Takes `break` for the end of the loop.
pub(super) fn until_break<T>(outcome: Result<T>) -> Result<()> {
    match outcome {
        Err(error) if !matches!(error.jump, Some(Jump::Break)) => Err(error),
        _ => Ok(()),
    }
}
