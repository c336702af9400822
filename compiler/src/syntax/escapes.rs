//! Backslash escapes in strings.

use kukla_model::Str;

/// The characters that have a meaning after a backslash. A line break there joins two lines.
pub(super) const SINGLE_QUOTED: &str = "\\'";
pub(super) const DOUBLE_QUOTED: &str = "\\$'\"rntsu\n";

/// Any other escape keeps its backslash. `None` if a `\u` names no character.
pub(super) fn unescape(text: &str, escapes: &str) -> Option<Str> {
    if escapes.is_empty() || !text.contains('\\') {
        return Some(text.into());
    }
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let escaped = if after.starts_with("\r\n") { &after[1..] } else { after };
        let mut characters = escaped.chars();
        let meaning = characters.next().filter(|character| escapes.contains(*character));
        rest = characters.as_str();
        match (meaning, code_point(rest)) {
            (Some('u'), Some((code, remainder))) => {
                plain.push(char::from_u32(code)?);
                rest = remainder;
            }
            (None | Some('u'), _) => {
                plain.push('\\');
                rest = after;
            }
            (Some('\n'), _) => {}
            (Some('n'), _) => plain.push('\n'),
            (Some('r'), _) => plain.push('\r'),
            (Some('t'), _) => plain.push('\t'),
            (Some('s'), _) => plain.push(' '),
            (Some(character), _) => plain.push(character),
        }
    }
    plain.push_str(rest);
    Some(plain.into())
}

/// Puppet 3 has no `\u`, and a backslash does not join lines that end with CR LF.
pub(super) fn unescape_as_three(text: &str, escapes: &str) -> Str {
    if !text.contains("\r\n") {
        return unescape(text, escapes).unwrap_or_default();
    }
    text.split_inclusive('\r').filter_map(|line| unescape(line, escapes)).collect::<Vec<_>>().concat().into()
}

/// Four hexadecimal digits, or one to six in braces, and the text after them.
fn code_point(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = match text.strip_prefix('{') {
        Some(braced) => {
            let (digits, rest) = braced.split_at(braced.bytes().take(7).position(|byte| byte == b'}')?);
            (digits, &rest[1..])
        }
        None => text.split_at_checked(4)?,
    };
    Some((u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?, rest))
}
