//! The routes of Puppet's CA, below `/puppet-ca/v1`.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::IntoResponse;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Answer;
use super::body::{SMALL, Upload};
use super::gate::Caller;
use super::parameters::Parameters;
use crate::ca::{Authority, Permissions, Status};
use crate::x509::{Certificate, RevocationList};
use crate::{Master, refusal, refuse};

const MAX_REQUEST: usize = 64 << 10;

#[derive(Clone)]
struct Ca {
    master: Arc<Master>,
    authority: Arc<Authority>,
}

pub fn router<S>(master: &Arc<Master>, authority: &Arc<Authority>) -> Router<S> {
    Router::new()
        .route("/certificate/{name}", get(certificate))
        .route("/certificate_request/{name}", get(request).put(submit).delete(delete_request))
        .route("/certificate_renewal", post(renew))
        .route("/certificate_revocation_list/{ignored}", get(revocations))
        .route("/certificate_revocation_list", put(update_revocations))
        .route("/certificate_status/{name}", get(status).put(change_status).delete(release))
        .route("/certificate_statuses/{ignored}", get(statuses))
        .route("/clean", put(clean))
        .route("/expirations", get(expirations))
        .with_state(Ca { master: master.clone(), authority: authority.clone() })
}

impl Ca {
    async fn run<T: Send + 'static>(&self, job: impl FnOnce(&Authority) -> Result<T> + Send + 'static) -> Answer<T> {
        let authority = self.authority.clone();
        self.master.blocking(move |_| job(&authority)).await
    }
}

async fn certificate(State(ca): State<Ca>, Path(name): Path<String>) -> Answer<String> {
    if name == "ca" {
        return Ok(ca.authority.bundle().to_owned());
    }
    ca.run(move |ca| match ca.certificate_of(&name)? {
        Some(certificate) => Ok(certificate.pem()),
        None => refuse!(NOT_FOUND, "Could not find certificate {name}"),
    })
    .await
}

async fn request(State(ca): State<Ca>, Path(name): Path<String>) -> Answer<String> {
    ca.run(move |ca| match ca.request_of(&name)? {
        Some(request) => Ok(request.pem()),
        None => refuse!(NOT_FOUND, "Could not find certificate_request {name}"),
    })
    .await
}

async fn submit(
    State(Ca { master, authority }): State<Ca>,
    Path(name): Path<String>,
    request: Request,
) -> Answer<&'static str> {
    let upload = Upload::read(&master, request, MAX_REQUEST).await?;
    master.enrolments.run(move || authority.submit(&name, &upload.text()?)).await?;
    Ok("")
}

async fn delete_request(State(ca): State<Ca>, Path(name): Path<String>) -> Answer<StatusCode> {
    ca.run(move |ca| match ca.delete_request(&name)? {
        true => Ok(StatusCode::NO_CONTENT),
        false => refuse!(NOT_FOUND, "Could not find certificate_request {name}"),
    })
    .await
}

/// Agents take a 404 to mean that renewal is off.
async fn renew(State(Ca { master, authority }): State<Ca>, caller: Caller) -> Answer<String> {
    if !master.config.ca.allows_renewal {
        return Err(refusal!(NOT_FOUND, "`allow-auto-renewal` is false in ca.conf").into());
    }
    Ok(master.enrolments.run(move || authority.renew(caller.require()?)).await?.pem())
}

/// Times have whole seconds, so a list from the very second that the node names may be newer than its copy.
async fn revocations(State(ca): State<Ca>, headers: HeaderMap) -> Answer {
    let since = headers.get(header::IF_MODIFIED_SINCE).and_then(|it| httpdate::parse_http_date(it.to_str().ok()?).ok());
    let list = ca.run(Authority::revocations).await?;
    let updated = UNIX_EPOCH + Duration::from_secs(list.updated.as_second().unsigned_abs());
    Ok(match since.is_some_and(|since| updated < since) {
        true => StatusCode::NOT_MODIFIED.into_response(),
        false => ([(header::LAST_MODIFIED, httpdate::fmt_http_date(updated))], list.pem).into_response(),
    })
}

