//! The functions with no receiver and the constructors.

use itertools::Itertools;
use kukla_model::Value;

use super::{ANY, Call, Rows, hash};
use crate::format;
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Block, Cause, Outcome, exact, raise};
use crate::interpreter::value::{Entries, Val};

pub const KERNEL: Rows = &[
    ("Array", 1, |c| match c.argument(0)? {
        array @ Val::Array(_) => Ok(array),
        other => c.give(c.vm.to_array(other, c.frame)?),
    }),
    ("String", 1, |c| c.vm.send(c.argument(0)?, "to_s", &[], c.frame)),
    ("Hash", 1, |c| match c.argument(0)? {
        Val::Nil => c.give(Entries::default()),
        other => c.as_table(other).map(Val::Hash),
    }),
    ("Integer", 2, integer),
    ("Float", 1, |c| match c.argument(0)? {
        Val::Str(text) => match format::parse_float(&text.get()) {
            None if is_surely_no_float(&text.get()) => Err(raise(Class::ArgumentError, "invalid value for Float()")),
            number => c.give(c.sure(number)?),
        },
        other => c.give(c.sure(other.as_float())?),
    }),
    ("format sprintf Kernel.format Kernel.sprintf", ANY, |c| sprintf(c, &c.str(0)?, &c.arguments[1..])),
    ("loop", 0, |c| {
        let block = c.block()?;
        loop {
            match block.call(&[]) {
                Err(stop) if matches!(&stop.cause, Cause::Raised(error) if error.class == Class::StopIteration) => {
                    return Ok(Val::Output);
                }
                outcome => _ = outcome?,
            }
        }
    }),
    ("block_given?", 0, |c| c.give(c.frame.home().block.is_some())),
    ("Array.new", 2, |c| {
        let (block, count) = (c.optional_block(), if c.arguments.is_empty() { 0 } else { c.count(0)? });
        let item = |index| block.map_or(Ok(c.optional(1).unwrap_or_default()), |block| block.on(Val::Int(index)));
        c.try_give_all((0..).take(count).map(item))
    }),
    ("String.new", 1, |c| c.give(c.str_or(0, "")?)),
    ("Hash.new", 1, |c| {
        let table = c.as_table(c.vm.make(Entries::default()))?;
        match (c.optional(0), c.block) {
            (None, Some(Block::Value(block))) => {
                c.took_block.set(true);
                table.default_block.set(Some(block));
            }
            (default, _) => table.default.set(default.unwrap_or_default()),
        }
        Ok(Val::Hash(table))
    }),
    ("Hash.[]", ANY, |c| match (c.arguments, c.arguments.as_chunks()) {
        ([pairs @ (Val::Array(_) | Val::Hash(_))], _) => {
            hash::from_pairs(c, c.vm.elements(*pairs, c.frame)?.into_iter().map(Ok))
        }
        (_, (pairs, [])) => hash::collect(c, pairs.iter().copied().map(Ok)),
        _ => Err(c.odd()),
    }),
];

pub fn sprintf<'a>(c: &Call<'a, '_>, format: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    let arguments: Vec<_> = arguments.iter().map(|&argument| c.vm.data(argument)).try_collect()?;
    // Ruby looks names up as symbols only.
    let has_string_keys =
        |value: &Value| value.as_hash().is_some_and(|hash| hash.keys().any(|key| key.as_str().is_some()));
    c.sure((!format.contains(['{', '<']) || !arguments.iter().any(has_string_keys)).then_some(()))?;
    c.give(format::sprintf_in(c.vm.program.dialect, format, &arguments)?)
}

fn is_surely_no_float(text: &str) -> bool {
    let is_foreign = |c: char| !c.is_ascii_hexdigit() && !c.is_whitespace() && !"xXpP._+-".contains(c);
    !text.contains(|c: char| c.is_ascii_digit()) || text.matches('.').count() > 1 || text.contains(is_foreign)
}

fn is_in_no_integer(c: char) -> bool {
    !c.is_ascii_hexdigit() && !c.is_whitespace() && !"xXoO_+-\0".contains(c)
}

fn integer<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    /// A text no longer than this cannot be a number beyond 64 bits.
    const SHORT: usize = 12;
    match *c.arguments {
        [Val::Nil] => Err(raise(Class::TypeError, "nil cannot be converted to an Integer")),
        [Val::Str(text), ..] => {
            let (text, radix) = (text.get(), c.optional(1).map(|_| super::number::radix(c, 1)).transpose()?);
            let is_invalid = text.len() <= SHORT || radix.is_none() && text.contains(is_in_no_integer);
            let message = || format!("invalid value for Integer(): {}", format::inspect_str(&text));
            let failure = || if is_invalid { exact(Class::ArgumentError, message().into()) } else { c.odd() };
            format::parse_integer(&text, radix).map(Val::Int).ok_or_else(failure)
        }
        [big] if matches!(big.as_library(), Some(super::Library::Big(_))) => Ok(big),
        [number] => super::number::whole(c, number, f64::trunc),
        _ => Err(c.odd()),
    }
}
