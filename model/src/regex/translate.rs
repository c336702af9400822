//! Rewrites a Ruby (Onigmo) pattern in the syntax of the Rust engines, in one pass.

use std::fmt::Write;

/// How deep groups and classes may nest.
const DEPTH_LIMIT: usize = 50;

/// Onigmo's own limit on a repetition count.
const REPEAT_LIMIT: u32 = 100_000;

pub(super) type Translated<T = ()> = Result<T, &'static str>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// For regex-automata without Unicode. Exact where the text is ASCII and [`Shape`] raises no objection.
    Ascii,
    /// For fancy-regex. Always exact.
    Full,
}

/// What the translation found out about a pattern.
#[derive(Default)]
pub(super) struct Shape {
    pub groups: usize,
    pub names: Vec<(String, usize)>,
    /// The pattern has something that [`Dialect::Ascii`] cannot say.
    pub needs_backtracking: bool,
    /// The pattern has `^` or `\Z`, which need look-around only on a text that ends in a newline.
    pub minds_last_newline: bool,
    /// The pattern repeats what can match nothing. Only backtracking then finds Ruby's match, not just whether there is one.
    pub repeats_nothing: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    ignore_case: bool,
    dot_all: bool,
    extended: bool,
}

pub(super) struct Translator<'s> {
    pub rest: &'s str,
    pub out: String,
    pub dialect: Dialect,
    pub shape: Shape,
    pub flags: Flags,
    /// All the named groups, from a first pass. Where there are any, plain parentheses do not capture.
    pub known_names: Vec<(String, usize)>,
    pub highest_reference: usize,
    depth: usize,
    /// Whether what was last read might match nothing.
    may_be_empty: bool,
}

pub(super) fn translate(source: &str, dialect: Dialect) -> Translated<(String, Shape)> {
    let mut pass = Translator::run(source, dialect, Vec::new())?;
    if !pass.shape.names.is_empty() {
        let names = pass.shape.names.into_iter().zip(1..).map(|((name, _), number)| (name, number));
        pass = Translator::run(source, dialect, names.collect())?;
    }
    if pass.highest_reference > pass.shape.groups {
        return Err("refers to a group that does not exist");
    }
    Ok((pass.out, pass.shape))
}

impl<'s> Translator<'s> {
    fn run(source: &'s str, dialect: Dialect, known_names: Vec<(String, usize)>) -> Translated<Self> {
        let (out, shape, flags) = (String::with_capacity(source.len() * 2), Shape::default(), Flags::default());
        let mut pass = Self {
            rest: source,
            out,
            dialect,
            shape,
            flags,
            known_names,
            highest_reference: 0,
            depth: 0,
            may_be_empty: false,
        };
        pass.alternatives()?;
        if pass.rest.is_empty() { Ok(pass) } else { Err("has a `)` that closes nothing") }
    }

