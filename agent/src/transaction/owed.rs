//! The refreshes that are owed. Each is on the disk before the change that calls for it is made, and stays there until
//! its resource has had its turn. So neither a stop, a crash nor a failure in between loses it.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use kukla_model::report::{EventStatus, Level, Log, ResourceStatus};
use kukla_model::{Map, Set, Str};
use kukla_system::disk;
use serde::{Deserialize, Serialize};

use super::graph::Node;
use super::memory::RETENTION;
use super::{Refreshes, System, Transaction};
use crate::disk::if_exists;

const VERSION: u32 = 1;

/// `$statedir/refreshes.jsonl`, which exists only while something is owed. During a run it is only added to.
#[derive(Default)]
pub struct Owed {
    path: Option<PathBuf>,
    file: Option<File>,
    /// By reference, with the time of the change.
    since: Map<Str, Timestamp>,
    /// What earlier runs left.
    inherited: Set<Str>,
    /// What is owed only if the resource at hand does change.
    tentative: Set<Str>,
    /// The containers' nodes behind which everything is owed already.
    passed: Set<Node>,
    is_changed: bool,
    is_unsynced: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Version(u32),
    Owed(Str, Timestamp),
    Settled(Str),
}

impl Transaction<'_> {
    /// Call this before anything that may change the node's resource.
    pub(super) fn expect_change(&mut self, node: Node) {
        let id = self.vertices[node].id;
        let mut listeners = self.listeners(node).0;
        if self.members[id].provider.as_ref().is_some_and(|it| it.refreshes() == Refreshes::OnEventsAndOwnChanges) {
            listeners.push(self.index[id].reference());
        }
        for reference in listeners {
            if self.owed.add(&reference, self.system) {
                self.owed.tentative.insert(reference);
            }
        }
    }

    fn confirm_change(&mut self, node: Node) {
        let (listeners, passed) = self.listeners(node);
        for reference in listeners {
            self.owed.add(&reference, self.system);
            self.owed.tentative.swap_remove(&reference);
        }
        self.owed.passed.extend(passed);
        self.owed.sync(self.system);
    }

    /// Gives the resource the event that an earlier run kept from it.
    pub(super) fn recall_refresh(&mut self, node: Node, reference: &str) {
        if self.owed.inherited.contains(reference) {
            let vertex = &mut self.vertices[node];
            vertex.events = vertex.events.max(1);
            let id = vertex.id;
            self.log(id, None, Level::Info, "A refresh is owed from an earlier run".into());
        }
    }

    /// Ends a resource's turn.
    pub(super) fn settle_refreshes(&mut self, node: Node, status: &ResourceStatus) {
        // What the end of the run broke off may be half done.
        let was_cut_short = status.failed && self.system.context.observer.stop_requested();
        if status.events.iter().any(|event| matches!(event.status, EventStatus::Success | EventStatus::Audit)) {
            self.confirm_change(node);
        }
        if was_cut_short || self.owed.since.is_empty() {
            return;
        }
        // A refresh that ran and failed is only reported, as in Puppet.
        if !self.is_declared_noop(self.vertices[node].id) {
            self.owed.settle(&status.resource, self.system);
        }
        for reference in std::mem::take(&mut self.owed.tentative) {
            self.owed.settle(&reference, self.system);
        }
    }

    /// The resources that a change at the node refreshes, and the containers' nodes on the way to them.
    fn listeners(&self, node: Node) -> (Vec<Str>, Set<Node>) {
        let (mut listeners, mut passed, mut next) = (Vec::new(), Set::default(), vec![node]);
        while let Some(node) = next.pop() {
            for edge in self.graph.edges(node).iter().filter(|edge| edge.carries_events) {
                let vertex = &self.vertices[edge.to];
                if vertex.is_boundary {
                    if !self.owed.passed.contains(&edge.to) && passed.insert(edge.to) {
                        next.push(edge.to);
                    }
                } else if self.members[vertex.id].provider.as_ref().is_some_and(|it| it.refreshes() != Refreshes::Never)
                    && !self.is_declared_noop(vertex.id)
                {
                    listeners.push(self.index[vertex.id].reference());
                }
            }
        }
        (listeners, passed)
    }
}

