//! Translates character classes.

use super::escape::bracketed;
use super::translate::{Dialect, Translated, Translator};

/// Each POSIX class with its ASCII members and all its members. Unlike `\w` and `\d`, these are Unicode in Ruby.
const POSIX: [(&str, &str, &str); 14] = [
    ("alnum", "0-9A-Za-z", r"\p{Alphabetic}\p{Nd}"),
    ("alpha", "A-Za-z", r"\p{Alphabetic}"),
    ("ascii", r"\x00-\x7f", r"\x00-\x7f"),
    ("blank", r"\t ", r"\t\p{Zs}"),
    ("cntrl", r"\x00-\x1f\x7f", r"\p{Cc}"),
    ("digit", "0-9", r"\p{Nd}"),
    ("graph", r"!-\x7e", r"[^\p{White_Space}\p{Cc}\p{Cn}]"),
    ("lower", "a-z", r"\p{Lowercase}"),
    ("print", r" -\x7e", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    ("punct", r"!-/:-@\[-`\{-\x7e", r"\p{P}$+<=>\^`|\x7e"),
    ("space", r"\t-\r ", r"\p{White_Space}"),
    ("upper", "A-Z", r"\p{Uppercase}"),
    ("word", "0-9A-Za-z_", r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"),
    ("xdigit", "0-9A-Fa-f", "0-9A-Fa-f"),
];

impl Translator<'_> {
    /// After a `[`.
    pub(super) fn class(&mut self) -> Translated {
        self.out.push('[');
        if self.eat("^") {
            self.out.push('^');
        }
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.eat("]") {
            if self.eat("&&") {
                self.out.push_str("&&");
            } else if let Some(low) = self.member()? {
                self.range_from(low)?;
            }
        }
        self.out.push(']');
        Ok(())
    }

    pub(super) fn posix_members(&self, name: &str) -> Option<&'static str> {
        let (_, ascii, all) = POSIX.iter().find(|(known, ..)| *known == name)?;
        Some(if self.dialect == Dialect::Ascii { ascii } else { all })
    }

    /// Returns a single character, which may start a range, or writes a whole set.
    fn member(&mut self) -> Translated<Option<char>> {
        let set = match self.next().ok_or("has a `[` that is never closed")? {
            '[' => match self.posix_class() {
                Some(set) => set,
                None => return self.nested(Self::class).map(|()| None),
            },
            '\\' => match self.shorthand()? {
                Some(set) => set,
                None => return self.escaped_character().map(Some),
            },
            c => return Ok(Some(c)),
        };
        self.out.push_str(&set);
        Ok(None)
    }

    fn range_from(&mut self, low: char) -> Translated {
        self.literal(low);
        if self.rest.starts_with("-]") || self.rest.starts_with("-&&") || !self.eat("-") {
            return Ok(());
        }
        self.out.push('-');
        match self.member()? {
            Some(high) if high >= low => self.literal(high),
            Some(_) => return Err("has a range that runs backwards"),
            None => return Err("has a range that ends in a class"),
        }
        Ok(())
    }

    fn posix_class(&mut self) -> Option<String> {
        let (name, rest) = self.rest.strip_prefix(':')?.split_once(":]")?;
        let members = self.posix_members(name.strip_prefix('^').unwrap_or(name))?;
        self.rest = rest;
        Some(bracketed(members, name.starts_with('^')))
    }
}
