//! The dialects that a master has inferred. One line of newer syntax would otherwise change what all the rest means.

use std::collections::BTreeMap;
use std::path::Path;

use kukla_model::settings::{Dialect, Kind};
use kukla_model::{Str, text_file};
use kukla_system::disk;
use serde::{Deserialize, Serialize};

use super::Environment;
use super::inference::{Opener, Reason};
use crate::{Error, Result, bail};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// By the environment's name.
    dialects: BTreeMap<Str, Str>,
}

/// Keeps an environment in the dialect that `file` has under `name`. If its code now says otherwise, its files are
/// still served, but nothing is compiled.
pub(super) fn hold(environment: Environment, opener: &Opener, file: &Path, name: &str) -> Result<Environment> {
    if matches!(environment.reason, Reason::Setting | Reason::NoManifest) {
        return Ok(environment);
    }
    let mut record = match read(file) {
        Ok(record) => record,
        Err(error) => {
            let refused = opener.open_in(environment.dialect(), environment.reason.clone())?;
            refused.refuse_compiles(error);
            return Ok(refused);
        }
    };
    let Some(earlier) = record.dialects.get(name).and_then(|dialect| Dialect::parse(dialect)) else {
        if environment.reason.is_conclusive() {
            record.dialects.insert(name.into(), environment.dialect().as_str().into());
            write(file, &record);
        }
        return Ok(environment);
    };
    if earlier == environment.dialect() {
        return Ok(environment);
    }
    let held = opener.open_in(earlier, Reason::Remembered)?;
    if environment.reason.is_conclusive() {
        environment.main().ok();
        held.watch_sources_of(&environment);
        held.refuse_compiles(conflict(earlier, &environment));
    }
    Ok(held)
}

fn conflict(earlier: Dialect, environment: &Environment) -> Error {
    let (earlier, now, reason) = (earlier.as_str(), environment.dialect().as_str(), &environment.reason);
    Error::new(format!("this site was compiled as Puppet {earlier}, but now looks like Puppet {now}, as {reason}"))
        .help(format!(
            "undo that, or set `compatibility = {earlier}` or `compatibility = {now}` and restart the master"
        ))
}

fn read(file: &Path) -> Result<Record> {
    let Some(text) = text_file::read(file).map_err(|error| Error::new(format!("{error:#}")))? else {
        return Ok(Record { version: VERSION, dialects: BTreeMap::new() });
    };
    match serde_json::from_str::<Record>(&text) {
        Ok(record) if record.version == VERSION => Ok(record),
        _ => bail!(
            "{} is damaged or from a later release; set `compatibility` or remove it, and restart the master",
            file.display()
        ),
    }
}

fn write(file: &Path, record: &Record) {
    let json = serde_json::to_string(record).unwrap_or_default();
    if let Err(error) = disk::create_parent(file).and_then(|_| disk::write(file, json, 0o644)) {
        tracing::warn!("the inferred dialect will not be remembered, so set `compatibility`: {error:#}");
    }
}
