//! What a compile says besides its result: warnings, and the output of `notice` and its kin.

use kukla_model::Set;
use kukla_model::settings::Strict;

use crate::source::Location;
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

pub struct Log {
    strict: Strict,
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

impl Log {
    pub fn new(strict: Strict) -> Self {
        Self { strict, messages: Vec::new(), warned: Set::default() }
    }

    pub fn add(&mut self, message: Message) {
        if self.messages.len() < MAX_MESSAGES {
            self.messages.push(message);
        }
    }

    /// Warns once for each text and place.
    pub fn warn(&mut self, location: Location, text: String) {
        if self.messages.len() < MAX_MESSAGES && self.warned.insert((text.clone(), location.span.start)) {
            self.add(Message { level: Level::Warning, text, location });
        }
    }

    /// Ignores, warns of or fails on doubtful code, as the `strict` setting says.
    pub fn doubt(&mut self, location: Location, text: impl FnOnce() -> String) -> Result<()> {
        match self.strict {
            Strict::Off => {}
            Strict::Warning => self.warn(location, text()),
            Strict::Error => return Err(Error::new(text()).at(location)),
        }
        Ok(())
    }
}
