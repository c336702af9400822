//! Splits Puppet code of any dialect into tokens. It never fails, and strings and heredocs need not be closed.

use std::collections::VecDeque;

use kukla_compiler::source::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Word,
    TypeName,
    /// With its `$`, if it has one.
    Variable,
    /// What is between the quotes. If that has code, [`Kind::Embed`] follows.
    Text,
    /// A number, a regex or a heredoc's tag.
    Literal,
    Mark,
    /// The start of the variables and expressions of a string.
    Embed,
    EndEmbed,
    #[default]
    Nothing,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn is(&self, marks: &[&str]) -> bool {
        self.kind == Kind::Mark && marks.contains(&self.text)
    }

    pub fn is_word(&self, words: &[&str]) -> bool {
        self.kind == Kind::Word && words.contains(&self.text)
    }

    /// Whether an expression can end here.
    pub fn ends_value(&self) -> bool {
        match self.kind {
            Kind::Word => !self.is_word(&["and", "case", "elsif", "if", "in", "node", "or", "unless"]),
            Kind::Mark => self.is(&[")", "]", "}", "|>", "|>>"]),
            Kind::Embed | Kind::Nothing => false,
            _ => true,
        }
    }
}

/// Longer ones first.
const MARKS: [&str; 18] =
    ["<<|", "|>>", "<|", "|>", "=>", "+>", "+=", "==", "!=", "=~", "!~", "<=", ">=", "->", "~>", "<-", "<~", ">>"];

enum Mode {
    /// Inside `${ }`, with the braces that are open there.
    Expression(usize),
    /// With the place of its [`Kind::Text`].
    Quoted(usize),
    /// With the end of its text, and that of its last line.
    Heredoc(usize, usize),
    TemplateText,
}

struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    tokens: Vec<Token<'a>>,
    modes: Vec<Mode>,
    /// The tags of the heredocs that start on the next line.
    heredocs: VecDeque<&'a str>,
    is_template: bool,
}

pub fn of_manifest(text: &str) -> Vec<Token<'_>> {
    Lexer::new(text).run()
}

pub fn of_template(text: &str) -> Vec<Token<'_>> {
    Lexer { is_template: true, modes: vec![Mode::TemplateText], ..Lexer::new(text) }.run()
}

