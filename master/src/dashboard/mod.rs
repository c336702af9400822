//! A read-only view of the fleet, on a listener of its own. Pages are made here and have no script.

mod access;
mod certificates;
mod chart;
mod fleet;
mod listener;
mod node;
mod page;
mod run;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::middleware;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use jiff::Timestamp;
use kukla_model::Str;
use maud::html;

pub use listener::start;

use crate::Master;
use crate::queue::Queue;
use crate::refusal::Refusal;
use page::{Page, View};

/// Few, so that no number of open browsers can slow the nodes down much.
const THREADS: usize = 2;
const QUEUE: usize = 64;
const STACK: usize = 8 << 20;

struct Dashboard {
    master: Arc<Master>,
    token: access::Token,
    is_encrypted: bool,
    pages: Queue,
}

/// What a page is made from.
struct Visit<'a> {
    master: &'a Master,
    /// The node or the run that the path names.
    subject: Str,
    view: View,
    now: Timestamp,
}

type Shared = State<Arc<Dashboard>>;

fn router(master: &Arc<Master>, token: access::Token, is_encrypted: bool) -> Result<Router> {
    let pages = Queue::new("dashboard", THREADS, QUEUE, STACK);
    let dashboard = Arc::new(Dashboard { master: master.clone(), token, is_encrypted, pages });
    Ok(Router::new()
        .route("/", serving(fleet::page))
        .route("/nodes/{name}", serving(node::runs))
        .route("/nodes/{name}/facts", serving(node::facts))
        .route("/nodes/{name}/catalog", serving(node::catalog))
        .route("/runs/{id}", serving(run::page))
        .route("/certificates", serving(certificates::page))
        .fallback(async || notice(StatusCode::NOT_FOUND, "There is no such page."))
        .layer(middleware::from_fn_with_state(dashboard.clone(), access::require))
        .route("/sign-in", post(access::sign_in))
        .route("/sign-out", post(access::sign_out))
        .route("/style.css", get(async || ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))))
        .layer(middleware::map_response(access::confine))
        .with_state(dashboard))
}

fn serving(make: fn(&Visit<'_>) -> Result<Page>) -> MethodRouter<Arc<Dashboard>> {
    get(async move |State(dashboard): Shared, subject: Option<Path<Str>>, Query(view): Query<View>| {
        let (master, subject) = (dashboard.master.clone(), subject.map(|Path(name)| name).unwrap_or_default());
        let job = move || Ok(make(&Visit { master: &master, subject, view, now: Timestamp::now() })?.into_response());
        dashboard.pages.run(job).await.unwrap_or_else(|error| match error.downcast_ref::<Refusal>() {
            Some(refusal) => notice(refusal.status, &refusal.message),
            None => {
                tracing::error!("could not make a page of the dashboard: {error:#}");
                notice(StatusCode::INTERNAL_SERVER_ERROR, "The page could not be made. The master's log says why.")
            }
        })
    })
}

fn notice(status: StatusCode, text: &str) -> Response {
    let title = status.canonical_reason().unwrap_or_default();
    (status, Page::new(title, html! { h1 { (title) } p.empty { (text) } })).into_response()
}
