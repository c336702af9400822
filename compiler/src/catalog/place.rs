//! Where an attribute was set. A [`Location`] would say the same, but its count of references is one that all threads
//! share, and a compile sets tens of thousands of attributes.

use std::num::NonZeroU32;
use std::sync::Arc;

use super::Builder;
use crate::Error;
use crate::source::{Location, Source, Span};

#[derive(Clone, Copy)]
pub struct Place {
    /// Counted from 1 among the builder's sources.
    source: NonZeroU32,
    span: Span,
}

impl Builder {
    #[inline]
    pub fn place(&mut self, source: &Arc<Source>, span: Span) -> Option<Place> {
        if self.sources.last().is_none_or(|last| !Arc::ptr_eq(last, source)) {
            self.sources.push(Arc::clone(source));
        }
        Some(Place { source: NonZeroU32::new(self.sources.len().try_into().ok()?)?, span })
    }

    /// Blames an attribute for an error that names no place yet.
    pub fn blame_place(&self, place: Option<Place>, error: Error) -> Error {
        error.maybe_at(self.locate(place).as_ref())
    }

    pub(super) fn locate(&self, place: Option<Place>) -> Option<Location> {
        let Place { source, span } = place?;
        Some(self.sources.get(source.get() as usize - 1)?.at(span))
    }
}
