//! SELinux labels. A part that the resource does not set follows the policy, as `matchpathcon` tells it.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;

use crate::disk::{Entry, Staged};
use crate::providers::Attributes;
use crate::transaction::{Index, Property, System};

const PARTS: [&str; 4] = ["seluser", "selrole", "seltype", "selrange"];
/// Keeps a command line well below the kernel's limit.
const PATHS_PER_COMMAND: usize = 400;

static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| Path::new("/sys/fs/selinux/enforce").exists());

/// The policy's labels for the catalog's files, as they were when the first file was due.
#[derive(Default)]
struct Defaults(Map<Str, String>);

pub struct Label {
    parts: [Option<Str>; 4],
    ignores_defaults: bool,
}

impl Label {
    pub fn new(attributes: Attributes) -> Result<Self> {
        let ignores_defaults = attributes.is_on("selinux_ignore_defaults")?;
        Ok(Self { parts: PARTS.map(|part| attributes.text(part)), ignores_defaults })
    }

    pub fn properties(&self, path: &Path, system: &System) -> Result<Vec<Property>> {
        let Some(current) = current(path) else { return Ok(Vec::new()) };
        let known = system.kept("", || Ok(Defaults::default()))?;
        let remembered = known.0.get(&*path.to_string_lossy()).map(|default| self.merged(&current, Some(default)));
        // A package may have brought new policy since, so a difference is confirmed before it counts.
        let desired = match remembered.filter(|remembered| *remembered == current) {
            Some(same) => same,
            None => self.desired(&current, path, None),
        };
        let parts = PARTS.iter().zip(current.splitn(4, ':').zip(desired.splitn(4, ':')));
        Ok(parts.map(|(name, (current, desired))| Property::new(name, current, desired)).collect())
    }

    pub fn apply(&self, entry: &Entry) -> Result<()> {
        let current = IS_ENABLED.then(|| entry.label()).flatten();
        current.map_or(Ok(()), |current| entry.set_label(&self.desired(&current, entry.path(), None)))
    }

    pub fn apply_to_staged(&self, staged: &Staged, destination: &Path) -> Result<()> {
        let current = IS_ENABLED.then(|| staged.label()).flatten();
        current.map_or(Ok(()), |current| staged.set_label(&self.desired(&current, destination, Some("file"))))
    }

    fn desired(&self, current: &str, path: &Path, kind: Option<&str>) -> String {
        let default = (!self.ignores_defaults).then(|| ask_policy(&[&path.to_string_lossy()], kind).pop()).flatten();
        self.merged(current, default.as_deref())
    }

    fn merged(&self, current: &str, default: Option<&str>) -> String {
        let base = default.filter(|default| !self.ignores_defaults && default.contains(':')).unwrap_or(current);
        let mut base = base.splitn(4, ':');
        self.parts.iter().filter_map(|own| own.as_deref().or(base.next())).collect::<Vec<_>>().join(":")
    }
}

/// Asks the policy about all of the catalog's files at once.
pub fn prefetch(catalog: &Index, system: &System) -> Result<()> {
    let read = || {
        let paths: Vec<Str> = catalog.of_type("File").map(|file| Attributes::of(file).name("path")).collect();
        let paths: Vec<&str> = paths.iter().map(Str::as_str).collect();
        let answers = paths.chunks(PATHS_PER_COMMAND).flat_map(|paths| paths.iter().zip(ask_policy(paths, None)));
        Ok(Defaults(answers.map(|(&path, label)| (path.into(), label)).collect()))
    };
    if *IS_ENABLED { system.kept("", read).map(drop) } else { Ok(()) }
}

pub fn describe(path: &Path) -> Vec<(&'static str, Value)> {
    PARTS.into_iter().zip(current(path).iter().flat_map(|label| label.splitn(4, ':')).map(Value::from)).collect()
}

fn current(path: &Path) -> Option<String> {
    IS_ENABLED.then(|| Entry::at(path).ok()?.label())?
}

/// One label for each path, or `<<none>>`. Without the tool there are no defaults, as in Puppet without its bindings.
fn ask_policy(paths: &[&str], kind: Option<&str>) -> Vec<String> {
    let command = Command::new(["matchpathcon", "-n"]).args(kind.into_iter().flat_map(|kind| ["-m", kind])).args(paths);
    command.run().unwrap_or_default().lines().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resource_wins_over_the_policy_and_the_policy_over_the_file() {
        let (current, default) = ("old_u:old_r:old_t:s0", Some("system_u:object_r:etc_t:s0:c1"));
        let label = |ignores_defaults| Label { parts: [None, None, Some("own_t".into()), None], ignores_defaults };
        assert_eq!(label(false).merged(current, default), "system_u:object_r:own_t:s0:c1");
        assert_eq!(label(true).merged(current, default), "old_u:old_r:own_t:s0");
        assert_eq!(label(false).merged(current, Some("<<none>>")), "old_u:old_r:own_t:s0");
    }
}
