//! Ruby's rules for indexes into strings and arrays.

use std::ops::Range;

use super::Call;
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub enum Selection {
    One(usize),
    Run(Range<usize>),
    Nothing,
}

/// An index that may count from the end. It may lie beyond the end.
pub fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

/// What `[index]`, `[start, count]` or `[range]` selects of so many items.
pub fn select<'a>(c: &Call<'a, '_>, indexes: &[Val<'a>], length: usize) -> Outcome<'a, Selection> {
    let (start, end) = match *indexes {
        [Val::Int(index)] => {
            return Ok(position(index, length).filter(|&at| at < length).map_or(Selection::Nothing, Selection::One));
        }
        [Val::Int(start), Val::Int(count)] => {
            let start = position(start, length);
            (start, start.zip(usize::try_from(count).ok()).map(|(start, count)| start.saturating_add(count)))
        }
        [range] => {
            let range = c.sure(range.as_range())?;
            let start = if range.first.is_nil() { 0 } else { c.as_int(range.first)? };
            let end = match range.last {
                Val::Nil => length,
                last => position(c.as_int(last)?, length).map_or(0, |last| last + usize::from(!range.is_exclusive)),
            };
            (position(start, length), Some(end))
        }
        _ => return Err(c.odd()),
    };
    Ok(match start.zip(end) {
        Some((start, end)) if start <= length => Selection::Run(start..end.clamp(start, length)),
        _ => Selection::Nothing,
    })
}

/// The byte offset of a character.
pub fn byte_offset(text: &str, character: usize) -> usize {
    text.char_indices().nth(character).map_or(text.len(), |(offset, _)| offset)
}

/// The bytes that the arguments of `String#[]` select.
pub fn select_text<'a>(c: &Call<'a, '_>, indexes: &[Val<'a>]) -> Outcome<'a, Option<Range<usize>>> {
    let text = c.text()?;
    let characters = match *indexes {
        [Val::Str(part)] => {
            let part = part.get();
            return Ok(text.find(&*part).map(|start| start..start + part.len()));
        }
        [Val::Regex(pattern)] | [Val::Regex(pattern), _] => {
            let Some(found) = c.vm.search(&pattern.regex, text, 0, c.frame)? else { return Ok(None) };
            let number = super::matching::group_number(c, found, indexes.get(1).copied().unwrap_or(Val::Int(0)))?;
            return Ok(number.and_then(|number| found.groups.get(number)?.clone()));
        }
        _ => match select(c, indexes, if text.is_ascii() { text.len() } else { text.chars().count() })? {
            Selection::One(at) => at..at + 1,
            Selection::Run(run) => run,
            Selection::Nothing => return Ok(None),
        },
    };
    Ok(Some(byte_offset(&text, characters.start)..byte_offset(&text, characters.end)))
}
