//! Regular expressions that are made while code runs.
//!
//! One such as `/#{Regexp.escape(name)}$/` depends on a single string, and is often made again and again in a loop.

use std::cell::RefCell;

use kukla_model::regex::Regex;
use kukla_model::{Map, Str};

use super::{Frame, Outcome, Vm, unsure};
use crate::interpreter::tree::{InterpolatedRegex, Pattern};
use crate::interpreter::value::Val;

/// By the address of the literal and its input: the pattern, and `$~` if making it sets that.
pub type Made<'a> = RefCell<Map<(usize, Str), (Val<'a>, Option<Val<'a>>)>>;

impl<'a> Vm<'a> {
    pub fn regex(&self, source: &str, flags: &str) -> Outcome<'a> {
        self.spend(source.len());
        let pattern = Pattern::new(source, flags, Regex::cached).ok_or_else(|| unsure("an invalid or rare pattern"))?;
        Ok(self.make(pattern))
    }

    #[inline(never)]
    pub(super) fn interpolated_regex(&self, literal: &'a InterpolatedRegex, frame: &'a Frame<'a>) -> Outcome<'a> {
        let make = || self.regex(&self.eval_text(&literal.source, frame)?, &literal.flags);
        let input = literal.input.as_ref().map(|input| self.eval(input, frame)).transpose()?;
        let Some(Val::Str(input)) = input else { return make() };
        let (key, last_match) = ((std::ptr::from_ref(literal).addr(), input.get()), &frame.home().last_match);
        if let Some(&(pattern, matched)) = self.patterns.borrow().get(&key) {
            last_match.set(matched.unwrap_or(last_match.get()));
            return Ok(pattern);
        }
        let before = last_match.replace(Val::Output);
        let pattern = make();
        let matched = Some(last_match.get()).filter(|now| !matches!(now, Val::Output));
        last_match.set(matched.unwrap_or(before));
        let pattern = pattern?;
        self.spend(8);
        self.patterns.borrow_mut().insert(key, (pattern, matched));
        Ok(pattern)
    }
}
