//! Puppet 3's protocol. A request is given today's URL before it is routed or judged, so it meets the same rules and
//! the same handler as any other. Only the forms of what it sends and gets differ.

pub mod pson;
pub mod uploads;

use anyhow::Result;
use axum::http::{Extensions, HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use axum::response::Response;
use serde::Serialize;

use super::body::{JSON, accepted};
use crate::indirection::{ENVIRONMENTS, Indirection, OLD_ENVIRONMENTS, PSON};
use crate::refuse;

const YAML: &str = "text/yaml";

/// The form in which a request came.
#[derive(Clone, Copy, Debug, Default)]
pub enum Protocol {
    #[default]
    Current,
    Three {
        content_type: &'static str,
    },
}

/// An answer, in the envelope that Puppet 3 puts around it.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Document<T> {
    Bare(T),
    Wrapped { document_type: &'static str, data: T, metadata: ApiVersion },
}

#[derive(Serialize)]
pub struct ApiVersion {
    api_version: u8,
}

/// Leaves any other request as it is.
pub fn translate<B>(request: &mut Request<B>) {
    let Some((uri, mut content_type)) = current_form(request.uri()) else { return };
    if request.method() == Method::PUT && accepts(request.headers(), &["yaml"]) && !accepts_pson(request.headers()) {
        // What is said of a saved thing is so little that its JSON is YAML too.
        content_type = YAML;
    }
    *request.uri_mut() = uri;
    request.extensions_mut().insert(Protocol::Three { content_type });
}

fn current_form(uri: &Uri) -> Option<(Uri, &'static str)> {
    if uri.path() == OLD_ENVIRONMENTS {
        return Some((Uri::from_static(ENVIRONMENTS), JSON));
    }
    let (environment, rest) = uri.path().strip_prefix('/')?.split_once('/')?;
    let indirection = Indirection::named(rest.split_once('/')?.0)?;
    if environment.is_empty() || !environment.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    let mut url = format!("{}{rest}?environment={environment}", indirection.prefix);
    for pair in uri.query().unwrap_or_default().split('&') {
        // A rule must not be satisfied by another environment than the one that is served.
        if form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(name, _)| name != "environment") {
            url.extend(["&", pair]);
        }
    }
    Some((url.try_into().ok()?, indirection.content_type))
}

fn accepts(headers: &HeaderMap, formats: &[&str]) -> bool {
    accepted(headers, header::ACCEPT).any(|format| formats.contains(&format.trim_start_matches("text/")))
}

fn accepts_pson(headers: &HeaderMap) -> bool {
    !headers.contains_key(header::ACCEPT) || accepts(headers, &["pson", "*", "*/*"])
}

impl Protocol {
    pub fn of(extensions: &Extensions) -> Self {
        extensions.get().copied().unwrap_or_default()
    }

    pub fn is_three(self) -> bool {
        matches!(self, Self::Three { .. })
    }

    pub fn check_accept(self, method: &Method, headers: &HeaderMap) -> Result<()> {
        let is_question = matches!(*method, Method::GET | Method::POST);
        if matches!(self, Self::Three { content_type: PSON }) && is_question && !accepts_pson(headers) {
            refuse!(NOT_ACCEPTABLE, "this comes only as pson");
        }
        Ok(())
    }

    pub fn document<T>(self, document_type: &'static str, data: T) -> Document<T> {
        match self {
            Self::Current => Document::Bare(data),
            Self::Three { .. } => Document::Wrapped { document_type, data, metadata: ApiVersion { api_version: 1 } },
        }
    }

    /// Puppet 3 chooses its parser by the content type, and needs one even where nothing is said.
    pub fn label(self, response: &mut Response) {
        let Self::Three { content_type } = self else { return };
        if response.status() == StatusCode::NO_CONTENT {
            *response = Response::new(if content_type == PSON { "{}" } else { "" }.into());
        }
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
}
