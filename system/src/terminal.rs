//! Makes other people's text safe to show on a terminal.

use std::borrow::Cow;

/// Spells out each control character but the line feed and the tab, so that none can move the cursor or hide text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) { safe.extend(character.escape_default()) } else { safe.push(character) }
    }
    safe.into()
}

fn is_unsafe(character: char) -> bool {
    let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || character.is_control() && !matches!(character, '\n' | '\t')
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_are_spelt_out() {
        assert_eq!(super::printable("é\t\x1b[2J\r\u{9b}\n"), "é\t\\u{1b}[2J\\r\\u{9b}\n");
    }
}