    pub fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Consumes the text up to `end`, and `end` too.
    pub fn until(&mut self, end: char) -> Option<&'s str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    pub fn nested(&mut self, inside: impl FnOnce(&mut Self) -> Translated) -> Translated {
        if self.depth == DEPTH_LIMIT {
            return Err("nests more than 50 deep");
        }
        self.depth += 1;
        inside(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Writes something that only fancy-regex understands.
    pub fn fancy(&mut self, pattern: &str) {
        self.shape.needs_backtracking = true;
        self.out.push_str(pattern);
    }

    /// Writes an anchor that is simple unless the text ends in a newline.
    pub fn line_anchor(&mut self, simple: &str, exact: &str) {
        self.shape.minds_last_newline = true;
        self.out.push_str(if self.dialect == Dialect::Ascii { simple } else { exact });
    }

    pub fn literal(&mut self, c: char) {
        self.shape.needs_backtracking |= !c.is_ascii();
        if "\\.+*?()|[]{}^$#&-~".contains(c) {
            self.out.push('\\');
        }
        self.out.push(c);
    }

    /// Everything up to an unmatched `)` or the end.
    fn alternatives(&mut self) -> Translated {
        self.branch()?;
        while self.eat("|") {
            let earlier_may_be_empty = self.may_be_empty;
            self.out.push('|');
            self.branch()?;
            self.may_be_empty |= earlier_may_be_empty;
        }
        Ok(())
    }

    fn branch(&mut self) -> Translated {
        let mut all_may_be_empty = true;
        loop {
            self.skip_ignored()?;
            if self.rest.is_empty() || self.rest.starts_with([')', '|']) {
                self.may_be_empty = all_may_be_empty;
                return Ok(());
            }
            if self.interval()?.is_some() {
                return Err("has a repetition of nothing");
            }
            let start = self.out.len();
            let may_take_nothing = may_take_nothing(self.rest);
            self.may_be_empty = false;
            match self.next() {
                None | Some('*' | '+' | '?') => return Err("has a repetition of nothing"),
                Some('(') => self.nested(Self::group)?,
                Some('[') => self.class()?,
                Some('\\') => self.escape()?,
                Some('.') => self.out.push_str(if self.flags.dot_all { "(?s:.)" } else { "." }),
                Some('^') => self.line_anchor("(?m:^)", r"(?:\A|(?m:^)(?!\z))"),
                Some('$') => self.out.push_str("(?m:$)"),
                Some(c) => self.literal(c),
            }
            self.may_be_empty |= may_take_nothing;
            self.quantifiers(start)?;
            all_may_be_empty &= self.may_be_empty;
        }
    }

    fn skip_ignored(&mut self) -> Translated {
        loop {
            if self.flags.extended {
                self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', '\x0c']);
            }
            if self.flags.extended && self.eat("#") {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
            } else if self.eat("(?#") {
                while self.until(')').ok_or("has a comment that never ends")?.ends_with('\\') {}
            } else {
                return Ok(());
            }
        }
    }

    /// Ruby lets quantifiers pile up: `a{2}?` is `(?:a{2})?`, and `a{1,2}+` is `(?:a{1,2})+`.
    fn quantifiers(&mut self, start: usize) -> Translated {
        for count in 0..DEPTH_LIMIT {
            self.skip_ignored()?;
            let (quantifier, is_symbol) = match self.interval()? {
                Some(interval) => (interval, false),
                None => match ["*", "+", "?"].into_iter().find(|symbol| self.eat(symbol)) {
                    Some(symbol) => (symbol.to_owned(), true),
                    None => return Ok(()),
                },
            };
            if count > 0 {
                self.wrap(start, "(?:");
            }
            if self.may_be_empty && (quantifier.ends_with(['*', '+']) || quantifier.ends_with(",}")) {
                self.backtrack_in(start);
            }
            self.may_be_empty |= quantifier.starts_with(['*', '?']) || quantifier.starts_with("{0");
            self.out.push_str(&quantifier);
            if (is_symbol || quantifier.contains(',')) && self.eat("?") {
                self.out.push('?');
            } else if is_symbol && self.eat("+") {
                self.shape.needs_backtracking = true;
                self.wrap(start, "(?>");
            }
        }
        Err("has too many repetitions in a row")
    }

    /// An empty look-ahead keeps fancy-regex from handing the loop to an automaton, which never takes an empty turn.
    fn backtrack_in(&mut self, start: usize) {
        self.shape.repeats_nothing = true;
        if self.dialect == Dialect::Full {
            self.out.push_str("(?=)");
            self.wrap(start, "(?:");
        }
    }

    fn wrap(&mut self, start: usize, opening: &str) {
        self.out.insert_str(start, opening);
        self.out.push(')');
    }

    /// `{n}`, `{n,}`, `{,m}` or `{n,m}`. Any other brace is a plain character.
    fn interval(&mut self) -> Translated<Option<String>> {
        let Some(inside) = self.rest.strip_prefix('{') else { return Ok(None) };
        let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let bounds = &inside[..inside.len() - after.len()];
        let (Some(rest), false) = (after.strip_prefix('}'), matches!(bounds, "" | ",")) else { return Ok(None) };
        let number =
            |digits: &str| digits.parse::<u32>().ok().filter(|&n| n <= REPEAT_LIMIT).ok_or("repeats too often");
        let interval = match bounds.split_once(',') {
            None => format!("{{{}}}", number(bounds)?),
            Some((_, most)) if most.contains(',') => return Ok(None),
            Some((least, "")) => format!("{{{},}}", number(least)?),
            Some(("", most)) => format!("{{0,{}}}", number(most)?),
            Some((least, most)) if number(least)? <= number(most)? => format!("{{{least},{most}}}"),
            Some(_) => return Err("has a repetition whose bounds are reversed, which is not supported"),
        };
        self.rest = rest;
        Ok(Some(interval))
    }

    /// After a `(`.
    fn group(&mut self) -> Translated {
        let outer = self.flags;
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>", "?~"].into_iter().find(|kind| self.eat(kind)) {
            self.out.push('(');
            self.fancy(kind);
        } else if self.eat("?<") {
            self.named_group('>')?;
        } else if self.eat("?'") {
            self.named_group('\'')?;
        } else if self.eat("?(") {
            let condition = self.until(')').ok_or("has a condition that never ends")?;
            let number = self.reference(condition.trim_matches(['<', '>', '\'']))?.pop().unwrap_or(1);
            self.fancy(&format!("(?({number})"));
        } else if self.eat("?") {
            if self.options()? == ')' {
                // `a(?i)b|c` is `a(?i:b|c)`: the options reach to the end of the group around them.
                self.alternatives()?;
                self.out.push(')');
                self.flags = outer;
                return Ok(());
            }
        } else if self.known_names.is_empty() {
            self.shape.groups += 1;
            self.out.push('(');
        } else {
            self.out.push_str("(?:");
        }
        self.alternatives()?;
        self.out.push(')');
        self.flags = outer;
        if self.eat(")") { Ok(()) } else { Err("has a `(` that is never closed") }
    }

