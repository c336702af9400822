//! What every request passes through: who is asking, whether they may, and the record of it.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use kukla_model::Str;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio::sync::OwnedSemaphorePermit;

use super::puppet3::Protocol;
use super::{Failure, Shared, body};
use crate::client::Client;
use crate::config::rules::{Attempt, Verdict};
use crate::queue::blocking;
use crate::x509::Certificate;
use crate::{Master, refusal, refuse};

/// The other end of a connection.
pub struct Peer {
    pub address: IpAddr,
    /// As verified in the handshake, the peer's own first. Empty if it showed none.
    pub chain: Vec<Certificate>,
    /// Its place among `max_connections`.
    pub place: Mutex<Option<OwnedSemaphorePermit>>,
}

/// The peer, if its certificate is still good.
#[derive(Clone, Default)]
pub struct Caller(Option<Arc<Peer>>);

impl Caller {
    pub fn certificate(&self) -> Option<&Certificate> {
        self.0.as_ref()?.chain.first()
    }

    pub fn require(&self) -> Result<&Certificate> {
        self.certificate().ok_or_else(|| refusal!(FORBIDDEN, "this request needs a client certificate"))
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}

pub async fn guard(
    State(master): Shared,
    axum::Extension(peer): axum::Extension<Arc<Peer>>,
    request: Request,
    next: Next,
) -> Response {
    let start = Instant::now();
    let (mut parts, body) = request.into_parts();
    let (method, uri, route) =
        (parts.method.clone(), parts.uri.clone(), parts.extensions.get::<MatchedPath>().cloned());
    let protocol = Protocol::of(&parts.extensions);
    let mut response = match admit(&master, &peer, &parts).await {
        Ok(caller) => {
            let client = client(&master, &caller, &uri);
            parts.extensions.insert(caller);
            client.serve(next.run(Request::from_parts(parts, body))).await
        }
        Err(error) => {
            body::discard(&master, body).await;
            Failure::from(error).into_response()
        }
    };
    let (path, status, from) = (uri.path(), response.status().as_u16(), peer.address);
    let node = peer.chain.first().map(|certificate| certificate.subject.name.as_str());
    let failure = response.extensions_mut().remove::<Failure>();
    match &failure {
        Some(failure) if status >= 500 && status != 503 => tracing::error!(node, %from, %method, path, "{failure}"),
        Some(failure) if status != 404 => tracing::warn!(node, %from, %method, path, status, "{failure}"),
        _ => tracing::debug!(node, %from, %method, path, status, "answered"),
    }
    match failure {
        Some(failure) if protocol.is_three() => response = failure.for_puppet_3(),
        Some(failure) if path.starts_with("/puppet-ca/") => response = failure.as_text(),
        Some(failure) => response = failure.as_json(),
        None if status < 300 => protocol.label(&mut response),
        None => {}
    }
    let version = HeaderValue::from_static(master.puppet_version);
    response.headers_mut().insert("x-puppet-version", version);
    if master.config.settings.max_waiting_agents > 0 {
        response.headers_mut().insert(kukla_model::runs::OFFER_HEADER, HeaderValue::from_static("1"));
    }
    if master.takes_stale_facts() {
        response.headers_mut().insert(kukla_model::facts::TAKES_STALE_HEADER, HeaderValue::from_static("1"));
    }
    master.metrics.count_request(route.as_ref().map_or("other", MatchedPath::as_str), status, start.elapsed());
    response
}

/// Strangers all count as one.
fn client(master: &Master, caller: &Caller, uri: &Uri) -> Arc<Client> {
    let Some(certificate) = caller.certificate() else { return Client::new(&master.memory, Str::new(), Str::new()) };
    let environment = uri.query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("environment="));
    Client::new(&master.memory, certificate.subject.name.clone(), environment.unwrap_or_default().into())
}

/// A peer whose certificate has lapsed is a stranger, and may still fetch what strangers may.
async fn admit(master: &Arc<Master>, peer: &Arc<Peer>, request: &Parts) -> Result<Caller> {
    let path = normalised(request.uri.path())?;
    let (method, query) = (request.method.as_str(), request.uri.query().unwrap_or_default());
    let lapse = if peer.chain.is_empty() {
        Some("no client certificate was shown")
    } else if master.foreign_revocations.is_none() && master.authority.as_ref().is_some_and(|ca| ca.is_prompt()) {
        lapse(master, &peer.chain)?
    } else {
        let (master, peer) = (master.clone(), peer.clone());
        blocking(move || lapse(&master, &peer.chain)).await?
    };
    let caller = Caller(lapse.is_none().then(|| peer.clone()));
    let subject = caller.certificate().map(|it| &it.subject);
    let attempt = Attempt { method, path: &path, query, caller: subject, address: peer.address };
    let reason = match (master.config.judge(&attempt)?, lapse) {
        (Verdict::Allowed, _) => {
            Protocol::of(&request.extensions).check_accept(&request.method, &request.headers)?;
            return Ok(caller);
        }
        (_, Some(lapse)) => lapse.to_owned(),
        (Verdict::DeniedBy(rule), None) => format!("denied by the rule '{rule}'"),
        (Verdict::NoRule, None) => "no rule allows it".to_owned(),
    };
    refuse!(FORBIDDEN, "Forbidden request: {path} (method :{}): {reason}", method.to_lowercase())
}

/// Why a certificate that the handshake accepted does not count now.
pub(super) fn lapse(master: &Master, chain: &[Certificate]) -> Result<Option<&'static str>> {
    if chain.first().is_some_and(|own| own.not_after < Timestamp::now()) {
        return Ok(Some("the certificate has expired"));
    }
    for certificate in chain {
        if master.authority.as_ref().map_or(Ok(false), |authority| authority.is_revoked_on_sight(certificate))?
            || master.foreign_revocations.as_ref().map_or(Ok(false), |file| file.lists(certificate))?
        {
            return Ok(Some("the certificate is revoked"));
        }
    }
    Ok(None)
}

/// Rules see `/a` and `./a` as `a`, so those must not become nodes of their own.
pub fn check_node_name(name: &str) -> Result<()> {
    if name.contains('/') {
        refuse!(BAD_REQUEST, "a node's name cannot have a slash");
    }
    Ok(())
}

/// The one spelling of a path that rules see, so that no other spelling slips past one.
fn normalised(path: &str) -> Result<String> {
    let decoded = percent_decode_str(path).decode_utf8().ok();
    let Some(decoded) = decoded.filter(|it| !it.contains(char::is_control) && !it.split('/').any(|part| part == ".."))
    else {
        refuse!(BAD_REQUEST, "a path must be UTF-8, with no `..` and no control character");
    };
    let segments = decoded.split('/').filter(|segment| !matches!(*segment, "" | "."));
    let mut path: String = segments.flat_map(|segment| ["/", segment]).collect();
    path.extend(decoded.ends_with('/').then_some('/'));
    Ok(path)
}
