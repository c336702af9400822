//! Functions that run a lambda for each item.

use std::ops::ControlFlow::{self, Break, Continue};

use kukla_model::{Hash, Value};

use super::{Builtin, Call, Signatures};
use crate::Result;
use crate::error::Jump;

const EACH_ITEM: &[&str] = &["Iterable $items |$key?, $item|"];

pub(super) static EACH: Builtin = Builtin {
    name: "each",
    signatures: Signatures::new(EACH_ITEM),
    summary: "Runs the lambda for each item, and returns the items.",
    example: ("['a', 'b'].each |$name| { notify { $name: } }", "['a', 'b']"),
    run: |call| {
        until_break(visit(call, |_, _| Continue(())))?;
        Ok(call.take(0))
    },
};

pub(super) static MAP: Builtin = Builtin {
    name: "map",
    signatures: Signatures::new(EACH_ITEM),
    summary: "The lambda's result for each item.",
    example: ("{ a => 1 }.map |$key, $value| { \"${key}=${value}\" }", "['a=1']"),
    run: |call| {
        let mut results = Vec::new();
        until_break(visit(call, |_, result| {
            results.push(result);
            Continue(())
        }))?;
        call.evaluator.bounded(results.into())
    },
};

pub(super) static FILTER: Builtin = Builtin {
    name: "filter",
    signatures: Signatures::new(EACH_ITEM),
    summary: "The items for which the lambda is true. A hash gives a hash.",
    example: ("[1, 2, 3].filter |$n| { $n > 1 }", "[2, 3]"),
    run: |call| {
        let is_hash = call.value(0).as_hash().is_some() || takes_two(call) && call.items(0)?.is_pairs();
        let (mut kept, mut entries) = (Vec::new(), Hash::default());
        let outcome = visit(call, |item, result| {
            match item {
                _ if !result.is_truthy() => {}
                Item::Entry(key, value) if is_hash => entries.extend([(key, value)]),
                item => kept.push(item.into_value()),
            }
            Continue(())
        });
        // Puppet cannot break out of filtering a hash.
        if is_hash { outcome.map(|_| entries.into()) } else { until_break(outcome).map(|()| kept.into()) }
    },
};

pub(super) static ANY: Builtin = Builtin {
    name: "any",
    signatures: Signatures::new(EACH_ITEM),
    summary: "Whether the lambda is true for some item. It stops at the first.",
    example: ("[1, 2].any |$n| { $n == 2 }", "true"),
    run: |call| {
        Ok(visit(call, |_, result| if result.is_truthy() { Break(()) } else { Continue(()) })?.is_break().into())
    },
};

pub(super) static ALL: Builtin = Builtin {
    name: "all",
    signatures: Signatures::new(EACH_ITEM),
    summary: "Whether the lambda is true for every item. It stops at the first for which it is not.",
    example: ("[1, 2].all |$n| { $n == 2 }", "false"),
    run: |call| {
        Ok(visit(call, |_, result| if result.is_truthy() { Continue(()) } else { Break(()) })?.is_continue().into())
    },
};

pub(super) static REDUCE: Builtin = Builtin {
    name: "reduce",
    signatures: Signatures::new(&["Iterable $items, Any $start? |$memo, $item|"]),
    summary: "Folds the items into one value. Without a start, the first item is the start.",
    example: ("[1, 2, 3].reduce |$sum, $n| { $sum + $n }", "6"),
    run: |call| {
        let mut items = call.items(0)?;
        let mut memo = if call.arguments.len() > 1 { call.take(1) } else { items.next().into() };
        // A second owner would stop the lambda from growing the value in place, so there is one only if needed.
        let may_break = call.block.is_some_and(|block| block.may_break());
        for (round, item) in items.enumerate() {
            // Often enough to stop a value that doubles, and seldom enough to stay linear.
            if round < 64 || round.is_power_of_two() {
                memo = call.evaluator.bounded(memo)?;
            }
            let before = if may_break { memo.clone() } else { Value::Undef };
            memo = match call.yield_to([memo, item]) {
                Err(error) if may_break && matches!(error.jump, Some(Jump::Break)) => return Ok(before),
                outcome => outcome?,
            };
        }
        Ok(memo)
    },
};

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

fn takes_two(call: &Call) -> bool {
    call.block.is_some_and(|block| block.arity().contains(&2))
}

/// Runs the lambda on each item, with the key or the index first if it takes two arguments.
fn visit(call: &mut Call, mut then: impl FnMut(Item, Value) -> ControlFlow<()>) -> Result<ControlFlow<()>> {
    let takes_two = takes_two(call);
    let mut step = |call: &mut Call, index: usize, item: Item| {
        let result = match &item {
            Item::Entry(key, value) if takes_two => call.yield_to([key.clone(), value.clone()]),
            Item::Entry(key, value) => call.yield_to([vec![key.clone(), value.clone()].into()]),
            Item::Single(value) if takes_two => call.yield_to([index.into(), value.clone()]),
            Item::Single(value) => call.yield_to([value.clone()]),
        };
        result.map(|result| then(item, result))
    };
    let mut run = |call: &mut Call, items: &mut dyn Iterator<Item = Item>| {
        let mut outcomes = items.enumerate().map(|(index, item)| step(call, index, item));
        outcomes.find(|outcome| !matches!(outcome, Ok(Continue(())))).unwrap_or(Ok(Continue(())))
    };
    if let Value::Hash(entries) = call.value(0).clone() {
        return run(call, &mut entries.iter().map(|(key, value)| Item::Entry(key.clone(), value.clone())));
    }
    let items = call.items(0)?;
    let is_pairs = items.is_pairs();
    let mut items = items.map(|item| match item.as_array() {
        Some([key, value]) if is_pairs => Item::Entry(key.clone(), value.clone()),
        _ => Item::Single(item),
    });
    run(call, &mut items)
}

fn until_break(outcome: Result<ControlFlow<()>>) -> Result<()> {
    outcome.map(drop).or_else(|error| error.caught(|jump| matches!(jump, Jump::Break)).map(drop))
}
