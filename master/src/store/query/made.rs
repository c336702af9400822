//! The fields that are made from a stored document, or from the rows of another entity.

use std::rc::Rc;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use kukla_compiler::values;
use kukla_model::catalog::{Edge, Resource};
use kukla_model::{Str, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::cell::{Cell, JsonRows};
use super::condition::Condition;
use super::entity::Entity;
use super::plan::{Column, Query};
use super::row::Row;
use super::run::Search;
use crate::db::{self, Param};
use crate::store::puppetdb::wire;
use crate::store::{Audience, json, packed};

/// It is given its columns, and any after them.
pub type Maker = fn(&Row<'_>, &[Param<'static>]) -> Result<Cell>;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const RESOURCE: [&str; 8] = ["resource", "type", "title", "tags", "exported", "file", "line", "parameters"];
const EDGE: [&str; 5] = ["relationship", "source_type", "source_title", "target_type", "target_title"];
#[rustfmt::skip]
const EVENT: [&str; 14] = [
    "status", "timestamp", "resource_type", "resource_title", "property", "corrective_change", "new_value", "old_value",
    "message", "file", "line", "containment_path", "containing_class", "name",
];

pub fn factset(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    let mut data = JsonRows::new(["name", "value"]);
    for (name, json) in row.all_facts()? {
        data.add(&[Cell::Value(name.into()), Cell::Json(json)])?;
    }
    linked(&data.finish(), ["factsets", row.node()?, "facts"])
}

pub fn factset_hash(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    Ok(hash(row.fact(&[])?.unwrap_or_default().as_bytes()))
}

pub fn catalog_version(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    catalog_text(row, "version")
}

pub fn catalog_uuid(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    catalog_text(row, "catalog_uuid")
}

pub fn code_id(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    catalog_text(row, "code_id")
}

/// Of what the asker is shown, since a digest of a secret would let it be guessed.
pub fn catalog_hash(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    Ok(hash(&row.search.json(of(Entity::Resources, "certname", row.node()?, &["resource"])?, false)?.json))
}

pub fn resources(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    let data = row.search.json(of(Entity::Resources, "certname", row.node()?, &RESOURCE)?, false)?;
    linked(&data.json, ["catalogs", row.node()?, "resources"])
}

pub fn edges(row: &Row<'_>, _: &[Param<'_>]) -> Result<Cell> {
    let mut data = JsonRows::new(EDGE);
    for item in edge_items(row)? {
        data.add(&item)?;
    }
    linked(&data.finish(), ["catalogs", row.node()?, "edges"])
}

pub fn edge_items(row: &Row<'_>) -> Result<Vec<Vec<Cell>>> {
    let (store, node) = (row.search.store, row.node()?);
    let containment: Vec<Edge> = packed::parse(json::get(&catalog(row)?, "edges").unwrap_or("[]").as_bytes())?;
    let mut resources = Vec::new();
    let query = of(Entity::Resources, "certname", node, &["type", "title", "exported", "parameters"])?;
    Search::new(store, Audience::Code).run(query, false, &mut |cells| {
        if let [Cell::Value(type_name), Cell::Value(title), Cell::Value(exported), Cell::Json(parameters)] = cells {
            let (type_name, title, exported) = (values::text(type_name), values::text(title), exported.is_truthy());
            let relating = json::entries(parameters).filter(|(name, _)| wire::is_relating(name));
            let parameters = relating.map(|(name, json)| Ok((name.as_ref().into(), packed::parse(json.as_bytes())?)));
            let parameters = parameters.collect::<Result<_>>()?;
            resources.push(Resource { type_name, title, exported, parameters, ..Resource::default() });
        }
        Ok(())
    })?;
    let redactor = (row.search.audience == Audience::Person).then(|| store.redactor(node)).transpose()?;
    let title = |title: &str| redactor.as_ref().map_or_else(|| title.into(), |it| Value::from(it.text(title)));
    let item = |wire::StoredEdge { source, target, relationship }| {
        let (source_type, target_type) = (source.type_name.into(), target.type_name.into());
        [relationship.into(), source_type, title(source.title), target_type, title(target.title)]
            .map(Cell::Value)
            .into()
    };
    Ok(wire::edges(&containment, &resources).into_iter().map(item).collect())
}

