//! `sub`, `gsub` and `split`.

use kukla_model::regex::{Groups, Regex};

use super::text::is_space;
use super::{FormatError, check_memory, check_size};

const MAX_FIELDS: usize = 10_000_000;

/// `sub` or `gsub`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occurrences {
    First,
    All,
}

/// Replaces matches by a text in which `\1`, `\0`, `\k<name>` and the like stand for parts of the match.
pub fn gsub(text: &str, regex: &Regex, replacement: &str, which: Occurrences) -> Result<String, FormatError> {
    replace_with(text, regex, which, |out, groups| expand(out, replacement, text, regex, &groups))
}

/// Replaces matches by what `write` appends for each.
pub fn replace_with<E: From<FormatError>>(
    text: &str,
    regex: &Regex,
    which: Occurrences,
    mut write: impl FnMut(&mut String, Groups) -> Result<(), E>,
) -> Result<String, E> {
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for groups in regex.matches(text).take(if which == Occurrences::First { 1 } else { usize::MAX }) {
        let groups = groups.map_err(FormatError::from)?;
        let Some(Some(whole)) = groups.first() else { continue };
        out.push_str(text.get(copied..whole.start).unwrap_or_default());
        copied = whole.end;
        write(&mut out, groups)?;
        check_size(out.len())?;
    }
    out.push_str(&text[copied..]);
    Ok(out)
}

/// Appends the replacement for one match of `regex` in `text`.
pub fn expand(
    out: &mut String,
    mut replacement: &str,
    text: &str,
    regex: &Regex,
    groups: &Groups,
) -> Result<(), FormatError> {
    let range = |number: usize| groups.get(number).cloned().flatten().unwrap_or_default();
    while let Some((plain, escape)) = replacement.split_once('\\') {
        out.push_str(plain);
        let mut rest = escape.chars();
        let code = rest.next();
        replacement = rest.as_str();
        match code {
            Some('0' | '&') => out.push_str(&text[range(0)]),
            Some('1'..='9') if regex.names().next().is_some() => {}
            Some(digit @ '1'..='9') => out.push_str(&text[range(digit as usize - '0' as usize)]),
            Some('+') => out.extend(groups.iter().skip(1).flatten().last().map(|last| &text[last.clone()])),
            Some('`') => out.push_str(&text[..range(0).start]),
            Some('\'') => out.push_str(&text[range(0).end..]),
            Some('k') if replacement.starts_with('<') => {
                let (name, rest) = replacement[1..].split_once('>').unwrap_or_default();
                let unknown = || FormatError::new(format!("the pattern has no group named `{name}`"));
                out.push_str(&text[range(regex.group_named(name, groups).ok_or_else(unknown)?)]);
                replacement = rest;
            }
            Some('\\') | None => out.push('\\'),
            Some(other) => out.extend(['\\', other]),
        }
        check_size(out.len())?;
    }
    out.push_str(replacement);
    Ok(())
}

#[derive(Clone, Copy)]
pub enum Separator<'a> {
    /// One space means any run of white space, and ignores it at the start.
    Text(&'a str),
    /// What its groups match becomes fields too.
    Regex(&'a Regex),
}

/// `String#split`. A positive `limit` bounds the number of fields, and only 0 drops empty fields at the end.
pub fn split<'t>(text: &'t str, separator: Separator<'_>, limit: i64) -> Result<Vec<&'t str>, FormatError> {
    let most = usize::try_from(limit).ok().filter(|&most| most > 0).unwrap_or(usize::MAX);
    let mut fields = match separator {
        _ if text.is_empty() => Vec::new(),
        _ if most == 1 => vec![text],
        Separator::Text(" ") => split_words(text, most),
        Separator::Text("") => split_at_matches(text, &Regex::cached("")?, most)?,
        Separator::Text(separator) => text.splitn(most, separator).collect(),
        Separator::Regex(regex) => split_at_matches(text, regex, most)?,
    };
    while limit == 0 && fields.pop_if(|field| field.is_empty()).is_some() {}
    Ok(fields)
}

fn split_words(text: &str, most: usize) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut rest = text.trim_start_matches(is_space);
    while let Some((word, after)) = rest.split_once(is_space).filter(|_| fields.len() + 1 < most) {
        fields.push(word);
        rest = after.trim_start_matches(is_space);
    }
    fields.push(rest);
    fields
}

fn split_at_matches<'t>(text: &'t str, regex: &Regex, most: usize) -> Result<Vec<&'t str>, FormatError> {
    let (mut fields, mut start, mut count) = (Vec::new(), 0, 1);
    for groups in regex.matches(text) {
        let groups = groups?;
        let [Some(whole), inner @ ..] = groups.as_slice() else { continue };
        if whole.end == start {
            continue;
        }
        fields.push(text.get(start..whole.start).unwrap_or_default());
        fields.extend(inner.iter().flatten().map(|group| &text[group.clone()]));
        if fields.len() > MAX_FIELDS {
            return Err(FormatError::new(format!("the result would have more than {MAX_FIELDS} items")));
        }
        check_memory()?;
        (start, count) = (whole.end, count + 1);
        if count == most {
            break;
        }
    }
    fields.push(&text[start..]);
    Ok(fields)
}
