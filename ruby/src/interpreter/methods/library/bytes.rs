//! Binary strings, `pack` and Base64.
//!
//! Bytes that print the same in every encoding are an ordinary string. Any others are [`Bytes`], which cannot change,
//! and cannot be handed to Puppet until they are declared to be UTF-8.

use std::cell::Cell;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE, Engine};
use itertools::Itertools;
use kukla_model::Str;
use num_bigint::{BigInt, Sign};

use super::big::as_big;
use super::{Call, Instance, Rows};
use crate::interpreter::eval::{Outcome, unsure};
use crate::interpreter::methods::slice::{Selection, select};
use crate::interpreter::value::Val;

pub struct Bytes {
    content: Vec<u8>,
    /// `force_encoding` has given an ordinary string, which in Ruby is this very object.
    was_replaced: Cell<bool>,
}

pub const BYTES: Rows = &[
    ("length size", 0, |c| c.like("bytesize")),
    ("empty?", 0, |c| c.give(false)),
    ("to_s to_str", 0, |c| Ok(c.this)),
    ("[] slice", 2, |c| c.like("byteslice")),
    ("byteslice", 2, |c| {
        let bytes = of(c, c.this)?;
        match select(c, c.arguments, bytes.len())? {
            Selection::One(at) => give(c, vec![bytes[at]]),
            Selection::Run(run) => give(c, bytes[run].to_vec()),
            Selection::Nothing => Ok(Val::Nil),
        }
    }),
    ("ord", 0, |c| c.give(i64::from(*c.sure(of(c, c.this)?.first())?))),
    ("+", 1, |c| joined(c, &[c.this, c.argument(0)?])),
    ("force_encoding", 1, |c| {
        let Some(Instance::Bytes(bytes)) = c.this.as_library() else { return Err(c.odd()) };
        c.require(is_utf_8(&c.str(0)?))?;
        let text = c.sure(String::from_utf8(of(c, c.this)?).ok())?;
        bytes.was_replaced.set(true);
        c.give(text)
    }),
];

pub const ANY_STRING: Rows = &[
    ("b", 0, |c| give(c, of(c, c.this)?)),
    ("bytesize", 0, |c| c.give(of(c, c.this)?.len())),
    ("bytes", 0, |c| c.give_all(of(c, c.this)?.into_iter().map(i64::from))),
    ("each_byte", 0, |c| c.yield_each(of(c, c.this)?.into_iter().map(i64::from))),
    ("valid_encoding?", 0, |c| c.give(true)),
    ("unpack", 1, |c| c.give(unpack(c)?)),
    ("unpack1", 1, |c| c.give(unpack(c)?.first().copied())),
];

pub const STRING: Rows = &[
    ("force_encoding", 1, |c| {
        c.require(is_utf_8(&c.str(0)?) && c.this.marks().is_some_and(|marks| !marks.is_frozen.get()))?;
        Ok(c.this)
    }),
    ("scrub", 1, |c| c.give(c.text()?)),
];

pub const ARRAY: Rows = &[("pack", 1, pack)];

pub const BASE64: Rows = &[
    ("Base64.encode64", 1, |c| c.give(in_lines(&of(c, c.argument(0)?)?))),
    ("Base64.strict_encode64", 1, |c| c.give(BASE64_STANDARD.encode(of(c, c.argument(0)?)?))),
    ("Base64.urlsafe_encode64", 2, |c| {
        let ([padding], text) = (c.options(1, ["padding"])?, BASE64_URL_SAFE.encode(of(c, c.argument(0)?)?));
        c.give(if padding.is_none_or(Val::is_truthy) { &text } else { text.trim_end_matches('=') })
    }),
    ("Base64.decode64", 1, |c| give(c, c.sure(from_lines(&of(c, c.argument(0)?)?))?)),
    ("Base64.strict_decode64", 1, |c| give(c, c.sure(BASE64_STANDARD.decode(&*c.str(0)?).ok())?)),
    ("Base64.urlsafe_decode64", 1, |c| give(c, c.sure(BASE64_URL_SAFE.decode(&*c.str(0)?).ok())?)),
];

impl Bytes {
    pub(super) fn as_ascii<'a>(&self) -> Outcome<'a, Str> {
        let text = str::from_utf8(&self.content).ok().filter(|text| text.is_ascii() && !self.was_replaced.get());
        text.map(Str::from).ok_or_else(|| unsure("a binary string inside a text"))
    }
}

pub fn is_utf_8(encoding: &str) -> bool {
    encoding.eq_ignore_ascii_case("utf-8")
}

/// The bytes of a string of either kind.
pub fn of<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, Vec<u8>> {
    let bytes = c.sure(content(value))?;
    c.vm.reserve(bytes.len() / 16)?;
    Ok(bytes)
}

fn content(value: Val<'_>) -> Option<Vec<u8>> {
    match (value, value.as_library()) {
        (Val::Str(text), _) => Some(text.get().as_bytes().to_vec()),
        (_, Some(Instance::Bytes(bytes))) if !bytes.was_replaced.get() => Some(bytes.content.clone()),
        _ => None,
    }
}

/// A new string in the binary encoding.
pub fn give<'a>(c: &Call<'a, '_>, content: Vec<u8>) -> Outcome<'a> {
    c.vm.reserve(content.len() / 16)?;
    if content.iter().all(|byte| matches!(byte, 0x07..=b'\r' | 0x1b | b' '..=b'~')) {
        return c.give(c.sure(String::from_utf8(content).ok())?);
    }
    c.give(Instance::Bytes(Bytes { content, was_replaced: Cell::new(false) }))
}

