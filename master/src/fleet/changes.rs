//! What differs between a node's last good run and now, ready to be shown.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kukla_compiler::redaction::{HIDDEN, Redactor};
use kukla_compiler::values;
use kukla_model::catalog::Resource;
use kukla_model::{Set, Str, Value};
use serde::{Deserialize, Serialize};

use crate::store::Redaction;

/// Facts that differ in every run, by their first key and by their last.
const RESTLESS: [&str; 8] = [
    "system_uptime",
    "load_averages",
    "uptime",
    "uptime_seconds",
    "uptime_hours",
    "uptime_days",
    "_timestamp",
    "puppet_agent_pid",
];
const RESTLESS_SIZES: [&str; 9] = [
    "available",
    "available_bytes",
    "used",
    "used_bytes",
    "capacity",
    "memoryfree",
    "memoryfree_mb",
    "swapfree",
    "swapfree_mb",
];

#[derive(Serialize, Deserialize)]
pub struct Changes {
    /// The id of the last good run, and its time.
    pub run: Str,
    pub received: Timestamp,
    pub facts: Vec<Difference>,
    pub resources: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub resource: String,
    /// `added`, `removed` or `changed`.
    pub change: Str,
    pub parameters: Vec<Difference>,
}

/// Of a text of several lines, each side has only the lines that the other lacks.
#[derive(Serialize, Deserialize)]
pub struct Difference {
    pub name: Str,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// Each value that is no hash, without secrets, under its dotted path.
pub fn fact_leaves(facts: &Value) -> BTreeMap<Str, Value> {
    let mut leaves = BTreeMap::new();
    add_leaves("", &Redactor::default().value(facts), &mut leaves);
    leaves
}

/// A long path ends, since every value below it would repeat it.
fn add_leaves(path: &str, value: &Value, leaves: &mut BTreeMap<Str, Value>) {
    const MAX_PATH: usize = 200;
    let Some(entries) = value.as_hash().filter(|it| path.is_empty() || !it.is_empty() && path.len() < MAX_PATH) else {
        leaves.insert(path.into(), value.clone());
        return;
    };
    for (key, inner) in entries {
        add_leaves(&below(path, &values::text(key)), inner, leaves);
    }
}

/// A key is quoted as a query needs it.
pub fn below(path: &str, key: &str) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    let is_bare = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
    if is_bare { format!("{path}{dot}{key}") } else { format!("{path}{dot}\"{key}\"") }
}

pub(super) fn of_facts(old: &Value, new: &Value) -> Vec<Difference> {
    let (old, new) = (fact_leaves(old), fact_leaves(new));
    let paths = new.keys().chain(old.keys().filter(|path| !new.contains_key(*path)));
    let changed = paths.filter(|path| old.get(*path) != new.get(*path) && !is_restless(path));
    changed.map(|path| Difference::new(path, old.get(path), new.get(path))).collect()
}

fn is_restless(path: &str) -> bool {
    let (first, last) = (path.split('.').next().unwrap_or(path), path.rsplit('.').next().unwrap_or(path));
    let is_of_space = first == last || matches!(first, "memory" | "mountpoints");
    RESTLESS.contains(&first) || is_of_space && RESTLESS_SIZES.contains(&last) || path == "processors.speed"
}

/// What is secret on one side is hidden on both.
pub(super) fn of_catalogs(old: &Redaction, new: &Redaction) -> Vec<Change> {
    let change = |resource: &Resource, change: &str, parameters| Change {
        resource: old.text(&new.text(&resource.reference())),
        change: change.into(),
        parameters,
    };
    let mut changes = Vec::new();
    for after in &new.catalog.resources {
        let Some(before) = old.resource(&after.reference()) else {
            changes.push(change(after, "added", Vec::new()));
            continue;
        };
        let removed = before.parameters.keys().filter(|name| !after.parameters.contains_key(*name));
        let mut parameters = Vec::new();
        for name in after.parameters.keys().chain(removed) {
            let real = [before.parameters.get(name), after.parameters.get(name)];
            if real[0] == real[1] {
                continue;
            }
            let shown = match (old.parameter(before, name), new.parameter(after, name)) {
                (Ok(first), Ok(second)) if first != second => [new.value(&first), old.value(&second)],
                _ => [HIDDEN.into(), HIDDEN.into()],
            };
            parameters.push(Difference::new(name, real[0].and(Some(&shown[0])), real[1].and(Some(&shown[1]))));
        }
        if !parameters.is_empty() {
            changes.push(change(after, "changed", parameters));
        }
    }
    let removed = old.catalog.resources.iter().filter(|resource| new.resource(&resource.reference()).is_none());
    changes.extend(removed.map(|resource| change(resource, "removed", Vec::new())));
    changes
}

impl Difference {
    fn new(name: &Str, old: Option<&Value>, new: Option<&Value>) -> Self {
        let [old, new] = match [old, new].map(|value| value.and_then(Value::as_str)) {
            [Some(old), Some(new)] if old.trim().contains('\n') || new.trim().contains('\n') => {
                [lines_only_in(old, new), lines_only_in(new, old)]
            }
            _ => [old, new].map(|value| value.map(as_code)),
        };
        Self { name: name.clone(), old, new }
    }
}

pub(super) fn as_code(value: &Value) -> String {
    if value.as_str() == Some(HIDDEN) { HIDDEN.into() } else { values::literal(value) }
}

fn lines_only_in(text: &str, other: &str) -> Option<String> {
    let shared: Set<&str> = other.lines().collect();
    let own: Vec<_> = text.lines().filter(|line| !shared.contains(line)).collect();
    (!own.is_empty()).then(|| own.join("\n"))
}