pub fn metrics(_: &Row<'_>, columns: &[Param<'_>]) -> Result<Cell> {
    let groups = packed::parse(report_part(columns, "metrics")?.as_deref().unwrap_or("{}").as_bytes())?;
    linked(&serde_json::to_vec(&wire::metrics(&groups))?, ["reports", text(&columns[1]), "metrics"])
}

pub fn logs(_: &Row<'_>, columns: &[Param<'_>]) -> Result<Cell> {
    let data = match &columns[0] {
        Param::Text(redacted) => redacted.as_bytes().into(),
        _ => {
            let logs: Vec<_> = packed::parse(report_part(columns, "logs")?.as_deref().unwrap_or("[]").as_bytes())?;
            serde_json::to_vec(&wire::logs(&logs))?
        }
    };
    linked(&data, ["reports", text(&columns[1]), "logs"])
}

pub fn events(row: &Row<'_>, columns: &[Param<'_>]) -> Result<Cell> {
    let report = text(&columns[0]);
    if columns[1] == Param::Int(0) {
        return linked(b"null", ["reports", report, "events"]);
    }
    let mut data = JsonRows::new(EVENT);
    row.search.run(of(Entity::Events, "report", report, &EVENT)?, false, &mut |cells| {
        let mut cells = cells.to_vec();
        // Here alone, PuppetDB leaves a time as PostgreSQL writes it.
        if let Cell::Value(Value::String(time)) = &mut cells[1] {
            *time = format!("{}+00:00", time.trim_end_matches(['Z', '0']).trim_end_matches('.')).into();
        }
        data.add(&cells)
    })?;
    linked(&data.finish(), ["reports", report, "events"])
}

fn report_part(columns: &[Param<'_>], name: &str) -> Result<Option<String>> {
    let Param::Bytes(packed) = &columns[2] else { return Ok(None) };
    Ok(json::get(&packed::unpack_text(packed)?, name).map(String::from))
}

fn text<'a>(column: &'a Param<'_>) -> &'a str {
    if let Param::Text(text) = column { text } else { "" }
}

fn of(entity: Entity, field: &str, value: &str, columns: &[&str]) -> Result<Query> {
    let mut query = Query::read(entity, &[], 0)?;
    query.columns = columns.iter().map(|name| Column::named(entity, name)).collect::<Result<_>>()?;
    query.conditions.push(Condition::one_of(entity, field, [value.into()].into_iter().collect())?);
    Ok(query)
}

fn linked(data: &[u8], path: [&str; 3]) -> Result<Cell> {
    let path = path.map(|step| utf8_percent_encode(step, ESCAPED).to_string()).join("/");
    let mut json = Str::with_capacity(data.len() + path.len() + 40);
    for part in [r#"{"data":"#, str::from_utf8(data)?, r#","href":"/pdb/query/v4/"#, &path, r#""}"#] {
        json.push_str(part);
    }
    Ok(Cell::Json(json))
}

fn hash(bytes: &[u8]) -> Cell {
    Cell::Value(hex::encode(&digest(&SHA256, bytes).as_ref()[..20]).into())
}

fn catalog_text(row: &Row<'_>, name: &str) -> Result<Cell> {
    let value = Cell::of_json(json::get(&catalog(row)?, name)).value()?.filter(|value| !value.is_undef());
    Ok(value.map_or(Cell::Missing, |value| Cell::Value(values::text(&value).into())))
}

fn catalog(row: &Row<'_>) -> Result<Rc<String>> {
    let (node, mut last) = (row.node()?, row.search.last_catalog.borrow_mut());
    if last.0 != node {
        let query = "SELECT catalog FROM catalogs WHERE node = $1";
        let stored: Option<db::Row> = row.search.store.database.read(|sql| sql.row(query, crate::params![node]))?;
        let json = stored.map(|stored| packed::unpack_text(stored.bytes(0)?)).transpose()?;
        *last = (node.into(), json.unwrap_or_default().into());
    }
    Ok(last.1.clone())
}
