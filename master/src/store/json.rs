//! Reads into stored JSON without parsing the parts that are not wanted.

use std::borrow::Cow;

use kukla_model::Str;
use sonic_rs::LazyValue;

/// The entries of a hash. Anything else has none.
pub fn entries(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let entries = json.starts_with('{').then(|| sonic_rs::to_object_iter(json));
    entries.into_iter().flatten().map_while(|entry| entry.ok().and_then(|(key, value)| Some((key, text(&value)?))))
}

/// The items of an array. Anything else has none.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    let items = json.starts_with('[').then(|| sonic_rs::to_array_iter(json));
    items.into_iter().flatten().map_while(|item| text(&item.ok()?))
}

pub fn get<'a>(json: &'a str, step: &str) -> Option<&'a str> {
    if json.starts_with('[') {
        return items(json).nth(step.parse().ok()?);
    }
    entries(json).find(|(key, _)| key == step).map(|(_, value)| value)
}

pub fn dig<'a>(json: &'a str, path: &[Str]) -> Option<&'a str> {
    path.iter().try_fold(json, |json, step| get(json, step))
}

/// The depth of brackets outside strings.
pub fn nesting(text: &str, opening: &[u8], closing: &[u8]) -> usize {
    let (mut depth, mut deepest, mut quote) = (0_usize, 0, None);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, _) if opening.contains(&byte) => depth += 1,
            (None, _) if closing.contains(&byte) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn text<'a>(value: &LazyValue<'a>) -> Option<&'a str> {
    match value.as_raw_cow() {
        Cow::Borrowed(text) => Some(text),
        Cow::Owned(_) => None,
    }
}
