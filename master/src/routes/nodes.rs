//! What a node asks and tells about itself: its classification, facts and reports.

use anyhow::Result;
use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{Extensions, Uri};
use kukla_compiler::classify::{Wanted, classify};
use kukla_model::facts::Facts;
use kukla_model::report::Report;
use kukla_model::{Str, allowance};
use serde_json::{Value, json};

use super::body::{self, Upload};
use super::gate::Caller;
use super::parameters::Parameters;
use super::puppet3::{Document, Protocol, uploads};
use super::report_body::ReportBody;
use super::{Answer, Shared};
use crate::deploy::Need;
use crate::{node_files, refuse};

/// Facts are kept, and every query over them reads them again.
const MAX_FACTS_MEMORY: usize = 128 << 20;

pub async fn classification(
    State(master): Shared,
    Path(name): Path<Str>,
    uri: Uri,
    extensions: Extensions,
) -> Answer<Json<Document<Value>>> {
    let protocol = Protocol::of(&extensions);
    master
        .compiling(move |master| {
            let settings = &master.config.settings;
            let parameters = Parameters::new(&uri, &[]);
            let asked = parameters.environment()?;
            let site = master.code.serve(asked, &name, Need::Next)?.site;
            master.in_environment(&site, asked, settings.deployment_timeout, |_| Ok(()))?;
            let node = classify(settings, &name, Wanted::Preferred(asked))?;
            let node = json!({
                "name": name, "environment": node.environment, "classes": node.classes, "parameters": node.parameters,
            });
            Ok(Json(protocol.document("Node", node)))
        })
        .await
}

pub async fn facts(State(master): Shared, Path(name): Path<Str>) -> Answer<Json<Facts>> {
    master
        .blocking(move |master| match master.store.last_facts(&name)? {
            Some(values) => Ok(Json(Facts::new(name, values))),
            None => refuse!(NOT_FOUND, "Could not find facts {name}"),
        })
        .await
}

pub async fn save_facts(
    State(master): Shared,
    Path(name): Path<Str>,
    caller: Caller,
    request: Request,
) -> Answer<Json<Value>> {
    let (mut trusted, uri) = (master.trusted(&caller.require()?.subject), request.uri().clone());
    let format = old_format(&request);
    let upload = Upload::large(&master, request).await?;
    master
        .compiling(move |master| {
            let bytes = upload.bytes()?;
            let facts = reading_facts(|| match format {
                Some(format) => uploads::facts(bytes, &format, body::large(master)),
                None => body::parse_json(&bytes),
            })?;
            let facts = own_facts(facts, &name)?;
            node_files::write_facts(&master.config.settings, &name, &facts.values);
            trusted.complete(&master.config.settings)?;
            master.store.save_facts(&name, Parameters::new(&uri, &[]).environment()?, &facts.values, &trusted)?;
            tracing::debug!(node = %name, "received facts");
            Ok(Json(json!({})))
        })
        .await
}

pub async fn save_report(State(master): Shared, Path(name): Path<Str>, request: Request) -> Answer<Json<Value>> {
    let parse: Box<dyn FnOnce() -> Result<Report> + Send> = match old_format(&request) {
        Some(format) => {
            let (upload, limit) = (Upload::large(&master, request).await?, body::large(&master));
            Box::new(move || uploads::report(upload.bytes()?, &format, limit))
        }
        None => {
            let body = ReportBody::read(&master, request).await?;
            Box::new(move || body.parse())
        }
    };
    let worker = master.clone();
    let job = move || {
        let report = parse()?;
        if report.host != name {
            refuse!(BAD_REQUEST, "the report is of {}, not of {name}", report.host);
        }
        tracing::debug!(node = %name, status = ?report.status, "received a report");
        Ok(Json(json!(worker.process_report(report)?)))
    };
    Ok(master.reports.run(job).await?)
}

/// The format of a body that Puppet 3 sent.
fn old_format(request: &Request) -> Option<String> {
    Protocol::of(request.extensions()).is_three().then(|| body::content_type(request.headers()).into())
}

pub fn reading_facts<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    allowance::at_most(MAX_FACTS_MEMORY, "the facts", read)
}

/// The rules judge the name in the URL, so the facts must be for that name.
pub fn own_facts(facts: Facts, name: &str) -> Result<Facts> {
    if facts.name != name {
        refuse!(BAD_REQUEST, "the facts are of {}, not of {name}", facts.name);
    } else if facts.values.as_hash().is_none() {
        refuse!(BAD_REQUEST, "the `values` of facts must be a hash");
    }
    Ok(facts)
}
