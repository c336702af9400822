//! `Timestamp` and `Timespan` values, both counted in nanoseconds.

mod span_format;
mod strftime;
mod strptime;
mod zone;

use std::fmt;

use kukla_model::Value;

use crate::{Error, Result, bail};

const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;

/// A moment in the years -9999 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(jiff::Timestamp);

/// A length of time whose seconds fit an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timespan(i128);

// As a hash key, and to `unique`, a time in Puppet is the same only as itself.
rich_as_text!(Timestamp, "Timestamp", std::ptr::eq);
rich_as_text!(Timespan, "Timespan", std::ptr::eq);

impl Timestamp {
    const ZONED_FORMATS: [&str; 5] = ["%FT%T.%N %Z", "%FT%T %Z", "%F %T.%N %Z", "%F %T %Z", "%F %Z"];
    const PLAIN_FORMATS: [&str; 5] = ["%FT%T.%N", "%FT%T", "%F %T.%N", "%F %T", "%F"];

    pub fn new(nanoseconds: i128) -> Option<Self> {
        let seconds = i64::try_from(nanoseconds.div_euclid(SECOND)).ok()?;
        jiff::Timestamp::new(seconds, i32::try_from(nanoseconds.rem_euclid(SECOND)).ok()?).ok().map(Self)
    }

    pub fn now() -> Self {
        Self(jiff::Timestamp::now())
    }

    pub fn nanoseconds(self) -> i128 {
        self.0.as_nanosecond()
    }

    /// Reads the text by the first format that fits. `formats` is one, several, or undef for the usual ones.
    pub fn parse(text: &str, formats: &Value, zone: Option<&str>) -> Result<Self> {
        let offset = zone.map(zone::offset).transpose()?;
        let formats = formats_or(formats, &[Self::ZONED_FORMATS, Self::PLAIN_FORMATS].concat());
        let found = formats.iter().find_map(|format| strptime::parse(text, format, offset));
        found.ok_or_else(|| unreadable(text, &formats))
    }

    /// From seconds, text, or a hash with `string`, `format` and `timezone`.
    pub fn from_bound(value: &Value) -> Result<Option<Self>> {
        match value.get("string").unwrap_or(value) {
            Value::String(text) => {
                let zone = value.get("timezone").and_then(Value::as_str);
                Self::parse(text, value.get("format").unwrap_or(&Value::Undef), zone).map(Some)
            }
            other => Ok(other.as_rich().copied().or_else(|| Self::new(Timespan::from_seconds(other)?.0))),
        }
    }

    pub fn format(self, format: &str, zone: Option<&str>) -> Result<String> {
        strftime::format(self.0, format, zone.filter(|zone| !zone.is_empty()).map(zone::offset).transpose()?)
    }
}

impl Timespan {
    const FORMATS: [&str; 8] =
        ["%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N", "%S.%-N", "%D-%H:%M:%S", "%H:%M:%S", "%D-%H:%M", "%S"];
    pub const FIELDS: [(&str, i128); 7] = [
        ("days", DAY),
        ("hours", HOUR),
        ("minutes", MINUTE),
        ("seconds", SECOND),
        ("milliseconds", 1_000_000),
        ("microseconds", 1_000),
        ("nanoseconds", 1),
    ];

    pub fn new(nanoseconds: i128) -> Option<Self> {
        i64::try_from(nanoseconds / SECOND).is_ok().then_some(Self(nanoseconds))
    }

    pub fn from_seconds(seconds: &Value) -> Option<Self> {
        match seconds {
            Value::Int(seconds) => Self::new(i128::from(*seconds) * SECOND),
            Value::Float(seconds) => Self::new((seconds * SECOND as f64) as i128),
            _ => None,
        }
    }

    /// A `Timespan` itself, or the time from 1970 to a `Timestamp`.
    pub fn within(value: &Value) -> Option<Self> {
        value.as_rich().copied().or_else(|| Some(Self(value.as_rich::<Timestamp>()?.nanoseconds())))
    }

    pub fn nanoseconds(self) -> i128 {
        self.0
    }

    pub fn whole_seconds(self) -> i128 {
        self.0.div_euclid(SECOND)
    }

    pub fn seconds(self) -> f64 {
        format!("{}e-9", self.0).parse().unwrap_or_default()
    }

    pub fn parse(text: &str, formats: &Value) -> Result<Self> {
        let formats = formats_or(formats, &Self::FORMATS);
        let mut attempts = formats.iter().map(|format| span_format::parse(text, format));
        attempts.find_map(Result::transpose).unwrap_or_else(|| Err(unreadable(text, &formats)))
    }

    /// From seconds, text, a hash with `string` and `format`, or a hash of days, hours and so on.
    pub fn from_bound(value: &Value) -> Result<Option<Self>> {
        match value.get("string").unwrap_or(value) {
            Value::String(text) => Self::parse(text, value.get("format").unwrap_or(&Value::Undef)).map(Some),
            Value::Hash(_) => {
                let field = |(name, unit): (&str, i128)| Some(i128::from(value.get(name)?.as_int()?) * unit);
                let total: i128 = Self::FIELDS.into_iter().filter_map(field).sum();
                match Self::new(if value.get("negative").is_some_and(Value::is_truthy) { -total } else { total }) {
                    None => bail!("this Timespan is too long"),
                    span => Ok(span),
                }
            }
            other => Ok(other.as_rich().copied().or_else(|| Self::from_seconds(other))),
        }
    }

    pub fn format(self, format: &str) -> Result<String> {
        span_format::format(self, format)
    }
}

fn formats_or<'a>(given: &'a Value, usual: &[&'a str]) -> Vec<&'a str> {
    if matches!(given, Value::Undef | Value::Default) {
        usual.to_vec()
    } else {
        given.flattened().filter_map(Value::as_str).collect()
    }
}

fn unreadable(text: &str, formats: &[&str]) -> Error {
    Error::new(format!("cannot read '{text}' as a time")).note(format!("tried the formats {}", formats.join(", ")))
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format(Self::ZONED_FORMATS[0], None).unwrap_or_default())
    }
}

impl fmt::Display for Timespan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format(Self::FORMATS[0]).unwrap_or_default())
    }
}
