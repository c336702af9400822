//! `Gem::Version`, and the constants by which code asks which Ruby it runs on.

use std::cmp::Ordering;

use itertools::{EitherOrBoth, Itertools};
use kukla_model::Str;

use super::{Call, Instance, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

pub struct Version {
    pub text: Str,
    segments: Vec<Segment>,
}

/// A word marks a release that is yet to come, and so is below every number.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Segment {
    Word(Str),
    Number(i64),
}

/// Only a worker knows its own Ruby. These answer the questions on which all the Rubies that kukla runs on agree.
#[derive(Clone, Copy)]
pub enum Vague {
    /// A string that holds a version, which is this one or a later one.
    TextFrom(&'static str),
    VersionFrom(&'static str),
    Platform,
}

pub const CONSTANTS: Rows = &[
    ("RUBY_VERSION", 0, |c| c.give(Instance::Vague(Vague::TextFrom("2.7.0")))),
    ("Psych::VERSION YAML::VERSION", 0, |c| c.give(Instance::Vague(Vague::TextFrom("3.1.0")))),
    ("RUBY_PLATFORM", 0, |c| c.give(Instance::Vague(Vague::Platform))),
];

pub const FUNCTIONS: Rows = &[("Gem::Version.new", 1, |c| match (c.argument(0)?, c.argument(0)?.as_library()) {
    (_, Some(Instance::Vague(Vague::TextFrom(least)))) => c.give(Instance::Vague(Vague::VersionFrom(least))),
    (text @ (Val::Str(_) | Val::Int(_) | Val::Float(_)), _) => {
        c.give(Instance::Version(c.sure(Version::parse(&c.vm.text(text)?))?))
    }
    _ => Err(c.odd()),
})];

pub const VERSION: Rows = &[
    ("version", 0, |c| c.like("to_s")),
    ("prerelease?", 0, |c| c.give(this(c)?.segments.iter().any(Segment::is_word))),
    ("segments", 0, |c| {
        c.give_all(this(c)?.segments.iter().map(|segment| match segment {
            Segment::Word(word) => c.vm.make(word.clone()),
            Segment::Number(number) => Val::Int(*number),
        }))
    }),
];

pub const VAGUE: Rows = &[(">= <", 1, |c| {
    let Some(Instance::Vague(vague)) = c.this.as_library() else { return Err(c.odd()) };
    c.require(vague.least_against(c.argument(0)?).is_some_and(Ordering::is_ge))?;
    c.give(c.method.name == ">=")
})];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Version> {
    if let Some(Instance::Version(version)) = c.this.as_library() { Ok(version) } else { Err(c.odd()) }
}

impl Segment {
    fn is_word(&self) -> bool {
        matches!(self, Self::Word(_))
    }
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let text = text.replace('-', ".pre.");
        let is_part = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !text.split('.').all(is_part) || text.split('.').next()?.parse::<u64>().is_err() {
            return None;
        }
        let mut segments = Vec::new();
        for run in
            text.split('.').flat_map(|part| part.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()))
        {
            let run = str::from_utf8(run).ok()?;
            let is_number = run.starts_with(|first: char| first.is_ascii_digit());
            segments.push(if is_number { Segment::Number(run.parse().ok()?) } else { Segment::Word(run.into()) });
        }
        Some(Self { text: text.into(), segments })
    }

    /// Zeros before the first word do not count.
    fn significant(&self) -> impl Iterator<Item = &Segment> {
        let (numbers, rest) = self.segments.split_at(self.segments.iter().take_while(|it| !it.is_word()).count());
        let kept = numbers.iter().rposition(|number| *number != Segment::Number(0)).map_or(0, |last| last + 1);
        numbers[..kept].iter().chain(rest)
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        let order = |pair: EitherOrBoth<&Segment>| {
            let (own, other) = pair.or(&Segment::Number(0), &Segment::Number(0));
            own.cmp(other)
        };
        let mut orders = self.significant().zip_longest(other.significant()).map(order);
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Vague {
    pub(super) fn class(self) -> Class {
        if let Self::VersionFrom(_) = self { Class::GemVersion } else { Class::String }
    }

    /// How the least that this may be compares with a value.
    fn least_against(self, other: Val<'_>) -> Option<Ordering> {
        match (self, other, other.as_library()) {
            (Self::TextFrom(least), Val::Str(text), _) => Some(least.cmp(&text.get())),
            (Self::VersionFrom(least), _, Some(Instance::Version(other))) => {
                Some(Version::parse(least)?.compare(other))
            }
            _ => None,
        }
    }

    pub(super) fn is_above(self, other: Val<'_>) -> bool {
        self.least_against(other) == Some(Ordering::Greater)
    }

    pub(super) fn equals(self, other: Val<'_>) -> Option<bool> {
        let is_java = matches!((self, other), (Self::Platform, Val::Str(text)) if text.get() == "java");
        (is_java || self.is_above(other)).then_some(false)
    }
}
