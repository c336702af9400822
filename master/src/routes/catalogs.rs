//! The catalog routes: v3 for agents, and v4 for services that ask on a node's behalf.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use kukla_compiler::message::{Level, Message};
use kukla_compiler::{Compiled, Serialized, StandIns};
use kukla_model::catalog::Catalog;
use kukla_model::facts::{Facts, Freshness, PARTLY_STALE, READ_HEADER};
use kukla_model::{Hash, Str, Value};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::{self, Encoding, JSON, Upload};
use super::gate::Caller;
use super::parameters::{Parameters, unescaped};
use super::puppet3::{Protocol, pson, uploads};
use super::{Answer, Shared, fleet, nodes};
use crate::catalog::{CatalogAnswer, Order, Reclassified};
use crate::client::Client;
use crate::deploy::Need;
use crate::fact_reads::FactReads;
use crate::indirection::PSON;
use crate::store::trusted_from;
use crate::{Master, plain, refusal, refuse};

const RICH_JSON: &str = "application/vnd.puppet.rich+json";
/// Enough for the names of ten thousand facts.
const MAX_FRESHNESS: usize = 256 << 10;

pub async fn v3(State(master): Shared, Path(name): Path<Str>, caller: Caller, request: Request) -> Answer {
    super::gate::check_node_name(&name)?;
    let trusted = master.trusted(&caller.require()?.subject);
    let format = if Protocol::of(request.extensions()).is_three() { PSON } else { format(request.headers())? };
    let encoding = Encoding::wanted(&master, request.headers());
    let uri = request.uri().clone();
    let form = Upload::large(&master, request).await?;
    let (node, client) = (name.clone(), Client::current());
    let answer = master
        .compiling(move |master| {
            let parameters = Parameters::new(&uri, &form.bytes()?);
            let facts = facts_in(master, &parameters, format)?.map(|it| nodes::own_facts(it, &name)).transpose()?;
            let checks = format != PSON && parameters.get("check_environment") == Some("true");
            let reads = reads_of(&parameters, facts.as_ref())?;
            let order = Order {
                facts: facts.map(|facts| facts.values),
                keeps_facts: true,
                need: Need::Catalog,
                reads: reads.clone(),
                environment: parameters.environment()?.into(),
                if_reclassified: if checks { Reclassified::Redirect } else { Reclassified::Follow },
                name,
                trusted,
            };
            let transaction = parameters.get("transaction_uuid");
            let outcome = if format == PSON {
                in_pson(master, order, transaction)?
            } else if format == RICH_JSON && !master.store.forwards_catalogs() {
                master
                    .compile_order(order, None)?
                    .then(|serialized, sharing| master.store.save_serialized(serialized, transaction, sharing))?
            } else {
                master.compile_order(order, None)?.then(|mut compiled: Compiled, sharing| {
                    if format == JSON {
                        plain::flatten(&mut compiled.catalog);
                    }
                    master.store.save_catalog(&compiled, transaction, sharing)
                })?
            };
            match outcome {
                CatalogAnswer::Compiled(json, _) => {
                    let read = reads.map(|reads| [(READ_HEADER, reads.header())]);
                    Ok((read, encoding.send(format, json)?).into_response())
                }
                CatalogAnswer::Redirected(empty) => encoding.answer(format, &empty),
                CatalogAnswer::NeedsFreshFacts => Ok(StatusCode::CONFLICT.into_response()),
            }
        })
        .await;
    if let Err(failure) = &answer {
        fleet::record_failed_compile(&master, node, client.environment.clone(), failure).await;
    }
    answer
}

/// The store keeps the catalog as JSON, and only if the agent can take it.
fn in_pson(master: &Master, order: Order, transaction: Option<&str>) -> Result<CatalogAnswer<bytes::Bytes>> {
    if master.store.forwards_catalogs() {
        return master.compile_order(order, None)?.then(|compiled: Compiled, sharing| {
            let pson = pson::catalog(&compiled.catalog.to_json()?)?;
            master.store.save_catalog(&compiled, transaction, sharing).map(|_| pson)
        });
    }
    master.compile_order(order, None)?.then(|serialized: Serialized, sharing| {
        let pson = pson::catalog(&serialized.json)?;
        master.store.save_serialized(serialized, transaction, sharing).map(|_| pson)
    })
}

fn format(headers: &HeaderMap) -> Result<&'static str> {
    let mut formats = body::accepted(headers, header::ACCEPT).filter_map(|format| match format {
        RICH_JSON => Some(RICH_JSON),
        JSON | "json" | "*/*" | "application/*" => Some(JSON),
        _ => None,
    });
    let format = formats.next().or((!headers.contains_key(header::ACCEPT)).then_some(JSON));
    format.ok_or_else(|| refusal!(NOT_ACCEPTABLE, "a catalog comes as {RICH_JSON} or {JSON}"))
}