/// Whether a manifest has a string or a heredoc with code in it around an offset.
pub fn is_in_string(text: &str, offset: u32) -> bool {
    let tokens = of_manifest(text);
    let before = || tokens.iter().filter(|token| token.span.start <= offset);
    let count = |kind| before().filter(|token| token.kind == kind).count();
    count(Kind::Embed) > count(Kind::EndEmbed) || before().any(|it| it.kind == Kind::Text && offset <= it.span.end)
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, tokens: Vec::new(), modes: Vec::new(), heredocs: VecDeque::new(), is_template: false }
    }

    fn run(mut self) -> Vec<Token<'a>> {
        while !self.rest().is_empty() {
            match self.modes.last() {
                None | Some(Mode::Expression(_)) => self.code(),
                Some(Mode::TemplateText) => self.template_text(),
                Some(&Mode::Quoted(index)) if self.rest().starts_with('"') => {
                    self.end_text(index, self.offset);
                    self.end_embed(self.offset + 1);
                }
                Some(&Mode::Heredoc(end, after)) if self.offset >= end => {
                    self.end_embed(after.max(self.offset));
                    self.start_heredoc();
                }
                Some(_) => self.interpolated(),
            }
        }
        self.tokens
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.offset..).unwrap_or_default()
    }

    fn take(&mut self, kind: Kind, length: usize) {
        let length = self.rest().ceil_char_boundary(length);
        let span = Span::new(self.offset, self.offset + length);
        self.tokens.push(Token { kind, text: &self.rest()[..length], span });
        self.offset += length;
    }

    fn skip_past(&mut self, end: &str) {
        self.offset += self.rest().find(end).map_or(self.rest().len(), |at| at + end.len());
    }

    fn code(&mut self) {
        let rest = self.rest();
        let name = name_length(rest);
        match rest.as_bytes() {
            [b'\n', ..] => {
                self.offset += 1;
                self.start_heredoc();
            }
            [blank, ..] if blank.is_ascii_whitespace() => self.offset += 1,
            [b'#', ..] => self.offset += rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => self.skip_past("*/"),
            [b'%', b'>', ..] | [b'-', b'%', b'>', ..] if self.is_template => {
                self.tokens.push(Token { kind: Kind::Mark, text: ";", span: Span::new(self.offset, self.offset) });
                self.skip_past("%>");
                self.modes.push(Mode::TemplateText);
            }
            [b'\'', ..] => {
                self.offset += 1;
                self.take(Kind::Text, length_before(&rest[1..], b"'"));
                self.offset += 1;
            }
            [b'"', ..] => {
                self.offset += 1;
                self.modes.push(Mode::Quoted(self.tokens.len()));
                self.take(Kind::Text, 0);
                self.end_text(self.tokens.len() - 1, self.text.len());
                self.take(Kind::Embed, 0);
            }
            [b'@', b'(', ..] => {
                let length = length_before(rest, b")\n");
                self.heredocs.push_back(&rest[2..length]);
                self.take(Kind::Literal, length + usize::from(rest[length..].starts_with(')')));
            }
            [b'/', ..] if self.tokens.last().is_none_or(|last| !last.ends_value() || last.is(&["}"])) => {
                let length = 1 + length_before(&rest[1..], b"/\n");
                if rest[length..].starts_with('/') {
                    self.take(Kind::Literal, length + 1);
                } else {
                    self.take(Kind::Mark, 1);
                }
            }
            [b'$', ..] => self.take(Kind::Variable, 1 + variable_length(&rest[1..])),
            [b'0'..=b'9', ..] => self.take(Kind::Literal, name),
            _ if name == 0 => self.mark(),
            _ if rest.trim_start_matches(':').starts_with(char::is_uppercase) => self.take(Kind::TypeName, name),
            _ => self.take(Kind::Word, name),
        }
    }

    fn mark(&mut self) {
        let rest = self.rest();
        self.take(Kind::Mark, MARKS.iter().find(|mark| rest.starts_with(*mark)).map_or(1, |mark| mark.len()));
        match (self.modes.last_mut(), rest.as_bytes().first()) {
            (Some(Mode::Expression(open)), Some(b'{')) => *open += 1,
            (Some(Mode::Expression(open @ 1..)), Some(b'}')) => *open -= 1,
            (Some(Mode::Expression(0)), Some(b'}')) => {
                self.tokens.pop();
                self.modes.pop();
            }
            _ => {}
        }
    }

    fn interpolated(&mut self) {
        let rest = self.rest();
        if let Some(inside) = rest.strip_prefix("${") {
            self.modes.push(Mode::Expression(0));
            let expression = inside.trim_start();
            self.offset = self.text.len() - expression.len();
            let length = variable_length(expression);
            if length > 0 && !expression[length..].starts_with('(') {
                self.take(Kind::Variable, length);
            }
        } else if let Some(length @ 1..) = rest.strip_prefix('$').map(variable_length) {
            self.take(Kind::Variable, 1 + length);
        } else {
            self.offset += rest.ceil_char_boundary(if rest.starts_with('\\') { 2 } else { 1 });
        }
    }

    fn end_text(&mut self, index: usize, end: usize) {
        if let Some(token) = self.tokens.get_mut(index) {
            token.span.end = end as u32;
            token.text = self.text.get(token.span.range()).unwrap_or_default();
        }
    }

    fn end_embed(&mut self, next: usize) {
        self.take(Kind::EndEmbed, 0);
        self.modes.pop();
        self.offset = next;
    }

    fn start_heredoc(&mut self) {
        while let Some(tag) = self.heredocs.pop_front() {
            let quoted = tag.split([':', '/']).next().unwrap_or_default().trim();
            let mut end = self.offset;
            let mut lines = self.rest().split_inclusive('\n').inspect(|line| end += line.len());
            let last = lines.find(|line| line.trim_end().ends_with(quoted.trim_matches('"'))).unwrap_or_default();
            if quoted.starts_with('"') {
                self.modes.push(Mode::Heredoc(end - last.len(), end));
                return self.take(Kind::Embed, 0);
            }
            self.offset = end;
        }
    }

    fn template_text(&mut self) {
        self.skip_past("<%");
        match self.rest().as_bytes().first() {
            Some(b'%') => {}
            Some(b'#') => self.skip_past("%>"),
            first => {
                self.offset += usize::from(matches!(first, Some(b'=' | b'-')));
                self.modes.pop();
            }
        }
    }
}

/// Up to the first of some ASCII characters that no backslash escapes.
fn length_before(text: &str, ends: &[u8]) -> usize {
    let mut length = 0;
    while let Some(byte) = text.as_bytes().get(length).filter(|byte| !ends.contains(byte)) {
        length += if *byte == b'\\' { 2 } else { 1 };
    }
    length.min(text.len())
}

fn variable_length(text: &str) -> usize {
    qualified_length(text, &["::"])
}

fn name_length(text: &str) -> usize {
    if text.starts_with('-') { 0 } else { qualified_length(text, &["::", "-"]) }
}

fn qualified_length(text: &str, joints: &[&str]) -> usize {
    let is_letter = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let mut rest = text.trim_start_matches(is_letter);
    while let Some(more) = joints.iter().find_map(|it| rest.strip_prefix(it)).filter(|it| it.starts_with(is_letter)) {
        rest = more.trim_start_matches(is_letter);
    }
    text.len() - rest.len()
}
