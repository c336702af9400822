//! Puppet 3's tokens. What a character means depends only on the token before it, and on whether a string is open.

use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A bare word or a number.
    Name,
    TypeName,
    Keyword,
    /// An operator, a bracket, or a character with no meaning.
    Symbol,
    Variable,
    Regex,
    SingleQuoted,
    /// With nothing to interpolate.
    DoubleQuoted,
    /// The text before the first interpolation, between two, and after the last.
    StringStart,
    StringMiddle,
    StringEnd,
    UnclosedString,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Without quotes, slashes or a variable's `$`.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn is(&self, spelling: &str) -> bool {
        matches!(self.kind, Kind::Symbol | Kind::Keyword) && self.text == spelling
    }
}

struct Lexer<'a> {
    code: &'a str,
    offset: usize,
    tokens: Vec<Token<'a>>,
    /// Where each string that is being interpolated into starts.
    open_strings: Vec<usize>,
}

/// The last token is always [`Kind::End`].
pub(super) fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut lexer = Lexer { code, offset: 0, tokens: Vec::with_capacity(code.len() / 8), open_strings: Vec::new() };
    while lexer.offset < code.len() {
        lexer.step();
    }
    lexer.take(Kind::End, 0);
    lexer.tokens
}

impl<'a> Lexer<'a> {
    fn step(&mut self) {
        let rest = &self.code[self.offset..];
        match rest.as_bytes() {
            [b' ' | b'\t' | b'\r' | b'\n', ..] => self.offset += 1,
            [b'#', ..] => self.offset += rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => match rest[2..].find("*/") {
                Some(length) => self.offset += length + 4,
                None => self.take(Kind::Symbol, rest.len()),
            },
            [b'/', ..] if let Some(length) = self.regex(rest) => self.push(Kind::Regex, &rest[1..length - 1], length),
            [b'\'', ..] => match text_length(&rest[1..], b"'") {
                Some(length) => self.push(Kind::SingleQuoted, &rest[1..=length], length + 2),
                None => self.take(Kind::UnclosedString, rest.len()),
            },
            [b'"', ..] => self.double_quoted(),
            [b'}', ..] if !self.open_strings.is_empty() => self.double_quoted(),
            [b'$', ..] if let length @ 1.. = variable_length(&rest[1..]) => {
                self.push(Kind::Variable, &rest[1..=length], length + 1);
            }
            _ => {
                let (kind, length) = self.word(rest).unwrap_or_else(|| (Kind::Symbol, symbol_length(rest)));
                self.take(kind, length);
            }
        }
    }

    fn push(&mut self, kind: Kind, text: &'a str, length: usize) {
        self.tokens.push(Token { kind, text, span: Span::new(self.offset, self.offset + length) });
        self.offset += length;
    }

    fn take(&mut self, kind: Kind, length: usize) {
        self.push(kind, &self.code[self.offset..self.offset + length], length);
    }

    /// Whatever word comes first in `${...}` is a variable, even a keyword or a function's name.
    fn word(&self, rest: &str) -> Option<(Kind, usize)> {
        if self.tokens.last().is_some_and(|last| matches!(last.kind, Kind::StringStart | Kind::StringMiddle)) {
            return Some((Kind::Variable, variable_length(rest))).filter(|(_, length)| *length > 0);
        }
        if let Some(length) = fraction_length(rest) {
            return Some((Kind::Name, length));
        }
        match name_length(rest, |first| first.is_ascii_lowercase() || first.is_ascii_digit(), is_in_name) {
            0 => Some((Kind::TypeName, name_length(rest, u8::is_ascii_uppercase, is_in_name))).filter(|it| it.1 > 0),
            length if is_keyword(&rest[..length]) => Some((Kind::Keyword, length)),
            length => Some((Kind::Name, length)),
        }
    }

    /// Any backslash before a slash keeps the regex open, even an escaped one.
    fn regex(&self, rest: &str) -> Option<usize> {
        let last = self.tokens.last()?;
        if !["node", "{", "}", "=~", "!~", ","].iter().any(|spelling| last.is(spelling)) {
            return None;
        }
        let mut length = rest[1..].find(['/', '\n']).filter(|at| rest.as_bytes()[at + 1] == b'/')? + 2;
        while rest[..length].ends_with("\\/") {
            length += rest[length..].find('/')? + 1;
        }
        Some(length)
    }

