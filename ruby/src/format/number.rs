//! Numbers to text and back.

use super::text::is_space;

/// `Float#to_s`: the shortest digits that read back the same, with an exponent below 1e-4 and for whole numbers from 1e15.
pub fn float_to_s(value: f64) -> String {
    if !value.is_finite() {
        return value.to_string().replace("inf", "Infinity");
    }
    let point = |digits: &str| if digits.contains('.') { "" } else { ".0" };
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) || (value.abs() > 1.0 && value.fract() != 0.0) {
        let digits = value.to_string();
        return format!("{digits}{}", point(&digits));
    }
    let (digits, exponent) = scientific(format!("{value:e}"));
    format!("{digits}{}e{exponent:+03}", point(&digits))
}

/// Splits Rust's `1.5e3` into its digits and its exponent.
pub(super) fn scientific(mut text: String) -> (String, i32) {
    let at = text.find('e').unwrap_or(text.len());
    let exponent = text.split_off(at).trim_start_matches('e').parse().unwrap_or(0);
    (text, exponent)
}

/// Since 2.4, Ruby takes a number that is within its arithmetic's error of a half for that half: 2.675 to three digits is
/// 2.68, though the float is a little less. `kept` gives the count of digits from the exponent.
pub(super) fn half_to_even(number: f64, kept: impl Fn(i32) -> i32) -> f64 {
    let (_, exponent) = scientific(format!("{number:e}"));
    let count @ 1..=14 = kept(exponent) else { return number };
    let scale = 10f64.powi(exponent.abs());
    let mut rest = if exponent > 0 { number / scale } else { number * scale };
    let error = (2.0 * rest + 7.0) * f64::EPSILON * 10f64.powi(count - 1);
    let mut digits = 0.0;
    for _ in 1..count {
        (digits, rest) = ((digits + rest.trunc()) * 10.0, rest.fract() * 10.0);
    }
    digits += rest.trunc();
    match (rest.fract() - 0.5).abs() <= error {
        true => format!("{}e{}", digits + digits % 2.0, exponent + 1 - count).parse().unwrap_or(number),
        false => number,
    }
}

/// `Integer#to_s(radix)`, for a radix from 2 to 36.
pub fn int_to_s(value: impl Into<i128>, radix: u32) -> String {
    let (value, radix) = (value.into(), radix.clamp(2, 36));
    let shift = |rest: &u128| Some(rest / u128::from(radix)).filter(|&rest| rest > 0);
    let digits = std::iter::successors(Some(value.unsigned_abs()), shift)
        .filter_map(|rest| char::from_digit((rest % u128::from(radix)) as u32, radix));
    let reversed: Vec<_> = digits.chain((value < 0).then_some('-')).collect();
    reversed.into_iter().rev().collect()
}

/// `String#to_i(radix)`: as much of the start as is a number, or 0. `None` if that needs more than 64 bits.
pub fn to_i(text: &str, radix: u32) -> Option<i64> {
    let radix = radix.clamp(2, 36);
    let (sign, text) = sign(text.trim_start_matches(is_space));
    let text = radix_prefix(text).filter(|(prefixed, _)| *prefixed == radix).map_or(text, |(_, rest)| rest);
    match digits(text, radix).0 {
        digits if digits.is_empty() => Some(0),
        digits => i64::from_str_radix(&format!("{sign}{digits}"), radix).ok(),
    }
}

/// `Integer(text)`: the whole text must be a number. With no radix given, a prefix such as `0x` or `0` picks it.
pub fn parse_integer(text: &str, radix: Option<u32>) -> Option<i64> {
    let (sign, text) = sign(text.trim_matches(is_space));
    let prefix = radix_prefix(text).filter(|(prefixed, _)| radix.is_none_or(|radix| radix == *prefixed));
    let (radix, text) = prefix.unwrap_or((radix.unwrap_or(if text.starts_with('0') { 8 } else { 10 }), text));
    let (digits, rest) = digits(text, Some(radix).filter(|radix| (2..=36).contains(radix))?);
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().filter(|_| rest.is_empty())
}

/// `String#to_f`: as much of the start as is a decimal number, or 0.0.
pub fn to_f(text: &str) -> f64 {
    leading_float(text.trim_start_matches(is_space)).map_or(0.0, |(value, _)| value)
}

/// `Float(text)`: the whole text must be a number.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim_matches(is_space);
    if let Some((16, _)) = radix_prefix(sign(text).1) {
        return parse_integer(text, None).map(|value| value as f64);
    }
    leading_float(text).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}

fn leading_float(text: &str) -> Option<(f64, &str)> {
    let (number_sign, text) = sign(text);
    let (mut number, mut rest) = digits(text, 10);
    if let Some((fraction, after)) = rest.strip_prefix('.').map(|rest| digits(rest, 10))
        && !fraction.is_empty()
    {
        (number, rest) = (format!("{number}.{fraction}"), after);
    }
    if let Some((sign, text)) = rest.strip_prefix(['e', 'E']).map(sign)
        && let (exponent, after) = digits(text, 10)
        && !exponent.is_empty()
    {
        (number, rest) = (format!("{number}e{sign}{exponent}"), after);
    }
    Some((format!("{number_sign}{number}").parse().ok()?, rest))
}

fn sign(text: &str) -> (&str, &str) {
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

fn radix_prefix(text: &str) -> Option<(u32, &str)> {
    let (prefix, rest) = text.split_at_checked(2)?;
    let known = [("0x", 16), ("0b", 2), ("0o", 8), ("0d", 10)];
    known.iter().find(|(known, _)| prefix.eq_ignore_ascii_case(known)).map(|&(_, radix)| (radix, rest))
}

/// The leading digits, which single underscores may separate, and the text after them.
fn digits(mut text: &str, radix: u32) -> (String, &str) {
    let mut digits = String::new();
    loop {
        let next = text.strip_prefix('_').filter(|_| !digits.is_empty()).unwrap_or(text);
        let Some(digit) = next.chars().next().filter(|c| c.is_digit(radix)) else { return (digits, text) };
        digits.push(digit);
        text = &next[1..];
    }
}
