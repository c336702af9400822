//! Errors, in the forms that agents print.

use std::fmt;
use std::sync::Arc;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use kukla_compiler::error::Fault;
use serde_json::json;

use crate::db::Unavailable;
use crate::refusal::Refusal;

/// Nodes that are turned away together must not return together, so each waits up to twice this.
const RETRY_SECONDS: i32 = 15;

#[derive(Clone)]
pub struct Failure(Arc<anyhow::Error>);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Arc::new(error.into()))
    }
}

/// The gate logs the failure and writes its body, since it knows the request.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status(), axum::Extension(self)).into_response()
    }
}

/// All of it, for the log.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl Failure {
    pub fn as_json(&self) -> Response {
        let (prefix, kind) = match self.status() {
            StatusCode::NOT_FOUND => ("Not Found: ", "RESOURCE_NOT_FOUND"),
            StatusCode::FORBIDDEN => ("", "FAILED_AUTHORIZATION"),
            StatusCode::BAD_REQUEST => ("Bad Request: ", "RUNTIME_ERROR"),
            StatusCode::INTERNAL_SERVER_ERROR => ("Server Error: ", "RUNTIME_ERROR"),
            _ => ("", "RUNTIME_ERROR"),
        };
        self.respond(Json(json!({"message": format!("{prefix}{}", self.public_message()), "issue_kind": kind})))
    }

    pub fn as_text(&self) -> Response {
        self.respond(self.public_message())
    }

    /// Puppet 3 answers a fault in the site's code with 400.
    pub fn for_puppet_3(&self) -> Response {
        let mut response = self.as_text();
        if self.0.is::<kukla_compiler::Error>() && !self.is_deployment() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        response
    }

    pub fn is_deployment(&self) -> bool {
        self.0.downcast_ref::<kukla_compiler::Error>().is_some_and(|error| matches!(error.fault, Fault::Deploying))
    }

    /// Whether the same request may work later.
    pub fn is_passing(&self) -> bool {
        self.status() == StatusCode::SERVICE_UNAVAILABLE
    }

    pub fn of_code(&self) -> Option<&kukla_compiler::Error> {
        self.0.downcast_ref()
    }

    fn status(&self) -> StatusCode {
        if self.is_deployment() || self.0.is::<Unavailable>() {
            return StatusCode::SERVICE_UNAVAILABLE;
        }
        self.0.downcast_ref::<Refusal>().map_or(StatusCode::INTERNAL_SERVER_ERROR, |refusal| refusal.status)
    }

    /// A node is told of faults in its request or its code, but not of the master's insides.
    pub fn public_message(&self) -> String {
        if self.0.is::<Refusal>() || self.0.is::<kukla_compiler::Error>() {
            self.to_string()
        } else if self.0.is::<Unavailable>() {
            Unavailable.to_string()
        } else {
            "the master failed; its log says why".to_owned()
        }
    }

    fn respond(&self, body: impl IntoResponse) -> Response {
        let mut response = (self.status(), body).into_response();
        if self.is_passing() {
            let seconds = RETRY_SECONDS + Timestamp::now().subsec_microsecond() % RETRY_SECONDS;
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}
