//! The routes about the master itself: environments, their cache, status and metrics.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::IntoResponse;
use kukla_compiler::loader::{Entry, Environment};
use kukla_model::settings::Kind;
use serde_json::{Map, Value, json};

use super::body::{Encoding, JSON};
use super::parameters::Parameters;
use super::{Answer, Shared};
use crate::{Master, metrics, refusal};

pub async fn environments(State(master): Shared) -> Answer<Json<Value>> {
    master
        .blocking(|master| {
            let loaded = all_live(master)?;
            let environments: Map<_, _> = loaded.map(|it| (it.name().to_owned(), describe(&it))).collect();
            let paths = master.config.settings.environmentpath.iter().map(|path| format!("file://{}", path.display()));
            Ok(Json(json!({"search_paths": paths.collect::<Vec<_>>(), "environments": environments})))
        })
        .await
}

fn all_live(master: &Master) -> anyhow::Result<impl Iterator<Item = Arc<Environment>>> {
    let names = master.code.environment_names()?.into_iter();
    Ok(names.filter_map(|name| master.code.live(&name).ok()?.environment(&name).ok()))
}

fn describe(environment: &Environment) -> Value {
    json!({"settings": {
        "modulepath": environment.modulepath().iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "manifest": if let Entry::Path(path) = environment.entry() { path.to_str() } else { None },
        "environment_timeout": environment.settings().environment_timeout.to_value(),
        "config_version": environment.config_version().unwrap_or_default(),
    }})
}

/// Foreman's proxy asks again with the tag of the answer that it has.
pub async fn classes(State(master): Shared, uri: Uri, headers: HeaderMap) -> Answer {
    let encoding = Encoding::wanted(&master, &headers);
    master
        .compiling(move |master| {
            let (parameters, patience) = (Parameters::new(&uri, &[]), master.config.settings.deployment_timeout);
            let name = parameters.environment()?;
            let classes =
                master.in_environment(&*master.code.live(name)?, name, patience, |it| Ok(it.list_classes()?))?;
            let json = serde_json::to_vec(&classes)?;
            let tag = HeaderValue::from_str(&hex::encode(digest(&SHA256, &json)))?;
            let mut response = if headers.get(header::IF_NONE_MATCH) == Some(&tag) {
                StatusCode::NOT_MODIFIED.into_response()
            } else {
                encoding.send(JSON, json.into())?
            };
            response.headers_mut().insert(header::ETAG, tag);
            Ok(response)
        })
        .await
}

/// Those of every environment, unless one is named.
pub async fn modules(State(master): Shared, uri: Uri) -> Answer<Json<kukla_model::Value>> {
    master
        .compiling(move |master| {
            if let Some(name) = Parameters::new(&uri, &[]).get("environment") {
                let patience = master.config.settings.deployment_timeout;
                return master
                    .in_environment(&*master.code.live(name)?, name, patience, |it| Ok(Json(it.list_modules())));
            }
            let loaded = all_live(master)?;
            Ok(Json(kukla_model::Value::array(loaded.map(|it| it.list_modules()))))
        })
        .await
}

pub async fn flush(State(master): Shared, uri: Uri) -> Answer<StatusCode> {
    master
        .blocking(move |master| {
            master.code.flush(Parameters::new(&uri, &[]).get("environment"));
            Ok(StatusCode::NO_CONTENT)
        })
        .await
}

/// A master that has lost its database can neither authorise nor enrol, and a load balancer should pass it by.
pub async fn simple_status(State(master): Shared) -> Answer<&'static str> {
    master.blocking(|master| master.database.check()).await?;
    Ok("running")
}

pub async fn is_alive(State(master): Shared) -> Answer<Json<Value>> {
    simple_status(State(master.clone())).await?;
    Ok(Json(json!({"is_alive": true, "version": master.puppet_version})))
}

pub async fn services(State(master): Shared) -> Answer<Json<Map<String, Value>>> {
    simple_status(State(master.clone())).await?;
    Ok(Json(service_names(&master).map(|name| (name.to_owned(), running(name))).collect()))
}

pub async fn service(State(master): Shared, Path(name): Path<String>) -> Answer<Json<Value>> {
    let Json(mut all) = services(State(master)).await?;
    Ok(Json(all.remove(&name).ok_or_else(|| refusal!(NOT_FOUND, "there is no service `{name}`"))?))
}

fn service_names(master: &Master) -> impl Iterator<Item = &'static str> {
    ["server", "master", "status-service"].into_iter().chain(master.authority.as_ref().map(|_| "ca"))
}

fn running(name: &str) -> Value {
    json!({
        "service_name": name,
        "service_version": env!("CARGO_PKG_VERSION"),
        "service_status_version": 1,
        "detail_level": "info",
        "state": "running",
        "status": {},
        "active_alerts": [],
    })
}

pub async fn metrics(State(master): Shared) -> Answer {
    master.metrics.request_memory.set(master.memory.held().try_into()?);
    master.metrics.compile_queue.set(master.compiles.load().try_into()?);
    master.metrics.waiting_agents.set(master.waiting.count().try_into()?);
    let page = master.blocking(Master::render_metrics).await?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], page).into_response())
}
