//! Ruby that runs in process where that is exact, and otherwise in a worker.

use std::sync::{Arc, OnceLock};

use kukla_ruby::interpreter::{Failure, Fault};

use super::{Guard, from_host};
use crate::Error;
use crate::error::Jump;
use crate::source::{Location, Source, Span};

/// What is known of the interpreter's attempts at one piece of Ruby.
pub struct Attempts {
    pub source: Arc<Source>,
    /// Set once it has needed Ruby after it had had effects. From then on it goes there directly.
    late_refusal: OnceLock<Refusal>,
}

/// What needs Ruby, and where.
#[derive(Clone)]
pub struct Refusal {
    feature: String,
    location: Location,
}

/// Why the interpreter gave no result.
pub enum Stopped {
    NeedsRuby(Refusal),
    /// With the place in the Ruby code.
    Failed(Error, Location),
}

impl Attempts {
    pub fn new(source: Arc<Source>) -> Self {
        Self { source, late_refusal: OnceLock::new() }
    }

    pub fn run<T, R>(
        &self,
        wants_worker: bool,
        parsed: &Result<T, Failure>,
        run: impl FnOnce(&T) -> Result<R, Failure>,
    ) -> Result<R, Stopped> {
        if wants_worker {
            let location = self.source.at(Span::default());
            return Err(Stopped::NeedsRuby(Refusal { feature: Guard::REASON.into(), location }));
        }
        let failure = match (parsed, self.late_refusal.get()) {
            (Err(failure), _) => return Err(Stopped::NeedsRuby(self.refusal(failure))),
            (_, Some(refusal)) => return Err(Stopped::NeedsRuby(refusal.clone())),
            (Ok(code), None) => match run(code) {
                Ok(result) => return Ok(result),
                Err(failure) => failure,
            },
        };
        let location = self.locate(&failure);
        let error = match failure.fault {
            Fault::NeedsRuby(feature) if failure.had_effects => {
                self.late_refusal.get_or_init(|| Refusal { feature, location: location.clone() });
                Error::jump(Jump::Restart, "this code needs Ruby")
            }
            Fault::NeedsRuby(feature) => return Err(Stopped::NeedsRuby(Refusal { feature, location })),
            Fault::Raised(message) => Error::new(message),
            Fault::Host(error) => from_host(error),
        };
        Err(Stopped::Failed(error, location))
    }

    /// From now on it goes to Ruby.
    pub fn give_up(&self, feature: impl FnOnce() -> String) {
        self.late_refusal.get_or_init(|| Refusal { feature: feature(), location: self.source.at(Span::default()) });
    }

    pub fn has_given_up(&self) -> bool {
        self.late_refusal.get().is_some()
    }

    fn refusal(&self, failure: &Failure) -> Refusal {
        Refusal { feature: failure.fault.to_string(), location: self.locate(failure) }
    }

    fn locate(&self, failure: &Failure) -> Location {
        self.source.at(Span::new(failure.offset, failure.offset))
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {} has {}", self.location.line(), self.feature)
    }
}
