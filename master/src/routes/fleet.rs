//! An administrator's questions about the fleet, and what the master learns of a node apart from its reports.

use std::sync::Arc;

use axum::Json;
use axum::Router;
use axum::extract::{Path, Request, State};
use axum::routing::{MethodRouter, post, put};
use kukla_compiler::source::place;
use kukla_model::Str;
use kukla_model::report::Report;
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{Encoding, JSON, SMALL, Upload};
use super::{Answer, Failure, Shared};
use crate::Master;
use crate::config::rules::DISABLED;
use crate::deploy::Need;
use crate::fleet::{AnswerTo, ExportsAfter, Filter, OutlineOf, Question, ROUTE, RecordsOf, ReportOf, RunsOf, WhyOf};
use crate::store::Cause;

pub fn router() -> Router<Arc<Master>> {
    let mut router = Router::new().route(&format!("{DISABLED}{{name}}"), put(disabled));
    let inputs = [asking::<OutlineOf>(), asking::<RecordsOf>(), asking::<ExportsAfter>(), asking::<AnswerTo>()];
    let records = [asking::<Filter>(), asking::<WhyOf>(), asking::<ReportOf>(), asking::<RunsOf>()];
    for (name, handler) in records.into_iter().chain(inputs) {
        router = router.route(&format!("{ROUTE}/{name}"), handler);
    }
    router
}

fn asking<Q: Question>() -> (&'static str, MethodRouter<Arc<Master>>) {
    (Q::NAME, post(answer::<Q>))
}

async fn answer<Q: Question>(State(master): Shared, request: Request) -> Answer {
    let encoding = Encoding::wanted(&master, request.headers());
    let upload = Upload::read(&master, request, SMALL).await?;
    master.compiling(move |master| encoding.answer(JSON, &upload.json::<Q>()?.answer(&master.records())?)).await
}

#[derive(Deserialize)]
struct Disabled {
    reason: Option<String>,
}

async fn disabled(State(master): Shared, Path(name): Path<Str>, request: Request) -> Answer<Json<Value>> {
    super::gate::check_node_name(&name)?;
    let upload = Upload::read(&master, request, SMALL).await?;
    master
        .blocking(move |master| master.store.save_disabled(&name, upload.json::<Disabled>()?.reason.as_deref()))
        .await?;
    Ok(Json(json!({})))
}

/// A node that is only told to come back later has not failed yet.
pub async fn record_failed_compile(master: &Arc<Master>, node: Str, environment: Str, failure: &Failure) {
    if failure.is_passing() {
        return;
    }
    let told = failure.public_message();
    let cause = match failure.of_code() {
        Some(error) => {
            let place = error.location.as_ref().map(|location| place(location, "".as_ref()).into());
            Cause::of_compile(&node, error.message.clone(), place)
        }
        None => Cause::of_compile(&node, told.clone(), None),
    };
    // Not as the client's work, whose allowance has ended with its compile.
    let master = master.clone();
    let saving = tokio::task::spawn_blocking(move || {
        let version = master
            .code
            .serve(&environment, &node, Need::Catalog)
            .ok()
            .and_then(|served| Some(served.deployed?.version.clone()));
        let report = Report { configuration_version: version.into(), ..Report::begin(&node, &environment) };
        master.store.save_failed_compile(cause, report, told)
    });
    if let Ok(Err(error)) = saving.await {
        tracing::error!("could not record a failed compile: {error:#}");
    }
}
