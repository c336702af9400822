//! Arrays, apart from what all collections do.

use std::cell::{Ref, RefMut};

use itertools::Itertools;
use kukla_model::Set;

use super::call::{filtered, found};
use super::slice::{Selection, position, select};
use super::{ANY, Call, Library, Rows, library};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub const ARRAY: Rows = &[
    ("length size", 0, |c| c.give(view(c)?.len())),
    ("empty?", 0, |c| c.give(view(c)?.is_empty())),
    ("to_a to_ary", 0, |c| Ok(c.this)),
    ("[] slice", 2, |c| slice(c, c.arguments)),
    ("at", 1, |c| slice(c, &[Val::Int(c.int(0)?)])),
    ("dig", ANY, super::hash::dig),
    ("values_at", ANY, |c| c.try_give_all(c.arguments.iter().map(|&index| slice(c, &[Val::Int(c.as_int(index)?)])))),
    ("fetch", 2, fetch),
    ("first", 1, |c| if c.arguments.is_empty() { c.give(view(c)?.first().copied()) } else { c.like("take") }),
    ("last", 1, |c| match (view(c)?, c.arguments) {
        (items, []) => c.give(items.last().copied()),
        (items, _) => c.give(&items[items.len().saturating_sub(c.count(0)?)..]),
    }),
    ("index", 1, |c| c.like("find_index")),
    ("rindex", 1, |c| super::enumerable::position_among(c, c.items()?.into_iter().enumerate().rev())),
    ("assoc", 1, |c| c.give(found(c.items()?, |pair| c.vm.equal(*c.sure(c.as_list(pair)?.first())?, c.argument(0)?))?)),
    ("join", 1, |c| match c.optional(0) {
        None if view(c)?.iter().any(|item| matches!(item.as_library(), Some(Library::Bytes(_)))) => {
            library::joined_bytes(c, &c.items()?)
        }
        None | Some(Val::Nil) => c.give(c.vm.join(&view(c)?, "")?),
        Some(separator) => c.give(c.vm.join(&view(c)?, &c.as_str(separator)?)?),
    }),
    ("+", 1, |c| c.give([c.items()?, c.list(0)?].concat())),
    ("*", 1, |c| match c.argument(0)? {
        Val::Str(_) => c.like("join"),
        _ => {
            c.vm.reserve(view(c)?.len().saturating_mul(c.count(0)?))
                .and_then(|()| c.give(c.items()?.repeat(c.count(0)?)))
        }
    }),
    ("- difference", 1, |c| c.give(by_membership(c, false)?)),
    ("& intersection", 1, |c| c.give(distinct(c, by_membership(c, true)?, Ok)?)),
    ("| union", 1, |c| c.give(distinct(c, [c.items()?, c.list(0)?].concat(), Ok)?)),
    ("intersect?", 1, |c| c.give(!by_membership(c, true)?.is_empty())),
    ("compact", 0, |c| c.give_all(c.items()?.into_iter().filter(|item| !item.is_nil()))),
    ("flatten", 1, |c| {
        let mut flat = Vec::new();
        flatten(c, c.items()?, c.int_or(0, -1)?, &mut flat)?;
        c.give(flat)
    }),
    ("reverse", 0, |c| c.give_all(c.items()?.into_iter().rev())),
    ("rotate", 1, |c| {
        let mut items = c.items()?;
        let turn = c.int_or(0, 1)?.checked_rem_euclid(items.len() as i64).unwrap_or(0);
        items.rotate_left(turn as usize);
        c.give(items)
    }),
    ("combination", 1, |c| {
        c.vm.reserve(c.count(0)?)?;
        c.yield_each(c.items()?.into_iter().combinations(c.count(0)?))
    }),
    ("each_index", 0, |c| c.yield_each(0..c.items()?.len())),
    ("transpose", 0, |c| {
        let rows: Vec<_> = c.items()?.into_iter().map(|row| c.as_list(row)).try_collect()?;
        let width = if rows.is_empty() { 0 } else { c.sure(rows.iter().map(Vec::len).all_equal_value().ok())? };
        c.give_all((0..width).map(|column| rows.iter().map(|row| row[column]).collect_vec()))
    }),
    ("product", ANY, |c| {
        let lists: Vec<_> = [c.this].iter().chain(c.arguments).map(|&list| c.as_list(list)).try_collect()?;
        c.give_all(lists.into_iter().multi_cartesian_product())
    }),
];

