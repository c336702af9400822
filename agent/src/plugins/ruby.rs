//! A Ruby process that runs parts of `agent/helper/`, and answers requests in JSON.

use std::time::Duration;

use anyhow::{Result, ensure};
use kukla_model::report::Level;
use kukla_ruby::worker::{Process, WorkerError};
use kukla_system::command::kill_family;
use kukla_system::deadline::{self, Overdue};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const BOOT: &str = include_str!("../../helper/boot.rb");

pub(crate) struct Ruby(Process);

#[derive(Deserialize)]
struct Answer<T> {
    outcome: Result<T, String>,
    logs: Vec<(Level, String)>,
}

impl Ruby {
    /// Each part is a name and its source.
    pub fn start(parts: &[(&str, &str)], time_limit: Duration) -> Result<Self> {
        let mut ruby = Self(Process::for_library(BOOT, time_limit)?);
        ruby.send(parts)?;
        Ok(ruby)
    }

    /// A request is a tuple: the name of a method of `Kukla::Requests`, then its arguments.
    pub fn ask<T: DeserializeOwned>(&mut self, request: impl Serialize, logs: &mut Vec<(Level, String)>) -> Result<T> {
        if let Some(rest) = deadline::remaining() {
            ensure!(!rest.is_zero(), Overdue);
            self.0.set_time_limit(rest)?;
        }
        self.send(request)?;
        let message = match self.0.receive() {
            Err(WorkerError::TimedOut(_)) => {
                if let Some(id) = self.0.id() {
                    kill_family(id);
                }
                // The socket's clock is coarser than the run's.
                deadline::sleep(deadline::remaining().unwrap_or_default())?;
                return Err(Overdue.into());
            }
            message => message?,
        };
        let answer: Answer<T> = serde_json::from_slice(&message)?;
        logs.extend(answer.logs);
        answer.outcome.map_err(anyhow::Error::msg)
    }

    fn send(&mut self, message: impl Serialize) -> Result<()> {
        let text = serde_json::to_vec(&message)?;
        self.0.send(&u32::try_from(text.len())?.to_le_bytes())?;
        Ok(self.0.send(&text)?)
    }
}
