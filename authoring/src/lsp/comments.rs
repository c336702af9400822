//! Documentation in the form of puppet-strings, or of the RDoc before it, as Markdown.

use itertools::Itertools;
use kukla_compiler::source::Source;

/// Each tag, with the rest of its first line and the lines below it. Text outside any tag has an empty one.
#[derive(Default)]
pub struct Documentation<'a>(Vec<Section<'a>>);

#[derive(Default)]
struct Section<'a> {
    tag: &'a str,
    title: &'a str,
    lines: Vec<&'a str>,
}

impl<'a> Documentation<'a> {
    /// The comment that ends just above the line of an offset.
    pub fn above(source: &'a Source, offset: u32) -> Self {
        let before = source.text.get(..source.line_span(source.line(offset)).start as usize).unwrap_or_default();
        let mut lines = before.lines().rev().peekable();
        lines.next_if(|line| line.trim().is_empty());
        let mut comment = lines.map_while(|line| line.trim_start().strip_prefix('#')).collect_vec();
        comment.retain(|line| {
            !pattern!(r"^\s*(SPDX-|lint:|kukla:|frozen_string_literal|#*$)").is_match(line) || line.trim().is_empty()
        });
        Self::of_lines(comment.into_iter().rev().collect())
    }

    pub fn of_text(text: &'a str) -> Self {
        Self::of_lines(text.lines().collect())
    }

    fn of_lines(lines: Vec<&'a str>) -> Self {
        let mut sections = Vec::new();
        let mut section = Section::default();
        for line in dedent(&lines) {
            let (tag, title) = if let Some(found) = pattern!(r"^ ?@([a-z]+)\s*(.*)").captures(line) {
                let (_, [tag, title]) = found.extract();
                (tag, title)
            } else if let Some(title) = line.trim_start().strip_prefix("[*") {
                ("param", title)
            } else if !section.tag.is_empty() && line.starts_with(|first: char| !first.is_whitespace()) {
                ("", "")
            } else {
                section.lines.push(line);
                continue;
            };
            let lines = if tag.is_empty() { vec![line] } else { Vec::new() };
            sections.push(std::mem::replace(&mut section, Section { tag, title, lines }));
        }
        sections.push(section);
        Self(sections)
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.0.iter().filter_map(Section::parameter).find(|(known, _)| *known == name).map(|(_, text)| text)
    }

    pub fn markdown(&self) -> String {
        let parts = self.0.iter().map(|section| {
            let Section { tag, title, lines } = section;
            match (*tag, section.parameter()) {
                (_, Some((name, text))) => format!("- `{name}`: {}", text.replace('\n', "\n  ")),
                ("" | "summary", _) => pattern!(r"(?m)^=+ +(.+)").replace_all(&section.text(title), "**$1**").into(),
                ("example", _) => format!("Example: {title}\n{}", code(dedent(lines).join("\n").trim())),
                (tag, _) => format!("*{tag}* {}", section.text(title)),
            }
        });
        parts.filter(|part| !part.is_empty()).join("\n\n")
    }
}

impl Section<'_> {
    fn text(&self, first_line: &str) -> String {
        format!("{first_line}\n{}", dedent(&self.lines).join("\n")).trim().into()
    }

    /// The name and the description.
    fn parameter(&self) -> Option<(&str, String)> {
        let title = pattern!(r"^(?:\[.*?\]\s+)?\$?(\w+)(?:\*\])?:?\s*(.*)").captures(self.title);
        let (_, [name, rest]) = title.filter(|_| self.tag == "param")?.extract();
        Some((name, self.text(rest)))
    }
}

/// No line of the code can end the block.
pub fn code(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}puppet\n{text}\n{fence}")
}

fn dedent<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or_default();
    lines.iter().map(|line| line.get(margin..).unwrap_or_default().trim_end()).collect()
}