    fn named_group(&mut self, end: char) -> Translated {
        let name = self.until(end).filter(|name| name.starts_with(|c: char| !c.is_ascii_digit() && c != '-'));
        self.shape.groups += 1;
        self.shape.names.push((name.ok_or("has a group with an invalid name")?.to_owned(), self.shape.groups));
        self.out.push('(');
        Ok(())
    }

    /// Reads the `imx-imx` of a group and opens it. Returns the `:` or `)` that ended the options.
    fn options(&mut self) -> Translated<char> {
        let ignored_case = self.flags.ignore_case;
        let mut on = true;
        let end = loop {
            match self.next() {
                Some('-') => on = false,
                Some('i') => self.flags.ignore_case = on,
                Some('m') => self.flags.dot_all = on,
                Some('x') => self.flags.extended = on,
                Some('a' | 'd' | 'u') => return Err("has the option `a`, `d` or `u`, which is not supported"),
                Some(end @ (':' | ')')) => break end,
                _ => return Err("has an unknown group option"),
            }
        };
        let change = match (ignored_case, self.flags.ignore_case) {
            (false, true) => "i",
            (true, false) => "-i",
            _ => "",
        };
        let _ = write!(self.out, "(?{change}:");
        Ok(end)
    }
}

/// Whether a pattern starts with an anchor, a look-around, a condition or a reference to a group.
fn may_take_nothing(pattern: &str) -> bool {
    match pattern.as_bytes() {
        [b'^' | b'$', ..] => true,
        [b'\\', letter, ..] => b"AzZbBGKkg123456789".contains(letter),
        [b'(', b'?', b'<', kind, ..] | [b'(', b'?', kind, ..] => b"=!~(".contains(kind),
        _ => false,
    }
}
