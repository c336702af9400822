//! The formats of `to_string`, which are those of PostgreSQL's `to_char`. Times are in UTC.

use jiff::Timestamp;

/// Each with its counterpart for `strftime`. Longer ones come before their prefixes.
#[rustfmt::skip]
const NUMBERS: [(&str, &str); 15] = [
    ("YYYY", "%Y"), ("IYYY", "%G"), ("YY", "%y"), ("MM", "%m"), ("DDD", "%j"), ("DD", "%d"), ("HH24", "%H"),
    ("HH12", "%I"), ("HH", "%I"), ("MI", "%M"), ("SS", "%S"), ("MS", "%3f"), ("IW", "%V"), ("ID", "%u"), ("Q", "%q"),
];
/// These take the case in which they are written, and are padded to a width.
const WORDS: [(&str, &str, usize); 6] =
    [("MONTH", "%B", 9), ("MON", "%b", 0), ("DAY", "%A", 9), ("DY", "%a", 0), ("AM", "%p", 0), ("PM", "%p", 0)];

pub fn format(time: Timestamp, mut format: &str) -> String {
    let (mut text, mut is_padded) = (String::new(), true);
    while let Some(first) = format.chars().next() {
        let starts_with = |name: &str| format.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let taken = if starts_with("FM") {
            is_padded = false;
            format = &format[2..];
            continue;
        } else if let Some(&(name, code, width)) = WORDS.iter().find(|(name, ..)| starts_with(name)) {
            let word = time.strftime(code).to_string();
            let word = match &format[..name.len()] {
                written if written == name => word.to_uppercase(),
                _ if first.is_lowercase() => word.to_lowercase(),
                _ => word,
            };
            text += &format!("{word:0$}", if is_padded { width } else { 0 });
            name.len()
        } else if let Some((name, code)) = NUMBERS.iter().find(|(name, _)| starts_with(name)) {
            let digits = time.strftime(code).to_string();
            text += &digits.parse::<u32>().ok().filter(|_| !is_padded).map_or(digits, |number| number.to_string());
            name.len()
        } else if starts_with("D") {
            text.extend(time.strftime("%w").to_string().bytes().map(|digit| char::from(digit + 1)));
            1
        } else if let Some((quoted, _)) = format.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            text += quoted;
            quoted.len() + 2
        } else {
            text.push(first);
            first.len_utf8()
        };
        format = &format[taken..];
        is_padded = true;
    }
    text
}
