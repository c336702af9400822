//! Comparing, sorting and extremes.

use std::cmp::Ordering;

use super::enumerable::blockless_too;
use super::{Call, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub const COMPARABLE: Rows = &[
    ("<", 1, |c| c.give(against(c, 0)?.is_lt())),
    ("<=", 1, |c| c.give(against(c, 0)?.is_le())),
    (">", 1, |c| c.give(against(c, 0)?.is_gt())),
    (">=", 1, |c| c.give(against(c, 0)?.is_ge())),
    ("between?", 2, |c| c.argument(1).and_then(|_| c.give(against(c, 0)?.is_ge() && against(c, 1)?.is_le()))),
    ("clamp", 2, |c| match (c.vm.order(c.argument(0)?, c.argument(1)?)?, against(c, 0)?, against(c, 1)?) {
        (Ordering::Greater, ..) => Err(c.odd()),
        (_, Ordering::Less, _) => c.argument(0),
        (_, _, Ordering::Greater) => c.argument(1),
        _ => Ok(c.this),
    }),
];

pub const ENUMERABLE: Rows = &[
    ("sort", 0, |c| c.give(sorted(&blockless_too(c)?, &|a, b| by_block(c, a, b))?)),
    ("sort_by", 0, |c| c.give_all(sorted(&keyed(c)?, &|a, b| c.vm.order(a.0, b.0))?.into_iter().map(|(_, item)| item))),
    ("min", 1, |c| if c.arguments.is_empty() { extreme(c, Ordering::Less) } else { several(c, Ordering::Less) }),
    ("max", 1, |c| if c.arguments.is_empty() { extreme(c, Ordering::Greater) } else { several(c, Ordering::Greater) }),
    ("minmax", 0, |c| {
        c.sure((c.block.is_none() && matches!(c.this, Val::Array(_))).then_some(()))?;
        c.give_all([extreme(c, Ordering::Less)?, extreme(c, Ordering::Greater)?])
    }),
    ("min_by", 0, |c| extreme_by(c, Ordering::Less)),
    ("max_by", 0, |c| extreme_by(c, Ordering::Greater)),
];

fn against<'a>(c: &Call<'a, '_>, index: usize) -> Outcome<'a, Ordering> {
    c.vm.order(c.this, c.argument(index)?)
}

fn by_block<'a>(c: &Call<'a, '_>, a: Val<'a>, b: Val<'a>) -> Outcome<'a, Ordering> {
    c.vm.reserve(1)?;
    match c.optional_block() {
        Some(block) => Ok(c.as_int(block.call(&[a, b])?)?.cmp(&0)),
        None => c.vm.order(a, b),
    }
}

/// Each item after the block's value for it.
fn keyed<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<(Val<'a>, Val<'a>)>> {
    let block = c.block()?;
    c.items()?.into_iter().map(|item| Ok((block.on(item)?, item))).collect()
}

/// The merge sort that Ruby gets from glibc. A block may fail or contradict itself, which Rust's sort does not allow.
fn sorted<'a, T: Copy>(items: &[T], compare: &impl Fn(T, T) -> Outcome<'a, Ordering>) -> Outcome<'a, Vec<T>> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (left, right) = (sorted(left, compare)?, sorted(right, compare)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::with_capacity(items.len()));
    while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
        let side = if compare(a, b)?.is_le() { &mut left } else { &mut right };
        merged.extend(side.split_off_first());
    }
    merged.extend(left.iter().chain(right));
    Ok(merged)
}

/// The first of the least or of the greatest.
fn best<'a, T: Copy>(items: Vec<T>, beats: impl Fn(T, T) -> Outcome<'a, bool>) -> Outcome<'a, Option<T>> {
    items.into_iter().try_fold(None, |best, item| match best {
        Some(best) if !beats(item, best)? => Ok(Some(best)),
        _ => Ok(Some(item)),
    })
}

fn extreme<'a>(c: &Call<'a, '_>, wanted: Ordering) -> Outcome<'a> {
    c.give(best(blockless_too(c)?, |item, best| Ok(by_block(c, item, best)? == wanted))?)
}

/// Ruby's order among equal items is its own, so these must be integers or strings.
fn several<'a>(c: &Call<'a, '_>, wanted: Ordering) -> Outcome<'a> {
    let items = c.items()?;
    c.require(items.iter().all(|item| matches!(item, Val::Int(_) | Val::Str(_))))?;
    let order = |a, b| if wanted.is_lt() { c.vm.order(a, b) } else { c.vm.order(b, a) };
    c.give_all(sorted(&items, &order)?.into_iter().take(c.count(0)?))
}

fn extreme_by<'a>(c: &Call<'a, '_>, wanted: Ordering) -> Outcome<'a> {
    c.give(best(keyed(c)?, |item, best| Ok(c.vm.order(item.0, best.0)? == wanted))?.map(|(_, item)| item))
}
