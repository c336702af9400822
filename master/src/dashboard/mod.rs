//! A read-only view of the fleet, on a listener of its own. Pages are made here and have no script.

mod access;
mod certificates;
mod chart;
mod facts;
mod failures;
mod fleet;
mod listener;
mod node;
mod page;
mod pieces;
mod run;
mod runs;
mod view;
mod why;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::middleware;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use jiff::Timestamp;
use kukla_compiler::STACK_SIZE;
use kukla_model::Str;
use maud::html;

pub use listener::start;

use crate::Master;
use crate::db::Unavailable;
use crate::queue::Queue;
use crate::refusal::Refusal;
use page::{Page, Section};
use view::View;

/// Few, so that no number of open browsers can slow the nodes down much.
const THREADS: usize = 2;
const QUEUE: usize = 64;

struct Dashboard {
    master: Arc<Master>,
    token: access::Token,
    is_encrypted: bool,
    pages: Queue,
}

/// What a page is made from.
struct Visit<'a> {
    master: &'a Master,
    /// The node, the run or the fact that the path names.
    subject: Str,
    view: View,
    now: Timestamp,
}

type Shared = State<Arc<Dashboard>>;

fn router(master: &Arc<Master>, token: access::Token, is_encrypted: bool) -> Result<Router> {
    let pages = Queue::new("dashboard", THREADS, QUEUE, STACK_SIZE);
    let dashboard = Arc::new(Dashboard { master: master.clone(), token, is_encrypted, pages });
    let home = || get(async || Redirect::to("/"));
    Ok(Router::new()
        .route("/", serving(fleet::page))
        .route("/failures", serving(failures::page))
        .route("/nodes/{name}", serving(node::runs))
        .route("/nodes/{name}/why", serving(why::page))
        .route("/nodes/{name}/facts", serving(node::facts))
        .route("/nodes/{name}/catalog", serving(node::catalog))
        .route("/runs", serving(runs::page))
        .route("/runs/{id}", serving(run::page))
        .route("/facts", serving(facts::names))
        .route("/facts/{path}", serving(facts::values))
        .route("/certificates", serving(certificates::page))
        .merge(queries(master))
        .fallback(async || notice(StatusCode::NOT_FOUND, "There is no such page."))
        .layer(middleware::from_fn_with_state(dashboard.clone(), access::require))
        .route("/sign-in", home().post(access::sign_in))
        .route("/sign-out", home().post(access::sign_out))
        .route("/style.css", get(async || ([(header::CONTENT_TYPE, "text/css")], include_str!("style.css"))))
        .layer(middleware::map_response(access::confine))
        .with_state(dashboard))
}

/// A query can read or test any value.
fn queries(master: &Arc<Master>) -> Router<Arc<Dashboard>> {
    if master.config.settings.dashboard_values {
        return crate::routes::puppetdb::router(master);
    }
    let refusal = (StatusCode::FORBIDDEN, "With `dashboard_values = false`, only the master's port answers queries.");
    Router::new().route("/pdb/{*path}", axum::routing::any(refusal))
}

fn serving(make: fn(&Visit<'_>) -> Result<Page>) -> MethodRouter<Arc<Dashboard>> {
    get(async move |State(dashboard): Shared, subject: Result<Path<Str>, PathRejection>, uri: Uri| {
        let subject = subject.ok().map(|Path(name)| name).filter(|name| !name.contains('\0')).unwrap_or_default();
        let (master, view) = (dashboard.master.clone(), View::new(&uri));
        let job = move || Ok(make(&Visit { master: &master, subject, view, now: Timestamp::now() })?.into_response());
        dashboard.pages.run(job).await.unwrap_or_else(|error| apology(&error))
    })
}

fn apology(error: &anyhow::Error) -> Response {
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        return notice(refusal.status, &refusal.message);
    }
    tracing::error!("could not make a page of the dashboard: {error:#}");
    match error.is::<Unavailable>() {
        true => notice(StatusCode::SERVICE_UNAVAILABLE, "The database does not answer. The master's log says why."),
        false => notice(StatusCode::INTERNAL_SERVER_ERROR, "The page could not be made. The master's log says why."),
    }
}

fn notice(status: StatusCode, text: &str) -> Response {
    let title = if status == StatusCode::NOT_FOUND { "Nothing is here" } else { "That did not work" };
    let content = html! { section.notice { h1 { (title) } p { (text) } a.button href="/" { "Back to the fleet" } } };
    (status, Page::new(Section::Fleet, title, content)).into_response()
}
