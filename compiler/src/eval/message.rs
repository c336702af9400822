//! What a compile says besides its result: warnings, and the output of `notice` and its kin.

use kukla_model::Set;
use kukla_model::settings::Strict;

use super::Evaluator;
use crate::source::{Location, Span};
use crate::{Error, Result};

/// A loop that logs must not fill the memory.
const MAX_MESSAGES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub level: Level,
    pub text: String,
    pub location: Location,
}

#[derive(Default)]
pub struct Log {
    pub messages: Vec<Message>,
    warned: Set<(String, u32)>,
}

impl Message {
    /// Writes the message to the process's log.
    pub fn trace(&self) {
        let Self { text, location, .. } = self;
        let place = if location.source.text.is_empty() { String::new() } else { format!(" ({location})") };
        match self.level {
            Level::Debug | Level::Info => tracing::debug!("{text}{place}"),
            Level::Notice => tracing::info!("{text}{place}"),
            Level::Warning => tracing::warn!("{text}{place}"),
            Level::Error => tracing::error!("{text}{place}"),
        }
    }
}

impl Evaluator {
    pub fn log(&mut self, level: Level, text: impl Into<String>) {
        self.record(Message { level, text: text.into(), location: self.call_site() });
    }

    /// Warns at the running function's call, once for each text.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.warn_at(self.call_site(), text.into());
    }

    pub(super) fn warn_at(&mut self, location: Location, text: String) {
        if self.messages.messages.len() < MAX_MESSAGES
            && self.messages.warned.insert((text.clone(), location.span.start))
        {
            self.record(Message { level: Level::Warning, text, location });
        }
    }

    /// Ignores, warns of or fails on doubtful code, as the `strict` setting says.
    pub(super) fn doubt(&mut self, span: Span, text: impl FnOnce() -> String) -> Result<()> {
        self.doubt_at(self.locate(span), text)
    }

    /// The same, at the running function's call.
    pub(crate) fn doubt_call(&mut self, text: impl FnOnce() -> String) -> Result<()> {
        self.doubt(self.call_span, text)
    }

    pub(super) fn doubt_at(&mut self, location: Location, text: impl FnOnce() -> String) -> Result<()> {
        match self.environment.settings().strict {
            Strict::Off => {}
            Strict::Warning => self.warn_at(location, text()),
            Strict::Error => return Err(Error::new(text()).at(location)),
        }
        Ok(())
    }

    fn record(&mut self, message: Message) {
        if self.messages.messages.len() < MAX_MESSAGES {
            self.messages.messages.push(message);
        }
    }
}
