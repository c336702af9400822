//! A heredoc's tag, `@("END":json/n)`, and the line that ends its text, `| - END`.

use std::ops::Range;

use itertools::Itertools;

use crate::{Error, Result, bail};

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) struct Heredoc<'a> {
    pub interpolates: bool,
    pub syntax: Option<&'a str>,
    /// As `escapes::unescape` takes them.
    pub escapes: String,
    /// The indentation to remove from each line.
    pub margin: &'a str,
    /// Without the last line break, if the end line asks for that.
    pub body: Range<usize>,
    /// Where the end line stops.
    pub end: usize,
}

impl<'a> Heredoc<'a> {
    /// `tag` is what stands between the parentheses, and the text begins at the offset `start`.
    pub fn read(tag: &'a str, source: &'a str, start: usize) -> Result<Self> {
        let (tag, escapes) = tag.split_once('/').map_or((tag, None), |(tag, escapes)| (tag, Some(escapes)));
        let (name, syntax) = tag.split_once(':').map_or((tag, None), |(name, syntax)| (name, Some(syntax.trim())));
        let quoted = name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = quoted.unwrap_or(name).trim();
        if name.is_empty() || !syntax.is_none_or(is_syntax_name) {
            return Err(
                Error::new("this is not a heredoc's tag").help("write `@(END)`, or `@(\"END\":json/n)` in full")
            );
        }
        let escapes = escapes.map_or(Ok(String::new()), |letters| escape_characters(letters.trim_end()))?;
        let mut offset = start;
        for line in source[start..].split_inclusive('\n') {
            if let Some((margin, trims)) = end_line(line, name) {
                let text = &source[start..offset];
                let trimmed = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).filter(|_| trims);
                let body = start..start + trimmed.unwrap_or(text).len();
                let end = offset + line.len();
                return Ok(Self { interpolates: quoted.is_some(), syntax, escapes, margin, body, end });
            }
            offset += line.len();
        }
        Err(Error::new("this heredoc never ends").help(format!("end its text with a line that holds `{name}`")))
    }
}

fn is_syntax_name(name: &str) -> bool {
    name.len() > 1
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "_+".contains(character))
}

fn escape_characters(letters: &str) -> Result<String> {
    const ALL: &str = "trnsuL$";
    if !letters.chars().all(|letter| ALL.contains(letter)) || !letters.chars().all_unique() {
        bail!("a heredoc's escapes are some of `{ALL}`, each at most once");
    }
    Ok(format!("\\{}", if letters.is_empty() { ALL } else { letters }.replace('L', "\n")))
}

/// The margin, and whether the last line break goes. As in Puppet, any line that ends with the name will do.
fn end_line<'a>(line: &'a str, name: &str) -> Option<(&'a str, bool)> {
    let before = line.trim_end_matches(['\n', '\r']).trim_end_matches(BLANKS).strip_suffix(name)?;
    let before = before.trim_end_matches(BLANKS);
    let dashless = before.strip_suffix('-');
    let indent = dashless.unwrap_or(before).trim_end_matches(BLANKS).strip_suffix('|').unwrap_or_default();
    Some((&indent[indent.trim_end_matches(BLANKS).len()..], dashless.is_some()))
}
