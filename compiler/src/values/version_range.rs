//! `SemVerRange` values, in the notation of npm: alternatives joined by `||`, each a list of comparisons.

use std::fmt;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use kukla_model::Str;

use super::Version;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct VersionRange {
    text: Str,
    alternatives: Vec<Interval>,
}

rich_as_text!(VersionRange, "SemVerRange");

#[derive(Clone, Debug, PartialEq)]
struct Interval {
    lower: Bound<Version>,
    upper: Bound<Version>,
}

const OPERATOR_CHARACTERS: [char; 5] = ['<', '>', '=', '~', '^'];

impl VersionRange {
    pub fn parse(text: &str) -> Result<Self> {
        let alternatives = text.split("||").map(Interval::parse).collect::<Option<_>>();
        let alternatives = alternatives.ok_or_else(|| Error::new(format!("'{text}' is not a range of versions")))?;
        Ok(Self { text: text.into(), alternatives })
    }

    pub fn between(lower: Option<&Version>, upper: Bound<&Version>) -> Self {
        let lowest = lower.cloned().unwrap_or_default();
        // Puppet prints the two ends of such a range the wrong way round.
        let text = match upper {
            Included(upper) => format!("{upper} - {lowest}"),
            Excluded(upper) => format!(">={upper} <{lowest}"),
            Unbounded => format!("Infinity.0.0 - {lowest}"),
        };
        let lower = lower.cloned().map_or(Unbounded, Included);
        Self { text: text.into(), alternatives: vec![Interval { lower, upper: upper.cloned() }] }
    }

    pub fn exactly(version: &Version) -> Self {
        Self::between(Some(version), Included(version))
    }

    /// Joins the ranges that overlap or touch, in the order in which a `SemVer` type does.
    pub fn merged(mut ranges: Vec<Self>) -> Vec<Self> {
        let mut merged = Vec::new();
        while let Some(mut range) = ranges.pop() {
            ranges.retain(|other| match range.union(other) {
                Some(union) => {
                    range = union;
                    false
                }
                None => true,
            });
            merged.insert(0, range);
        }
        merged
    }

    fn union(&self, other: &Self) -> Option<Self> {
        let ([a], [b]) = (&self.alternatives[..], &other.alternatives[..]) else { return None };
        let overlap = self.includes(&b.start()) || other.includes(&a.start());
        if !overlap && a.upper != Excluded(b.start()) && b.upper != Excluded(a.start()) {
            return None;
        }
        let first = if reaches(&a.lower, &b.lower, -1) { a } else { b };
        let upper = match (&a.upper, &b.upper) {
            // Puppet forgets to leave the end out where the other range reaches further and leaves out its own.
            (Excluded(own), Excluded(further)) if overlap && own.precedence(further).is_lt() => Included(further),
            (own, further) => if reaches(own, further, 1) { own } else { further }.as_ref(),
        };
        Some(Self::between(Some(&first.start()), upper))
    }

    pub fn includes(&self, version: &Version) -> bool {
        let point = Interval { lower: Included(version.clone()), upper: Included(version.clone()) };
        self.alternatives.iter().any(|interval| interval.covers(&point) && interval.admits(version))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.alternatives.iter().all(|inner| self.alternatives.iter().any(|outer| outer.covers(inner)))
    }
}

impl Interval {
    const ALL: Self = Self { lower: Unbounded, upper: Unbounded };

    fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        if let [lower, "-", upper] = words[..] {
            let [lower, upper] = [lower, upper].map(|end| Version::parse_partial(end).map(|(end, _)| Included(end)));
            return Some(Self { lower: lower?, upper: upper? });
        }
        let mut interval = Self::ALL;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (operator, attached) = word.split_at(word.len() - word.trim_start_matches(OPERATOR_CHARACTERS).len());
            let operand = if attached.is_empty() { words.next()? } else { attached };
            let operand = operand.strip_prefix('v').filter(|_| !operator.is_empty()).unwrap_or(operand);
            interval = interval.intersection(Self::comparison(operator, operand)?);
        }
        Some(interval)
    }

    fn comparison(operator: &str, operand: &str) -> Option<Self> {
        let (version, given) = Version::parse_partial(operand)?;
        let after = |place: usize| Excluded(version.next(place));
        let (lower, upper) = match (operator, given) {
            (">=", _) => (Included(version), Unbounded),
            ("<", _) | (">", 0) => (Unbounded, Excluded(version)),
            (">", 3) => (Excluded(version), Unbounded),
            (">", _) => (Included(version.next(given - 1)), Unbounded),
            ("" | "=" | "<=" | "~" | "~>" | "~=" | "^", 0) => (Unbounded, Unbounded),
            ("<=", 3) => (Unbounded, Included(version)),
            ("<=", _) => (Unbounded, after(given - 1)),
            ("" | "=", 3) => (Included(version.clone()), Included(version)),
            ("^", _) if version.numbers[0] > 0 => (Included(version.clone()), after(0)),
            ("" | "=" | "~" | "~>" | "~=" | "^", _) => (Included(version.clone()), after(given.min(2) - 1)),
            _ => return None,
        };
        Some(Self { lower, upper })
    }

    fn start(&self) -> Version {
        match &self.lower {
            Included(version) | Excluded(version) => version.clone(),
            Unbounded => Version::default(),
        }
    }

    fn intersection(self, other: Self) -> Self {
        Self {
            lower: if reaches(&self.lower, &other.lower, -1) { other.lower } else { self.lower },
            upper: if reaches(&self.upper, &other.upper, 1) { other.upper } else { self.upper },
        }
    }

    fn covers(&self, other: &Self) -> bool {
        reaches(&self.lower, &other.lower, -1) && reaches(&self.upper, &other.upper, 1)
    }

    /// A prerelease counts only where an end is a prerelease of the same version.
    fn admits(&self, version: &Version) -> bool {
        let is_sibling = |end: &Bound<Version>| match end {
            Included(end) | Excluded(end) => end.prerelease.is_some() && end.numbers == version.numbers,
            Unbounded => false,
        };
        version.prerelease.is_none() || *self == Self::ALL || is_sibling(&self.lower) || is_sibling(&self.upper)
    }
}

/// Whether `a` goes at least as far as `b`, downwards (-1) or upwards (1).
fn reaches(a: &Bound<Version>, b: &Bound<Version>, direction: i8) -> bool {
    match (a, b) {
        (Unbounded, _) => true,
        (_, Unbounded) => false,
        (Excluded(a), Included(b)) => a.precedence(b) as i8 * direction > 0,
        (Included(a) | Excluded(a), Included(b) | Excluded(b)) => a.precedence(b) as i8 * direction >= 0,
    }
}

impl PartialEq for VersionRange {
    fn eq(&self, other: &Self) -> bool {
        self.alternatives == other.alternatives
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
