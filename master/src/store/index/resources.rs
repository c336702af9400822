//! Each distinct resource once, and which nodes have it.
//!
//! A resource is known by a digest of its JSON, so one that a node already had is not even parsed.

use std::hash::BuildHasher;

use anyhow::Result;
use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use bstr::ByteSlice;
use kukla_compiler::redaction::{Redactor, SecretList};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::{Map, Set, Value};

use super::{Part, storable};
use crate::db::{Param, Sql};
use crate::params;
use crate::store::packed::{self, Verbatim};
use crate::store::{Store, depth, json, resource};

/// Who asks. A person is shown no secret, and code gets what PuppetDB would give it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Code = 1,
    Person = 2,
}

const EVERYONE: i64 = 0;

/// The JSON of a resource, by its id.
type Sources<'a> = Map<i64, Source<'a>>;

#[derive(Clone, Copy)]
struct Source<'a> {
    json: &'a str,
    is_export: bool,
}

/// Of all that follows the fields which differ in each compile. Another release's digest only costs a comparison.
pub fn catalog_digest(json: &[u8]) -> Vec<u8> {
    let steady = &json[json.find(r#","catalog_format":"#).unwrap_or(0)..];
    foldhash::quality::FixedState::default().hash_one(steady).to_le_bytes().into()
}

impl Store {
    /// Hides the secrets of a node's last catalog.
    pub(in crate::store) fn redactor(&self, node: &str) -> Result<Redactor> {
        Ok(self.database.read(|sql| secrets(sql, node))?.into())
    }
}

pub(super) fn secrets(sql: &mut dyn Sql, node: &str) -> Result<SecretList> {
    match sql.value::<String>("SELECT secrets FROM indexed_catalogs WHERE node = $1", params![node])? {
        Some(json) => packed::parse(json.as_bytes()),
        None => Ok(SecretList::default()),
    }
}

/// Brings a node's rows in line with its stored catalog and exports.
pub(super) fn update(sql: &mut dyn Sql, node: &str) -> Result<()> {
    let catalog = documents(sql, "SELECT catalog FROM catalogs WHERE node = $1", node)?.pop();
    let exports = documents(sql, "SELECT resources FROM exports WHERE node = $1", node)?;
    let (mut sources, mut holds_secrets) = (Sources::default(), false);
    for (name, value) in catalog.iter().flat_map(|catalog| json::entries(catalog)) {
        holds_secrets |= name == "holds_secrets" && value == "true";
        if name == "resources" {
            let own = json::items(value).map(|json| Source { json, is_export: false });
            let exports = exports.iter().flat_map(|it| json::items(it)).map(|json| Source { json, is_export: true });
            sources.extend(own.chain(exports).map(|it| (id(&[&[it.is_export.into()], it.json.as_bytes()]), it)));
            break;
        }
    }
    // Whether each had something to hide.
    let mut stored = Map::<i64, bool>::default();
    for row in sql.rows("SELECT source, audience FROM node_resources WHERE node = $1", params![node])? {
        stored.insert(row.get(0)?, row.get::<i64>(1)? != EVERYONE);
    }
    let mut known = secrets(sql, node)?;
    let mut gone: Vec<i64> = stored.keys().copied().filter(|id| !sources.contains_key(id)).collect();
    let added: Vec<i64> = sources.keys().copied().filter(|id| !stored.contains_key(id)).collect();
    let mut shared = if known.is_empty() { without_secrets(sql, &added)? } else { Set::default() };
    let mut fresh = parse(node, &sources, added.into_iter().filter(|id| !shared.contains(id)));
    let has_other_secrets = if gone.iter().any(|id| stored[id]) {
        let kept = sources.keys().copied().filter(|id| stored.get(id) == Some(&true));
        known != secrets_of(fresh.values().chain(parse(node, &sources, kept).values()), holds_secrets)
    } else {
        !known.covers(&secrets_of(fresh.values(), holds_secrets))
    };
    // What one resource must hide, the others may quote.
    if has_other_secrets {
        gone = stored.into_keys().collect();
        shared.clear();
        fresh = parse(node, &sources, sources.keys().copied());
        known = secrets_of(fresh.values(), holds_secrets);
    }
    let secrets = serde_json::to_string(&known)?;
    let unused = remove(sql, node, &gone)?;
    add(sql, node, &shared, fresh, &known.into())?;
    if !unused.is_empty() {
        let list = sql.dialect().numbers(1);
        let delete = format!(
            "DELETE FROM indexed_resources WHERE id IN ({list})
                AND NOT EXISTS (SELECT 1 FROM node_resources WHERE resource = id)"
        );
        sql.execute(&delete, params![serde_json::to_string(&unused)?])?;
    }
    sql.execute("DELETE FROM indexed_catalogs WHERE node = $1", params![node])?;
    if catalog.is_some() {
        let insert = "INSERT INTO indexed_catalogs SELECT $1, COUNT(*), $2 FROM node_resources
            WHERE node = $1 AND audience <> $3";
        sql.execute(insert, params![node, secrets, Audience::Person as i64])?;
    }
    Ok(())
}

pub fn note_change(sql: &mut dyn Sql, node: &str) -> Result<()> {
    super::note(sql, Part::Catalogs, node)
}

fn documents(sql: &mut dyn Sql, query: &str, node: &str) -> Result<Vec<String>> {
    sql.rows(query, params![node])?.iter().map(|row| packed::unpack_text(row.bytes(0)?)).collect()
}

fn id(parts: &[&[u8]]) -> i64 {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(part);
    }
    digest.finish().as_ref().first_chunk().map_or(0, |bytes| i64::from_le_bytes(*bytes))
}

/// Those of these resources that other nodes have, with nothing to hide.
fn without_secrets(sql: &mut dyn Sql, ids: &[i64]) -> Result<Set<i64>> {
    let query =
        format!("SELECT id FROM indexed_resources WHERE has_secrets = 0 AND id IN ({})", sql.dialect().numbers(1));
    Ok(sql.column(&query, params![serde_json::to_string(ids)?])?.into_iter().collect())
}

/// An export that its own node collects is left to the exports.
fn parse(node: &str, sources: &Sources<'_>, ids: impl Iterator<Item = i64>) -> Map<i64, Resource> {
    let mut parsed = Map::default();
    for id in ids {
        let Source { json, is_export } = sources[&id];
        let mut is_whole = false;
        if let Ok(mut resource) = packed::parse::<Resource>(json.as_bytes()) {
            let count = resource.parameters.len();
            resource.parameters.retain(|_, value| depth::fits(value, depth::PARAMETER));
            is_whole = resource.parameters.len() == count;
            if is_export || !resource.exported {
                parsed.insert(id, resource::normalised(resource));
            }
        }
        if !is_whole {
            tracing::warn!(node, "queries leave out a parameter or a resource that is nested too deeply");
        }
    }
    parsed
}

fn secrets_of<'a>(resources: impl Iterator<Item = &'a Resource>, holds_secrets: bool) -> SecretList {
    let catalog = Catalog { resources: resources.cloned().collect(), holds_secrets, ..Catalog::default() };
    Redactor::of_catalog(&catalog).known()
}

