//! PuppetDB's wire formats: facts 5, catalog 9 and report 8. The sender adds the certname and its own time.

use jiff::{SignedDuration, Timestamp};
use kukla_compiler::inventory::Filter;
use kukla_compiler::{Compiled, values};
use kukla_model::catalog::{Edge, Resource, split_reference};
use kukla_model::report::{Event, Log, Metric, Report, ResourceStatus};
use kukla_model::value::Key;
use kukla_model::{Map, Set, Str, Value};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::config::Config;
use crate::store::packed::Verbatim;
use crate::store::resource;

/// A parameter, the name of its edge, and whether the edge starts at the resource that has it.
const RELATIONSHIPS: [(&str, &str, bool); 4] = [
    ("before", "before", true),
    ("notify", "notifies", true),
    ("require", "required-by", false),
    ("subscribe", "subscription-of", false),
];

pub fn condition(filter: &Filter) -> Json {
    let equal = |name: &str, value: &Value| match name {
        "tag" => json!(["=", "tag", values::text(value).to_lowercase()]),
        "title" => json!(["=", "title", resource::plain(value)]),
        _ => json!(["=", ["parameter", name], resource::plain(value)]),
    };
    match filter {
        Filter::Equal(name, value) => equal(name, value),
        Filter::NotEqual(name, value) => json!(["not", equal(name, value)]),
        Filter::And(left, right) => json!(["and", condition(left), condition(right)]),
        Filter::Or(left, right) => json!(["or", condition(left), condition(right)]),
    }
}

/// Facts and catalogs are large and come with every compile, so they are written without a JSON tree in between.
#[derive(Serialize)]
pub struct Facts<'a> {
    environment: &'a str,
    #[serde(serialize_with = "verbatim")]
    values: Value,
    producer: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    package_inventory: Option<Value>,
}

#[derive(Serialize)]
pub struct Catalog<'a> {
    version: Str,
    environment: &'a str,
    transaction_uuid: Option<&'a str>,
    catalog_uuid: Option<&'a str>,
    code_id: Option<&'a str>,
    job_id: (),
    producer: &'a str,
    edges: Vec<StoredEdge<'a>>,
    resources: Vec<StoredResource<'a>>,
}

#[derive(Serialize)]
struct StoredResource<'a> {
    #[serde(flatten)]
    name: Name<'a>,
    exported: bool,
    tags: &'a [Str],
    parameters: &'a Map<Str, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct StoredEdge<'a> {
    pub source: Name<'a>,
    pub target: Name<'a>,
    pub relationship: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Name<'a> {
    #[serde(rename = "type")]
    pub type_name: &'a str,
    pub title: &'a str,
}

pub fn facts<'a>(environment: &'a str, values: &Value, trusted: &Value, producer: &'a str) -> Facts<'a> {
    let mut values = values.as_hash().cloned().unwrap_or_default();
    values.insert("trusted".into(), trusted.clone());
    let inventory = values.shift_remove(&Key("_puppet_inventory_1"));
    let package_inventory = inventory.and_then(|inventory| inventory.get("packages").cloned());
    Facts { environment, values: values.into(), producer, package_inventory }
}

fn verbatim<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Verbatim(value).serialize(serializer)
}

/// Those of the catalog and those that it exports, as PuppetDB holds them.
pub fn resources(Compiled { catalog, exports, .. }: &Compiled) -> Vec<Resource> {
    let all = catalog.resources.iter().filter(|resource| !resource.exported).chain(exports);
    let mut resources: Vec<_> = all.cloned().map(resource::normalised).collect();
    for resource in &mut resources {
        resource::redact(resource);
    }
    resources
}

pub fn catalog<'a>(
    compiled: &'a Compiled,
    resources: &'a [Resource],
    transaction_uuid: Option<&'a str>,
    producer: &'a str,
) -> Catalog<'a> {
    let catalog = &compiled.catalog;
    Catalog {
        version: values::text(&catalog.version),
        environment: &catalog.environment,
        transaction_uuid,
        catalog_uuid: catalog.catalog_uuid.as_deref(),
        code_id: catalog.code_id.as_deref(),
        job_id: (),
        producer,
        edges: edges(&catalog.edges, resources),
        resources: resources.iter().map(stored_resource).collect(),
    }
}

fn stored_resource(resource: &Resource) -> StoredResource<'_> {
    let Resource { exported, tags, parameters, file, line, .. } = resource;
    let (file, line) = file.as_deref().zip(*line).unzip();
    StoredResource { name: name_of(resource), exported: *exported, tags, parameters, file, line }
}

fn name_of(resource: &Resource) -> Name<'_> {
    Name { type_name: &resource.type_name, title: &resource.title }
}

