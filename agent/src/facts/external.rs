//! External facts: data files and programs in `facts.d` folders, and `FACTER_name` variables.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kukla_model::settings::Settings;
use kukla_model::{Hash, Value, yaml};
use kukla_system::command::Command;

use super::cache::Cache;
use super::config::Config;
use super::side_by_side;
use super::tree::Tree;
use crate::plugins::{Plugins, files_in};

/// Where two files give one fact, the earlier folder wins, and within a folder the later name.
pub(super) fn read(settings: &Settings, plugins: &Plugins, config: &Config, cache: &Cache) -> Tree {
    let mut facts = Tree::default();
    let is_configured = !config.external_folders.is_empty() && !settings.is_given("external_facts");
    let own = if is_configured { &config.external_folders } else { &settings.external_facts };
    let folders = plugins.external_fact_folders().chain(own.iter().cloned()).collect::<Vec<PathBuf>>();
    let files = folders.iter().rev().flat_map(|folder| files_in(folder)).filter(|file| !config.blocks(&name_of(file)));
    let files: Vec<_> = files.map(|file| (cache.of_file(&name_of(&file)), file)).collect();
    let found = side_by_side::map(&files, |(cached, file)| cached.clone().map_or_else(|| read_file(file), Ok));
    for ((_, file), found) in files.iter().zip(found) {
        match found {
            Ok(found) => {
                cache.keep_file(&name_of(file), &found);
                for (name, value) in &found {
                    let name = name.as_str().map_or_else(|| format!("{name:?}"), str::to_lowercase);
                    facts.insert_as_sent(&name, value);
                }
            }
            Err(error) => tracing::error!("Could not read external facts from {}: {error:#}", file.display()),
        }
    }
    for (name, value) in std::env::vars_os() {
        if let Some(name) = name.to_string_lossy().to_lowercase().strip_prefix("facter_") {
            facts.insert(name, &*value.to_string_lossy());
        }
    }
    facts
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn read_file(file: &Path) -> Result<Hash> {
    let text = || anyhow::Ok(String::from_utf8_lossy(&std::fs::read(file)?).trim_start_matches('\u{feff}').to_owned());
    let data = match &*file.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "txt" => pairs(&text()?),
        "json" => serde_json::from_str(&text()?)?,
        "yaml" => yaml::load_dump(&text()?)?,
        "bat" | "cmd" | "com" | "exe" => Value::Undef,
        _ if file.metadata()?.permissions().mode() & 0o111 != 0 => run(file)?,
        _ => Value::Undef,
    };
    match data {
        Value::Hash(facts) => Ok(std::sync::Arc::unwrap_or_clone(facts)),
        Value::Undef => Ok(Hash::default()),
        other => bail!("expected a Hash, found {}", other.type_name()),
    }
}

fn run(program: &Path) -> Result<Value> {
    let output = Command::new([program.to_string_lossy()]).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !complaint.trim().is_empty() {
        tracing::warn!("The external fact {} said: {}", program.display(), complaint.trim());
    }
    let text = output.text();
    Ok(yaml::load_dump(&text).ok().filter(|data| data.as_hash().is_some()).unwrap_or_else(|| pairs(&text)))
}

fn pairs(text: &str) -> Value {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    Value::hash_of(pairs.filter(|(name, value)| !name.is_empty() && !value.is_empty()))
}
