//! Talks to a master: kukla's, or Puppet Server.

mod enrol;
mod files;
mod http;
mod proxy;
mod refresh;
mod request;
mod routing;
mod srv;
pub(crate) mod tls;
pub(crate) mod waiting;

use std::cell::{OnceCell, RefCell};
use std::io::Read;

use anyhow::{Context, Result, anyhow};
pub use enrol::{Enrolment, enrol};
pub(crate) use http::web_client;
use http::{Http, checked};
use kukla_model::catalog::Catalog;
use kukla_model::facts::{Facts, Freshness, PARTLY_STALE, Pattern, READ_HEADER};
use kukla_model::report::Report;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value, publication};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::RequestBuilder;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use routing::{Server, Service};

/// The report of a larger run leaves out the resources to which nothing happened.
const MAX_QUIET_RESOURCES: usize = 50_000;
const JSON: &str = "application/json";
const OCTETS: &str = "application/octet-stream";

/// An enrolled node's connection, for one run. Nothing is sent until something is asked.
pub struct Client<'a> {
    settings: &'a Settings,
    http: Http,
    /// Chosen once, so that a run's catalog and files come from one master.
    server: OnceCell<Result<Server, String>>,
    environment: RefCell<Str>,
}

impl<'a> Client<'a> {
    /// Uses the key and certificates that [`enrol`] left, after refreshing those that are due.
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let connect = || Http::new(settings, tls::authenticated(settings)?);
        let mut http = connect()?;
        if refresh::what_is_due(&http, settings) {
            http = connect()?;
        }
        Ok(Self { settings, http, server: OnceCell::new(), environment: settings.environment.clone().into() })
    }

    pub fn environment(&self) -> Str {
        self.environment.borrow().clone()
    }

    /// Sets the environment that later requests name.
    pub fn set_environment(&self, name: &str) {
        self.environment.replace(name.into());
    }

    /// The host and port of the master, if one was chosen.
    pub fn server_used(&self) -> Option<Str> {
        Some(self.server.get()?.as_ref().ok()?.to_string().into())
    }

    /// The environment that the master's classifier puts the node in.
    pub fn node_environment(&self, node: &str, transaction: &str) -> Result<Str> {
        let query = [("configured_environment", &*self.settings.environment), ("transaction_uuid", transaction)];
        let request = self.request(Method::GET, self.server()?, &format!("node/{node}"), &query)?;
        let node: Value = self.http.json(request.header(ACCEPT, JSON))?;
        Ok(node.get("environment").and_then(Value::as_str).context("the node has no environment")?.into())
    }

    /// A catalog for another environment than the one asked for may be empty, and must not be applied.
    pub fn catalog(&self, facts: &Facts, transaction: &str) -> Result<Catalog> {
        self.http.json(self.catalog_request(facts, transaction, &[("facts_format", JSON)])?)
    }

    pub fn takes_stale_facts(&self) -> bool {
        self.http.takes_stale_facts()
    }

    /// A catalog and the fresh facts that it was compiled from, unless the master needs a stale one or takes none.
    pub fn catalog_unless_stale(
        &self,
        facts: &Facts,
        freshness: &Freshness,
        transaction: &str,
    ) -> Result<Option<(Catalog, Vec<Pattern>)>> {
        let about = [("facts_format", PARTLY_STALE), ("freshness", &serde_json::to_string(freshness)?)];
        let response = self.http.send(self.catalog_request(facts, transaction, &about)?)?;
        let is_other_master = !response.status().is_success() && !self.takes_stale_facts();
        if is_other_master || response.status() == StatusCode::CONFLICT {
            return Ok(None);
        }
        let read = match response.headers().get(READ_HEADER).and_then(|header| header.to_str().ok()) {
            Some(list) => {
                list.split(',').filter_map(|it| freshness.fresh.get(it.parse::<usize>().ok()?)).cloned().collect()
            }
            None => freshness.fresh.clone(),
        };
        Ok(Some((http::json(response)?, read)))
    }

    fn catalog_request(
        &self,
        facts: &Facts,
        transaction: &str,
        about_facts: &[(&str, &str)],
    ) -> Result<RequestBuilder> {
        // Puppet escapes the facts once more than the form does.
        let escaped = utf8_percent_encode(&serde_json::to_string(facts)?, NON_ALPHANUMERIC).to_string();
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(about_facts).extend_pairs([
            ("facts", escaped.as_str()),
            ("environment", &self.environment()),
            ("configured_environment", &self.settings.environment),
            ("check_environment", "true"),
            ("transaction_uuid", transaction),
            ("static_catalog", "false"),
            ("checksum_type", "sha256"),
        ]);
        let request = self.request(Method::POST, self.server()?, &format!("catalog/{}", facts.name), &[])?;
        let request = request.header(ACCEPT, "application/vnd.puppet.rich+json, application/json");
        Ok(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.finish()))
    }

    /// One file of a named configuration.
    pub fn configuration(&self, name: &str, file: &str) -> Result<impl Read + use<>> {
        let server = match &self.settings.configuration_server {
            Some(own) => &Server::parse(own, self.settings.serverport)?,
            None => self.server()?,
        };
        let url = server.url(&format!("{}/{name}/{file}", publication::ROUTE))?;
        checked(self.http.send(self.http.request(Method::GET, url).header(ACCEPT, OCTETS))?)
    }

    pub fn send_facts(&self, facts: &Facts) -> Result<()> {
        self.put_json(self.server()?, &format!("facts/{}", facts.name), facts)
    }

    pub fn send_report(&self, report: &Report) -> Result<()> {
        let server = match routing::own_server(&self.http, self.settings, Service::Report) {
            Some(server) => server,
            None => self.server()?.clone(),
        };
        let path = format!("report/{}", report.host);
        if report.resource_statuses.len() <= MAX_QUIET_RESOURCES {
            return self.put_json(&server, &path, report);
        }
        let mut shorter = report.clone();
        shorter.resource_statuses.retain(|_, status| status.is_eventful());
        self.put_json(&server, &path, &shorter)
    }

    /// Says why the agent is disabled, or that it no longer is. Only kukla's master takes this.
    pub fn send_disabled(&self, reason: Option<&str>) -> Result<()> {
        let mut url = self.server()?.url(&format!("kukla/v1/disabled/{}", self.settings.node_name_value))?;
        url.query_pairs_mut().append_pair("environment", &self.environment());
        let request = self.http.request(Method::PUT, url).header(CONTENT_TYPE, JSON);
        checked(self.http.send(request.body(serde_json::json!({ "reason": reason }).to_string()))?).map(drop)
    }

    fn put_json(&self, server: &Server, path: &str, data: &impl serde::Serialize) -> Result<()> {
        let request = self.request(Method::PUT, server, path, &[])?.header(ACCEPT, JSON).header(CONTENT_TYPE, JSON);
        checked(self.http.send(request.body(serde_json::to_vec(data)?))?).map(drop)
    }

    fn server(&self) -> Result<&Server> {
        let choose = || routing::main_server(&self.http, self.settings).map_err(|error| format!("{error:#}"));
        self.server.get_or_init(choose).as_ref().map_err(|reason| anyhow!("{reason}"))
    }

    fn request(&self, method: Method, server: &Server, path: &str, query: &[(&str, &str)]) -> Result<RequestBuilder> {
        let mut url = server.url(&format!("puppet/v3/{path}"))?;
        url.query_pairs_mut().append_pair("environment", &self.environment()).extend_pairs(query);
        Ok(self.http.request(method, url))
    }
}
