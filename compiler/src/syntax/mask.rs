//! Blanks out what the grammar cannot see past, keeping every byte offset.
//!
//! A heredoc's text starts on the line after its tag, in the middle of whatever expression goes on there. A
//! template's text is a statement, unless trimming leaves nothing of it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use kukla_model::{Map, Str};
use memchr::memmem;

use super::heredoc::Heredoc;
use super::{Rule, faults};
use crate::source::{Source, Span};
use crate::{Error, Result};

const TEXT: &str = "\u{1}";
const OPEN_EXPRESSION: &str = "\u{2}";
const CLOSE_EXPRESSION: &str = "\u{3}";
const BLANKS: [char; 2] = [' ', '\t'];

/// Code for the grammar, and what was taken out of it, by the offset of the token that stands for it.
pub(super) struct Masked<'a> {
    source: &'a Arc<Source>,
    pub code: Cow<'a, str>,
    pub heredocs: Map<usize, Heredoc<'a>>,
    pub texts: Map<usize, Str>,
    /// The end of the last heredoc's tag line, and of its text.
    last_heredoc: Option<(usize, usize)>,
}

impl<'a> Masked<'a> {
    fn new(source: &'a Arc<Source>) -> Self {
        let code = Cow::Borrowed(source.text.as_str());
        Self { source, code, heredocs: Map::default(), texts: Map::default(), last_heredoc: None }
    }

    pub fn manifest(source: &'a Arc<Source>) -> Result<Self> {
        let mut masked = Self::new(source);
        let last_tag = memmem::rfind(source.text.as_bytes(), b"@(");
        let mut offset = 0;
        while last_tag.is_some_and(|last| offset <= last) {
            offset = masked.scan(Rule::scan_manifest, offset)?;
            if offset < source.text.len() {
                offset = masked.heredoc(offset)?;
            }
        }
        Ok(masked)
    }

    pub fn template(source: &'a Arc<Source>) -> Result<Self> {
        let mut masked = Self::new(source);
        let (mut offset, mut trims) = (0, false);
        while let Some(tag) = masked.text(offset, trims)? {
            let end = masked.code_in_tag(&tag)?;
            trims = source.text[end..].starts_with('-');
            offset = end + if trims { "-%>".len() } else { "%>".len() };
            let is_expression = source.text[tag.clone()].ends_with('=');
            masked.cover(tag, if is_expression { OPEN_EXPRESSION } else { "" });
            masked.cover(end..offset, if is_expression { CLOSE_EXPRESSION } else { "" });
        }
        Ok(masked)
    }

    /// Takes out the text from `start`, and returns the opening tag that follows it.
    fn text(&mut self, start: usize, mut trims: bool) -> Result<Option<Range<usize>>> {
        let source = self.source.text.as_str();
        let (mut text, mut offset) = (String::new(), start);
        let tag = loop {
            let rest = &source[offset..];
            let length = memmem::find(rest.as_bytes(), b"<%").unwrap_or(rest.len());
            let part = if std::mem::take(&mut trims) { without_line_end(&rest[..length]) } else { &rest[..length] };
            text.push_str(&part.replace("%%>", "%>"));
            offset += length;
            match source.as_bytes()[offset..] {
                [] => break None,
                [_, _, b'%', ..] => {
                    text.push_str("<%");
                    offset += "<%%".len();
                }
                [_, _, b'#', ..] => {
                    if source[offset..].starts_with("<%#-") {
                        text.truncate(text.trim_end_matches(BLANKS).len());
                    }
                    offset = self.comment_end(offset)?;
                    trims = source[..offset].ends_with("-%>");
                }
                [_, _, b'-', ..] => {
                    text.truncate(text.trim_end_matches(BLANKS).len());
                    break Some(offset..offset + 3);
                }
                [_, _, b'=', ..] => break Some(offset..offset + 3),
                _ => break Some(offset..offset + 2),
            }
        };
        // After the last tag, Puppet renders even text that trimming has emptied.
        let is_rendered = !text.is_empty() || (tag.is_none() && offset > start);
        self.cover(start..offset, if is_rendered { TEXT } else { "" });
        self.texts.extend(is_rendered.then(|| (start, text.into())));
        Ok(tag)
    }

    fn comment_end(&self, start: usize) -> Result<usize> {
        let rest = &self.source.text.as_bytes()[start..];
        let end = memmem::find_iter(rest, b"%>").find(|&at| at > 2 && rest[at - 1] != b'%');
        end.map(|at| start + at + 2)
            .ok_or_else(|| self.fault("this comment is never closed with `%>`", start..start + 3))
    }

    /// The offset of the `%>` or `-%>` that closes a tag.
    fn code_in_tag(&mut self, tag: &Range<usize>) -> Result<usize> {
        let mut offset = self.scan(Rule::scan_template, tag.end)?;
        while self.code[offset..].starts_with("@(") {
            offset = self.heredoc(offset)?;
            offset = self.scan(Rule::scan_template, offset)?;
        }
        if offset == self.code.len() {
            let error = self.fault("this tag is never closed with `%>`", tag.clone());
            return Err(error.note("a `#` comment runs to the end of its line, and hides a `%>` there"));
        }
        Ok(offset)
    }

    fn scan(&self, rule: Rule, start: usize) -> Result<usize> {
        Ok(start + faults::recognise(self.source, rule, &self.code[start..], start)?.as_span().end())
    }

    /// Takes out the text of the heredoc whose tag is at `start`, and returns the end of the tag.
    fn heredoc(&mut self, start: usize) -> Result<usize> {
        let source = self.source.text.as_str();
        let close = source[start..].find([')', '\n']).map(|at| start + at).filter(|&at| source[at..].starts_with(')'));
        let close = close.ok_or_else(|| self.fault("this heredoc's tag has no `)`", start..start + 2))?;
        let (line_end, body_start) = self.last_heredoc.filter(|(line_end, _)| close < *line_end).unwrap_or_else(|| {
            let line_end = source[close..].find('\n').map_or(source.len(), |at| close + at + 1);
            (line_end, line_end)
        });
        let heredoc = Heredoc::read(&source[start + 2..close], source, body_start)
            .map_err(|error| error.at(self.source.at(Span::new(start, close + 1))))?;
        self.cover(body_start..heredoc.end, "");
        self.last_heredoc = Some((line_end, heredoc.end));
        self.heredocs.insert(start, heredoc);
        Ok(close + 1)
    }

    /// Replaces a range with a one-byte token, or none, and then a comment that ends a line.
    fn cover(&mut self, range: Range<usize>, token: &str) {
        if let Some(length) = range.len().checked_sub(token.len() + 1) {
            self.code.to_mut().replace_range(range, &[token, &"#".repeat(length), "\n"].concat());
        } else if !range.is_empty() {
            self.code.to_mut().replace_range(range, token);
        }
    }

    fn fault(&self, message: &str, range: Range<usize>) -> Error {
        Error::new(message).at(self.source.at(Span::new(range.start, range.end)))
    }
}

fn without_line_end(text: &str) -> &str {
    let text = text.trim_start_matches(BLANKS);
    let text = text.strip_prefix('\r').unwrap_or(text);
    text.strip_prefix('\n').unwrap_or(text)
}