/// `Integer#chr`
pub fn of_byte<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    give(c, vec![c.sure(u8::try_from(c.as_int(c.this)?).ok())?])
}

/// Ruby refuses to join binary strings with texts that are not ASCII.
pub fn joined<'a>(c: &Call<'a, '_>, parts: &[Val<'a>]) -> Outcome<'a> {
    let mut all = Vec::new();
    for &part in parts {
        let bytes = of(c, part)?;
        c.require(part.as_library().is_some() || bytes.is_ascii())?;
        all.extend(bytes);
    }
    // With no byte above 127, the result has the encoding of the first part.
    if all.is_ascii() && matches!(parts.first(), Some(Val::Str(_))) {
        return c.give(c.sure(String::from_utf8(all).ok())?);
    }
    give(c, all)
}

/// Strings in different encodings are equal only if they are ASCII.
pub fn equal(a: Val<'_>, b: Val<'_>) -> Option<bool> {
    let bytes = content(a)?;
    Some(bytes == content(b)? && (bytes.is_ascii() || a.as_library().is_some() == b.as_library().is_some()))
}

fn in_lines(bytes: &[u8]) -> String {
    bytes.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect()
}

/// Only for what an encoder would have written.
fn from_lines(text: &[u8]) -> Option<Vec<u8>> {
    let mut digits = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect_vec();
    while digits.pop_if(|last| *last == b'=').is_some() {}
    BASE64_STANDARD_NO_PAD.decode(digits).ok()
}

/// A letter of a template for `pack`, with its count. `*` is `usize::MAX`.
fn directives<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<(char, Option<usize>)>> {
    let template = c.str(0)?;
    let (mut rest, mut all) = (template.as_str(), Vec::new());
    while let Some(letter) = rest.chars().next() {
        c.require(letter.is_ascii_alphabetic())?;
        let after = rest[1..].trim_start_matches(|next: char| next.is_ascii_digit() || next == '*');
        let count = match &rest[1..rest.len() - after.len()] {
            "" => None,
            "*" => Some(usize::MAX),
            digits => Some(c.sure(digits.parse::<u16>().ok())?.into()),
        };
        all.push((letter, count));
        rest = after.trim_start_matches(' ');
    }
    Ok(all)
}

/// The size of an unsigned integer, and whether its highest byte comes first.
fn integer_layout(letter: char) -> Option<(usize, bool)> {
    let is_native_big = cfg!(target_endian = "big");
    Some(match letter {
        'C' => (1, true),
        'n' => (2, true),
        'N' => (4, true),
        'v' => (2, false),
        'V' => (4, false),
        'S' => (2, is_native_big),
        'L' => (4, is_native_big),
        'Q' => (8, is_native_big),
        _ => return None,
    })
}

fn pack<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (mut items, mut packed) = (c.items()?.into_iter(), Vec::new());
    for (letter, count) in directives(c)? {
        if let Some((size, is_big_endian)) = integer_layout(letter) {
            for _ in 0..if count == Some(usize::MAX) { items.len() } else { count.unwrap_or(1) } {
                let number = c.sure(items.next().and_then(as_big))? & BigInt::from(u64::MAX);
                let mut bytes = c.sure(u64::try_from(number).ok())?.to_le_bytes()[..size].to_vec();
                if is_big_endian {
                    bytes.reverse();
                }
                packed.extend(bytes);
            }
            continue;
        }
        let text = of(c, c.sure(items.next())?)?;
        packed.extend(match (letter, count) {
            ('a' | 'A', Some(usize::MAX)) => text,
            ('H', Some(usize::MAX)) => c.sure(hex::decode(text).ok())?,
            ('H', Some(digits)) if digits == text.len() => c.sure(hex::decode(text).ok())?,
            ('m', Some(0)) => BASE64_STANDARD.encode(text).into(),
            ('m', None | Some(usize::MAX)) => in_lines(&text).into(),
            _ => return Err(c.odd()),
        });
    }
    give(c, packed)
}

fn unpack<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Val<'a>>> {
    let bytes = of(c, c.this)?;
    let (mut rest, mut items) = (&bytes[..], Vec::new());
    for (letter, count) in directives(c)? {
        let unit = integer_layout(letter).map_or(1, |(size, _)| size);
        let length = match (letter, count.unwrap_or(1)) {
            ('m', _) => rest.len(),
            (_, usize::MAX) => rest.len() / unit * unit,
            ('H', digits) => c.require(digits % 2 == 0).map(|()| digits / 2)?,
            (_, count) => count * unit,
        };
        let taken = c.sure(rest.split_off(..length))?;
        match (letter, integer_layout(letter)) {
            (_, Some((size, is_big_endian))) => {
                let read = if is_big_endian { BigInt::from_bytes_be } else { BigInt::from_bytes_le };
                items.extend(taken.chunks(size).map(|number| c.vm.make(read(Sign::Plus, number))));
            }
            ('a', _) => items.push(give(c, taken.to_vec())?),
            ('H', _) => items.push(c.vm.make(hex::encode(taken))),
            ('m', _) if count == Some(0) => items.push(give(c, c.sure(BASE64_STANDARD.decode(taken).ok())?)?),
            ('m', _) => items.push(give(c, c.sure(from_lines(taken))?)?),
            _ => return Err(c.odd()),
        }
    }
    Ok(items)
}