    /// Reads from a `"` or from the `}` of an interpolation, up to the next `${` or the end of the string.
    fn double_quoted(&mut self) {
        let resumed = if self.code[self.offset..].starts_with('}') { self.open_strings.pop() } else { None };
        let opening = resumed.unwrap_or(self.offset);
        let mut start = self.offset + 1;
        let mut end = start;
        while let Some(length) = text_length(&self.code[end..], b"\"$") {
            end += length;
            let (text, after) = (&self.code[start..end], &self.code[end + 1..]);
            let is_first = start == opening + 1;
            let kind = if is_first { Kind::StringStart } else { Kind::StringMiddle };
            if self.code[end..].starts_with('"') {
                let kind = if is_first { Kind::DoubleQuoted } else { Kind::StringEnd };
                return self.push(kind, text, end + 1 - self.offset);
            } else if after.starts_with('{') {
                self.open_strings.push(opening);
                return self.push(kind, text, end + 2 - self.offset);
            } else if let length @ 1.. = variable_length(after) {
                self.push(kind, text, end - self.offset);
                self.push(Kind::Variable, &after[..length], length + 1);
                start = self.offset;
                end = start;
            } else {
                end += 1;
            }
        }
        self.offset = opening;
        self.take(Kind::UnclosedString, self.code.len() - opening);
    }
}

/// Up to the first of `ends` that is not escaped. Where the text starts with two of them, Puppet takes the second.
fn text_length(text: &str, ends: &[u8]) -> Option<usize> {
    let bytes = text.as_bytes();
    if ends.contains(bytes.first()?) {
        let second = 1 + count(&bytes[1..], |byte| *byte == b'\\') / 2 * 2;
        return Some(if bytes.get(second).is_some_and(|byte| ends.contains(byte)) { second } else { 0 });
    }
    let mut length = 0;
    while !ends.contains(bytes.get(length)?) {
        length += if bytes[length] == b'\\' { 2 } else { 1 };
    }
    Some(length)
}

/// Segments joined by `::`, which may also lead.
fn name_length(text: &str, starts: fn(&u8) -> bool, continues: fn(&u8) -> bool) -> usize {
    let bytes = text.as_bytes();
    let mut length = 0;
    loop {
        let first = match bytes[length..] {
            [b':', b':', ..] => length + 2,
            _ if length == 0 => 0,
            _ => return length,
        };
        if !bytes.get(first).is_some_and(starts) {
            return length;
        }
        length = first + count(&bytes[first..], continues);
    }
}

fn variable_length(text: &str) -> usize {
    name_length(text, is_in_variable, is_in_variable)
}

/// A number with a decimal point. Every other number is spelled like a name.
fn fraction_length(text: &str) -> Option<usize> {
    fn after_digits(text: &str) -> Option<&str> {
        Some(text.trim_start_matches(|digit: char| digit.is_ascii_digit())).filter(|rest| rest.len() < text.len())
    }
    let mut rest = after_digits(after_digits(text)?.strip_prefix('.')?)?;
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        rest = after_digits(exponent.strip_prefix('-').unwrap_or(exponent))?;
    }
    (!rest.as_bytes().first().is_some_and(is_in_variable)).then(|| text.len() - rest.len())
}

fn symbol_length(text: &str) -> usize {
    match text.as_bytes() {
        [b'<', b'<', b'|', ..] | [b'|', b'>', b'>', ..] => 3,
        [b'+' | b'=' | b'>' | b'<' | b'!', b'=', ..]
        | [b'-' | b'~' | b'|' | b'=' | b'+' | b'>', b'>', ..]
        | [b'<', b'-' | b'~' | b'|' | b'<', ..]
        | [b'=' | b'!', b'~', ..] => 2,
        _ => text.ceil_char_boundary(1),
    }
}

fn is_keyword(word: &str) -> bool {
    matches!(word, "class" | "define" | "node" | "inherits" | "import" | "case" | "if" | "elsif" | "else" | "unless")
        || matches!(word, "and" | "or" | "in" | "default" | "undef" | "true" | "false")
}

fn is_in_variable(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_in_name(byte: &u8) -> bool {
    is_in_variable(byte) || *byte == b'-'
}

fn count(bytes: &[u8], is_counted: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| is_counted(byte)).count()
}
