//! What the agent keeps from one run to the next, so as to gather only the Ruby facts that its catalog depends on.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use kukla_model::facts::Pattern;
use kukla_model::settings::Settings;
use kukla_model::{Hash, Value};
use kukla_system::disk;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// Without it, or with one that cannot be read, every fact is gathered.
#[derive(Serialize, Deserialize)]
pub(crate) struct Remembered {
    version: u32,
    /// The facts that the last compile read.
    pub read: Vec<Pattern>,
    /// When all were last gathered, and their values then. No catalog is made from these.
    gathered: Timestamp,
    values: Value,
}

impl Remembered {
    pub fn new(read: Vec<Pattern>, values: Hash) -> Self {
        Self { version: VERSION, read, gathered: Timestamp::now(), values: values.into() }
    }

    pub fn having_read(self, read: Vec<Pattern>) -> Self {
        Self { read, ..self }
    }

    pub fn load(settings: &Settings) -> Option<Self> {
        let remembered: Self = serde_json::from_slice(&std::fs::read(path(settings)).ok()?).ok()?;
        (remembered.version == VERSION).then_some(remembered)
    }

    /// For when plugins have changed, so that the master hears of their new facts at once.
    pub fn forget(settings: &Settings) -> anyhow::Result<()> {
        disk::remove(&path(settings))?;
        Ok(())
    }

    pub fn save(&self, settings: &Settings) -> anyhow::Result<()> {
        disk::write_unsynced(&path(settings), serde_json::to_vec(self)?, 0o600)
    }

    /// A time in the future, which a wrong clock gave, counts as long ago.
    pub fn is_older_than(&self, age: Duration) -> bool {
        Duration::try_from(Timestamp::now().duration_since(self.gathered)).ok().is_none_or(|own| own >= age)
    }

    pub fn values_of(&self, names: &[Pattern]) -> Hash {
        let mut values = self.values.as_hash().cloned().unwrap_or_default();
        values.retain(|name, _| name.as_str().is_some_and(|name| names.iter().any(|pattern| pattern.covers(name))));
        values
    }
}

fn path(settings: &Settings) -> PathBuf {
    settings.statedir.join("unread_facts.json")
}
