//! What arrays, hashes, ranges and enumerators all do, apart from ordering.

use std::cell::{Cell, RefCell};

use itertools::Itertools;
use kukla_model::{Map, Value};

use super::call::{filtered, found};
use super::{ANY, Call, Rows};
use crate::interpreter::eval::{Block, Outcome};
use crate::interpreter::value::{Entries, Object, Val};

pub const ENUMERABLE: Rows = &[
    ("each each_entry", 0, |c| c.block().and_then(|_| c.yield_each(c.items()?))),
    ("reverse_each", 0, |c| c.yield_each(c.items()?.into_iter().rev())),
    ("each_with_index", 0, |c| {
        let block = c.block()?;
        c.items()?.into_iter().zip(0..).try_for_each(|(item, index)| block.call(&[item, Val::Int(index)]).map(drop))?;
        Ok(c.this)
    }),
    ("each_with_object", 1, |c| {
        let block = c.block()?;
        c.items()?.into_iter().try_fold(c.argument(0)?, |memo, item| block.call(&[item, memo]).map(|_| memo))
    }),
    ("each_slice", 1, |c| c.yield_each(c.items()?.chunks(size(c)?))),
    ("each_cons", 1, |c| c.yield_each(c.items()?.windows(size(c)?))),
    ("to_a entries", 0, |c| c.give(c.items()?)),
    ("to_h", 0, |c| super::hash::from_pairs(c, blockless_too(c)?.into_iter().map(|item| c.mapped(item)))),
    ("map collect", 0, |c| c.give(map(c)?)),
    ("flat_map collect_concat", 0, |c| {
        let block = c.block()?;
        let lists =
            c.items()?.into_iter().map(|item| block.on(item).map(|new| c.as_list(new).unwrap_or_else(|_| vec![new])));
        c.try_give_all(lists.flatten_ok())
    }),
    ("filter_map", 0, |c| c.give_all(map(c)?.into_iter().filter(|item| item.is_truthy()))),
    ("select filter find_all", 0, |c| c.give(partition(c)?.0)),
    ("reject", 0, |c| c.give(partition(c)?.1)),
    ("partition", 0, |c| partition(c).and_then(|(passed, failed)| c.give_all([passed, failed]))),
    ("grep", 1, |c| grep(c, true)),
    ("grep_v", 1, |c| grep(c, false)),
    ("find detect", 0, |c| c.block().and_then(|block| c.give(found(c.items()?, |item| block.accepts(item))?))),
    ("find_index", 1, |c| position_among(c, c.items()?.into_iter().enumerate())),
    ("include? member?", 1, |c| {
        c.argument(0).and_then(|wanted| c.give(found(c.items()?, |item| c.vm.equal(item, wanted))?.is_some()))
    }),
    ("any?", 1, |c| c.give(found(blockless_too(c)?, |item| passes(c, item))?.is_some())),
    ("none?", 1, |c| c.give(found(blockless_too(c)?, |item| passes(c, item))?.is_none())),
    ("all?", 1, |c| c.give(found(blockless_too(c)?, |item| Ok(!passes(c, item)?))?.is_none())),
    ("one?", 1, |c| {
        let mut count = 0;
        found(blockless_too(c)?, |item| {
            passes(c, item).map(|passed| count += usize::from(passed)).map(|()| count > 1)
        })?;
        c.give(count == 1)
    }),
    ("count", 1, |c| match (c.optional(0), c.optional_block()) {
        (Some(wanted), _) => c.give(filtered(c.items()?, |item| c.vm.equal(item, wanted))?.len()),
        (None, Some(_)) => c.give(partition(c)?.0.len()),
        (None, None) => c.give(c.items()?.len()),
    }),
    ("first", 1, |c| if c.arguments.is_empty() { c.give(c.items()?.first().copied()) } else { c.like("take") }),
    ("take", 1, |c| c.give_all(c.items()?.into_iter().take(c.count(0)?))),
    ("drop", 1, |c| c.give_all(c.items()?.into_iter().skip(c.count(0)?))),
    ("take_while", 0, |c| split_at_failure(c).and_then(|(before, _)| c.give(before))),
    ("drop_while", 0, |c| split_at_failure(c).and_then(|(_, rest)| c.give(rest))),
    ("uniq", 0, |c| match blockless_too(c)? {
        few if few.len() < 2 && matches!(c.this, Val::Array(_)) => c.give(few),
        items => c.give(super::array::distinct(c, items, |item| c.mapped(item))?),
    }),
    ("group_by", 0, |c| c.block().and_then(|_| grouped(c, |members| c.vm.make(members)))),
    ("tally", 0, |c| {
        c.sure(c.block.is_none().then_some(())).and_then(|()| grouped(c, |members| c.vm.make(members.len())))
    }),
    ("inject reduce", 2, inject),
    ("sum", 1, sum),
    ("zip", ANY, |c| {
        let others: Vec<_> = c.arguments.iter().map(|&other| c.vm.elements(other, c.frame)).try_collect()?;
        let column = |index: usize| others.iter().map(move |other| other.get(index).copied().unwrap_or_default());
        let rows = c
            .items()?
            .into_iter()
            .enumerate()
            .map(|(index, item)| [item].into_iter().chain(column(index)).collect_vec());
        if c.block.is_some() { c.yield_each(rows).map(|_| Val::Nil) } else { c.give_all(rows) }
    }),
];

