//! Hashes, apart from what all collections do.

use std::cell::RefMut;

use itertools::Itertools;

use super::call::{filtered, found};
use super::{ANY, Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Block, Outcome, raise};
use crate::interpreter::value::{Entries, Table, Val};

pub const HASH: Rows = &[
    ("[]", 1, |c| look_up(c, c.argument(0)?)),
    ("fetch", 2, |c| fetch(c, c.argument(0)?, c.optional(1))),
    ("dig", ANY, dig),
    ("values_at", ANY, |c| c.try_give_all(c.arguments.iter().map(|&key| look_up(c, key)))),
    ("fetch_values", ANY, |c| c.try_give_all(c.arguments.iter().map(|&key| fetch(c, key, None)))),
    ("key? has_key? include? member?", 1, |c| c.give(c.vm.entry(this(c)?, c.argument(0)?)?.is_some())),
    ("value? has_value?", 1, |c| c.give(pair_with_value(c)?.is_some())),
    ("key", 1, |c| c.give(pair_with_value(c)?.map(|[key, _]| key))),
    ("length size", 0, |c| c.give(c.vm.entry_count(this(c)?))),
    ("empty?", 0, |c| c.give(c.vm.entry_count(this(c)?) == 0)),
    ("keys", 0, |c| c.give_all(pairs(c)?.into_iter().map(|[key, _]| key))),
    ("values", 0, |c| c.give_all(pairs(c)?.into_iter().map(|[_, value]| value))),
    ("each_pair", 0, |c| c.like("each")),
    ("each_key", 0, |c| c.yield_each(pairs(c)?.into_iter().map(|[key, _]| key))),
    ("each_value", 0, |c| c.yield_each(pairs(c)?.into_iter().map(|[_, value]| value))),
    ("default", 0, |c| Ok(this(c)?.default.get())),
    ("to_hash", 0, |c| Ok(c.this)),
    ("to_h", 0, |c| match c.optional_block() {
        Some(block) => from_pairs(c, pairs(c)?.iter().map(|pair| block.call(pair))),
        None => Ok(c.this),
    }),
    ("select filter", 0, |c| select(c, true)),
    ("reject", 0, |c| select(c, false)),
    ("compact", 0, |c| collect(c, pairs(c)?.into_iter().filter(|[_, value]| !value.is_nil()).map(Ok))),
    ("invert", 0, |c| collect(c, pairs(c)?.into_iter().map(|[key, value]| Ok([value, key])))),
    ("flatten", 0, |c| c.give(pairs(c)?.concat())),
    ("transform_values", 0, |c| {
        let block = c.block()?;
        collect(c, pairs(c)?.into_iter().map(|[key, value]| Ok([key, block.on(value)?])))
    }),
    ("transform_keys", 0, |c| {
        let block = c.block()?;
        collect(c, pairs(c)?.into_iter().map(|[key, value]| Ok([block.on(key)?, value])))
    }),
    ("slice", ANY, |c| {
        let table = this(c)?;
        let pair = |&key| c.vm.entry(table, key).map(|value| Some([key, value?])).transpose();
        collect(c, c.arguments.iter().filter_map(pair))
    }),
    ("except", ANY, |c| {
        let unwanted: Vec<_> = c.arguments.iter().map(|&key| c.vm.export(key)).try_collect()?;
        let mut entries = c.vm.entries(this(c)?).borrow().clone();
        entries.retain(|key, _| !unwanted.contains(key));
        c.give(entries)
    }),
    ("merge", ANY, |c| super::object::copy(c).and_then(|copy| merge_into(c, c.as_table(copy)?))),
];

