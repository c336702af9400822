//! `schedule`: when, and how often, other resources are applied.

use anyhow::{Context, Result, ensure};
use jiff::civil::Time;
use jiff::{Timestamp, ZonedDateTime};

use super::{Attributes, Inert, Type, attributes};
use crate::transaction::Index;

pub static TYPE: Type = Type {
    name: "Schedule",
    summary: "Limits when and how often the resources that name it are applied.",
    attributes: "period periodmatch range repeat weekday",
    providers: &[],
    prepare: |attributes, _| Ok(Schedule::new(attributes).map(|_| Box::new(Inert))?),
    instances: None,
};

const PERIODS: [&str; 5] = ["hourly", "daily", "weekly", "monthly", "never"];
const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY: i64 = 24 * 3600;

pub struct Schedule {
    ranges: Vec<(Time, Time)>,
    /// Sunday is 0.
    weekdays: Vec<usize>,
    period: Option<&'static str>,
    /// Once in each hour, day or month of the calendar, as opposed to a whole period after the last time.
    by_number: bool,
    repeat: i64,
}

impl Schedule {
    /// A schedule of the catalog, or one of those that every catalog has.
    pub fn named(name: &str, catalog: &Index) -> Result<Self> {
        if let Some(declared) = catalog.get("Schedule", name) {
            return Self::new(Attributes::of(declared));
        }
        let (period, repeat) = if name == "puppet" { ("hourly", 2) } else { (name, 1) };
        ensure!(PERIODS.contains(&period), "there is no schedule `{name}`");
        Self::new(Attributes::of(&attributes::resource(
            "Schedule",
            name,
            [("period", period.into()), ("repeat", repeat.into())],
        )))
    }

    fn new(attributes: Attributes) -> Result<Self> {
        let ranges = attributes
            .list("range")
            .into_iter()
            .map(|text| range(&text).with_context(|| format!("`{text}` is not a range of times")));
        let days = attributes
            .list("weekday")
            .into_iter()
            .map(|text| weekday(&text).with_context(|| format!("`{text}` is not a day of the week")));
        let schedule = Self {
            ranges: ranges.collect::<Result<_>>()?,
            weekdays: days.collect::<Result<_>>()?,
            period: attributes.choice("period", &PERIODS)?,
            by_number: attributes.choice("periodmatch", &["number", "distance"])? == Some("number"),
            repeat: attributes.number::<std::num::NonZeroU32>("repeat")?.map_or(1, |repeat| repeat.get().into()),
        };
        ensure!(schedule.repeat == 1 || !schedule.by_number, "`repeat` must be 1 with `periodmatch => number`");
        Ok(schedule)
    }

    pub fn allows(&self, last_checked: Option<Timestamp>, now: &ZonedDateTime) -> bool {
        self.is_open(now) && self.is_due(last_checked, now)
    }

    /// A range that passes midnight belongs to the day on which it began.
    fn is_open(&self, now: &ZonedDateTime) -> bool {
        let (today, time) = (day_number(now), now.time());
        let on = |day| self.weekdays.is_empty() || self.weekdays.contains(&day);
        let within = |&(start, end): &(Time, Time)| match start < end {
            true => (start..=end).contains(&time) && on(today),
            false if time >= start => on(today),
            false => time <= end && on((today + 6) % 7),
        };
        if self.ranges.is_empty() { on(today) } else { self.ranges.iter().any(within) }
    }

    fn is_due(&self, last_checked: Option<Timestamp>, now: &ZonedDateTime) -> bool {
        let (Some(period), Some(last)) = (self.period, last_checked) else { return self.period != Some("never") };
        let elapsed = now.timestamp().as_second() - last.as_second();
        let last = last.to_zoned_datetime(now.time_zone().clone());
        let (seconds, is_new_period) = match period {
            "hourly" => (3600, last.hour() != now.hour()),
            "daily" => (DAY, last.day() != now.day()),
            "weekly" => (7 * DAY, day_number(&last) > day_number(now) || elapsed > 7 * DAY),
            "monthly" => (30 * DAY, last.month() != now.month()),
            _ => return false,
        };
        if self.by_number { is_new_period } else { elapsed >= seconds / self.repeat }
    }
}

fn day_number(time: &ZonedDateTime) -> usize {
    time.weekday().to_sunday_zero_offset().unsigned_abs().into()
}

/// `2 - 4` or `22:30 - 04:00:30`.
fn range(text: &str) -> Option<(Time, Time)> {
    let time = |text: &str| {
        let parts: Vec<i8> = text.trim().split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let part = |position: usize| parts.get(position).copied().unwrap_or(0);
        Time::new(part(0), part(1), part(2), 0).ok()
    };
    let (start, end) = text.split_once('-')?;
    time(start).zip(time(end))
}

fn weekday(text: &str) -> Option<usize> {
    let by_name = || DAYS.iter().position(|day| text.len() >= 3 && day.starts_with(&text.to_lowercase()));
    text.parse().ok().filter(|&number| number < DAYS.len()).or_else(by_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(parameters: &[(&str, &str)], last: Option<&str>, now: &str) -> bool {
        let resource =
            attributes::resource("Schedule", "x", parameters.iter().map(|&(name, text)| (name, text.into())));
        let time = |text: &str| format!("{text}[UTC]").parse::<ZonedDateTime>().unwrap();
        Schedule::new(Attributes::of(&resource)).unwrap().allows(last.map(|last| time(last).timestamp()), &time(now))
    }

    #[test]
    fn a_range_past_midnight_belongs_to_the_day_on_which_it_began() {
        let saturday_night = [("range", "22 - 4"), ("weekday", "Sat")];
        assert!(allows(&saturday_night, None, "2024-06-01T23:00"));
        assert!(allows(&saturday_night, None, "2024-06-02T03:00"));
        assert!(!allows(&saturday_night, None, "2024-06-01T03:00"));
        assert!(!allows(&saturday_night, None, "2024-06-02T05:00"));
    }

    #[test]
    fn a_period_is_a_distance_or_a_new_number() {
        let (last, now) = (Some("2024-06-01T23:00"), "2024-06-02T12:00");
        assert!(!allows(&[("period", "daily")], last, now));
        assert!(allows(&[("period", "daily"), ("repeat", "2")], last, now));
        assert!(allows(&[("period", "daily"), ("periodmatch", "number")], last, now));
        assert!(!allows(&[("period", "never")], None, now));
    }
}