async fn update_revocations(State(ca): State<Ca>, request: Request) -> Answer<&'static str> {
    let upload = Upload::large(&ca.master, request).await?;
    ca.run(|ca| ca.update_parent_lists(&upload.text()?).map(|()| "Successfully updated CRLs.")).await
}

async fn status(State(ca): State<Ca>, Path(name): Path<String>) -> Answer<Json<Status>> {
    ca.run(move |ca| known(ca, &name).map(Json)).await
}

fn known(authority: &Authority, name: &str) -> Result<Status> {
    authority.status(name)?.ok_or_else(|| refusal!(NOT_FOUND, "{name} has neither a certificate nor a request"))
}

async fn statuses(State(ca): State<Ca>, uri: Uri) -> Answer<Json<Vec<Status>>> {
    let mut all = ca.run(Authority::statuses).await?;
    if let Some(state) = Parameters::new(&uri, &[]).get("state") {
        all.retain(|status| status.state.as_str() == state);
    }
    Ok(Json(all))
}

#[derive(Deserialize)]
struct Change {
    desired_state: String,
    cert_ttl: Option<u64>,
}

async fn change_status(State(ca): State<Ca>, Path(name): Path<String>, request: Request) -> Answer<StatusCode> {
    let upload = Upload::read(&ca.master, request, SMALL).await?;
    ca.run(move |ca| {
        let change: Change = upload.json()?;
        let is_waiting = known(ca, &name)?.state == crate::ca::State::Requested;
        match change.desired_state.as_str() {
            "signed" if ca.request_of(&name)?.is_none() => refuse!(CONFLICT, "no request of {name} is waiting"),
            "signed" => drop(ca.sign(&name, Permissions::default(), change.cert_ttl.map(Duration::from_secs))?),
            "revoked" if is_waiting => refuse!(CONFLICT, "{name} has no certificate to revoke"),
            "revoked" => drop(ca.revoke(&[&name])?),
            _ => refuse!(BAD_REQUEST, "`desired_state` must be `signed` or `revoked`"),
        }
        tracing::info!(node = name, "a certificate was {} through the API", change.desired_state);
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

async fn release(State(ca): State<Ca>, Path(name): Path<String>) -> Answer<StatusCode> {
    let store = ca.master.store.clone();
    ca.run(move |ca| {
        ca.check_is_not_own(&[&name])?;
        let was_certified = known(ca, &name)?.state != crate::ca::State::Requested;
        ca.release(&name)?;
        // Anyone can send a request under a node's name, and refusing it must not retire that node.
        if was_certified {
            store.retire(&name)?;
        }
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

#[derive(Deserialize)]
struct Names {
    certnames: Vec<String>,
}

async fn clean(State(ca): State<Ca>, request: Request) -> Answer<String> {
    let upload = Upload::read(&ca.master, request, SMALL).await?;
    let store = ca.master.store.clone();
    ca.run(move |ca| {
        let Names { certnames } = upload.json()?;
        ca.check_is_not_own(&certnames)?;
        let unknown = ca.clean(&certnames)?;
        certnames.iter().try_for_each(|name| store.retire(name).map(drop))?;
        tracing::info!(nodes = certnames.join(" "), "certificates were cleaned through the API");
        Ok(match unknown.as_slice() {
            [] => "Successfully cleaned all certs.".to_owned(),
            unknown => format!("The following certs do not exist and cannot be revoked: {unknown:?}"),
        })
    })
    .await
}

async fn expirations(State(ca): State<Ca>) -> Answer<Json<Value>> {
    ca.run(|ca| {
        let certificates = Certificate::all_in(ca.bundle())?.into_iter();
        let certificates = certificates.map(|it| (it.subject.name.to_string(), Status::date(it.not_after).into()));
        let lists = RevocationList::all_in(&ca.revocations()?.pem)?.into_iter();
        let lists = lists.map(|list| (list.issuer, list.next_update.map(Status::date).into()));
        Ok(Json(json!({"ca-certs": Map::from_iter(certificates), "crls": Map::from_iter(lists)})))
    })
    .await
}
