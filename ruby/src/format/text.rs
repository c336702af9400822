//! The methods of `String` whose rules differ from Rust's.

pub(super) fn is_space(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ')
}

pub fn lstrip(text: &str) -> &str {
    text.trim_start_matches(|c| is_space(c) || c == '\0')
}

pub fn rstrip(text: &str) -> &str {
    text.trim_end_matches(|c| is_space(c) || c == '\0')
}

pub fn strip(text: &str) -> &str {
    lstrip(rstrip(text))
}

/// Without one line end.
pub fn chomp(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix(['\n', '\r'])).unwrap_or(text)
}

/// Without the last character, where CR LF counts as one.
pub fn chop(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix(|_| true)).unwrap_or(text)
}

/// Unlike `str::to_lowercase`, this gives a final sigma no special form.
pub fn downcase(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

pub fn capitalize(text: &str) -> String {
    let mut rest = text.chars();
    let mut out = String::with_capacity(text.len());
    if let Some(first) = rest.next() {
        push_title_case(&mut out, first);
    }
    out.extend(rest.flat_map(char::to_lowercase));
    out
}

/// Letters that hold two, and Georgian, start a word in a form that is not their upper case.
fn push_title_case(out: &mut String, letter: char) {
    const IOTA_BELOW: char = '\u{345}';
    let mut upper = letter.to_uppercase();
    match letter {
        'ŉ' => out.extend(upper),
        'Ǆ'..='ǆ' => out.push('ǅ'),
        'Ǉ'..='ǉ' => out.push('ǈ'),
        'Ǌ'..='ǌ' => out.push('ǋ'),
        'Ǳ'..='ǳ' => out.push('ǲ'),
        'ა'..='ჿ' | 'Ა'..='Ჿ' => out.extend(letter.to_lowercase()),
        '\u{1f80}'..='\u{1faf}' => out.extend(char::from_u32(u32::from(letter) | 8)),
        '\u{1fb3}' | '\u{1fbc}' => out.push('\u{1fbc}'),
        '\u{1fc3}' | '\u{1fcc}' => out.push('\u{1fcc}'),
        '\u{1ff3}' | '\u{1ffc}' => out.push('\u{1ffc}'),
        '\u{1fb2}'..='\u{1ff7}' if upper.clone().next_back() == Some('\u{399}') && upper.len() > 1 => {
            upper.next_back();
            out.extend(upper.chain([IOTA_BELOW]));
        }
        _ => {
            out.extend(upper.next());
            out.extend(upper.flat_map(char::to_lowercase));
        }
    }
}

pub fn swapcase(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_uppercase() { out.extend(c.to_lowercase()) } else { out.extend(c.to_uppercase()) }
    }
    out
}

/// `String#succ`: counts up in the rightmost run of ASCII letters and digits, or else in the last character.
pub fn succ(text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let mut carried: Option<(usize, char)> = None;
    for index in (0..chars.len()).rev() {
        let c = chars[index];
        if !c.is_ascii_alphanumeric() {
            continue;
        }
        // A carry crosses punctuation only between two digits or two letters: "1.9" gives "2.0", "a-9" gives "a-10".
        if carried.is_some_and(|(at, carry)| at > index + 1 && carry.is_ascii_digit() != c.is_ascii_digit()) {
            break;
        }
        let (wrapped, carry) = match c {
            '9' => ('0', '1'),
            'z' => ('a', 'a'),
            'Z' => ('A', 'A'),
            _ => {
                chars[index] = following(c);
                return chars.into_iter().collect();
            }
        };
        chars[index] = wrapped;
        carried = Some((index, carry));
    }
    match (carried, chars.last_mut()) {
        (Some((index, carry)), _) => chars.insert(index, carry),
        (None, Some(last)) => *last = following(*last),
        (None, None) => {}
    }
    chars.into_iter().collect()
}

fn following(c: char) -> char {
    (c..=char::MAX).nth(1).unwrap_or(c)
}
