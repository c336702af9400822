//! The protocol counts lines, and UTF-16 units within them. The compiler counts bytes.

use kukla_compiler::source::Span;
use lsp_types::{Position, Range};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// A text as the editor has it. Offsets start after its byte order mark, as the compiler's do.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// The length of the byte order mark.
    skipped: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        let skipped = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        Self { text, starts, skipped }
    }

    pub fn offset(&self, position: Position) -> u32 {
        self.index(position).saturating_sub(self.skipped) as u32
    }

    /// Into the text itself. A position past the end of its line means that end.
    pub fn index(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.starts.get(line as usize) else { return self.text.len() };
        let mut units = 0;
        let end = self.text[start..].find(|it: char| {
            units += it.len_utf16();
            units > character as usize || matches!(it, '\n' | '\r')
        });
        end.map_or(self.text.len(), |end| start + end)
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end.max(span.start)) }
    }

    /// The part of a span that is on its first line.
    pub fn first_line(&self, span: Span) -> Range {
        let Range { start, end } = self.range(span);
        Range { start, end: if end.line == start.line { end } else { self.line_end(start.line) } }
    }

    pub fn line_end(&self, line: u32) -> Position {
        self.position(self.offset(Position { line, character: u32::MAX }))
    }

    fn position(&self, offset: u32) -> Position {
        let index = self.text.floor_char_boundary(offset as usize + self.skipped);
        let line = self.starts.partition_point(|start| *start <= index) - 1;
        let before = self.text[self.starts[line]..index].trim_end_matches('\r');
        Position { line: line as u32, character: before.encode_utf16().count() as u32 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units_on_lines_with_any_ending() {
        let lines = Lines::new("\u{feff}a😀é b\r\nc\rd\n");
        for (offset, line, character) in
            [(0, 0, 1), (1, 0, 2), (5, 0, 4), (8, 0, 6), (11, 1, 0), (13, 2, 0), (15, 3, 0)]
        {
            let position = Position { line, character };
            assert_eq!((lines.position(offset), lines.offset(position)), (position, offset));
        }
    }

    #[test]
    fn a_place_outside_the_text_or_inside_a_character_is_moved_back() {
        let lines = Lines::new("😀a\r\nb");
        let offset = |line, character| lines.offset(Position { line, character });
        assert_eq!([offset(0, 1), offset(0, 99), offset(7, 0)], [0, 5, 8]);
        assert_eq!([2, 6, 99].map(|offset| lines.position(offset).character), [0, 3, 1]);
    }
}
