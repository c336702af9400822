//! Facts by their path, so that one fact of every node is one short stretch of a table.
//!
//! Rows are kept small. A hash that is too long for one has a row for each entry, and any other long value is left to
//! the node's document.

use std::borrow::Cow;

use anyhow::Result;
use kukla_model::{Map, Str};

use crate::db::{Param, Row, Sql};
use crate::params;
use crate::store::{depth, json, packed};

/// In place of a hash whose entries have rows of their own.
pub const SPLIT: &str = "{";
/// In place of a value that only the document has.
pub const LONG: &str = "";

const MAX_VALUE: usize = 600;
const MAX_KEY: usize = 250;
pub const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 256;
const SEPARATOR: &str = "\x1f";
/// An agent sends its packages under this name, which is no fact.
const PACKAGES: &str = "_puppet_inventory_1";

/// A node's facts and its `$trusted`, as JSON.
pub struct Document {
    pub facts: String,
    pub trusted: String,
}

/// By depth and key.
type Rows<'a> = Map<(usize, String), &'a str>;

impl Document {
    /// From the columns `facts` and `trusted`.
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self { facts: packed::unpack_text(row.bytes(0)?)?, trusted: row.get(1)? })
    }

    /// As in PuppetDB, `trusted` is among the facts. It is the certificate's, whatever the node claims.
    pub fn entries(&self) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
        let own = json::entries(&self.facts).filter(|(name, value)| is_queried(name, value));
        own.chain([("trusted".into(), self.trusted.as_str())])
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        if name == "trusted" {
            return Some(&self.trusted);
        }
        json::get(&self.facts, name).filter(|value| is_queried(name, value))
    }
}

/// An earlier release stored deeper facts than are taken now.
fn is_queried(name: &str, value: &str) -> bool {
    let is_shallow = || value.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= depth::FACT;
    !matches!(name, "trusted" | PACKAGES) && (is_shallow() || json::nesting(value, b"[{", b"]}") <= depth::FACT)
}

/// `None` for a path that has no row.
pub fn key(path: &[Str]) -> Option<String> {
    let key = path.join(SEPARATOR);
    (key.len() <= MAX_KEY && !path.iter().any(|step| step.contains(char::is_control))).then_some(key)
}

pub fn stored(sql: &mut dyn Sql, node: &str) -> Result<Option<Document>> {
    let row = sql.row("SELECT facts, trusted FROM facts WHERE node = $1", params![node])?;
    // Damaged facts must still be replaceable.
    Ok(row.and_then(|row| Document::read(&row).ok()))
}

pub(super) fn add_stored(sql: &mut dyn Sql, node: &str) -> Result<()> {
    sql.execute("UPDATE nodes SET retired = retired WHERE name = $1", params![node])?;
    let document = stored(sql, node)?;
    update(sql, node, None, document.as_ref())
}

/// Writes only the rows that differ.
pub fn update(sql: &mut dyn Sql, node: &str, old: Option<&Document>, new: Option<&Document>) -> Result<()> {
    let mut old_facts: Map<_, _> = old.into_iter().flat_map(Document::entries).collect();
    let (mut old_rows, mut new_rows) = (Rows::default(), Rows::default());
    for (name, value) in new.into_iter().flat_map(Document::entries) {
        let before = old_facts.swap_remove(&name);
        if before != Some(value) {
            add_rows(&mut vec![name.as_ref().into()], value, &mut new_rows);
            old_facts.extend(before.map(|before| (name, before)));
        }
    }
    for (name, value) in old_facts {
        add_rows(&mut vec![name.as_ref().into()], value, &mut old_rows);
    }
    new_rows.retain(|key, value| old_rows.swap_remove(key) != Some(value));
    for (depth, key) in old_rows.into_keys() {
        let delete = "DELETE FROM indexed_facts WHERE depth = $1 AND path = $2 AND node = $3";
        sql.execute(delete, params![depth, key, node])?;
    }
    let row =
        |((depth, key), value): ((usize, String), _)| vec![depth.into(), key.into(), node.into(), Param::from(value)];
    let conflict = "ON CONFLICT (depth, path, node) DO UPDATE SET value = excluded.value";
    super::insert(sql, "indexed_facts", &new_rows.into_iter().map(row).collect::<Vec<_>>(), conflict)
}

fn add_rows<'a>(path: &mut Vec<Str>, value: &'a str, rows: &mut Rows<'a>) {
    let Some(key) = key(path) else { return };
    if value.len() <= MAX_VALUE {
        rows.insert((path.len(), key), value);
        return;
    }
    let entries: Vec<_> = json::entries(value).take(MAX_ENTRIES + 1).collect();
    let is_split = path.len() < MAX_DEPTH && (1..=MAX_ENTRIES).contains(&entries.len());
    rows.insert((path.len(), key), if is_split { SPLIT } else { LONG });
    for (name, value) in entries.into_iter().filter(|_| is_split) {
        path.push(name.as_ref().into());
        add_rows(path, value, rows);
        path.pop();
    }
}
