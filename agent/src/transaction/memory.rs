//! What one run remembers for the next, in `$statedir/resources.json`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use kukla_model::report::{Level, Log};
use kukla_model::{Map, Str, Value, yaml};
use kukla_system::disk;
use serde::{Deserialize, Serialize};

use super::System;

const VERSION: u32 = 1;
/// A resource that no run has met for this long is forgotten. It is longer than the longest schedule.
pub const RETENTION: SignedDuration = SignedDuration::from_hours(32 * 24);
/// The time at which a resource was last met is renewed this seldom, so that most runs write nothing.
const RENEWAL: SignedDuration = SignedDuration::from_hours(24);

pub struct Memory {
    path: Option<PathBuf>,
    stored: Stored,
    is_changed: bool,
    now: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    resources: Map<Str, Record>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    met: Timestamp,
    /// For its schedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<Timestamp>,
    /// The values that a run left its properties with.
    #[serde(skip_serializing_if = "Map::is_empty")]
    enforced: Map<Str, Str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    audited: Map<Str, Str>,
}

impl Memory {
    /// A damaged file costs only its memories.
    pub fn load(system: &System) -> Self {
        let path = system.context.options.statedir.as_ref().map(|folder| folder.join("resources.json"));
        let stored = path.as_deref().map(|path| {
            read(path).unwrap_or_else(|error| {
                system.publish(Log::new(Level::Warning, format!("Ignoring {}: {error:#}", path.display())));
                Stored::default()
            })
        });
        Self { path, stored: stored.unwrap_or_default(), is_changed: false, now: Timestamp::now() }
    }

    pub fn save(&mut self) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| self.is_changed) else { return Ok(()) };
        self.stored.version = VERSION;
        self.stored.resources.retain(|_, record| self.now.duration_since(record.met) < RETENTION);
        disk::write(path, serde_json::to_vec(&self.stored)?, disk::PRIVATE).context("could not save the run's state")
    }

    pub fn last_checked(&self, reference: &str, system: &System) -> Option<Timestamp> {
        self.stored.resources.get(reference).and_then(|it| it.checked).or_else(|| checked_by_puppet(reference, system))
    }

    pub fn check(&mut self, reference: &Str) {
        self.record(reference).checked = Some(Timestamp::now());
        self.is_changed = true;
    }

    pub fn enforced(&self, reference: &str, property: &str) -> Option<&str> {
        self.stored.resources.get(reference)?.enforced.get(property).map(Str::as_str)
    }

    pub fn enforce(&mut self, reference: &Str, property: &Str, value: Str) {
        let old = self.record(reference).enforced.insert(property.clone(), value.clone());
        self.is_changed |= old != Some(value);
    }

    /// Returns the value that was there before.
    pub fn audit(&mut self, reference: &Str, property: &Str, value: Str) -> Option<Str> {
        let old = self.record(reference).audited.insert(property.clone(), value.clone());
        self.is_changed |= old != Some(value);
        old
    }

    fn record(&mut self, reference: &Str) -> &mut Record {
        let record = self.stored.resources.entry(reference.clone()).or_default();
        if self.now.duration_since(record.met) > RENEWAL {
            record.met = self.now;
            self.is_changed = true;
        }
        record
    }
}

fn checked_by_puppet(reference: &str, system: &System) -> Option<Timestamp> {
    struct State(Option<Value>);
    let path = system.context.options.statefile.as_ref()?;
    let state = system.kept("", || Ok(State(disk::read(path)?.and_then(|text| yaml::load_dump(&text).ok())))).ok()?;
    let time = state.0.as_ref()?.get(reference)?.get("checked")?.as_str()?;
    // Ruby puts a space before the zone.
    time.replacen(' ', "T", 1).replace(' ', "").parse().ok()
}

fn read(path: &Path) -> Result<Stored> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Stored::default()),
        other => other?,
    };
    let stored: Stored = serde_json::from_slice(&bytes)?;
    ensure!(stored.version == VERSION, "its version is {}, not {VERSION}", stored.version);
    Ok(stored)
}
