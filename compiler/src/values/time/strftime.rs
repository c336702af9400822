//! Ruby's `Time#strftime`. Other implementations differ from it in flags, widths and several directives.

use jiff::ZonedDateTime;
use jiff::tz::{Offset, TimeZone};

use crate::{Result, bail};

/// The widest that one field may be padded.
pub(super) const WIDEST: usize = 1024;

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// One `%` directive of a time format.
pub(super) struct Directive<'a> {
    pub flags: &'a str,
    pub width: Option<usize>,
    colons: usize,
    pub letter: char,
}

impl<'a> Directive<'a> {
    /// Reads what follows a `%`, and gives the rest of the format too.
    pub fn read(format: &'a str) -> Option<(Self, &'a str)> {
        let (flags, rest) = leading(format, |c| "-_0^#".contains(c));
        let (width, rest) = leading(rest, |c| c.is_ascii_digit());
        let (colons, rest) = leading(rest, |c| c == ':');
        let mut rest = rest.chars();
        Some((Self { flags, width: width.parse().ok(), colons: colons.len(), letter: rest.next()? }, rest.as_str()))
    }

    /// `None` for no padding.
    pub fn padding(&self, usual: char) -> Option<char> {
        match self.flags.chars().rfind(|flag| "_0".contains(*flag)) {
            _ if self.flags.contains('-') => None,
            Some('_') => Some(' '),
            flag => flag.or(Some(usual)),
        }
    }

    pub fn number(&self, value: impl Into<i128>, usual_width: usize, usual_padding: char) -> String {
        let value = value.into();
        let width = self.width.unwrap_or(usual_width);
        match self.padding(usual_padding) {
            Some('0') => format!("{value:0width$}"),
            Some(_) => format!("{value:width$}"),
            None => value.to_string(),
        }
    }

    fn text(&self, text: &str) -> String {
        let text = match self.flags {
            flags if flags.contains('#') && matches!(self.letter, 'p' | 'Z') => text.to_lowercase(),
            flags if flags.contains(['^', '#']) => text.to_uppercase(),
            _ => text.to_owned(),
        };
        let missing = self.width.unwrap_or(0).saturating_sub(text.len());
        self.padding(' ').map(|padding| padding.to_string().repeat(missing)).unwrap_or_default() + &text
    }
}

pub(super) fn leading(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

/// The format that a directive is short for.
pub(super) fn expansion(letter: char) -> Option<&'static str> {
    Some(match letter {
        'c' => "%a %b %e %H:%M:%S %Y",
        'D' | 'x' => "%m/%d/%y",
        'F' => "%Y-%m-%d",
        'T' | 'X' => "%H:%M:%S",
        'R' => "%H:%M",
        'r' => "%I:%M:%S %p",
        'v' => "%e-%^b-%Y",
        'n' => "\n",
        't' => "\t",
        _ => return None,
    })
}

/// With no offset the time is in UTC, which is also the only zone that has a name.
pub(super) fn format(time: jiff::Timestamp, format: &str, offset: Option<Offset>) -> Result<String> {
    let time = time.to_zoned_datetime(TimeZone::fixed(offset.unwrap_or(Offset::UTC)));
    write(&time, if offset.is_some() { "" } else { "UTC" }, format)
}

fn write(time: &ZonedDateTime, zone: &str, mut format: &str) -> Result<String> {
    let mut out = String::new();
    while let Some((plain, rest)) = format.split_once('%') {
        out.push_str(plain);
        let written = match Directive::read(rest) {
            Some((directive, _)) if directive.width > Some(WIDEST) => bail!("a field is wider than {WIDEST}"),
            Some((directive, rest)) => match expansion(directive.letter) {
                Some(longer) => Some((directive.text(&write(time, zone, longer)?), rest)),
                None => field(time, zone, &directive).map(|text| (text, rest)),
            },
            None => None,
        };
        let (text, rest) = written.unwrap_or_else(|| ("%".into(), rest));
        out.push_str(&text);
        format = rest;
    }
    Ok(out + format)
}

fn field(time: &ZonedDateTime, zone: &str, directive: &Directive) -> Option<String> {
    let weekday = time.weekday().to_sunday_zero_offset();
    let month_name = MONTHS.get(usize::try_from(time.month() - 1).ok()?)?;
    let weekday_name = WEEKDAYS.get(usize::try_from(weekday).ok()?)?;
    let week = |days_into_week: i8| (time.day_of_year() + 6 - i16::from(days_into_week)) / 7;
    let iso = time.date().iso_week_date();
    let two = |value: i16| directive.number(value, 2, '0');
    let twelve_hour = (time.hour() + 11) % 12 + 1;
    Some(match directive.letter {
        'z' => offset(time.offset().seconds(), directive),
        _ if directive.colons > 0 => return None,
        'Y' => directive.number(time.year(), 4 + usize::from(time.year() < 0), '0'),
        'G' => directive.number(iso.year(), 4, '0'),
        'C' => two(time.year().div_euclid(100)),
        'y' => two(time.year().rem_euclid(100)),
        'g' => two(iso.year().rem_euclid(100)),
        'm' => two(time.month().into()),
        'd' => two(time.day().into()),
        'H' => two(time.hour().into()),
        'I' => two(twelve_hour.into()),
        'M' => two(time.minute().into()),
        'S' => two(time.second().into()),
        'U' => two(week(weekday)),
        'W' => two(week(time.weekday().to_monday_zero_offset())),
        'V' => two(iso.week().into()),
        'e' => directive.number(time.day(), 2, ' '),
        'k' => directive.number(time.hour(), 2, ' '),
        'l' => directive.number(twelve_hour, 2, ' '),
        'j' => directive.number(time.day_of_year(), 3, '0'),
        'u' => directive.number(time.weekday().to_monday_one_offset(), 1, '0'),
        'w' => directive.number(weekday, 1, '0'),
        's' => directive.number(time.timestamp().as_nanosecond().div_euclid(super::SECOND), 1, '0'),
        'L' | 'N' => {
            let digits = directive.width.unwrap_or(if directive.letter == 'L' { 3 } else { 9 });
            format!("{:0<digits$.digits$}", format!("{:09}", time.subsec_nanosecond()))
        }
        'B' => directive.text(month_name),
        'b' | 'h' => directive.text(month_name.get(..3)?),
        'A' => directive.text(weekday_name),
        'a' => directive.text(weekday_name.get(..3)?),
        'p' => directive.text(if time.hour() < 12 { "AM" } else { "PM" }),
        'P' => directive.text(if time.hour() < 12 { "am" } else { "pm" }),
        'Z' => directive.text(zone),
        '%' => directive.text("%"),
        _ => return None,
    })
}

fn offset(seconds: i32, directive: &Directive) -> String {
    let sign = if seconds < 0 { '-' } else { '+' };
    let seconds = seconds.abs();
    let hours = seconds / 3600;
    let minutes = seconds / 60 % 60;
    let rest = match directive.colons {
        0 => format!("{minutes:02}"),
        1 => format!(":{minutes:02}"),
        _ => format!(":{minutes:02}:{:02}", seconds % 60),
    };
    let width = directive.width.unwrap_or(0).saturating_sub(rest.len() + 1).max(2);
    format!("{sign}{hours:0width$}{rest}")
}
