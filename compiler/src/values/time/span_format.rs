//! The formats of a `Timespan`. The largest unit in a format takes all that is above it, as in `36:00` for a day and a half.

use super::strftime::{Directive, WIDEST, leading};
use super::{DAY, HOUR, MINUTE, SECOND, Timespan};
use crate::{Result, bail};

const MILLISECOND: i128 = 1_000_000;

/// A directive, with the plain text ahead of it.
struct Field<'a> {
    prefix: String,
    directive: Directive<'a>,
    unit: i128,
    /// How many of this unit make the next.
    radix: i128,
    usual_width: usize,
    is_total: bool,
}

/// The fields, and the plain text after the last.
fn fields(mut format: &str) -> Result<(Vec<Field<'_>>, String)> {
    let mut fields = Vec::new();
    let mut plain = String::new();
    while let Some((before, rest)) = format.split_once('%') {
        plain.push_str(before);
        let Some((directive, rest)) = Directive::read(rest).filter(|(found, _)| found.width <= Some(WIDEST)) else {
            bail!("the format of this Timespan has a `%` that starts no field");
        };
        format = rest;
        let (unit, radix, usual_width) = match directive.letter {
            'D' => (DAY, i128::MAX, 1),
            'H' => (HOUR, 24, 2),
            'M' => (MINUTE, 60, 2),
            'S' => (SECOND, 60, 2),
            'L' => (MILLISECOND, 1000, 3),
            'N' => {
                let unit = 10_i128.pow(9 - directive.width.unwrap_or(9).min(9) as u32);
                (unit, SECOND / unit, 9)
            }
            '%' => {
                plain.push('%');
                continue;
            }
            other => bail!("a Timespan has no format `%{other}`; it has %D, %H, %M, %S, %L and %N"),
        };
        fields.push(Field { prefix: std::mem::take(&mut plain), directive, unit, radix, usual_width, is_total: false });
    }
    if let Some(largest) = fields.iter_mut().min_by_key(|field| "DHMSLN".find(field.directive.letter)) {
        largest.is_total = true;
    }
    Ok((fields, plain + format))
}

pub(super) fn format(span: Timespan, format: &str) -> Result<String> {
    let (fields, suffix) = fields(format)?;
    let mut out = String::from(if span.0 < 0 { "-" } else { "" });
    for field in fields {
        out += &field.prefix;
        out += &field.write(span.0.abs());
    }
    Ok(out + &suffix)
}

pub(super) fn parse(text: &str, format: &str) -> Result<Option<Timespan>> {
    let (fields, suffix) = fields(format)?;
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let read = fields.iter().try_fold((0_i128, text), |(total, rest), field| {
        let (nanoseconds, rest) = field.read(rest.strip_prefix(&field.prefix)?)?;
        Some((total.checked_add(nanoseconds)?, rest))
    });
    Ok(read.filter(|(_, rest)| *rest == suffix).and_then(|(total, _)| Timespan::new(sign * total)))
}

impl Field<'_> {
    fn is_fraction(&self) -> bool {
        matches!(self.directive.letter, 'L' | 'N')
    }

    fn write(&self, nanoseconds: i128) -> String {
        let mut count = nanoseconds / self.unit % if self.is_total { i128::MAX } else { self.radix };
        if !self.is_fraction() {
            return self.directive.number(count, self.usual_width, '0');
        }
        // Puppet pads a fraction with spaces on its right, and never with zeros on its left.
        let padding = self.directive.padding('0');
        while !self.is_total && padding != Some('0') && count > 0 && count % 10 == 0 {
            count /= 10;
        }
        format!("{count:<width$}", width = padding.map_or(0, |_| self.directive.width.unwrap_or(self.usual_width)))
    }

    fn read<'t>(&self, text: &'t str) -> Option<(i128, &'t str)> {
        let padding = self.directive.padding('0');
        let most = self.directive.width.unwrap_or(if self.is_total { usize::MAX } else { self.usual_width });
        let available = leading(text, |c| c.is_ascii_digit() || (c == ' ' && padding == Some(' '))).0.len();
        if (self.is_fraction() && self.is_total) || (padding.is_some() && self.directive.width > Some(available)) {
            return None;
        }
        let (digits, rest) = text.split_at(available.min(most));
        let digits = digits.trim_start();
        let unit = if self.is_fraction() { 10_i128.pow(9 - digits.len().min(9) as u32) } else { self.unit };
        Some((digits.parse::<i128>().ok()?.checked_mul(unit)?, rest))
    }
}