pub const ENUMERATOR: Rows = &[
    ("each", 0, |c| c.block().and_then(|block| drive(c, &|values| block.call(values)))),
    ("with_index each_with_index", 1, |c| {
        let (block, next) = (c.block()?, Cell::new(c.int_or(0, 0)?));
        drive(c, &|values| {
            block.call(&[c.vm.packed(values), Val::Int(next.replace(c.sure(next.get().checked_add(1))?))])
        })
    }),
    ("with_object each_with_object", 1, |c| {
        let (block, memo) = (c.block()?, c.argument(0)?);
        drive(c, &|values| block.call(&[c.vm.packed(values), memo])).map(|_| memo)
    }),
    // Unlike most, these hand on several yielded values as they are.
    ("map collect", 0, |c| {
        let (block, results) = (c.block()?, RefCell::new(Vec::new()));
        drive(c, &|values| {
            let result = block.call(values)?;
            results.borrow_mut().push(result);
            Ok(Val::Nil)
        })?;
        c.give(results.take())
    }),
];

/// Where an enumerator yields several values at once, these give a block with one parameter only the first.
const UNPACKING: [&str; 12] = [
    "flat_map",
    "collect_concat",
    "filter_map",
    "any?",
    "all?",
    "none?",
    "one?",
    "count",
    "take_while",
    "uniq",
    "find_index",
    "to_h",
];

/// Whether it could matter that several yielded values reach the block as one array.
pub fn minds_packing(c: &Call<'_, '_>) -> bool {
    let (Val::Object(Object::Enumerator(source, method, _)), Some(block)) = (c.this, c.block) else { return false };
    let takes_several =
        matches!(block, Block::Value(Val::Object(Object::Closure(code, _))) if code.parameters.leading.len() > 1);
    let yields_several = method.name.contains("with_") || matches!(source, Val::Hash(_) | Val::Object(_));
    yields_several && !takes_several && UNPACKING.contains(&c.method.name)
}

/// Runs the method behind an enumerator with this block.
fn drive<'a>(c: &Call<'a, '_>, block: &dyn Fn(&[Val<'a>]) -> Outcome<'a>) -> Outcome<'a> {
    let Val::Object(Object::Enumerator(source, method, arguments)) = c.this else { return Err(c.odd()) };
    c.vm.nested(|| c.vm.invoke(method, *source, arguments, Some(Block::Native(block)), c.frame))
}

/// The elements, for a method whose block is optional.
pub fn blockless_too<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Val<'a>>> {
    c.took_block.set(true);
    c.items()
}

fn size<'a>(c: &Call<'a, '_>) -> Outcome<'a, usize> {
    c.sure(Some(c.count(0)?).filter(|&size| size > 0))
}

