//! Exported resources. They seldom change and are collected often, so each master keeps the collected types in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use aws_lc_rs::digest::{Context, SHA256};
use jiff::Timestamp;
use kukla_compiler::inventory::{Export, Filter};
use kukla_model::catalog::Resource;
use kukla_model::{Map, Str};
use parking_lot::Mutex;

use super::{Store, index, nodes, packed, resource};
use crate::db::Sql;
use crate::params;

/// By type.
#[derive(Default)]
pub struct Cache(Mutex<Map<Str, Snapshot>>);

/// A revision, and the exports as of that revision or later, by node and title.
type Snapshot = (i64, Arc<[Export]>);

/// One node's exports as JSON, by type.
type Groups<'a> = BTreeMap<&'a str, Vec<u8>>;

impl Store {
    pub(super) fn replace_exports(&self, node: &str, exports: &[Resource]) -> Result<()> {
        let groups = grouped(exports)?;
        let digest = (!groups.is_empty()).then(|| {
            let mut digest = Context::new(&SHA256);
            for json in groups.values() {
                digest.update(json);
            }
            hex::encode(digest.finish())
        });
        let query = "SELECT exports_digest FROM nodes WHERE name = $1";
        if self.database.read(|sql| sql.value::<Option<String>>(query, params![node]))?.flatten() == digest {
            return Ok(());
        }
        self.database.write(|sql| {
            nodes::hear(sql, node, Timestamp::now())?;
            let claim = "UPDATE nodes SET exports_digest = $2 WHERE name = $1 AND retired < last_heard";
            match sql.execute(claim, params![node, digest])? {
                0 => Ok(()),
                _ => write(sql, node, &groups).and_then(|()| index::resources::note_change(sql, node)),
            }
        })
    }

    pub(super) fn collect(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>> {
        Ok(select(&self.exports_of_type(type_name)?, filter, asker))
    }

    fn exports_of_type(&self, type_name: &str) -> Result<Arc<[Export]>> {
        let query = "SELECT revision FROM export_revisions WHERE type = $1";
        let Some(revision) = self.database.read(|sql| sql.value::<i64>(query, params![type_name]))? else {
            return Ok(Arc::default());
        };
        if let Some((_, exports)) = self.exports.0.lock().get(type_name).filter(|(known, _)| *known == revision) {
            return Ok(exports.clone());
        }
        let query = "SELECT node, resources FROM exports WHERE type = $1";
        let mut exports = Vec::new();
        for row in self.database.read(|sql| sql.rows(query, params![type_name]))? {
            let (node, resources): (Str, Vec<Resource>) = (row.get(0)?, packed::read(&row.get::<Vec<u8>>(1)?)?);
            exports.extend(resources.into_iter().map(|resource| Export { node: node.clone(), resource }));
        }
        exports.sort_by(resource::collection_order);
        let exports = Arc::<[_]>::from(exports);
        self.exports.0.lock().insert(type_name.into(), (revision, exports.clone()));
        Ok(exports)
    }
}

/// What a collector gets, of the exports of its type.
pub(super) fn select(all: &[Export], filter: Option<&Filter>, asker: &str) -> Vec<Export> {
    let is_wanted = |it: &&Export| it.node != asker && filter.is_none_or(|filter| passes(&it.resource, filter));
    all.iter().filter(is_wanted).map(|it| resource::collected(it.node.clone(), it.resource.clone())).collect()
}

/// Replaces a node's exports. Types are revised in order of name, so that two masters cannot deadlock.
pub(super) fn write(sql: &mut dyn Sql, node: &str, groups: &Groups<'_>) -> Result<()> {
    let mut changes = BTreeMap::<Str, (Option<Vec<u8>>, Option<Vec<u8>>)>::new();
    for row in sql.rows("SELECT type, resources FROM exports WHERE node = $1", params![node])? {
        changes.entry(row.get(0)?).or_default().0 = Some(row.get(1)?);
    }
    for (&type_name, json) in groups {
        changes.entry(type_name.into()).or_default().1 = Some(packed::pack(json));
    }
    for (type_name, (_, new)) in changes.into_iter().filter(|(_, (old, new))| old != new) {
        sql.execute("DELETE FROM exports WHERE node = $1 AND type = $2", params![node, &type_name])?;
        if let Some(resources) = new {
            sql.execute("INSERT INTO exports VALUES ($1, $2, $3)", params![node, &type_name, resources])?;
        }
        let revise = "INSERT INTO export_revisions VALUES ($1, 1)
            ON CONFLICT (type) DO UPDATE SET revision = export_revisions.revision + 1";
        sql.execute(revise, params![&type_name])?;
    }
    Ok(())
}

/// What could not be read back is refused here, where it fails its own node and not every collector.
fn grouped(exports: &[Resource]) -> Result<Groups<'_>> {
    let mut by_type = BTreeMap::<&str, Vec<Resource>>::new();
    for export in exports {
        resource::check_depth(export)?;
        by_type.entry(&export.type_name).or_default().push(resource::normalised(export.clone()));
    }
    by_type.into_iter().map(|(type_name, resources)| Ok((type_name, serde_json::to_vec(&resources)?))).collect()
}

/// As in PuppetDB, and unlike a local collector: only tags ignore case, and an array is not searched for an item.
fn passes(export: &Resource, filter: &Filter) -> bool {
    let has = |name: &Str, wanted: &kukla_model::Value| match name.as_str() {
        "tag" => wanted.as_str().is_some_and(|tag| export.tags.contains(&tag.to_lowercase().into())),
        "title" => wanted.as_str() == Some(&export.title),
        _ => {
            let value = export.parameters.get(name).filter(|_| !export.sensitive_parameters.contains(name));
            value.is_some_and(|value| *value == resource::plain(wanted))
        }
    };
    match filter {
        Filter::Equal(name, wanted) => has(name, wanted),
        Filter::NotEqual(name, wanted) => !has(name, wanted),
        Filter::And(left, right) => passes(export, left) && passes(export, right),
        Filter::Or(left, right) => passes(export, left) || passes(export, right),
    }
}
