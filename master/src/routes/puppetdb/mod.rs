//! PuppetDB's query API, for the master's port and the dashboard's. Each has already decided who may ask.

mod options;
mod target;

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use jiff::Timestamp;
use kukla_model::Value;
use serde_json::{Value as JsonValue, json};

use super::Shared;
use super::body::{Encoding, Upload};
use crate::client::Client;
use crate::db::Unavailable;
use crate::refusal::Refusal;
use crate::store::query::{self, Answer};
use crate::{Master, refuse};
use options::Options;
use target::{Shape, Target};

/// The release whose answers these are.
const VERSION: &str = "7.12.1";
const ROOT: &str = "/pdb/query/v4";
const JSON: &str = "application/json;charset=utf-8";
const MAX_QUERY_BYTES: usize = 8 << 20;
const POPULATION: &str = "puppetlabs.puppetdb.population";
const GAUGES: [&str; 4] = ["num-nodes", "num-active-nodes", "num-resources", "avg-resources-per-node"];

pub fn router<S>(master: &Arc<Master>) -> Router<S> {
    let status = json!({
        "service_name": "puppetdb-status", "service_version": VERSION, "service_status_version": 1, "state": "running",
        "detail_level": "info", "active_alerts": [],
        "status": {"maintenance_mode?": false, "read_db_up?": true, "write_db_up?": true, "queue_depth": 0},
    });
    let gauges: JsonValue = GAUGES.iter().map(|name| (format!("name={name}"), json!({}))).collect();
    let checked_status = async move |master: Shared| match super::site::simple_status(master).await {
        Ok(_) => Json(status).into_response(),
        Err(failure) => failure.into_response(),
    };
    Router::new()
        .route(ROOT, get(query).post(query))
        .route("/pdb/query/v4/", get(query).post(query))
        .route("/pdb/query/v4/{*path}", get(query).post(query))
        .route("/pdb/meta/v1/version", get(async || Json(json!({"version": VERSION}))))
        .route(
            "/pdb/meta/v1/server-time",
            get(async || Json(json!({"server_time": format!("{:.3}", Timestamp::now())}))),
        )
        .route("/status/v1/services/puppetdb-status", get(checked_status))
        .route("/metrics/v2/list", get(Json(json!({"status": 200, "value": {POPULATION: gauges}}))))
        .route("/metrics/v2/read/{*name}", get(gauge))
        .with_state(master.clone())
}

async fn query(State(master): Shared, request: Request) -> Response {
    let (uri, is_posted) = (request.uri().clone(), request.method() == Method::POST);
    let upload = match Upload::read(&master, request, MAX_QUERY_BYTES).await {
        Ok(upload) => upload,
        Err(error) => return failed(error),
    };
    run(master, move |master| {
        let options = if is_posted { Options::of_body(upload.json()?) } else { Options::of_url(&uri) };
        answer(master, Target::read(uri.path().strip_prefix(ROOT).unwrap_or_default())?, options)
    })
    .await
}

/// Puppetboard takes its totals from these.
async fn gauge(State(master): Shared, Path(name): Path<String>) -> Response {
    run(master, move |master| {
        let count = |entity: &str| -> Result<i64> {
            let rows = master.store.search(&format!("{entity}[count()] {{}}").into())?;
            Ok(rows.flattened().find_map(|row| row.get("count")?.as_int()).unwrap_or(0))
        };
        let value = match name.strip_prefix(POPULATION).and_then(|rest| rest.strip_prefix(":name=")) {
            Some("num-nodes" | "num-active-nodes") => json!(count("nodes")?),
            Some("num-resources") => json!(count("resources")?),
            Some("avg-resources-per-node") => json!(count("resources")? as f64 / count("nodes")?.max(1) as f64),
            _ => refuse!(NOT_FOUND, "No information is known about metric {name}"),
        };
        let request = json!({"mbean": name, "type": "read"});
        Ok(Json(json!({"request": request, "status": 200, "value": {"Value": value}})).into_response())
    })
    .await
}

async fn run(master: Arc<Master>, job: impl FnOnce(&Master) -> Result<Response> + Send + 'static) -> Response {
    let (worker, _presence) = (master.clone(), Client::current().presence());
    master.queries.run(move || job(&worker)).await.unwrap_or_else(failed)
}

fn answer(master: &Master, target: Target, mut options: Options) -> Result<Response> {
    let (is_pretty, is_translation) = (options.flag("pretty"), options.flag("ast_only"));
    let request = options.into_request(&target)?;
    if is_translation {
        return Ok(Json(request.query).into_response());
    }
    let Answer { mut json, total } = master.store.answer(&request)?;
    let is_empty = json == b"[]";
    for parent in target.parents.iter().filter(|_| is_empty) {
        let query = parent.query();
        if master.store.answer(&query::Request { query, includes_retired: true, ..Default::default() })?.json == b"[]" {
            refuse!(NOT_FOUND, "No information is known about {} {}", parent.noun, parent.name);
        }
    }
    let rows = |json: &[u8]| serde_json::from_slice::<Vec<JsonValue>>(json);
    match target.shape {
        Shape::Rows => {}
        Shape::Row if is_empty => refuse!(NOT_FOUND, "No information is known about that"),
        Shape::Row => json = json[1..json.len() - 1].into(),
        Shape::Names => json = serde_json::to_vec(&rows(&json)?.iter().map(|row| &row["name"]).collect::<Vec<_>>())?,
        Shape::Data(field) => json = serde_json::to_vec(&rows(&json)?.first().map(|row| &row[field]["data"]))?,
    }
    if is_pretty {
        json = serde_json::to_vec_pretty(&serde_json::from_slice::<JsonValue>(&json)?)?;
    }
    // To compress an answer would take longer than to make it.
    let mut response = Encoding::Identity.send(JSON, json.into())?;
    if request.wants_total {
        response.headers_mut().insert("x-records", total.into());
    }
    Ok(response)
}

/// As PuppetDB words them: what is not found in JSON, and the others as text.
fn failed(error: anyhow::Error) -> Response {
    let (status, message) = match error.downcast_ref::<Refusal>() {
        Some(Refusal { status: StatusCode::NOT_FOUND, message }) => {
            return (StatusCode::NOT_FOUND, Json(json!({"error": message}))).into_response();
        }
        Some(refusal) => (refusal.status, refusal.message.clone()),
        None if error.is::<Unavailable>() => (StatusCode::SERVICE_UNAVAILABLE, Unavailable.to_string()),
        None => {
            tracing::error!("could not answer a query: {error:#}");
            (StatusCode::INTERNAL_SERVER_ERROR, "the master failed; its log says why".into())
        }
    };
    (status, [(header::CONTENT_TYPE, "text/plain;charset=utf-8")], message).into_response()
}

fn form(operator: &str, operands: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::array([operator.into()].into_iter().chain(operands.into_iter().map(Into::<Value>::into)))
}