/// PuppetDB refuses an edge to a resource that it does not have, so aliases become titles.
pub fn edges<'a>(containment: &'a [Edge], resources: &'a [Resource]) -> Vec<StoredEdge<'a>> {
    let mut titles = Map::<Name<'_>, Name<'_>>::with_capacity_and_hasher(resources.len(), Default::default());
    for resource in resources {
        let name = name_of(resource);
        titles.insert(name, name);
        for alias in texts(resource, "alias") {
            titles.entry(Name { title: alias, ..name }).or_insert(name);
        }
    }
    let find = |reference| {
        let (type_name, title) = split_reference(reference)?;
        let named = |title| titles.get(&Name { type_name, title }).copied();
        named(title).or_else(|| named(title.trim_end_matches('/')))
    };
    let mut edges = Set::default();
    for edge in containment {
        if let Some((source, target)) = find(&edge.source).zip(find(&edge.target)) {
            edges.insert(StoredEdge { source, target, relationship: "contains" });
        }
    }
    // An export is contained only where its own node collects it.
    let contained: Set<_> = edges.iter().map(|edge| edge.target).collect();
    for resource in resources.iter().filter(|resource| !resource.exported || contained.contains(&name_of(resource))) {
        let own = name_of(resource);
        for (parameter, relationship, is_forward) in RELATIONSHIPS {
            for other in texts(resource, parameter).filter_map(find) {
                let (source, target) = if is_forward { (own, other) } else { (other, own) };
                edges.insert(StoredEdge { source, target, relationship });
            }
        }
    }
    edges.into_iter().collect()
}

/// Whether edges are made from this parameter.
pub fn is_relating(parameter: &str) -> bool {
    parameter == "alias" || RELATIONSHIPS.iter().any(|(name, ..)| *name == parameter)
}

fn texts<'a>(resource: &'a Resource, parameter: &str) -> impl Iterator<Item = &'a str> {
    resource.parameters.get(parameter).into_iter().flat_map(Value::flattened).filter_map(Value::as_str)
}

pub fn report(report: &Report, config: &Config, producer: &str) -> Json {
    let is_sent = |it: &&ResourceStatus| config.includes_unchanged_resources || it.skipped || !it.events.is_empty();
    json!({
        "environment": report.environment,
        "puppet_version": report.puppet_version,
        "report_format": report.report_format,
        "configuration_version": values::text(&report.configuration_version),
        "start_time": time(report.time),
        "end_time": time(end_time(report)),
        "transaction_uuid": report.transaction_uuid,
        "catalog_uuid": report.catalog_uuid,
        "code_id": report.code_id,
        "job_id": report.job_id,
        "cached_catalog_status": report.cached_catalog_status,
        "status": report.status,
        "noop": report.noop,
        "noop_pending": report.noop_pending,
        "corrective_change": report.corrective_change,
        "producer": producer,
        "logs": logs(&report.logs),
        "metrics": metrics(&report.metrics),
        "resources": report.resource_statuses.values().filter(is_sent).map(status).collect::<Json>(),
    })
}

pub fn end_time(report: &Report) -> Timestamp {
    let duration = SignedDuration::try_from_secs_f64(report.seconds("total")).unwrap_or_default();
    report.time.checked_add(duration).unwrap_or(report.time)
}

pub fn metrics(groups: &Map<Str, Metric>) -> impl Serialize {
    #[derive(Serialize)]
    struct Figure<'a> {
        category: &'a str,
        name: &'a str,
        value: &'a Value,
    }
    let mut figures = Vec::new();
    for Metric { name: category, values, .. } in groups.values() {
        figures.extend(values.iter().map(|(name, _, value)| Figure { category, name, value }));
    }
    figures
}

pub fn logs(logs: &[Log]) -> Json {
    logs.iter().map(log).collect()
}

fn log(log: &Log) -> Json {
    let Log { level, message, source, tags, file, line, .. } = log;
    json!({
        "level": level, "message": message, "source": source, "tags": tags, "file": file, "line": line,
        "time": time(log.time),
    })
}

fn status(status: &ResourceStatus) -> Json {
    json!({
        "resource_type": status.resource_type,
        "resource_title": status.title,
        "timestamp": time(status.time),
        "skipped": status.skipped,
        "file": status.file,
        "line": status.line,
        "containment_path": status.containment_path,
        "corrective_change": status.corrective_change,
        "events": status.events.iter().map(event).collect::<Json>(),
    })
}

fn event(event: &Event) -> Json {
    json!({
        "status": event.status,
        "timestamp": time(event.time),
        "name": event.name,
        "property": event.property,
        "old_value": values::text(&event.previous_value),
        "new_value": values::text(&event.desired_value),
        "corrective_change": event.corrective_change,
        "message": event.message,
    })
}

fn time(time: Timestamp) -> String {
    format!("{time:.3}")
}