pub const CHANGES: Rows = &[
    ("[]= store", 2, |c| {
        let (key, value) = (c.vm.export(c.argument(0)?)?, c.argument(1)?);
        c.vm.spend(4);
        edit(c)?.insert(key, value);
        Ok(value)
    }),
    ("delete", 1, |c| {
        let key = c.vm.export(c.argument(0)?)?;
        c.vm.spend(c.vm.entry_count(this(c)?) / 16);
        c.give(edit(c)?.shift_remove(&key))
    }),
    ("merge! update", ANY, |c| c.vm.will_change(c.this).and_then(|()| merge_into(c, this(c)?))),
    ("default=", 1, |c| {
        c.vm.will_change(c.this)?;
        this(c)?.default.set(c.argument(0)?);
        this(c)?.default_block.set(None);
        c.argument(0)
    }),
    ("clear", 0, |c| c.replace(c.vm.make(Entries::default()))),
    ("delete_if", 0, |c| c.replace(c.like("reject")?)),
    ("keep_if", 0, |c| c.replace(c.like("select")?)),
    ("shift", 0, |c| {
        let pair = *c.sure(pairs(c)?.first())?;
        edit(c)?.shift_remove_index(0);
        c.give(&pair[..])
    }),
    ("transform_values!", 0, |c| c.in_place()),
    ("select! filter! reject! compact!", 0, |c| c.in_place_or_nil()),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Table<'a>> {
    c.as_table(c.this)
}

fn pairs<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<[Val<'a>; 2]>> {
    Ok(c.vm.pairs(this(c)?))
}

fn edit<'a>(c: &Call<'a, '_>) -> Outcome<'a, RefMut<'a, Entries<'a>>> {
    c.vm.will_change(c.this)?;
    Ok(c.vm.entries(this(c)?).borrow_mut())
}

fn look_up<'a>(c: &Call<'a, '_>, key: Val<'a>) -> Outcome<'a> {
    let table = this(c)?;
    match (c.vm.entry(table, key)?, table.default_block.get()) {
        (None, Some(block)) => c.vm.call_block(Block::Value(block), &[c.this, key], c.frame),
        (value, _) => Ok(value.unwrap_or(table.default.get())),
    }
}

fn fetch<'a>(c: &Call<'a, '_>, key: Val<'a>, default: Option<Val<'a>>) -> Outcome<'a> {
    match (c.vm.entry(this(c)?, key)?, c.optional_block(), default) {
        (Some(value), ..) | (None, None, Some(value)) => Ok(value),
        (None, Some(block), _) => block.on(key),
        (None, None, None) => Err(raise(Class::KeyError, format!("key not found: {}", c.vm.inspect(key)?))),
    }
}

/// For arrays too.
pub fn dig<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.argument(0)?;
    c.arguments.iter().try_fold(c.this, |value, &key| match (value, key) {
        (Val::Nil, _) => Ok(Val::Nil),
        (Val::Hash(_), _) | (Val::Array(_), Val::Int(_)) => c.vm.send(value, "[]", &[key], c.frame),
        _ => Err(c.odd()),
    })
}

fn pair_with_value<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<[Val<'a>; 2]>> {
    let wanted = c.argument(0)?;
    found(pairs(c)?, |[_, value]| c.vm.equal(value, wanted))
}

fn select<'a>(c: &Call<'a, '_>, wanted: bool) -> Outcome<'a> {
    let block = c.block()?;
    collect(c, filtered(pairs(c)?, |pair| Ok(block.call(&pair)?.is_truthy() == wanted))?.into_iter().map(Ok))
}

fn merge_into<'a>(c: &Call<'a, '_>, table: &'a Table<'a>) -> Outcome<'a> {
    let block = c.optional_block();
    for &other in c.arguments {
        for [key, new] in c.vm.pairs(c.as_table(other)?) {
            let value = match (block, c.vm.entry(table, key)?) {
                (Some(block), Some(old)) => block.call(&[key, old, new])?,
                _ => new,
            };
            let key = c.vm.export(key)?;
            c.vm.entries(table).borrow_mut().insert(key, value);
        }
    }
    Ok(Val::Hash(table))
}

pub fn collect<'a>(c: &Call<'a, '_>, pairs: impl Iterator<Item = Outcome<'a, [Val<'a>; 2]>>) -> Outcome<'a> {
    let entries = pairs.map(|pair| pair.and_then(|[key, value]| Ok((c.vm.export(key)?, value))));
    c.give(entries.collect::<Outcome<'a, Entries<'a>>>()?)
}

/// From arrays of two items each.
pub fn from_pairs<'a>(c: &Call<'a, '_>, pairs: impl Iterator<Item = Outcome<'a>>) -> Outcome<'a> {
    collect(c, pairs.map(|pair| c.sure(c.as_list(pair?)?.try_into().ok())))
}
