//! The syntax of `puppet.conf`.

/// One `name = value` line.
pub struct Entry<'a> {
    pub section: &'a str,
    pub name: &'a str,
    pub value: &'a str,
    pub line: usize,
}

/// The entries in order, or a line number and what is wrong there. A line may hold a secret, so none is quoted.
pub fn parse(text: &str) -> Result<Vec<Entry<'_>>, (usize, String)> {
    let mut section = "main";
    let mut entries = Vec::new();
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        if let Some(name) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            if !is_word(name) {
                return Err((line, "a section's name has only letters, digits and `_`".into()));
            }
            section = name;
            continue;
        }
        match text.split_once('=').map(|(name, value)| (name.trim_end(), value.trim_start())) {
            Some((name, value)) if is_word(name) => entries.push(Entry { section, name, value: plain(value), line }),
            _ => return Err((line, "expected `name = value`, a [section] or a # comment".into())),
        }
    }
    Ok(entries)
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word_character)
}

/// A value without its quotes and without a closing `{owner = service, mode = 0750}`.
fn plain(value: &str) -> &str {
    let value = value.strip_prefix(['"', '\'']).unwrap_or(value);
    let value = value.strip_suffix(['"', '\'']).unwrap_or(value);
    let is_permission =
        |part: &str| part.split_once('=').is_some_and(|(key, _)| matches!(key.trim(), "owner" | "group" | "mode"));
    match value.strip_suffix('}').and_then(|rest| rest.rsplit_once('{')) {
        Some((path, permissions)) if permissions.split(',').all(is_permission) => path.trim_end(),
        _ => value,
    }
}