/// Returns the resources that the node had.
fn remove(sql: &mut dyn Sql, node: &str, sources: &[i64]) -> Result<Vec<i64>> {
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let list = sql.dialect().numbers(2);
    let delete = format!("DELETE FROM node_resources WHERE node = $1 AND source IN ({list}) RETURNING resource");
    sql.column(&delete, params![node, serde_json::to_string(sources)?])
}

fn add(sql: &mut dyn Sql, node: &str, shared: &Set<i64>, fresh: Map<i64, Resource>, redactor: &Redactor) -> Result<()> {
    let member = |id: i64, audience: i64, source: i64| vec![node.into(), id.into(), audience.into(), source.into()];
    let mut members: Vec<_> = shared.iter().map(|&id| member(id, EVERYONE, id)).collect();
    let mut rows = Vec::new();
    for (source, mut resource) in fresh {
        let has_secrets = redactor.resource(&resource) != resource;
        resource::redact(&mut resource);
        rows.push(row(source, &resource, has_secrets)?);
        if has_secrets {
            let shown = redactor.resource(&resource);
            let text = serde_json::to_vec(&shown)?;
            let id = id(&[&source.to_le_bytes(), &text]);
            rows.push(row(id, &shown, true)?);
            members.push(member(source, Audience::Code as i64, source));
            members.push(member(id, Audience::Person as i64, source));
        } else {
            members.push(member(source, EVERYONE, source));
        }
    }
    super::insert(sql, "indexed_resources", &rows, "ON CONFLICT DO NOTHING")?;
    super::insert(sql, "node_resources", &members, "ON CONFLICT DO NOTHING")
}

fn row(id: i64, resource: &Resource, has_secrets: bool) -> Result<Vec<Param<'static>>> {
    let Resource { type_name, title, tags, file, line, exported, .. } = resource;
    let parameters = Value::hash_of(resource.parameters.clone());
    // PuppetDB's name for a resource.
    let mut identity = serde_json::to_value((type_name, title, Verbatim(&parameters)))?;
    identity.sort_all_objects();
    let hash = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &serde_json::to_vec(&identity)?));
    let text = |text: &str| Param::from(storable(text).into_owned());
    Ok(vec![
        id.into(),
        has_secrets.into(),
        text(&crate::store::nodes::label(type_name)),
        text(title),
        (*exported).into(),
        file.as_deref().map_or(Param::Null, text),
        (*line).into(),
        hash.into(),
        serde_json::to_string(tags)?.into(),
        serde_json::to_string(&Verbatim(&parameters))?.into(),
    ])
}