pub const CHANGES: Rows = &[
    ("<<", 1, |c| insert(c, usize::MAX, &[c.argument(0)?])),
    ("push append", ANY, |c| insert(c, usize::MAX, c.arguments)),
    ("unshift prepend", ANY, |c| insert(c, 0, c.arguments)),
    ("concat", 1, |c| insert(c, usize::MAX, &c.list(0)?)),
    ("insert", ANY, |c| {
        let places = view(c)?.len() + 1;
        insert(c, c.sure(position(c.int(0)?, places).filter(|&at| at < places))?, &c.arguments[1..])
    }),
    ("[]=", 3, store),
    ("pop", 1, |c| {
        let (removed, count) = (c.like("last")?, c.int_or(0, 1)? as usize);
        let mut items = edit(c)?;
        let kept = items.len().saturating_sub(count);
        items.truncate(kept);
        Ok(removed)
    }),
    ("shift", 1, |c| {
        if c.arguments.is_empty() {
            remove(c, &[Val::Int(0)])
        } else {
            remove(c, &[Val::Int(0), Val::Int(c.count(0)? as i64)])
        }
    }),
    ("delete_at", 1, |c| remove(c, &[Val::Int(c.int(0)?)])),
    ("slice!", 2, |c| remove(c, c.arguments)),
    ("delete", 1, |c| {
        let (unwanted, mut removed) = (c.argument(0)?, None);
        let kept = filtered(c.items()?, |item| {
            let is_equal = c.vm.equal(item, unwanted)?;
            removed = is_equal.then_some(item).or(removed);
            Ok(!is_equal)
        })?;
        *edit(c)? = kept;
        c.give(removed)
    }),
    ("clear", 0, |c| c.replace(c.vm.make(Vec::<Val>::new()))),
    ("fill", 1, |c| c.replace(c.vm.make(vec![c.argument(0)?; c.items()?.len()]))),
    ("replace", 1, |c| c.replace(c.argument(0)?)),
    ("delete_if", 0, |c| c.replace(c.like("reject")?)),
    ("keep_if", 0, |c| c.replace(c.like("select")?)),
    ("map! collect! sort! sort_by! reverse! rotate!", 1, |c| c.in_place()),
    ("select! filter! reject! compact! uniq! flatten!", 1, |c| c.in_place_or_nil()),
];

/// The items, for as long as no Ruby code runs.
fn view<'a>(c: &Call<'a, '_>) -> Outcome<'a, Ref<'a, Vec<Val<'a>>>> {
    if let Val::Array(list) = c.this { Ok(c.vm.items(list).borrow()) } else { Err(c.odd()) }
}

fn edit<'a>(c: &Call<'a, '_>) -> Outcome<'a, RefMut<'a, Vec<Val<'a>>>> {
    c.vm.will_change(c.this)?;
    if let Val::Array(list) = c.this { Ok(c.vm.items(list).borrow_mut()) } else { Err(c.odd()) }
}

fn slice<'a>(c: &Call<'a, '_>, indexes: &[Val<'a>]) -> Outcome<'a> {
    let items = view(c)?;
    match select(c, indexes, items.len())? {
        Selection::One(at) => Ok(items[at]),
        Selection::Run(run) => c.give(&items[run]),
        Selection::Nothing => Ok(Val::Nil),
    }
}

fn fetch<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (index, block, length) = (Val::Int(c.int(0)?), c.optional_block(), view(c)?.len());
    match select(c, &[index], length)? {
        Selection::One(_) => slice(c, &[index]),
        _ => block.map_or_else(|| c.argument(1), |block| block.on(index)),
    }
}

fn remove<'a>(c: &Call<'a, '_>, indexes: &[Val<'a>]) -> Outcome<'a> {
    let removed = slice(c, indexes)?;
    let mut items = edit(c)?;
    c.vm.spend(items.len() / 64);
    match select(c, indexes, items.len())? {
        Selection::One(at) => _ = items.remove(at),
        Selection::Run(run) => _ = items.drain(run),
        Selection::Nothing => {}
    }
    Ok(removed)
}

/// A place beyond the end means the end.
fn insert<'a>(c: &Call<'a, '_>, at: usize, new: &[Val<'a>]) -> Outcome<'a> {
    let mut items = edit(c)?;
    let at = at.min(items.len());
    c.vm.reserve(new.len() + (items.len() - at) / 64)?;
    items.splice(at..at, new.iter().copied());
    Ok(c.this)
}

fn store<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (&value, indexes) = c.sure(c.arguments.split_last())?;
    let length = view(c)?.len();
    match (select(c, indexes, length)?, indexes) {
        (Selection::One(at), _) => edit(c)?[at] = value,
        (Selection::Run(run), _) => {
            let new = c.as_list(value).unwrap_or_else(|_| vec![value]);
            edit(c)?.splice(run, new);
        }
        (Selection::Nothing, &[Val::Int(at @ 0..)]) => {
            c.vm.reserve(at as usize - length)?;
            edit(c)?.extend(std::iter::repeat_n(Val::Nil, at as usize - length).chain([value]));
        }
        _ => return Err(c.odd()),
    }
    Ok(value)
}

fn flatten<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>, levels: i64, flat: &mut Vec<Val<'a>>) -> Outcome<'a, ()> {
    c.vm.reserve(items.len())?;
    for item in items {
        match item {
            Val::Array(list) if levels != 0 => {
                c.vm.nested(|| flatten(c, c.vm.snapshot(list), levels.max(-1) - 1, flat))?
            }
            _ => flat.push(item),
        }
    }
    Ok(())
}

/// The receiver's items that are, or are not, in the argument.
fn by_membership<'a>(c: &Call<'a, '_>, wanted: bool) -> Outcome<'a, Vec<Val<'a>>> {
    let others: Set<_> = c.list(0)?.into_iter().map(|item| c.vm.export(item)).try_collect()?;
    filtered(c.items()?, |item| Ok(others.contains(&c.vm.export(item)?) == wanted))
}

/// The first item for each key.
pub fn distinct<'a>(
    c: &Call<'a, '_>,
    items: Vec<Val<'a>>,
    key: impl Fn(Val<'a>) -> Outcome<'a>,
) -> Outcome<'a, Vec<Val<'a>>> {
    let mut seen = Set::default();
    filtered(items, |item| Ok(seen.insert(c.vm.export(key(item)?)?)))
}
