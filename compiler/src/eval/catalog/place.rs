//! Where an attribute was set. A [`Location`] would say the same, but its count of references is one that all threads
//! share, and a compile sets tens of thousands of attributes.

use std::num::NonZeroU32;
use std::sync::Arc;

use super::{Builder, Parameter};
use crate::Error;
use crate::eval::Evaluator;
use crate::source::{Location, Span};

#[derive(Clone, Copy)]
pub struct Place {
    /// Counted from 1 among the builder's sources.
    source: NonZeroU32,
    span: Span,
}

impl Evaluator {
    /// A place in the running code.
    #[inline]
    pub(super) fn place(&mut self, span: Span) -> Option<Place> {
        let sources = &mut self.catalog.sources;
        if sources.last().is_none_or(|last| !Arc::ptr_eq(last, &self.source)) {
            sources.push(Arc::clone(&self.source));
        }
        Some(Place { source: NonZeroU32::new(sources.len().try_into().ok()?)?, span })
    }

    pub(super) fn call_place(&mut self) -> Option<Place> {
        self.place(self.call_span)
    }
}

impl Builder {
    pub(super) fn location_of(&self, parameter: &Parameter) -> Option<Location> {
        self.locate(parameter.place)
    }

    /// Blames an attribute for an error that names no place yet.
    pub(super) fn blame_place(&self, place: Option<Place>, error: Error) -> Error {
        error.maybe_at(self.locate(place).as_ref())
    }

    fn locate(&self, place: Option<Place>) -> Option<Location> {
        let Place { source, span } = place?;
        Some(self.sources.get(source.get() as usize - 1)?.at(span))
    }
}