pub fn map<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Val<'a>>> {
    let block = c.block()?;
    c.items()?.into_iter().map(|item| block.on(item)).collect()
}

fn partition<'a>(c: &Call<'a, '_>) -> Outcome<'a, (Vec<Val<'a>>, Vec<Val<'a>>)> {
    let (block, mut passed, mut failed) = (c.block()?, Vec::new(), Vec::new());
    for item in c.items()? {
        if block.accepts(item)? { passed.push(item) } else { failed.push(item) }
    }
    Ok((passed, failed))
}

fn split_at_failure<'a>(c: &Call<'a, '_>) -> Outcome<'a, (Vec<Val<'a>>, Vec<Val<'a>>)> {
    let (block, mut items) = (c.block()?, c.items()?);
    let failure = found(0..items.len(), |index| Ok(!block.accepts(items[index])?))?;
    let rest = items.split_off(failure.unwrap_or(items.len()));
    Ok((items, rest))
}

/// The test of `any?` and its like: a pattern, a block, or the item's own truth.
fn passes<'a>(c: &Call<'a, '_>, item: Val<'a>) -> Outcome<'a, bool> {
    c.optional(0).map_or_else(|| Ok(c.mapped(item)?.is_truthy()), |pattern| c.vm.fits(pattern, item, c.frame))
}

fn grep<'a>(c: &Call<'a, '_>, wanted: bool) -> Outcome<'a> {
    let (pattern, last_match, mut kept) = (c.argument(0)?, c.frame.home().last_match.get(), Vec::new());
    for item in blockless_too(c)? {
        if c.vm.fits(pattern, item, c.frame)? == wanted {
            kept.push(c.mapped(item)?);
        }
    }
    if c.block.is_none() {
        c.frame.home().last_match.set(last_match);
    }
    c.give(kept)
}

/// The index of the first item that equals the argument or passes the block.
pub fn position_among<'a>(c: &Call<'a, '_>, items: impl Iterator<Item = (usize, Val<'a>)>) -> Outcome<'a> {
    let first = match c.optional(0) {
        Some(wanted) => found(items, |(_, item)| c.vm.equal(item, wanted))?,
        None => c.block().and_then(|block| found(items, |(_, item)| block.accepts(item)))?,
    };
    c.give(first.map(|(index, _)| index))
}

fn grouped<'a>(c: &Call<'a, '_>, summary: impl Fn(Vec<Val<'a>>) -> Val<'a>) -> Outcome<'a> {
    let mut groups = Map::<Value, Vec<_>>::default();
    for item in c.items()? {
        groups.entry(c.vm.export(c.mapped(item)?)?).or_default().push(item);
    }
    c.give(groups.into_iter().map(|(key, members)| (key, summary(members))).collect::<Entries<'a>>())
}

fn inject<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (initial, operator) = match (c.optional_block(), c.arguments) {
        (Some(_), initial @ ([] | [_])) => (initial, None),
        (None, [initial @ .., operator]) => (initial, Some(c.sure(operator.as_name())?)),
        _ => return Err(c.odd()),
    };
    let mut items = initial.iter().copied().chain(c.items()?);
    let Some(first) = items.next() else { return Ok(Val::Nil) };
    items.try_fold(first, |memo, item| match &operator {
        Some(operator) => c.vm.send(memo, operator, &[item], c.frame),
        None => c.block()?.call(&[memo, item]),
    })
}

fn sum<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (mut total, mut lost) = (c.optional(0).unwrap_or(Val::Int(0)), 0.0);
    for item in blockless_too(c)? {
        let item = c.mapped(item)?;
        let next = c.vm.send(total, "+", &[item], c.frame)?;
        // Ruby adds floats by the method of Kahan and Babuška.
        if let (Val::Float(next), Some(a), Some(b)) = (next, total.as_float(), item.as_float()) {
            lost += if a.abs() >= b.abs() { a - next + b } else { b - next + a };
        }
        total = next;
    }
    match total {
        Val::Float(total) => c.give(c.sure(Some(total + lost).filter(|total| total.is_finite()))?),
        other => Ok(other),
    }
}
