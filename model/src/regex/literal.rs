//! A text that every match of a pattern holds. Most searches fail, and one that lacks this needs no engine.

use std::str::Chars;

/// The longest run of plain characters outside any group. `None` for a pattern that is not simple enough to be sure.
pub(super) fn required(pattern: &str) -> Option<String> {
    let (mut longest, mut run, mut depth) = (String::new(), String::new(), 0usize);
    let mut rest = pattern.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => match rest.next()? {
                '<' | '>' => return None,
                sign if sign.is_ascii_punctuation() || sign == ' ' => {
                    run.extend((depth == 0).then_some(sign));
                    continue;
                }
                letter if "AbBdDhHnrsStwWzZ".contains(letter) => {}
                _ => return None,
            },
            '(' if rest.as_str().starts_with('?') && !rest.as_str().starts_with("?:") => return None,
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1)?,
            '|' if depth == 0 => return None,
            '[' => skip_class(&mut rest)?,
            '{' => {
                let (count, after) = rest.as_str().split_once('}')?;
                rest = count.bytes().all(|byte| byte.is_ascii_digit() || byte == b',').then(|| after.chars())?;
                run.pop();
            }
            '*' | '+' | '?' => _ = run.pop(),
            '.' | '^' | '$' | '|' => {}
            plain => {
                run.extend((depth == 0).then_some(plain));
                continue;
            }
        }
        if run.len() > longest.len() {
            longest.clone_from(&run);
        }
        run.clear();
    }
    Some(if run.len() > longest.len() { run } else { longest }).filter(|text| text.len() > 1)
}

fn skip_class(rest: &mut Chars) -> Option<()> {
    if rest.as_str().trim_start_matches('^').starts_with(']') {
        return None;
    }
    loop {
        match rest.next()? {
            '\\' => _ = rest.next().filter(|letter| !"cCM".contains(*letter))?,
            '[' => return None,
            ']' => return Some(()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_every_match_holds_is_required() {
        for (pattern, wanted) in [
            (r"^(.+)\.example\.com$", Some(".example.com")),
            (r"^web\d{2,3}(a|long-name)?s", Some("web")),
            ("[abc|]+names?", Some("name")),
            ("abc{0}d", Some("ab")),
            ("one|two", None),
            ("(?i)one", None),
            (r"\x41bc", None),
            ("[[:alpha:]]bc", None),
        ] {
            assert_eq!(super::required(pattern).as_deref(), wanted, "{pattern}");
        }
    }
}
