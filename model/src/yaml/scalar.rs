//! What an unquoted scalar means. These are Psych's rules, which are neither YAML 1.1's nor 1.2's: commas may group
//! digits, `y` is a string, and `1:30` is an hour and a half in seconds.

use super::Foreign;
use crate::Value;

pub(super) enum Scalar {
    Text,
    Value(Value),
    Foreign(Foreign),
    /// A `Date` or a `Time`, by the name of its Ruby class.
    Object(&'static str),
    /// It has the shape of a number, and Ruby fails to convert it: `0x_`, `.e+1`.
    Malformed,
}

/// Whether this text, written without quotes, is read back as a string.
pub fn is_plain_string(text: &str) -> bool {
    matches!(resolve(text), Scalar::Text)
}

pub(super) fn resolve(text: &str) -> Scalar {
    match text.bytes().next() {
        None => Scalar::Value(Value::Undef),
        Some(_) if text.contains('\n') => Scalar::Text,
        Some(b':') => symbol(text),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => numeric(text).unwrap_or(Scalar::Text),
        Some(_) => keyword(text).map_or(Scalar::Text, Scalar::Value),
    }
}

fn keyword(text: &str) -> Option<Value> {
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match () {
        () if is(&["~", "null"]) => Some(Value::Undef),
        () if is(&["yes", "true", "on"]) => Some(true.into()),
        () if is(&["no", "false", "off"]) => Some(false.into()),
        () => None,
    }
}

fn symbol(text: &str) -> Scalar {
    let Some(name) = text.strip_prefix(':').filter(|name| !name.is_empty()) else { return Scalar::Text };
    let quoted = ['"', '\''].into_iter().find_map(|quote| Some(name.strip_prefix(quote)?.rsplit_once(quote)?.0));
    let name = quoted.map_or(name, |inner| inner.strip_prefix(':').unwrap_or(inner));
    Scalar::Foreign(Foreign::Symbol(name.into()))
}

fn numeric(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    if unsigned.eq_ignore_ascii_case(".inf") {
        return Some(Scalar::Value((f64::from(sign) * f64::INFINITY).into()));
    }
    if text.eq_ignore_ascii_case(".nan") {
        return Some(Scalar::Value(f64::NAN.into()));
    }
    date_or_time(text)
        .or_else(|| sexagesimal(unsigned, sign))
        .or_else(|| float(unsigned, sign))
        .or_else(|| integer(text, unsigned, sign))
}

/// Takes between `least` and `most` digits off the front.
fn digits(text: &str, least: usize, most: usize) -> Option<(u32, &str)> {
    let count = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
    let (number, rest) = text.split_at_checked(count).filter(|_| count >= least)?;
    Some((number.parse().unwrap_or(0), rest))
}

fn date_or_time(text: &str) -> Option<Scalar> {
    let (_year, rest) = digits(text.strip_prefix('-').unwrap_or(text), 4, 4)?;
    let (month, rest) = digits(rest.strip_prefix('-')?, 1, 2)?;
    let (day, rest) = digits(rest.strip_prefix('-')?, 1, 2)?;
    if rest.is_empty() {
        return (month <= 12 && day <= 31 && !text.starts_with('-')).then_some(Scalar::Object("Date"));
    }
    let clock = rest.strip_prefix(['T', 't']).or_else(|| Some(rest.strip_prefix([' ', '\t'])?.trim_start()))?;
    let (_hour, rest) = digits(clock, 1, 2)?;
    let (_minute, rest) = digits(rest.strip_prefix(':')?, 2, 2)?;
    let (_second, rest) = digits(rest.strip_prefix(':')?, 2, 2)?;
    let zone =
        rest.strip_prefix('.').map_or(rest, |fraction| fraction.trim_start_matches(|c: char| c.is_ascii_digit()));
    is_zone(zone.trim_start()).then_some(Scalar::Object("Time"))
}

fn is_zone(text: &str) -> bool {
    let Some(offset) = text.strip_prefix(['+', '-']) else { return matches!(text, "" | "Z") };
    let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    match offset.split_once(':') {
        Some((hours, minutes)) => {
            matches!((hours.len(), minutes.len()), (1 | 2, 0 | 2)) && all_digits(hours) && all_digits(minutes)
        }
        None => (1..=4).contains(&offset.len()) && all_digits(offset),
    }
}

/// Whether the text starts with a digit and goes on with digits and the given separators.
fn is_grouped(text: &str, separators: &[char]) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || separators.contains(&c))
}

