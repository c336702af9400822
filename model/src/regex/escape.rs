//! Translates what follows a backslash.

use super::translate::{Translated, Translator};

impl Translator<'_> {
    /// After a backslash, outside a class.
    pub(super) fn escape(&mut self) -> Translated {
        if let Some(set) = self.shorthand()? {
            // Without case folding, which would let `\w` match the Kelvin sign.
            self.out.extend(["(?-i:", &set, ")"]);
            return Ok(());
        }
        if let Some(number) = self.numbered_reference()? {
            self.fancy(&format!(r"\k<{number}>"));
            return Ok(());
        }
        let before = self.rest;
        match self.next() {
            Some(c @ ('A' | 'z' | 'b' | 'B')) => self.out.extend(['\\', c]),
            Some('Z') => self.line_anchor(r"\z", r"(?=\n?\z)"),
            Some('G') => self.fancy(r"\G"),
            Some('K') => self.fancy(r"\K"),
            Some('R') => self.fancy(r"(?>\r\n|[\n-\r\x{85}\x{2028}\x{2029}])"),
            Some('X') => return Err(r"has `\X`, which is not supported"),
            Some(kind @ ('k' | 'g')) if self.rest.starts_with(['<', '\'']) => self.named_reference(kind)?,
            _ => {
                self.rest = before;
                let c = self.escaped_character()?;
                self.literal(c);
            }
        }
        Ok(())
    }

    /// `\d`, `\p{Alpha}` and their like, as a class.
    pub(super) fn shorthand(&mut self) -> Translated<Option<String>> {
        let Some(letter) = self.rest.chars().next() else { return Ok(None) };
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9",
            'w' => "0-9A-Za-z_",
            's' => r"\t-\r ",
            'h' => "0-9A-Fa-f",
            'p' if self.rest[1..].starts_with('{') => {
                self.rest = &self.rest[2..];
                negated ^= self.eat("^");
                let name = self.until('}').ok_or("has a property name that never ends")?;
                return Ok(Some(bracketed(&self.property(name)?, negated)));
            }
            _ => return Ok(None),
        };
        self.next();
        Ok(Some(bracketed(members, negated)))
    }

    fn property(&mut self, name: &str) -> Translated<String> {
        let name = name.to_ascii_lowercase().replace([' ', '_', '-'], "");
        if let Some(members) = self.posix_members(&name).filter(|_| name != "punct") {
            return Ok(members.to_owned());
        }
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err("has an invalid property name");
        }
        self.shape.needs_backtracking = true;
        Ok(format!(r"\p{{{name}}}"))
    }

    /// `\1` to `\9` always refer to groups. A higher number does only if that group has been opened.
    fn numbered_reference(&mut self) -> Translated<Option<usize>> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        let number =
            digits.parse::<usize>().ok().filter(|&n| !digits.starts_with('0') && n <= self.shape.groups.max(9));
        let Some(number) = number else { return Ok(None) };
        if !self.known_names.is_empty() {
            return Err("refers to a group by number, although it has named groups");
        }
        self.rest = after;
        self.highest_reference = self.highest_reference.max(number);
        Ok(Some(number))
    }

    /// `\k<name>` matches what a group matched, and `\g<name>` runs a group again.
    fn named_reference(&mut self, kind: char) -> Translated {
        let end = if self.next() == Some('<') { '>' } else { '\'' };
        let name = self.until(end).ok_or("has a group name that never ends")?;
        let choices: Vec<_> = self.reference(name)?.iter().rev().map(|number| format!(r"\{kind}<{number}>")).collect();
        self.fancy(&format!("(?:{})", choices.join("|")));
        Ok(())
    }

    /// The groups that a name or a number means. The first pass knows no names yet, and finds none.
    pub(super) fn reference(&mut self, name: &str) -> Translated<Vec<usize>> {
        let numbers: Vec<_> = match name.parse::<isize>() {
            Ok(back @ ..0) => (self.shape.groups + 1).checked_add_signed(back).filter(|&n| n > 0).into_iter().collect(),
            Ok(number) => vec![number.unsigned_abs()],
            Err(_) => self.known_names.iter().filter(|(known, _)| known == name).map(|(_, number)| *number).collect(),
        };
        self.highest_reference = self.highest_reference.max(numbers.last().copied().unwrap_or(usize::MAX));
        Ok(numbers)
    }

    /// After a backslash that stands for one character.
    pub(super) fn escaped_character(&mut self) -> Translated<char> {
        if self.rest.starts_with(|c: char| c.is_digit(8)) {
            return self.byte(8, 3);
        }
        Ok(match self.next().ok_or("ends in a backslash")? {
            't' => '\t',
            'n' => '\n',
            'v' => '\x0b',
            'f' => '\x0c',
            'r' => '\r',
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'x' => self.byte(16, 2)?,
            'u' => self.code_point().ok_or("has an invalid Unicode escape")?,
            'c' => self.control()?,
            'C' if self.eat("-") => self.control()?,
            'C' | 'M' => return Err("has an escape for a byte, which is not supported"),
            c => c,
        })
    }

    fn control(&mut self) -> Translated<char> {
        let byte = self.next().filter(char::is_ascii).ok_or("has an invalid control escape")? as u8;
        Ok(char::from(byte & 0x1f))
    }

    fn code_point(&mut self) -> Option<char> {
        let digits = if self.eat("{") {
            self.until('}')?.trim()
        } else {
            let (digits, rest) = self.rest.split_at_checked(4)?;
            self.rest = rest;
            digits
        };
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    fn byte(&mut self, radix: u32, most_digits: usize) -> Translated<char> {
        let count = self.rest.chars().take(most_digits).take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        let byte = u8::from_str_radix(digits, radix).map_err(|_| "has an invalid escape")?;
        if byte.is_ascii() { Ok(byte.into()) } else { Err("has an escape for a byte, which is not supported") }
    }
}

pub(super) fn bracketed(members: &str, negated: bool) -> String {
    ["[", if negated { "^" } else { "" }, members, "]"].concat()
}
