//! Strings and symbols, apart from what needs a pattern.

use std::ops::Range;

use itertools::Itertools;
use kukla_model::Str;

use super::slice::{byte_offset, position, select_text};
use super::{ANY, Call, Rows, library};
use crate::format;
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, raise};
use crate::interpreter::value::Val;

pub const STRING: Rows = &[
    ("length size", 0, |c| c.give(c.text()?.chars().count())),
    ("empty?", 0, |c| c.give(c.text()?.is_empty())),
    ("ascii_only?", 0, |c| c.give(c.text()?.is_ascii())),
    ("to_str", 0, |c| Ok(c.this)),
    ("+@", 0, |c| if c.this.marks().is_some_and(|marks| marks.is_frozen.get()) { c.like("dup") } else { Ok(c.this) }),
    ("to_sym intern", 0, |c| Ok(c.vm.symbol(&c.text()?))),
    ("to_i", 1, |c| to_i(c, super::number::radix(c, 0)?)),
    ("hex", 0, |c| to_i(c, 16)),
    ("oct", 0, |c| c.require(c.text()?.bytes().all(|byte| byte.is_ascii_digit())).and_then(|()| to_i(c, 8))),
    ("to_f", 0, |c| c.give(format::to_f(&c.text()?))),
    ("ord", 0, |c| c.give(c.sure(c.text()?.chars().next())? as usize)),
    ("sum", 0, |c| c.give(c.text()?.bytes().map(usize::from).sum::<usize>() & 0xffff)),
    ("+", 1, |c| match c.argument(0)? {
        other
        @ (Val::Nil | Val::Bool(_) | Val::Int(_) | Val::Float(_) | Val::Sym(_) | Val::Array(_) | Val::Hash(_)) => {
            Err(raise(Class::TypeError, format!("no implicit conversion of {} into String", other.class_name())))
        }
        other @ Val::Object(_) => library::joined_bytes(c, &[c.this, other]),
        _ => c.give(c.text()? + &*c.str(0)?),
    }),
    ("*", 1, |c| {
        let (text, count) = (c.text()?, c.count(0)?);
        c.vm.reserve(text.len().saturating_mul(count) / 16)?;
        c.give(str::repeat(&text, count))
    }),
    ("%", 1, |c| super::kernel::sprintf(c, &c.text()?, &c.list(0).unwrap_or_else(|_| c.arguments.to_vec()))),
    ("[] slice", 2, slice),
    ("chr", 0, |c| c.give(c.text()?.chars().take(1).collect::<String>())),
    ("upcase", 0, |c| c.give(c.text()?.to_uppercase())),
    ("downcase", 0, |c| c.give(format::downcase(&c.text()?))),
    ("capitalize", 0, |c| c.give(format::capitalize(&c.text()?))),
    ("swapcase", 0, |c| c.give(format::swapcase(&c.text()?))),
    ("strip", 0, |c| c.give(format::strip(&c.text()?))),
    ("lstrip", 0, |c| c.give(format::lstrip(&c.text()?))),
    ("rstrip", 0, |c| c.give(format::rstrip(&c.text()?))),
    ("chop", 0, |c| c.give(format::chop(&c.text()?))),
    ("chomp", 1, |c| match c.str_or(0, "\n")?.as_str() {
        "\n" => c.give(format::chomp(&c.text()?)),
        "" => {
            let text = c.text()?;
            let mut rest = text.as_str();
            while let Some(shorter) = rest.strip_suffix("\r\n").or(rest.strip_suffix('\n')) {
                rest = shorter;
            }
            c.give(rest)
        }
        _ => c.like("delete_suffix"),
    }),
    ("delete_prefix", 1, |c| c.text().and_then(|text| c.give(text.strip_prefix(&*c.str(0)?).unwrap_or(&text)))),
    ("delete_suffix", 1, |c| c.text().and_then(|text| c.give(text.strip_suffix(&*c.str(0)?).unwrap_or(&text)))),
    ("reverse", 0, |c| c.give(c.text()?.chars().rev().collect::<String>())),
    ("succ next", 0, |c| c.give(format::succ(&ascii(c, c.this)?))),
    ("dump", 0, |c| {
        c.give(format::inspect_str(&c.sure(Some(c.text()?).filter(|text| text.bytes().all(dumps_plainly)))?))
    }),
    ("include?", 1, |c| c.give(c.text()?.contains(&*c.str(0)?))),
    ("start_with?", ANY, |c| match c.arguments {
        [Val::Regex(pattern)] => {
            let is_first = c.vm.search(&pattern.regex, c.text()?, 0, c.frame)?.is_some_and(|it| it.whole().start == 0);
            if !is_first {
                c.frame.home().last_match.set(Val::Nil);
            }
            c.give(is_first)
        }
        _ => has_any(c, |text, part| text.starts_with(part)),
    }),
    ("end_with?", ANY, |c| has_any(c, |text, part| text.ends_with(part))),
    ("casecmp", 1, |c| c.give(c.text()?.to_ascii_lowercase().cmp(&c.str(0)?.to_ascii_lowercase()) as i64)),
    ("casecmp?", 1, |c| c.give(ascii(c, c.this)?.eq_ignore_ascii_case(&ascii(c, c.argument(0)?)?))),
    ("rindex", 1, |c| c.text().and_then(|text| c.give(text.rfind(&*c.str(0)?).map(|at| text[..at].chars().count())))),
    ("ljust", 2, |c| justify(c, |_| 0)),
    ("rjust", 2, |c| justify(c, |missing| missing)),
    ("center", 2, |c| justify(c, |missing| missing / 2)),
    ("chars", 0, |c| c.give_all(c.text()?.chars())),
    ("each_char", 0, |c| c.yield_each(c.text()?.chars())),
    ("codepoints", 0, |c| c.give_all(c.text()?.chars().map(|character| character as usize))),
    ("lines", 1, |c| c.give(lines(c)?)),
    ("each_line", 1, |c| c.yield_each(lines(c)?)),
    ("upto", 1, |c| c.yield_each(c.vm.string_range(&c.text()?, &c.str(0)?)?)),
    ("count", 1, |c| CharacterSet::new(c, 0).and_then(|set| c.give(c.text()?.matches(|ch| set.has(ch)).count()))),
    ("delete", 1, |c| CharacterSet::new(c, 0).and_then(|set| c.give(str::replace(&c.text()?, |ch| set.has(ch), "")))),
    ("squeeze", 1, |c| {
        let set = c.optional(0).map(|_| CharacterSet::new(c, 0)).transpose()?;
        let is_repeat = |a: &char, b: &char| a == b && set.as_ref().is_none_or(|set| set.has(*a));
        c.give(c.text()?.chars().dedup_by(is_repeat).collect::<String>())
    }),
    ("tr", 2, translate),
];