/// Ruby's `to_i` stops at a doubled underscore.
fn leading_digits(text: &str) -> String {
    text.split("__").next().unwrap_or(text).replace('_', "")
}

/// Psych counts the first part as hours even when there are only two, and applies the sign to that part alone.
fn sexagesimal(unsigned: &str, sign: i32) -> Option<Scalar> {
    let (hours, rest) = unsigned.split_once(':').filter(|(hours, _)| is_grouped(hours, &['_']))?;
    let (rest, fraction) = rest.split_once('.').map_or((rest, None), |(whole, fraction)| (whole, Some(fraction)));
    let part = |text| digits(text, 1, 2).filter(|(number, rest)| *number < 60 && rest.is_empty()).map(|(n, _)| n);
    let (minutes, seconds) = match rest.split_once(':') {
        Some((minutes, seconds)) => (part(minutes)?, Some(part(seconds)?)),
        None => (part(rest)?, None),
    };
    let hours = i64::from(sign) * leading_digits(hours).parse::<i64>().ok()?;
    let Some(fraction) = fraction else {
        let total = hours.checked_mul(3600)?.checked_add(i64::from(minutes * 60 + seconds.unwrap_or(0)))?;
        return Some(Scalar::Value(total.into()));
    };
    if !fraction.chars().all(|c| c.is_ascii_digit() || c == '_') {
        return None;
    }
    let last: f64 = format!("{}.{}", seconds.unwrap_or(minutes), leading_digits(fraction)).parse().ok()?;
    let (minutes, seconds) = if seconds.is_some() { (f64::from(minutes), last) } else { (last, 0.0) };
    Some(Scalar::Value((hours as f64 * 3600.0 + minutes * 60.0 + seconds).into()))
}

fn float(unsigned: &str, sign: i32) -> Option<Scalar> {
    let (whole, rest) = unsigned.split_once('.')?;
    let exponent = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let power = exponent.strip_prefix(['e', 'E']).and_then(|power| power.strip_prefix(['+', '-']));
    let well_formed = (whole.is_empty() || is_grouped(whole, &['_', ',']))
        && (exponent.is_empty() || power.is_some_and(|power| is_grouped(power, &[])));
    if !well_formed || unsigned == "." {
        return None;
    }
    let number = unsigned.replace(['_', ','], "").parse::<f64>();
    Some(number.map_or(Scalar::Malformed, |number| Scalar::Value((f64::from(sign) * number).into())))
}

fn integer(text: &str, unsigned: &str, sign: i32) -> Option<Scalar> {
    const SEPARATORS: [char; 2] = ['_', ','];
    let (radix, body) = [("0b", 2), ("0x", 16), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, unsigned.strip_prefix(prefix)?)))
        .unwrap_or((10, unsigned));
    let well_formed = match radix {
        10 => body.split(SEPARATORS).all(|group| is_grouped(group, &[])),
        _ => (radix == 8 || !body.is_empty()) && body.chars().all(|c| c.is_digit(radix) || SEPARATORS.contains(&c)),
    };
    if !well_formed {
        return None;
    }
    let digits = body.replace(SEPARATORS, "");
    if digits.is_empty() {
        return Some(if radix == 8 { Scalar::Value(0.into()) } else { Scalar::Malformed });
    }
    let number = i128::from_str_radix(&digits, radix).ok().and_then(|n| i64::try_from(n * i128::from(sign)).ok());
    Some(number.map_or_else(|| Scalar::Foreign(Foreign::BigInteger(text.into())), |n| Scalar::Value(n.into())))
}
