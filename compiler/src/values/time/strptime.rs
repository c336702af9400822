//! Reads a `Timestamp` by a format, as Ruby's `strptime` does.

use jiff::civil::Date;
use jiff::tz::Offset;

use super::strftime::{Directive, MONTHS, WEEKDAYS, expansion, leading};
use super::{DAY, HOUR, MINUTE, SECOND, Timestamp, zone};

/// `None` if the text does not fit, or if it names a zone although `offset` is given.
pub(super) fn parse(text: &str, format: &str, offset: Option<Offset>) -> Option<Timestamp> {
    let mut reader = Reader { rest: text, month: 1, day: 1, offset, ..Reader::default() };
    reader.read(format)?;
    // Days past the end of a month run on into the next.
    let first = Date::new(reader.year?.try_into().ok()?, reader.month.try_into().ok()?, 1).ok()?;
    let days = i128::from(first.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24) + reader.day - 1;
    let hour = reader.afternoon.map_or(reader.hour, |afternoon| reader.hour % 12 + 12 * i128::from(afternoon));
    let seconds = reader.second - i128::from(reader.offset.map_or(0, Offset::seconds));
    Timestamp::new(days * DAY + hour * HOUR + reader.minute * MINUTE + seconds * SECOND + reader.nanosecond)
        .filter(|_| reader.rest.is_empty())
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: Option<i128>,
    month: i128,
    day: i128,
    hour: i128,
    afternoon: Option<bool>,
    minute: i128,
    second: i128,
    nanosecond: i128,
    offset: Option<Offset>,
}

impl Reader<'_> {
    fn read(&mut self, mut format: &str) -> Option<()> {
        while let Some(next) = format.chars().next() {
            format = format.strip_prefix(next)?;
            match next {
                '%' => {
                    let (directive, rest) = Directive::read(format)?;
                    format = rest;
                    self.field(directive.letter, is_followed_by_number(rest))?;
                }
                _ if next.is_ascii_whitespace() => self.rest = self.rest.trim_ascii_start(),
                _ => self.rest = self.rest.strip_prefix(next)?,
            }
        }
        Some(())
    }

    fn field(&mut self, letter: char, is_crowded: bool) -> Option<()> {
        let at_most = |digits: usize| if is_crowded { digits } else { 18 };
        match letter {
            'Y' => self.year = Some(self.number(at_most(4), 0..=9999)?),
            'y' => self.year = Some(self.number(2, 0..=99).map(|year| year + if year < 69 { 2000 } else { 1900 })?),
            'm' => self.month = self.number(2, 1..=12)?,
            'B' | 'b' | 'h' => self.month = self.name(&MONTHS)? + 1,
            'd' | 'e' => self.day = self.spaced(1..=31)?,
            'H' | 'k' => self.hour = self.spaced(0..=24)?,
            'I' | 'l' => self.hour = self.spaced(1..=12)?,
            'M' => self.minute = self.number(2, 0..=59)?,
            'S' => self.second = self.number(2, 0..=60)?,
            'p' | 'P' => self.afternoon = Some(self.name(&["am", "pm"])? == 1),
            'L' | 'N' => {
                let digits = self.digits(at_most(if letter == 'L' { 3 } else { 9 }))?;
                self.nanosecond = format!("{digits:0<9.9}").parse().ok()?;
            }
            'z' | 'Z' if self.offset.is_none() => {
                let (name, rest) = leading(self.rest, |c| c.is_ascii_alphanumeric() || "+-:".contains(c));
                (self.offset, self.rest) = (Some(zone::parse(name)?), rest);
            }
            // Puppet reads these, and then makes no use of them.
            'A' | 'a' => {
                self.name(&WEEKDAYS)?;
            }
            'j' => {
                self.number(3, 1..=366)?;
            }
            'U' | 'W' | 'V' | 'u' | 'w' => {
                self.number(2, 0..=53)?;
            }
            '%' => self.rest = self.rest.strip_prefix('%')?,
            _ => self.read(expansion(letter)?)?,
        }
        Some(())
    }

    fn digits(&mut self, most: usize) -> Option<&str> {
        let count = leading(self.rest, |c| c.is_ascii_digit()).0.len().min(most);
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        (count > 0).then_some(digits)
    }

    fn number(&mut self, most: usize, range: std::ops::RangeInclusive<i128>) -> Option<i128> {
        self.digits(most)?.parse().ok().filter(|number| range.contains(number))
    }

    fn spaced(&mut self, range: std::ops::RangeInclusive<i128>) -> Option<i128> {
        self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest);
        self.number(2, range)
    }

    /// The position of a name that is written in full or by its first three letters.
    fn name(&mut self, names: &[&str]) -> Option<i128> {
        let mut spellings =
            (0..).zip(names).flat_map(|(index, name)| [(index, *name), (index, name.get(..3).unwrap_or(name))]);
        spellings.find_map(|(index, name)| {
            let (start, rest) = self.rest.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name).then(|| {
                self.rest = rest;
                index
            })
        })
    }
}

fn is_followed_by_number(format: &str) -> bool {
    match format.strip_prefix('%').and_then(Directive::read) {
        Some((directive, _)) => "CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy".contains(directive.letter),
        None => format.starts_with(|c: char| c.is_ascii_digit()),
    }
}
