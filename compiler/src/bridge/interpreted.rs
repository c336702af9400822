//! Ruby that runs in process where that is exact, and otherwise in a worker.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use kukla_ruby::interpreter::{Failure, Fault};

use super::{Guard, from_host};
use crate::Error;
use crate::error::Jump;
use crate::issue::Issue;
use crate::source::{Location, Source, Span};

/// Code that has needed Ruby this often, and has never done without, is not tried again.
const MOST_VAIN_ATTEMPTS: usize = 8;

/// What is known of the interpreter's attempts at one piece of Ruby.
pub struct Attempts {
    pub source: Arc<Source>,
    /// Once this is set, it goes to Ruby directly.
    late_refusal: OnceLock<Refusal>,
    has_succeeded: AtomicBool,
    refusals: AtomicUsize,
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

/// Makes the compile start again. What asks for that must have made sure that it will not ask again.
pub fn restart() -> Error {
    Error::jump(Jump::Restart, "this code needs Ruby")
}

impl Attempts {
    pub fn new(source: Arc<Source>) -> Self {
        Self { source, late_refusal: OnceLock::new(), has_succeeded: false.into(), refusals: 0.into() }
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
                Ok(result) => {
                    if !self.has_succeeded.load(Relaxed) {
                        self.has_succeeded.store(true, Relaxed);
                    }
                    return Ok(result);
                }
                Err(failure) => failure,
            },
        };
        let location = self.locate(&failure);
        let error = match failure.fault {
            Fault::NeedsRuby(_) if failure.had_effects => {
                self.give_up_for(self.refusal(&failure));
                restart()
            }
            Fault::NeedsRuby(_) => {
                let is_vain =
                    !self.has_succeeded.load(Relaxed) && self.refusals.fetch_add(1, Relaxed) + 1 >= MOST_VAIN_ATTEMPTS;
                if failure.is_final || is_vain {
                    self.give_up_for(self.refusal(&failure));
                }
                return Err(Stopped::NeedsRuby(self.refusal(&failure)));
            }
            Fault::Raised { message, is_exact } => {
                let error = Error::new(&message).because(is_exact.then_some(Issue::Said(message)));
                match failure.inner {
                    Some(place) => error.note(format!("raised in {place}")),
                    None => error,
                }
            }
            Fault::Host(error) => from_host(error),
        };
        Err(Stopped::Failed(error, location))
    }

    /// From now on it goes to Ruby.
    pub fn give_up(&self, feature: impl FnOnce() -> String) {
        self.give_up_for(Refusal { feature: feature(), location: self.source.at(Span::default()) });
    }

    pub fn give_up_for(&self, refusal: Refusal) {
        self.late_refusal.get_or_init(|| refusal);
    }

    pub fn has_given_up(&self) -> bool {
        self.late_refusal.get().is_some()
    }

    fn refusal(&self, failure: &Failure) -> Refusal {
        let inner = failure.inner.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
        Refusal { feature: format!("{}{inner}", failure.fault), location: self.locate(failure) }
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
