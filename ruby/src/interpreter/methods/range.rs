//! Ranges of integers and of strings.

use std::cmp::Ordering;

use kukla_model::Str;

use super::{Call, Library, Rows};
use crate::format;
use crate::interpreter::eval::{Outcome, Vm, unsure};
use crate::interpreter::value::{Range, Val};

pub const RANGE: Rows = &[
    ("begin", 0, |c| Ok(this(c)?.first)),
    ("end", 0, |c| Ok(this(c)?.last)),
    ("exclude_end?", 0, |c| c.give(this(c)?.is_exclusive)),
    ("first", 1, |c| match this(c)?.first {
        first if c.arguments.is_empty() => bounded(c, first),
        Val::Object(_) => c.give(Library::range_elements(c.vm, this(c)?, c.count(0)?)?),
        _ => c.like("take"),
    }),
    ("last", 1, |c| match c.arguments {
        [] => bounded(c, this(c)?.last),
        count => c.vm.send(c.vm.make(c.items()?), "last", count, c.frame),
    }),
    ("size", 0, |c| c.as_int(this(c)?.first).and_then(|_| c.like("count"))),
    ("min max", 0, |c| {
        c.as_int(this(c)?.first).and_then(|_| c.vm.send(c.vm.make(c.items()?), c.method.name, &[], c.frame))
    }),
    ("cover?", 1, |c| c.give(c.vm.covers(this(c)?, c.argument(0)?)?)),
    ("include? member?", 1, |c| match this(c)?.first {
        Val::Int(_) | Val::Float(_) => c.like("cover?"),
        _ => c.vm.send(c.vm.make(c.items()?), "include?", c.arguments, c.frame),
    }),
    ("step", 1, |c| c.yield_each(c.items()?.into_iter().step_by(c.sure(Some(c.count(0)?).filter(|&step| step > 0))?))),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, Range<'a>> {
    c.sure(c.this.as_range())
}

fn bounded<'a>(c: &Call<'a, '_>, end: Val<'a>) -> Outcome<'a> {
    c.sure(Some(end).filter(|end| !end.is_nil()))
}

impl<'a> Vm<'a> {
    pub fn covers(&self, range: Range<'a>, value: Val<'a>) -> Outcome<'a, bool> {
        if value.as_range().is_some() {
            return Err(unsure("one range within another"));
        }
        let holds = |end: Val<'a>, a, b, test: fn(Ordering) -> bool| -> Outcome<'a, bool> {
            Ok(end.is_nil() || self.compare(a, b)?.is_some_and(test))
        };
        let below = if range.is_exclusive { Ordering::is_lt } else { Ordering::is_le };
        Ok(holds(range.first, range.first, value, Ordering::is_le)? && holds(range.last, value, range.last, below)?)
    }

    pub fn range_elements(&self, range: Range<'a>) -> Outcome<'a, Vec<Val<'a>>> {
        let mut elements: Vec<_> = match (range.first, range.last) {
            (Val::Int(first), Val::Int(last)) => {
                self.reserve(usize::try_from(last.saturating_sub(first)).unwrap_or(0))?;
                (first..=last).map(Val::Int).collect()
            }
            (Val::Str(first), Val::Str(last)) => {
                self.string_range(&first.get(), &last.get())?.into_iter().map(|text| self.make(text)).collect()
            }
            (Val::Object(_), _) => return Library::range_elements(self, range, usize::MAX),
            _ => return Err(unsure("an iteration over a range that is not of integers or strings")),
        };
        elements.pop_if(|_| range.is_exclusive);
        Ok(elements)
    }

    /// `String#upto`, for the ends where it does reach the last one.
    pub fn string_range(&self, first: &str, last: &str) -> Outcome<'a, Vec<Str>> {
        let is_number = |text: &str| text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
        let is_ascending = first <= last && first.len() <= last.len() || is_number(first) && is_number(last);
        if let ([first], [last]) = (first.as_bytes(), last.as_bytes()) {
            return Ok((*first..=*last).map(|byte| char::from(byte).into()).collect());
        }
        let (mut texts, mut text) = (Vec::new(), first.to_owned());
        while is_ascending && text.is_ascii() && (1..=last.len()).contains(&text.len()) {
            self.reserve(8 + text.len())?;
            texts.push(text.as_str().into());
            if text == last {
                return Ok(texts);
            }
            text = format::succ(&text);
        }
        Err(unsure("a range of strings that never reaches its end"))
    }
}
