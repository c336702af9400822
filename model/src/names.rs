//! Qualified names such as `::apache::vhost`.
//!
//! `str`'s own searches for `"::"` take longer to set up than a name takes to read.

use crate::Str;

/// The name without any leading `::`.
pub fn unrooted(mut name: &str) -> &str {
    while let Some(rest) = name.strip_prefix("::") {
        name = rest;
    }
    name
}

/// The parts between the `::`s.
pub fn segments(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(name);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(end) = text.as_bytes().windows(2).position(|pair| pair == b"::") else { return Some(text) };
        rest = text.get(end + 2..);
        text.get(..end)
    })
}

/// What stands before the last `::`, and what after.
pub fn split_last(name: &str) -> Option<(&str, &str)> {
    let start = name.as_bytes().windows(2).rposition(|pair| pair == b"::")?;
    Some((name.get(..start)?, name.get(start + 2..)?))
}

/// Shares the text if it is in lower case already.
pub fn lower_case(name: &Str) -> Str {
    if name.is_ascii() { ascii_lower_case(name) } else { name.to_lowercase() }
}

/// Like [`lower_case`], but leaves letters outside ASCII alone.
pub fn ascii_lower_case(name: &Str) -> Str {
    if has_capitals(name) { name.to_ascii_lowercase() } else { name.clone() }
}

/// ASCII ones.
#[inline]
pub fn has_capitals(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_standard_library() {
        for name in ["", "a", "::", "::a", "::::a::b", "a:::b", "a::", "a:b::É", ":a"] {
            assert_eq!(unrooted(name), name.trim_start_matches("::"));
            assert!(segments(name).eq(name.split("::")), "{name}");
            assert_eq!(lower_case(&name.into()), name.to_lowercase());
        }
    }
}
