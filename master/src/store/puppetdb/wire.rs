//! PuppetDB's wire formats: facts 5, catalog 9 and report 8. The sender adds the certname and its own time.

use jiff::{SignedDuration, Timestamp};
use kukla_compiler::inventory::Filter;
use kukla_compiler::{Compiled, values};
use kukla_model::catalog::{Resource, split_reference};
use kukla_model::report::{Event, Log, Report, ResourceStatus};
use kukla_model::value::Key;
use kukla_model::{Map, Set, Value};
use serde_json::{Value as Json, json};

use super::config::Config;
use crate::store::packed::Verbatim;
use crate::store::{reports, resource};

/// A parameter, the name of its edge, and whether the edge starts at the resource that has it.
const RELATIONSHIPS: [(&str, &str, bool); 4] = [
    ("before", "before", true),
    ("notify", "notifies", true),
    ("require", "required-by", false),
    ("subscribe", "subscription-of", false),
];

type Name<'a> = (&'a str, &'a str);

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

pub fn facts(environment: &str, values: &Value, trusted: &Value, producer: &str) -> Json {
    let mut values = values.as_hash().cloned().unwrap_or_default();
    values.insert("trusted".into(), trusted.clone());
    let inventory = values.shift_remove(&Key("_puppet_inventory_1"));
    let mut payload = json!({"environment": environment, "values": Verbatim(&values.into()), "producer": producer});
    if let Some(packages) = inventory.as_ref().and_then(|inventory| inventory.get("packages")) {
        payload["package_inventory"] = json!(packages);
    }
    payload
}

pub fn catalog(compiled: &Compiled, transaction: Option<&str>, producer: &str) -> Json {
    let Compiled { catalog, exports, .. } = compiled;
    let all = catalog.resources.iter().filter(|resource| !resource.exported).chain(exports);
    let mut resources: Vec<_> = all.cloned().map(resource::normalised).collect();
    resources.iter_mut().for_each(resource::redact);
    json!({
        "version": values::text(&catalog.version),
        "environment": catalog.environment,
        "transaction_uuid": transaction,
        "catalog_uuid": catalog.catalog_uuid,
        "code_id": catalog.code_id,
        "job_id": null,
        "producer": producer,
        "edges": edges(compiled, &resources),
        "resources": resources.iter().map(stored_resource).collect::<Json>(),
    })
}

fn stored_resource(resource: &Resource) -> Json {
    let Resource { type_name, title, exported, tags, parameters, file, line, .. } = resource;
    let mut stored =
        json!({"type": type_name, "title": title, "exported": exported, "tags": tags, "parameters": parameters});
    if let (Some(file), Some(line)) = (file, line) {
        (stored["file"], stored["line"]) = (json!(file), json!(line));
    }
    stored
}

/// PuppetDB refuses an edge to a resource that it does not have, so aliases become titles.
fn edges(compiled: &Compiled, resources: &[Resource]) -> Json {
    let mut titles = Map::<Name<'_>, Name<'_>>::default();
    for resource in resources {
        let name = (resource.type_name.as_str(), resource.title.as_str());
        titles.insert(name, name);
        for alias in texts(resource, "alias") {
            titles.entry((name.0, alias)).or_insert(name);
        }
    }
    let find = |reference| {
        let (type_name, title): Name<'_> = split_reference(reference)?;
        titles.get(&(type_name, title)).or_else(|| titles.get(&(type_name, title.trim_end_matches('/')))).copied()
    };
    let contains = compiled.catalog.edges.iter();
    let mut edges: Set<_> =
        contains.filter_map(|it| Some((find(&it.source)?, find(&it.target)?, "contains"))).collect();
    for resource in &compiled.catalog.resources {
        let own = (resource.type_name.as_str(), resource.title.as_str());
        for (parameter, kind, is_forward) in RELATIONSHIPS {
            let others = texts(resource, parameter).filter_map(find);
            edges.extend(others.map(|other| if is_forward { (own, other, kind) } else { (other, own, kind) }));
        }
    }
    let end = |(type_name, title): Name<'_>| json!({"type": type_name, "title": title});
    edges
        .into_iter()
        .map(|(from, to, kind)| json!({"source": end(from), "target": end(to), "relationship": kind}))
        .collect()
}

fn texts<'a>(resource: &'a Resource, parameter: &str) -> impl Iterator<Item = &'a str> {
    resource.parameters.get(parameter).into_iter().flat_map(Value::flattened).filter_map(Value::as_str)
}

pub fn report(report: &Report, config: &Config, producer: &str) -> Json {
    let duration = SignedDuration::try_from_secs_f64(reports::duration(report)).unwrap_or_default();
    let is_sent = |it: &&ResourceStatus| config.includes_unchanged_resources || it.skipped || !it.events.is_empty();
    let metrics = report.metrics.values().flat_map(|group| {
        group.values.iter().map(|(name, _, value)| json!({"category": group.name, "name": name, "value": value}))
    });
    json!({
        "environment": report.environment,
        "puppet_version": report.puppet_version,
        "report_format": report.report_format,
        "configuration_version": values::text(&report.configuration_version),
        "start_time": time(report.time),
        "end_time": time(report.time.checked_add(duration).unwrap_or(report.time)),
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
        "logs": report.logs.iter().map(log).collect::<Json>(),
        "metrics": metrics.collect::<Json>(),
        "resources": report.resource_statuses.values().filter(is_sent).map(status).collect::<Json>(),
    })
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
