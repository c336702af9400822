//! `Kernel#sprintf`.

use kukla_model::Value;
use kukla_model::settings::Dialect;

use super::number::{half_to_even, scientific};
use super::{FormatError, Symbol, check_size, inspect, int_to_s, parse_float, parse_integer, to_s};

/// Rust's formatter refuses a precision beyond 16 bits.
const FLOAT_PRECISION_LIMIT: usize = 10_000;

/// `%<name>s` and `%{name}` look in a hash given as the only argument, whose keys may be strings or symbols.
pub fn sprintf(format: &str, arguments: &[Value]) -> Result<String, FormatError> {
    sprintf_in(Dialect::Seven, format, arguments)
}

/// As the Ruby of a dialect does it.
pub fn sprintf_in(dialect: Dialect, format: &str, arguments: &[Value]) -> Result<String, FormatError> {
    let mut reader = Reader { rest: format, arguments, taken: 0, is_numbered: false };
    let mut out = String::with_capacity(format.len());
    while let Some((plain, rest)) = reader.rest.split_once('%') {
        out.push_str(plain);
        reader.rest = rest;
        if reader.eat('%') {
            out.push('%');
        } else {
            let (spec, value) = reader.directive()?;
            out.push_str(&Spec { rounds_exactly: dialect == Dialect::Three, ..spec }.apply(value)?);
        }
        check_size(out.len())?;
    }
    out.push_str(reader.rest);
    Ok(out)
}

struct Reader<'a> {
    rest: &'a str,
    arguments: &'a [Value],
    taken: usize,
    is_numbered: bool,
}

#[derive(Default)]
struct Spec {
    flags: String,
    width: usize,
    precision: Option<usize>,
    kind: char,
    rounds_exactly: bool,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn directive(&mut self) -> Result<(Spec, &'a Value), FormatError> {
        let (mut spec, mut chosen) = (Spec::default(), None);
        while spec.kind == '\0' {
            let c = self.rest.chars().next().ok_or_else(|| FormatError::new("the format ends in a `%`; write `%%`"))?;
            if matches!(c, '1'..='9') {
                let number = self.number()?;
                if self.eat('$') {
                    chosen = Some(self.numbered(number)?)
                } else {
                    spec.width = number
                }
                continue;
            }
            self.eat(c);
            match c {
                ' ' | '#' | '+' | '-' | '0' if spec.width == 0 && spec.precision.is_none() => spec.flags.push(c),
                '<' => chosen = Some(self.named('>')?),
                '{' => (chosen, spec.kind) = (Some(self.named('}')?), 's'),
                '*' => {
                    let width = self.star()?;
                    spec.flags.extend((width < 0).then_some('-'));
                    spec.width = usize::try_from(width.unsigned_abs()).unwrap_or(usize::MAX);
                }
                '.' if self.eat('*') => spec.precision = usize::try_from(self.star()?).ok(),
                '.' => spec.precision = Some(self.number()?),
                _ if "diuxXobBfeEgGaAspc".contains(c) => spec.kind = c,
                _ => return Err(FormatError::new(format!("the format has an unknown directive `%{c}`"))),
            }
        }
        check_size(spec.width.max(spec.precision.unwrap_or(0)))?;
        Ok((spec, chosen.map_or_else(|| self.next_argument(), Ok)?))
    }

    fn number(&mut self) -> Result<usize, FormatError> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        if digits.is_empty() { Ok(0) } else { digits.parse().map_err(FormatError::new) }
    }

    fn star(&mut self) -> Result<i64, FormatError> {
        let number = self.number()?;
        let value = if number > 0 && self.eat('$') { self.numbered(number)? } else { self.next_argument()? };
        value.as_int().ok_or_else(|| FormatError::new("a `*` in the format needs an integer"))
    }

    fn next_argument(&mut self) -> Result<&'a Value, FormatError> {
        self.taken += 1;
        self.argument(self.taken)
    }

    fn numbered(&mut self, number: usize) -> Result<&'a Value, FormatError> {
        self.is_numbered = true;
        self.argument(number)
    }

    fn argument(&self, number: usize) -> Result<&'a Value, FormatError> {
        if self.is_numbered && self.taken > 0 {
            return Err(FormatError::new("the format mixes numbered or named arguments with plain ones"));
        }
        self.arguments.get(number - 1).ok_or_else(|| FormatError::new("too few arguments for the format"))
    }

    fn named(&mut self, end: char) -> Result<&'a Value, FormatError> {
        let (name, rest) =
            self.rest.split_once(end).ok_or_else(|| FormatError::new("a name in the format never ends"))?;
        self.rest = rest;
        let hash = Some(self.numbered(1)?).filter(|_| self.arguments.len() == 1);
        let found =
            hash.and_then(|hash| hash.get(name).or_else(|| hash.as_hash()?.get(&Value::rich(Symbol(name.into())))));
        found.ok_or_else(|| FormatError::new(format!("the format needs one hash with the key `{name}`")))
    }
}

