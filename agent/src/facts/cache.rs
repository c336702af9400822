//! The facts that `facter.conf` says to keep for a while. The files are Facter's, one for each group, so that removing
//! one has the effect that it has there.

use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use kukla_model::value::Key;
use kukla_model::{Hash, Value};
use kukla_system::disk;

use super::config::{CachedGroup, Config};
use super::tree::Tree;

const VERSION: (&str, i64) = ("cache_format_version", 1);

pub(super) struct Cache(Vec<Group>);

struct Group {
    name: String,
    members: Vec<String>,
    path: PathBuf,
    /// When its oldest fact was gathered.
    since: SystemTime,
    facts: RefCell<Hash>,
}

impl Cache {
    pub fn read(config: &Config) -> Self {
        Self(config.cached.iter().map(|group| Group::read(group, config.cache_folder.join(&group.name))).collect())
    }

    /// Those that have not expired, each by its dotted path.
    pub fn facts(&self) -> Vec<(&str, Value)> {
        let members = self.0.iter().flat_map(|group| group.members.iter().map(move |member| (group, member)));
        members
            .filter_map(|(group, member)| Some((&**member, group.facts.borrow().get(&Key(member))?.clone())))
            .collect()
    }

    /// Whether the fact's group is cached. A member that it lacks did not exist when the others were gathered.
    pub fn has_group_of(&self, name: &str) -> bool {
        self.0.iter().any(|group| group.members.iter().any(|member| member == name) && group.has_a_member())
    }

    /// Stores those of these facts that are to be cached and are not yet.
    pub fn keep(&self, facts: &Tree) {
        for group in &self.0 {
            let found = group.members.iter().filter_map(|path| Some((path.as_str().into(), facts.get(path)?.clone())));
            group.add(found.collect());
        }
    }

    /// The facts of an external fact's file, by its name.
    pub fn of_file(&self, name: &str) -> Option<Hash> {
        Some(self.named(name)?.facts.borrow().clone()).filter(|facts| !facts.is_empty())
    }

    pub fn keep_file(&self, name: &str, facts: &Hash) {
        if let Some(group) = self.named(name) {
            group.add(facts.clone());
        }
    }

    fn named(&self, name: &str) -> Option<&Group> {
        self.0.iter().find(|group| group.name == name)
    }
}

impl Group {
    fn read(declared: &CachedGroup, path: PathBuf) -> Self {
        let stored = || {
            let since = path.metadata().ok()?.modified().ok()?;
            since.elapsed().ok().filter(|age| *age < declared.lifetime)?;
            let mut facts = serde_json::from_slice::<Value>(&std::fs::read(&path).ok()?).ok()?.as_hash()?.clone();
            (facts.shift_remove(&Key(VERSION.0))?.as_int() == Some(VERSION.1)).then_some((since, facts))
        };
        let (since, facts) = stored().unwrap_or_else(|| (SystemTime::now(), Hash::default()));
        Self { name: declared.name.clone(), members: declared.members.clone(), path, since, facts: facts.into() }
    }

    fn has_a_member(&self) -> bool {
        self.members.iter().any(|member| self.facts.borrow().contains_key(&Key(member)))
    }

    fn add(&self, mut found: Hash) {
        let mut facts = self.facts.borrow_mut();
        found.retain(|name, value| !value.is_undef() && !facts.contains_key(name));
        if !found.is_empty() {
            facts.extend(found);
            if let Err(error) = self.write(facts.clone()) {
                tracing::warn!("Could not cache facts in {}: {error:#}", self.path.display());
            }
        }
    }

    fn write(&self, mut facts: Hash) -> Result<()> {
        facts.insert(VERSION.0.into(), VERSION.1.into());
        disk::write_unsynced(&self.path, serde_json::to_vec_pretty(&Value::from(facts))?, 0o600)?;
        Ok(File::open(&self.path)?.set_modified(self.since)?)
    }
}