/// Agents escape their facts once more than the form needs.
fn facts_in(master: &Master, parameters: &Parameters, catalog_format: &str) -> Result<Option<Facts>> {
    let Some(escaped) = parameters.get("facts") else { return Ok(None) };
    let bytes = unescaped(escaped.as_bytes());
    nodes::reading_facts(|| match parameters.get("facts_format") {
        format if catalog_format == PSON => {
            uploads::facts(bytes, format.unwrap_or_default(), body::large(master)).map(Some)
        }
        Some(JSON | "pson" | PARTLY_STALE) => body::parse_json(&bytes).map(Some),
        _ => refuse!(BAD_REQUEST, "`facts_format` must be {JSON}"),
    })
}

fn reads_of(parameters: &Parameters, facts: Option<&Facts>) -> Result<Option<Rc<FactReads>>> {
    let Some(facts) = facts.filter(|_| parameters.get("facts_format") == Some(PARTLY_STALE)) else { return Ok(None) };
    let text = parameters.get("freshness").unwrap_or_default();
    if text.len() > MAX_FRESHNESS {
        refuse!(BAD_REQUEST, "`freshness` is longer than {MAX_FRESHNESS} bytes");
    }
    let freshness: Freshness = body::parse_json(text.as_bytes())?;
    Ok(Some(FactReads::new(facts.values.clone(), &freshness).into()))
}

#[derive(Deserialize)]
struct V4Request {
    certname: Str,
    environment: Option<Str>,
    facts: Option<Values>,
    trusted_facts: Option<Values>,
    transaction_uuid: Option<Str>,
    persistence: Option<Persistence>,
    options: Option<V4Options>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Persistence {
    facts: bool,
    catalog: bool,
}

#[derive(Deserialize)]
struct Values {
    values: Hash,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct V4Options {
    prefer_requested_environment: bool,
    capture_logs: bool,
    /// Ours: the catalog is for a person to see, so nothing is decrypted.
    stand_ins: bool,
}

#[derive(Serialize)]
struct V4Answer {
    catalog: Catalog,
    #[serde(skip_serializing_if = "Option::is_none")]
    logs: Option<Vec<serde_json::Value>>,
    /// Whether any were used, where they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    stand_ins: Option<bool>,
}

pub async fn v4(State(master): Shared, request: Request) -> Answer {
    let encoding = Encoding::wanted(&master, request.headers());
    let upload = Upload::large(&master, request).await?;
    master
        .compiling(move |master| {
            let request: V4Request = nodes::reading_facts(|| upload.json())?;
            let options = request.options.unwrap_or_default();
            let persistence = request.persistence.unwrap_or_default();
            if request.facts.is_none() && master.store.last_facts(&request.certname)?.is_none() {
                refuse!(BAD_REQUEST, "the request has no `facts`, and none are stored for {}", request.certname);
            }
            let trusted = match (request.trusted_facts, &master.authority) {
                (Some(given), _) => trusted_from(&request.certname, &given.values.into()),
                (None, Some(ca)) if let Some(held) = ca.certificate_of(&request.certname)? => {
                    master.trusted(&held.subject)
                }
                _ => trusted_from(&request.certname, &Value::Undef),
            };
            let order = Order {
                facts: request.facts.map(|facts| facts.values.into()),
                keeps_facts: persistence.facts,
                need: Need::Next,
                reads: None,
                environment: request.environment.unwrap_or_else(|| master.config.settings.environment.clone()),
                if_reclassified: if options.prefer_requested_environment {
                    Reclassified::Stay
                } else {
                    Reclassified::Follow
                },
                name: request.certname,
                trusted,
            };
            let logs = RefCell::new(Vec::new());
            let capture = |message: &Message| logs.borrow_mut().push(log_entry(message));
            let stand_ins = options.stand_ins.then(StandIns::default);
            let outcome = match &stand_ins {
                Some(stand_ins) => master.preview(order, &capture, stand_ins)?,
                None => master.compile_order::<Compiled>(order, options.capture_logs.then_some(&capture))?,
            };
            let catalog = match outcome {
                CatalogAnswer::Compiled(compiled, sharing) if persistence.catalog && stand_ins.is_none() => {
                    master.store.save_catalog(&compiled, request.transaction_uuid.as_deref(), sharing)?;
                    compiled.catalog
                }
                CatalogAnswer::Compiled(compiled, _) => compiled.catalog,
                CatalogAnswer::Redirected(empty) => *empty,
                CatalogAnswer::NeedsFreshFacts => refuse!(CONFLICT, "the code reads a stale fact"),
            };
            let logs = options.capture_logs.then(|| logs.take());
            encoding.answer(JSON, &V4Answer { catalog, logs, stand_ins: stand_ins.map(|it| it.were_used.get()) })
        })
        .await
}

fn log_entry(message: &Message) -> serde_json::Value {
    let level = match message.level {
        Level::Debug => "debug",
        Level::Info => "info",
        Level::Notice => "notice",
        Level::Warning => "warning",
        Level::Error => "err",
    };
    let (file, line) = (&message.location.source.path, message.location.line());
    json!({"level": level, "message": message.text, "source": "Puppet", "file": file, "line": line})
}
