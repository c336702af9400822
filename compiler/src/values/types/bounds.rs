//! The ranges that numbers, times and sizes are held to.

use crate::{Result, bail};

/// Both ends are included. A missing end is unlimited.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds<T> {
    pub from: Option<T>,
    pub to: Option<T>,
}

/// The length of a string or a collection. Only a size that was never given lacks a lower end.
pub type Size = Bounds<i64>;

impl<T: Copy + PartialOrd> Bounds<T> {
    pub const OPEN: Self = Self { from: None, to: None };

    pub fn new(from: Option<T>, to: Option<T>) -> Result<Self> {
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            bail!("the range of this type ends before it starts");
        }
        Ok(Self { from, to })
    }

    pub const fn exactly(value: T) -> Self {
        Self { from: Some(value), to: Some(value) }
    }

    pub fn is_open(&self) -> bool {
        self.from.is_none() && self.to.is_none()
    }

    pub fn contains(&self, value: T) -> bool {
        self.from.is_none_or(|from| from <= value) && self.to.is_none_or(|to| value <= to)
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.from.is_none_or(|from| other.from.is_some_and(|other| from <= other))
            && self.to.is_none_or(|to| other.to.is_some_and(|other| other <= to))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let before = |a: &Self, b: &Self| a.to.zip(b.from).is_some_and(|(end, start)| end < start);
        !before(self, other) && !before(other, self)
    }

    /// The smallest range that covers both.
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            from: self.from.zip(other.from).map(|(a, b)| if a <= b { a } else { b }),
            to: self.to.zip(other.to).map(|(a, b)| if a >= b { a } else { b }),
        }
    }
}

impl Size {
    pub const EMPTY: Self = Self::exactly(0);

    pub fn of(length: usize) -> Self {
        Self::exactly(i64::try_from(length).unwrap_or(i64::MAX))
    }

    /// The same range without its negative part.
    pub fn non_negative(self) -> Self {
        Self { from: Some(self.from.unwrap_or(0).max(0)), to: self.to.map(|to| to.max(0)) }
    }

    pub fn allows(&self, length: usize) -> bool {
        self.contains(i64::try_from(length).unwrap_or(i64::MAX))
    }

    pub fn allows_all(&self, other: &Self) -> bool {
        self.covers(&other.non_negative())
    }
}
