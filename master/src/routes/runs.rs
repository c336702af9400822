//! An administrator's requests for runs, and the agents' side of them.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::{post, put};
use axum::{Extension, Json, Router};
use futures_util::stream;
use kukla_model::runs::{Ending, NEWS_ROUTE, News, WAITING_ROUTE};
use kukla_model::{Map, Str};
use serde_json::{Value, json};

use super::body::Upload;
use super::gate::{self, Caller, Peer};
use super::{Answer, Shared};
use crate::Master;
use crate::runs::{self, Progress, ROUTE};

/// What an agent tells is kept, and read again at each look at its job.
const MAX_NEWS: usize = 4096;

pub fn router() -> Router<Arc<Master>> {
    Router::new()
        .route(ROUTE, post(ask))
        .route(&format!("{ROUTE}/progress"), post(progress))
        .route(&format!("{WAITING_ROUTE}{{name}}"), put(wait))
        .route(&format!("{NEWS_ROUTE}{{name}}"), put(hear))
}

async fn ask(State(master): Shared, caller: Caller, request: Request) -> Answer<Json<Str>> {
    let asked_by = caller.require()?.subject.name.clone();
    let upload = Upload::large(&master, request).await?;
    master
        .blocking(move |master| {
            let request = upload.json()?;
            master.database.write(|sql| runs::ask(sql, &request, &asked_by)).map(Json)
        })
        .await
}

async fn progress(State(master): Shared, request: Request) -> Answer<Json<Map<Str, Progress>>> {
    let upload = Upload::read(&master, request, MAX_NEWS).await?;
    master
        .blocking(move |master| master.database.read(|sql| runs::progress(sql, &upload.json::<Str>()?)).map(Json))
        .await
}

/// The connection stops counting against `max_connections`, so it serves nothing after this.
async fn wait(
    State(master): Shared,
    Path(name): Path<Str>,
    caller: Caller,
    Extension(peer): Extension<Arc<Peer>>,
) -> Answer {
    caller.require()?;
    gate::check_node_name(&name)?;
    let seat = master.waiting.seat(name, peer.clone())?;
    peer.place.lock().take();
    let lines = stream::unfold(seat, async |mut seat| {
        let line = seat.next_line().await?;
        Some((serde_json::to_string(&line).map(|line| line + "\n"), seat))
    });
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson"), (header::CONNECTION, "close")];
    Ok((headers, Body::from_stream(lines)).into_response())
}

async fn hear(State(master): Shared, Path(name): Path<Str>, request: Request) -> Answer<Json<Value>> {
    gate::check_node_name(&name)?;
    let upload = Upload::read(&master, request, MAX_NEWS).await?;
    master
        .blocking(move |master| {
            let mut news: News = upload.json()?;
            if let Some(Ending::Ran { tally, error }) = &mut news.ending
                && !tally.succeeded
            {
                let run = master.store.runs(&name, 0, 1)?.pop().filter(|run| run.job_id.as_ref() == Some(&news.job));
                *error = run.and_then(|run| run.cause).map(|cause| format!("{}: {}", cause.subject(), cause.message));
            }
            runs::hear(&master.database, &name, &news)?;
            Ok(Json(json!({})))
        })
        .await
}

impl Master {
    /// A database that is away is told of by every request, so not several times a second here.
    pub(crate) fn wake_agents(&self) {
        if self.waiting.count() == 0 {
            return;
        }
        match runs::take(&self.database, |node| self.can_wake(node)) {
            Ok(orders) => {
                for (node, order) in orders {
                    self.waiting.wake(&node, order);
                }
            }
            Err(error) => tracing::debug!("could not look for requests for runs: {error:#}"),
        }
    }

    /// The certificate may have been revoked during the wait.
    fn can_wake(&self, node: &str) -> Result<bool> {
        let Some(peer) = self.waiting.peer(node) else { return Ok(false) };
        let has_lapsed = gate::lapse(self, &peer.chain)?.is_some();
        if has_lapsed {
            self.waiting.dismiss(node);
        }
        Ok(!has_lapsed)
    }
}
