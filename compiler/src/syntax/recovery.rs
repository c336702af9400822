//! Goes on after a syntax error, for either parser: the spoiled statement is blanked out, and the file is parsed again.
//!
//! The parser knows where that statement starts. Where the braces around it balance, they say where it ends, and the
//! definition that holds it is kept. Where they do not, or a string has run away, only the start of the next
//! definition can be believed. In doubt more is skipped, since a missed error costs less than a false one.

use std::ops::Range;
use std::sync::Arc;

use super::Checked;
use super::ast::Program;
use super::faults::{NO_EFFECT, Stop, token};
use crate::Error;
use crate::source::{Source, Span};

/// Each costs one more pass over the file, so this keeps the time linear.
const MAX_ERRORS: usize = 100;

/// A character that is code: its offset and its first byte. A string or a regex counts as its first character.
type Mark = (usize, u8);

pub(super) fn recover(
    source: &Arc<Source>,
    mut code: String,
    parse: impl Fn(&str) -> Result<Checked<Program>, Stop>,
) -> Checked<Program> {
    let (mut errors, mut gaps) = (Vec::new(), Vec::new());
    let mut checked = loop {
        let stop = match parse(&code) {
            Ok(checked) => break checked,
            Err(stop) => stop,
        };
        let is_last = errors.len() + 1 >= MAX_ERRORS;
        let gap = if is_last { stop.outermost..code.len() } else { spoiled(&code, &stop) };
        let is_stuck = errors.len() >= MAX_ERRORS || code.get(gap.clone()).is_none_or(|text| text.trim().is_empty());
        errors.push(if is_last { stop.error.note("the rest of this file was not checked") } else { stop.error });
        if is_stuck {
            break Checked::nothing(source);
        }
        let blank: String = code[gap.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        code.replace_range(gap.clone(), &blank);
        gaps.push(Span::new(gap.start, gap.end));
    };
    checked.faults.retain(|fault| !is_aftermath(fault, &gaps));
    checked.faults.append(&mut errors);
    checked.faults.sort_by_key(|fault| fault.location.as_ref().map(|location| location.span.start));
    checked.gaps.append(&mut gaps);
    checked
}

/// What is left of a statement may well have no effect.
fn is_aftermath(fault: &Error, gaps: &[Span]) -> bool {
    let Some(location) = fault.location.as_ref().filter(|_| fault.message == NO_EFFECT) else { return false };
    let last_line = location.source.line_span(location.source.line(location.span.end));
    gaps.iter().any(|gap| (location.span.start..=last_line.end).contains(&gap.start))
}

fn spoiled(code: &str, stop: &Stop) -> Range<usize> {
    let blamed = stop.error.location.as_ref().map_or(stop.offset, |location| location.span.start as usize);
    let outermost = if blamed < stop.outermost { line_start(code, blamed) } else { stop.outermost };
    let margin = indentation(code, outermost);
    let definitions = || lines(code, margin).filter(|start| starts_definition(&code[*start..]));
    let start = definitions().take_while(|start| *start <= blamed).last().unwrap_or(0).max(outermost);
    let end = definitions().find(|start| *start > blamed).unwrap_or(code.len());

    let marks = marks(code);
    let index = |offset: usize| marks.partition_point(|mark| mark.0 < offset);
    let nearby = &marks[index(start)..index(end)];
    let balance = |brackets| balances(nearby, brackets) || balances(&marks, brackets);
    let ends_at_margin = first_block_end(nearby).is_some_and(|it| it >= blamed && it == line_start(code, it) + margin);
    if blamed == stop.offset && stop.offset < code.len() && (ends_at_margin || balance(b"{}")) {
        let brackets: Vec<_> = [b"()", b"[]"].into_iter().filter(|brackets| balance(brackets)).collect();
        let (before, from) = marks.split_at(index(stop.statement));
        let separator = before.last().filter(|mark| b",;".contains(&mark.1));
        return separator.map_or(stop.statement, |mark| mark.0)..statement_end(code, from, stop, &brackets);
    }
    if starts_definition(&code[start..]) {
        return start..end;
    }
    start..lines(code, margin).find(|start| *start > blamed && starts_statement(&code[*start..])).unwrap_or(end)
}

/// The start of the next statement, or the `}` of the block. `marks` start with the spoiled statement.
fn statement_end(code: &str, marks: &[Mark], stop: &Stop, brackets: &[&[u8; 2]]) -> usize {
    let margin = indentation(code, stop.statement);
    let (mut open_braces, mut open_brackets) = (0_usize, 0_usize);
    let mut previous = None;
    for &(offset, byte) in marks {
        if offset >= stop.offset && open_braces == 0 {
            let closes_block = byte == b'}' && stop.statement != stop.outermost;
            if closes_block || (open_brackets == 0 && previous.is_some_and(|it| resumes(code, it, offset, margin))) {
                return offset;
            }
        }
        match byte {
            b'{' => open_braces += 1,
            b'}' => open_braces = open_braces.saturating_sub(1),
            _ if brackets.iter().any(|pair| pair[0] == byte) => open_brackets += 1,
            _ if brackets.iter().any(|pair| pair[1] == byte) => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        previous = Some((offset, byte));
    }
    code.len()
}

/// Whether a statement seems to start at `offset`, which is the mark after `previous`.
fn resumes(code: &str, previous: Mark, offset: usize, margin: usize) -> bool {
    let indent = code[previous.0..offset].rsplit_once('\n').map(|(_, indent)| indent);
    if indent.is_some_and(|indent| indent.len() <= margin && indent.trim().is_empty()) {
        return starts_definition(&code[offset..])
            || (starts_statement(&code[offset..]) && !b",>-~".contains(&previous.1));
    }
    previous.1 == b'}' && starts_definition(&code[offset..])
}

fn starts_definition(text: &str) -> bool {
    let word = token(text);
    let Some(name) = text[word.len()..].strip_prefix([' ', '\t']) else { return false };
    matches!(word, "class" | "define" | "node" | "function" | "type")
        && name.trim_start().starts_with(|first: char| first.is_ascii_alphanumeric() || "'\"/:".contains(first))
}

fn starts_statement(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || "$@".contains(first))
        && !matches!(token(text), "else" | "elsif" | "inherits" | "and" | "or" | "in")
}

/// Where the text starts on each line that is indented by no more than `margin`.
fn lines(code: &str, margin: usize) -> impl Iterator<Item = usize> {
    let starts = std::iter::once(0).chain(code.match_indices('\n').map(|(at, _)| at + 1));
    starts.filter_map(move |start| Some(indentation(code, start)).filter(|it| *it <= margin).map(|it| start + it))
}

fn line_start(code: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &code.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

fn indentation(code: &str, offset: usize) -> usize {
    code[line_start(code, offset)..].bytes().take_while(|byte| b" \t".contains(byte)).count()
}

fn first_block_end(marks: &[Mark]) -> Option<usize> {
    let mut depth = 0;
    let end = marks.iter().find(|(_, byte)| {
        depth += i64::from(*byte == b'{') - i64::from(*byte == b'}');
        *byte == b'}' && depth == 0
    });
    end.map(|mark| mark.0)
}

fn balances(marks: &[Mark], brackets: &[u8; 2]) -> bool {
    let count = |bracket: u8| marks.iter().filter(|mark| mark.1 == bracket).count();
    count(brackets[0]) == count(brackets[1])
}

/// This reads any dialect, near enough to count brackets.
fn marks(code: &str) -> Vec<Mark> {
    let mut marks: Vec<Mark> = Vec::new();
    // The quotes of open strings, and the braces inside them.
    let mut open = Vec::new();
    let mut offset = 0;
    while let Some(first) = code[offset..].chars().next() {
        let rest = &code[offset..];
        let mut length = first.len_utf8();
        let is_outside = open.is_empty();
        match (open.last(), first) {
            (Some('\'' | '"'), '\\') => length = rest.ceil_char_boundary(2),
            (Some('"'), '$') if rest.starts_with("${") => {
                open.push('{');
                length = 2;
            }
            (Some('\''), '\'') | (Some('"'), '"') | (Some('{'), '}') => open.truncate(open.len() - 1),
            (Some('\'' | '"'), _) => {}
            (_, '\'' | '"') | (Some('{'), '{') => open.push(first),
            (_, '#') => length = rest.find('\n').unwrap_or(rest.len()),
            (_, '/') if rest.starts_with("/*") => length = rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            (None, '/') if marks.last().is_some_and(|last| expects_value(&code.as_bytes()[..=last.0])) => {
                length = regex_length(rest).unwrap_or(1);
            }
            _ => {}
        }
        if is_outside && !first.is_whitespace() && first != '#' && !rest.starts_with("/*") {
            marks.push((offset, rest.as_bytes()[0]));
        }
        offset += length;
    }
    marks
}

fn expects_value(before: &[u8]) -> bool {
    before.last().is_some_and(|last| b"~,{}([>=".contains(last)) || before.ends_with(b"node")
}

fn regex_length(text: &str) -> Option<usize> {
    let mut length = 1;
    loop {
        match text.as_bytes().get(length)? {
            b'/' => return Some(length + 1),
            b'\n' => return None,
            b'\\' => length += 2,
            _ => length += 1,
        }
    }
}
