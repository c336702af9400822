//! Results as a person reads them.

pub mod catalog;
pub mod compile_all;
pub mod deploy;
pub mod diff;
pub mod explanation;
pub mod findings;
pub mod fleet;
pub mod graph;
pub mod lookup;
pub mod outcomes;
mod page;
mod profile;
pub mod push;
pub mod run;
pub mod why;

use anyhow::Result;
pub use profile::profile;
use serde::Serialize;

use crate::output::{self, Tint};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn print<T: Serialize + ?Sized>(self, answer: &T, lines: fn(&T) -> Vec<(Tint, String)>) -> Result<()> {
        match self {
            Self::Text => output::print_tinted(&lines(answer))?,
            Self::Json => output::print(&serde_json::to_string_pretty(answer)?)?,
        }
        Ok(())
    }
}
