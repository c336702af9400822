//! A site's existing PuppetDB, which the master keeps using wherever `puppetdb.conf` exists.

mod config;
mod copy;
mod server;
pub(super) mod wire;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use jiff::Timestamp;
use kukla_compiler::Compiled;
use kukla_compiler::inventory::{Export, Filter};
use kukla_model::catalog::Resource;
use kukla_model::report::Report;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};
use kukla_system::disk;
use reqwest::Url;
use reqwest::blocking::Response;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{packed, resource};
use crate::outbound::{Credentials, Outbound, Trust};
use config::Config;
pub use server::{PuppetServer, as_in_puppetdb};

pub struct PuppetDb {
    config: Config,
    producer: Str,
    client: Outbound,
}

#[derive(Deserialize)]
struct ExportRow {
    certname: Str,
    #[serde(flatten)]
    resource: Resource,
}

#[derive(Serialize)]
struct Stamped<'a, Payload> {
    certname: &'a str,
    producer_timestamp: &'a str,
    #[serde(flatten)]
    payload: Payload,
}

impl PuppetDb {
    pub fn configured(settings: &Arc<Settings>) -> Result<Option<Self>> {
        let path = settings.confdir.join("puppetdb.conf");
        let Some(text) = disk::read(&path)? else { return Ok(None) };
        let config = Config::parse(&text).with_context(|| path.display().to_string())?;
        let (credentials, trust) = match config.shows_certificate {
            true => (Credentials::HostCertificate, Trust::PuppetCa),
            false => (Credentials::None, Trust::SystemToo),
        };
        let client = Outbound::new(settings, credentials, trust, config.timeout);
        Ok(Some(Self { config, producer: settings.certname.clone(), client }))
    }

    pub fn query(&self, query: &Value) -> Result<Value> {
        self.ask(&json!(resource::plain(query)))
    }

    pub fn exported(&self, type_name: &str, filter: Option<&Filter>, asker: &str) -> Result<Vec<Export>> {
        let conditions = [json!("and"), json!(["=", "type", type_name]), json!(["=", "exported", true])];
        let others = json!(["not", ["=", "certname", asker]]);
        let condition: Json = conditions.into_iter().chain([others]).chain(filter.map(wire::condition)).collect();
        let rows: Vec<ExportRow> = self.ask(&json!(["from", "resources", condition]))?;
        let mut exports: Vec<_> = rows.into_iter().map(|row| resource::collected(row.certname, row.resource)).collect();
        exports.sort_by(resource::collection_order);
        Ok(exports)
    }

    pub fn facts_and_trusted(&self, node: &str) -> Result<Option<(Value, Value)>> {
        let rows: Vec<Value> = self.ask(&json!(["from", "inventory", ["=", "certname", node]]))?;
        let Some(mut facts) = rows.first().and_then(|row| row.get("facts")?.as_hash()).cloned() else {
            return Ok(None);
        };
        let trusted = facts.shift_remove(&kukla_model::value::Key("trusted"));
        Ok(Some((facts.into(), trusted.unwrap_or_default())))
    }

    pub fn replace_facts(&self, node: &str, environment: &str, values: &Value, trusted: &Value) -> Result<()> {
        self.submit("replace_facts", 5, node, wire::facts(environment, values, trusted, &self.producer))
    }

    pub fn replace_catalog(&self, compiled: &Compiled, transaction: Option<&str>) -> Result<()> {
        let resources = wire::resources(compiled);
        let catalog = wire::catalog(compiled, &resources, transaction, &self.producer);
        self.submit("replace_catalog", 9, &compiled.catalog.name, catalog)
    }

    pub fn store_report(&self, report: &Report) -> Result<()> {
        self.submit("store_report", 8, &report.host, wire::report(report, &self.config, &self.producer))
    }

    pub fn deactivate(&self, node: &str) -> Result<()> {
        self.submit("deactivate_node", 3, node, json!({}))
    }

    fn ask<T: DeserializeOwned>(&self, query: &Json) -> Result<T> {
        let body = Bytes::from(json!({"query": query}).to_string());
        let response = self.post_to_first(&self.config.servers, "/pdb/query/v4", &body)?;
        packed::parse(&accepted(response)?.bytes()?).context("PuppetDB's answer cannot be read")
    }

    fn submit(&self, command: &str, version: u32, node: &str, payload: impl Serialize) -> Result<()> {
        let now = format!("{:.3}", Timestamp::now());
        let body = sonic_rs::to_vec(&Stamped { certname: node, producer_timestamp: &now, payload })?;
        let mut path = form_urlencoded::Serializer::for_suffix(String::from("/pdb/cmd/v1?"), "/pdb/cmd/v1?".len());
        path.extend_pairs([("command", command), ("version", &version.to_string()), ("certname", node)]);
        let path = path.append_pair("producer-timestamp", &now).finish();
        match self.deliver(&path, &body.into()) {
            Err(error) if self.config.tolerates_failed_writes => {
                tracing::error!(node, "could not send `{command}` to PuppetDB: {error:#}");
                Ok(())
            }
            // A compiler's error, so that the node is told why it has no catalog.
            Err(error) => {
                bail!(kukla_compiler::Error::new(format!("could not send `{command}` to PuppetDB: {error:#}")))
            }
            Ok(()) => Ok(()),
        }
    }

    fn deliver(&self, path: &str, body: &Bytes) -> Result<()> {
        let servers = [&self.config.servers[..], &self.config.submit_only].concat();
        let Some(quorum) = self.config.quorum else {
            return accepted(self.post_to_first(&servers, path, body)?).map(drop);
        };
        let outcomes = servers.chunks(1).map(|server| accepted(self.post_to_first(server, path, body)?));
        let taken =
            outcomes.filter_map(|outcome| outcome.inspect_err(|error| tracing::warn!("{error:#}")).ok()).count();
        ensure!(taken >= quorum, "only {taken} servers took it, and `min_successful_submissions` is {quorum}");
        Ok(())
    }

    /// The answer of the first server that is in working order.
    fn post_to_first(&self, servers: &[Url], path: &str, body: &Bytes) -> Result<Response> {
        let (client, mut failures) = (self.client.get()?, Vec::new());
        for server in servers {
            let request = client.post(server.join(path)?).header("Content-Type", "application/json; charset=utf-8");
            let reason = match request.header("Accept", "application/json").body(body.clone()).send() {
                Ok(response) if !response.status().is_server_error() && response.status() != 404 => {
                    return Ok(response);
                }
                Ok(response) => anyhow!("it answered {}", response.status()),
                Err(error) => error.without_url().into(),
            };
            failures.push(format!("{}: {reason:#}", server.origin().ascii_serialization()));
        }
        bail!("{}", failures.join("; "))
    }
}

fn accepted(response: Response) -> Result<Response> {
    match response.status() {
        status if status.is_success() => Ok(response),
        status => bail!("PuppetDB answered {status}: {}", response.text()?.trim()),
    }
}