pub const CHANGES: Rows = &[
    ("<< concat", 1, |c| splice(c, usize::MAX..usize::MAX, &c.str(0)?)),
    ("prepend", 1, |c| splice(c, 0..0, &c.str(0)?)),
    ("replace", 1, |c| c.replace(c.argument(0)?)),
    ("clear", 0, |c| splice(c, 0..usize::MAX, "")),
    ("insert", 2, |c| {
        let text = c.text()?;
        let places = text.chars().count() + 1;
        let at = byte_offset(&text, c.sure(position(c.int(0)?, places).filter(|&at| at < places))?);
        splice(c, at..at, &c.str(1)?)
    }),
    ("[]=", 3, |c| {
        let (&new, indexes) = c.sure(c.arguments.split_last())?;
        splice(c, c.sure(select_text(c, indexes)?)?, &c.as_str(new)?).map(|_| new)
    }),
    ("slice!", 2, |c| {
        let removed = slice(c)?;
        splice(c, select_text(c, c.arguments)?.unwrap_or_default(), "").map(|_| removed)
    }),
    ("reverse! succ! next!", 0, |c| c.in_place()),
    ("upcase! downcase! capitalize! swapcase! strip! lstrip! rstrip! chop! chomp!", 1, |c| c.in_place_or_nil()),
    ("delete_prefix! delete_suffix! delete! squeeze! tr!", 2, |c| c.in_place_or_nil()),
];

pub const SYMBOL: Rows = &[
    ("to_sym", 0, |c| Ok(c.this)),
    ("name", 0, |c| c.like("to_s")),
    ("length size empty? [] start_with? end_with? =~ match match?", 2, as_string),
    ("upcase downcase capitalize swapcase succ", 0, |c| Ok(c.vm.symbol(&c.as_str(as_string(c)?)?))),
];

fn to_i<'a>(c: &Call<'a, '_>, radix: u32) -> Outcome<'a> {
    let text = c.text()?;
    format::to_i(&text, radix).map_or_else(|| library::big_to_i(c, &text, radix), |number| c.give(number))
}

fn as_string<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.vm.invoke(c.method, c.vm.make(c.vm.text(c.this)?), c.arguments, None, c.frame)
}

fn ascii<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, Str> {
    c.sure(Some(c.as_str(value)?).filter(|text| text.is_ascii()))
}