impl Spec {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value) -> Result<String, FormatError> {
        let mismatch = || FormatError::new(format!("`%{}` cannot format this {}", self.kind, value.type_name()));
        let truncated = |text: &str| text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        let text = match self.kind {
            's' => truncated(&to_s(value)),
            'p' => truncated(&inspect(value)),
            'c' => character(value).ok_or_else(mismatch)?.to_string(),
            'f' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => self.float(value).ok_or_else(mismatch)?,
            _ => self.integer(integer(value).ok_or_else(mismatch)?),
        };
        let padding = " ".repeat(self.width.saturating_sub(text.chars().count()));
        Ok(if self.has('-') { text + &padding } else { padding + &text })
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let asked = ["+", " "].into_iter().find(|sign| self.flags.contains(sign));
        if is_negative { "-" } else { asked.unwrap_or("") }
    }

    /// The width that the flag `0` asks to be filled.
    fn zero_width(&self) -> usize {
        if self.has('0') && !self.has('-') { self.width } else { 0 }
    }

    fn cased(&self, text: String) -> String {
        if self.kind.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn integer(&self, value: i128) -> String {
        let (radix, prefix) = match self.kind {
            'x' | 'X' => (16, "0x"),
            'o' => (8, "0"),
            'b' | 'B' => (2, "0b"),
            _ => (10, ""),
        };
        // With no sign asked for, a negative number is shown in two's complement: `..f01`.
        let is_complement = value < 0 && radix != 10 && self.sign(false).is_empty();
        let (sign, dots, fill, digits) = if is_complement {
            let highest = int_to_s(radix - 1, radix);
            let all = int_to_s((1 << 120) + value, radix);
            ("", "..", highest.clone(), format!("{highest}{}", all.trim_start_matches(&highest)))
        } else {
            let is_blank = value == 0 && self.precision == Some(0) && !(self.has('#') && radix == 8);
            let digits = if is_blank { String::new() } else { int_to_s(value.abs(), radix) };
            (self.sign(value < 0), "", "0".to_owned(), digits)
        };
        let starts_with_zero =
            radix == 8 && (is_complement || self.precision.is_some_and(|least| least > digits.len()));
        let prefix = if self.has('#') && value != 0 && !starts_with_zero { prefix } else { "" };
        let least = self.precision.unwrap_or(self.zero_width().saturating_sub(sign.len() + prefix.len()));
        let fill = fill.repeat(least.saturating_sub(digits.len() + dots.len()));
        self.cased([sign, prefix, dots, &fill, &digits].concat())
    }

    fn float(&self, value: &Value) -> Option<String> {
        let number = match value {
            Value::Int(number) => *number as f64,
            Value::Float(number) => *number,
            other => parse_float(other.as_str()?)?,
        };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            return Some([sign, if number.is_nan() { "NaN" } else { "Inf" }].concat());
        }
        let precision = Some(self.precision.unwrap_or(6)).filter(|&digits| digits <= FLOAT_PRECISION_LIMIT)?;
        let kind = self.kind.to_ascii_lowercase();
        let number = match kind {
            _ if self.rounds_exactly => number,
            'f' => half_to_even(number.abs(), |exponent| exponent + 1 + precision as i32),
            'e' => half_to_even(number.abs(), |_| precision as i32 + 1),
            'g' => half_to_even(number.abs(), |_| precision.max(1) as i32),
            _ => number,
        };
        let (prefix, digits) = match (kind, value) {
            ('f', Value::Int(whole)) if precision == 0 => ("", whole.unsigned_abs().to_string()),
            ('f', Value::Int(whole)) => ("", format!("{}.{}", whole.unsigned_abs(), "0".repeat(precision))),
            ('f', _) => ("", self.pointed(format!("{:.precision$}", number.abs()))),
            ('e', _) => {
                let (digits, exponent) = scientific(format!("{:.precision$e}", number.abs()));
                ("", format!("{}e{exponent:+03}", self.pointed(digits)))
            }
            ('g', _) => ("", self.general(number.abs(), precision.max(1))),
            _ => ("0x", self.hexadecimal(number.abs())),
        };
        let zeros = "0".repeat(self.zero_width().saturating_sub(sign.len() + prefix.len() + digits.len()));
        Some(self.cased([sign, prefix, &zeros, &digits].concat()))
    }

    /// The flag `#` asks for a decimal point even where no digit follows.
    fn pointed(&self, digits: String) -> String {
        if self.has('#') && !digits.contains('.') { digits + "." } else { digits }
    }

    fn general(&self, number: f64, significant: usize) -> String {
        let trimmed = |digits: String| match digits.contains('.') && !self.has('#') {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => self.pointed(digits),
        };
        let (digits, exponent) = scientific(format!("{number:.*e}", significant - 1));
        match (significant - 1).checked_add_signed(-exponent as isize).filter(|_| exponent >= -4) {
            Some(decimals) => trimmed(format!("{number:.decimals$}")),
            None => format!("{}e{exponent:+03}", trimmed(digits)),
        }
    }

    fn hexadecimal(&self, number: f64) -> String {
        const DIGITS: usize = 13;
        let (number, shift) = if number.is_subnormal() { (number * 2f64.powi(64), 64) } else { (number, 0) };
        let bits = number.to_bits();
        let mut exponent = if bits == 0 { 0 } else { (bits >> 52) as i32 - 1023 - shift };
        let kept = self.precision.unwrap_or(DIGITS).min(DIGITS);
        let mantissa = if bits == 0 { 0 } else { bits & ((1 << 52) - 1) | 1 << 52 };
        let mut rounded = (mantissa as f64 / 16f64.powi((DIGITS - kept) as i32)).round_ties_even() as u64;
        if rounded >> (4 * kept) > 1 {
            (rounded, exponent) = (rounded / 2, exponent + 1);
        }
        let all = format!("{rounded:00$x}", kept + 1);
        let (whole, fraction) = all.split_at(1);
        let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), self.precision.unwrap_or(0));
        let digits = if fraction.is_empty() { self.pointed(whole.to_owned()) } else { format!("{whole}.{fraction}") };
        format!("{digits}p{exponent:+}")
    }
}

fn integer(value: &Value) -> Option<i128> {
    match value {
        Value::Int(number) => Some((*number).into()),
        Value::Float(number) => (number.abs() < 1e35).then_some(*number as i128),
        other => parse_integer(other.as_str()?, None).map(i128::from),
    }
}

fn character(value: &Value) -> Option<char> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => char::from_u32(integer(other)?.try_into().ok()?),
    }
}
