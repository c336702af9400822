//! `SemVer` values.

use std::cmp::Ordering;
use std::fmt;

use kukla_model::Str;

use crate::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub numbers: [u64; 3],
    pub prerelease: Option<Str>,
    pub build: Option<Str>,
}

rich_as_text!(Version, "SemVer");

impl Version {
    pub fn parse(text: &str) -> Result<Self> {
        match Self::parse_partial(text) {
            Some((version, 3)) => Ok(version),
            _ => Err(Error::new(format!("'{text}' is not a semantic version"))),
        }
    }

    /// Also takes `1.2` and `1.x`. Gives the lowest such version, and how many numbers lead the text.
    pub(super) fn parse_partial(text: &str) -> Option<(Self, usize)> {
        let split = |text, at| str::split_once(text, at).map_or((text, None), |(head, tail)| (head, Some(tail)));
        let (text, build) = split(text, '+');
        let (text, prerelease) = split(text, '-');
        let parts: Vec<_> = text.split('.').collect();
        let has_qualifier = prerelease.or(build).is_some();
        let is_valid = (parts.len() == 3 || (parts.len() < 3 && !has_qualifier))
            && prerelease.iter().chain(&build).flat_map(|qualifier| qualifier.split('.')).all(is_identifier)
            && !prerelease.iter().flat_map(|qualifier| qualifier.split('.')).chain(parts.clone()).any(is_padded);
        let given = parts.iter().take_while(|part| !matches!(**part, "x" | "X" | "*")).count();
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(parts).filter(|(_, part)| !matches!(*part, "x" | "X" | "*")) {
            *number = part.parse().ok()?;
        }
        is_valid
            .then(|| (Self { numbers, prerelease: prerelease.map(Into::into), build: build.map(Into::into) }, given))
    }

    /// The order of releases, in which the build plays no part.
    pub fn precedence(&self, other: &Self) -> Ordering {
        fn identifiers(prerelease: &str) -> impl Iterator<Item = Result<u128, &str>> {
            prerelease.split('.').map(|part| part.parse().or(Err(part)))
        }
        self.numbers.cmp(&other.numbers).then_with(|| match (&self.prerelease, &other.prerelease) {
            (Some(a), Some(b)) => identifiers(a).cmp(identifiers(b)),
            (a, b) => a.is_none().cmp(&b.is_none()),
        })
    }

    /// The first release in which the number at `place` is higher.
    pub(super) fn next(&self, place: usize) -> Self {
        let numbers = std::array::from_fn(|index| match index.cmp(&place) {
            Ordering::Less => self.numbers[index],
            Ordering::Equal => self.numbers[index].saturating_add(1),
            Ordering::Greater => 0,
        });
        Self { numbers, ..Self::default() }
    }
}

fn is_identifier(part: &str) -> bool {
    !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn is_padded(part: &str) -> bool {
    part.len() > 1 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit())
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        if let Some(prerelease) = &self.prerelease {
            write!(f, "-{prerelease}")?;
        }
        if let Some(build) = &self.build {
            write!(f, "+{build}")?;
        }
        Ok(())
    }
}
