//! What `generate` has given in one compile, so that a restart runs no command again.

use kukla_model::{Str, Value};

use crate::Result;

/// A command's words, and its outcome.
type Run = (Vec<Str>, Result<Value>);

#[derive(Default)]
pub struct Commands {
    since_start: Vec<Run>,
    to_replay: Vec<Run>,
}

impl Commands {
    /// Each outcome is given once, since a command that is called twice runs twice.
    pub fn replay(&mut self, words: &[Str]) -> Option<Result<Value>> {
        let index = self.to_replay.iter().position(|(known, _)| known == words)?;
        Some(self.to_replay.remove(index).1)
    }

    pub fn note(&mut self, words: Vec<Str>, outcome: &Result<Value>) {
        self.since_start.push((words, outcome.clone()));
    }

    pub fn restarted(mut self) -> Self {
        self.since_start.append(&mut self.to_replay);
        Self { since_start: Vec::new(), to_replay: self.since_start }
    }
}