impl Owed {
    pub fn load(system: &System) -> Result<Self> {
        let Some(folder) = &system.context.options.statedir else { return Ok(Self::default()) };
        let path = folder.join("refreshes.jsonl");
        let mut since = read(&path).with_context(|| format!("could not read {}", path.display()))?;
        since.retain(|_, since| Timestamp::now().duration_since(*since) < RETENTION);
        Ok(Self { path: Some(path), inherited: since.keys().cloned().collect(), since, ..Self::default() })
    }

    /// Leaves in the file only what is still owed.
    pub fn save(&mut self) -> Result<()> {
        let Some(path) = self.path.as_ref().filter(|_| self.is_changed) else { return Ok(()) };
        if self.since.is_empty() {
            disk::remove(path)?;
            return Ok(());
        }
        self.rewrite(path)
    }

    pub fn sync(&mut self, system: &System) {
        if std::mem::take(&mut self.is_unsynced)
            && let Err(error) = self.try_sync()
        {
            warn(system, &error);
        }
    }

    fn try_sync(&self) -> Result<()> {
        if let (Some(file), Some(folder)) = (&self.file, self.path.as_deref().and_then(Path::parent)) {
            file.sync_data()?;
            File::open(folder)?.sync_all()?;
        }
        Ok(())
    }

    /// Whether it is new.
    fn add(&mut self, reference: &Str, system: &System) -> bool {
        let is_new = !self.since.contains_key(reference);
        if is_new {
            let now = Timestamp::now();
            self.since.insert(reference.clone(), now);
            self.append(&Line::Owed(reference.clone(), now), system);
            self.is_unsynced = true;
        }
        is_new
    }

    fn settle(&mut self, reference: &Str, system: &System) {
        if self.since.swap_remove(reference).is_some() {
            self.append(&Line::Settled(reference.clone()), system);
        }
    }

    /// The run goes on without the file, because it may be the run that makes room on the disk.
    fn append(&mut self, line: &Line, system: &System) {
        self.is_changed = true;
        if let Err(error) = self.try_append(line) {
            warn(system, &error);
        }
    }

    fn try_append(&mut self, line: &Line) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                if !path.exists() {
                    disk::write_unsynced(path, encode(&Line::Version(VERSION))?, disk::PRIVATE)?;
                }
                self.file.insert(File::options().append(true).open(path)?)
            }
        };
        Ok(file.write_all(encode(line)?.as_bytes())?)
    }

    fn rewrite(&self, path: &Path) -> Result<()> {
        let mut text = encode(&Line::Version(VERSION))?;
        for (reference, &since) in &self.since {
            text += &encode(&Line::Owed(reference.clone(), since))?;
        }
        disk::write(path, text, disk::PRIVATE)
    }
}

/// The line end comes first, so that a line that was cut short spoils no other.
fn encode(line: &Line) -> Result<String> {
    Ok(format!("\n{}", serde_json::to_string(line)?))
}

fn read(path: &Path) -> Result<Map<Str, Timestamp>> {
    let bytes = if_exists(std::fs::read(path))?.unwrap_or_default();
    let mut since = Map::default();
    for line in bytes.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Line>) {
        match line {
            Line::Version(version) => ensure!(version == VERSION, "its version is {version}, not {VERSION}"),
            Line::Owed(reference, time) => _ = since.insert(reference, time),
            Line::Settled(reference) => _ = since.swap_remove(&reference),
        }
    }
    Ok(since)
}

fn warn(system: &System, error: &anyhow::Error) {
    system.publish(Log::new(Level::Warning, format!("Could not record the refreshes that are owed: {error:#}")));
}