/// Whether `dump` writes this byte as `inspect` does.
fn dumps_plainly(byte: u8) -> bool {
    matches!(byte, 0x07..=b'\r' | 0x1b | b' '..=b'~')
}

fn slice<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let text = c.text()?;
    c.give(select_text(c, c.arguments)?.map(|bytes| &text[bytes]))
}

fn splice<'a>(c: &Call<'a, '_>, bytes: Range<usize>, new: &str) -> Outcome<'a> {
    let Val::Str(text) = c.this else { return Err(c.odd()) };
    c.vm.will_change(c.this)?;
    let mut content = text.content.borrow_mut();
    let tail = Str::from(content.get(bytes.end..).unwrap_or_default());
    c.vm.reserve((new.len() + tail.len()) / 16)?;
    let kept = bytes.start.min(content.len());
    content.truncate(kept);
    content.push_str(new);
    content.push_str(&tail);
    Ok(c.this)
}

fn has_any<'a>(c: &Call<'a, '_>, has: fn(&str, &str) -> bool) -> Outcome<'a> {
    let text = c.text()?;
    c.give(super::call::found(0..c.arguments.len(), |index| Ok(has(&text, &c.str(index)?)))?.is_some())
}

/// `before` says how much of the padding comes first.
fn justify<'a>(c: &Call<'a, '_>, before: fn(usize) -> usize) -> Outcome<'a> {
    let (text, padding) = (c.text()?, c.sure(Some(c.str_or(1, " ")?).filter(|padding| !padding.is_empty()))?);
    let missing = usize::try_from(c.int(0)?).unwrap_or(0).saturating_sub(text.chars().count());
    c.vm.reserve(missing / 4)?;
    let pad = |count| padding.chars().cycle().take(count);
    c.give(pad(before(missing)).chain(text.chars()).chain(pad(missing - before(missing))).collect::<String>())
}

fn lines<'a>(c: &Call<'a, '_>) -> Outcome<'a, Vec<Str>> {
    if let Some(Val::Str(separator)) = c.optional(0) {
        c.require(!separator.get().is_empty())?;
        c.vm.reserve(c.text()?.len() / 4)?;
        return Ok(c.text()?.split_inclusive(&*separator.get()).map(Str::from).collect());
    }
    let (text, [chomp]) = (c.text()?, c.options(0, ["chomp"])?);
    c.vm.reserve(text.matches('\n').count())?;
    Ok(match chomp.is_some_and(Val::is_truthy) {
        true => text.lines().map(Str::from).collect(),
        false => text.split_inclusive('\n').map(Str::from).collect(),
    })
}

/// An argument of `tr`, `delete`, `count` or `squeeze`, such as `^a-z_`.
struct CharacterSet {
    members: Vec<char>,
    is_negated: bool,
}

impl CharacterSet {
    fn new<'a>(c: &Call<'a, '_>, index: usize) -> Outcome<'a, Self> {
        let text = c.str(index)?;
        let negated = text.strip_prefix('^').filter(|rest| !rest.is_empty());
        Ok(Self { members: Self::expand(c, negated.unwrap_or(&text))?, is_negated: negated.is_some() })
    }

    fn expand<'a>(c: &Call<'a, '_>, text: &str) -> Outcome<'a, Vec<char>> {
        let (characters, mut members) = (text.chars().collect_vec(), Vec::new());
        let mut rest = characters.as_slice();
        loop {
            let (added, after) = match *rest {
                [] => return Ok(members),
                ['\\', '-' | '\\' | '^', '-', _, ..] => return Err(c.odd()),
                ['\\', escaped @ ('-' | '\\' | '^'), ref after @ ..] => (escaped..=escaped, after),
                [low, '-', high, ref after @ ..] => (c.sure((low <= high).then_some(low..=high))?, after),
                [single, ref after @ ..] => (single..=single, after),
            };
            members.extend(added);
            c.vm.reserve(members.len())?;
            rest = after;
        }
    }

    fn has(&self, character: char) -> bool {
        self.members.contains(&character) != self.is_negated
    }
}

fn translate<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (from, to) = (CharacterSet::new(c, 0)?, CharacterSet::expand(c, &c.str(1)?)?);
    let translated = |character| match from.has(character) {
        true => from
            .members
            .iter()
            .rposition(|&member| member == character)
            .and_then(|at| to.get(at))
            .or(to.last())
            .copied(),
        false => Some(character),
    };
    c.give(c.text()?.chars().filter_map(translated).collect::<String>())
}
