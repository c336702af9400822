//! Asks a running master, as an administrator, for a node's catalog or about the fleet. The master stores nothing of it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fleet::{self, Question};
use crate::outbound::{Credentials, Outbound, Trust};

const TIMEOUT: Duration = Duration::from_secs(600);
const JSON: &str = "application/json";

#[derive(Deserialize)]
pub struct Preview {
    pub catalog: Catalog,
    #[serde(default)]
    pub logs: Vec<LogEntry>,
    /// Whether the master used any. One that knows nothing of them does not say, and has decrypted.
    pub stand_ins: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Decrypted,
    StandIns,
}

#[derive(Deserialize)]
pub struct LogEntry {
    pub level: Str,
    pub message: String,
}

/// `master` is `HOST` or `HOST:PORT`. Without `facts`, the master uses the node's last.
pub fn preview(
    settings: &Arc<Settings>,
    master: &str,
    node: &str,
    facts: Option<&Value>,
    secrets: Secrets,
) -> Result<Preview> {
    let mut order = json!({
        "certname": node,
        "environment": settings.environment,
        "persistence": {"facts": false, "catalog": false},
        "options": {"capture_logs": true, "prefer_requested_environment": settings.is_flag("environment")},
    });
    if secrets == Secrets::StandIns {
        order["options"]["stand_ins"] = true.into();
    }
    if let Some(facts) = facts {
        order["facts"] = json!({"values": facts});
    }
    post(settings, master, "/puppet/v4/catalog", &order)
}

pub fn ask<Q: Question>(settings: &Arc<Settings>, master: &str, question: &Q) -> Result<Q::Answer> {
    post(settings, master, &format!("{}/{}", fleet::ROUTE, Q::NAME), question)
}

pub(crate) fn post<T: DeserializeOwned>(
    settings: &Arc<Settings>,
    master: &str,
    path: &str,
    body: &impl Serialize,
) -> Result<T> {
    let has_port = master.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let address = if has_port { master.to_owned() } else { format!("{master}:{}", settings.serverport) };
    let client = Outbound::new(settings, Credentials::HostCertificate, Trust::PuppetCa, TIMEOUT).get()?;
    let request = client.post(format!("https://{address}{path}")).body(serde_json::to_vec(body)?);
    let sent = request.header(CONTENT_TYPE, JSON).header(ACCEPT, JSON).send();
    let response = sent.with_context(|| format!("could not ask {address}"))?;
    let (status, body) = (response.status(), response.text()?);
    match status {
        StatusCode::OK => {
            serde_json::from_str(&body).with_context(|| format!("the answer of {address} cannot be read"))
        }
        StatusCode::FORBIDDEN => {
            bail!("{address} refused {}: this needs an administrator's certificate", settings.certname)
        }
        _ => {
            let failure: Value = serde_json::from_str(&body).unwrap_or_default();
            bail!("{address} answered {status}: {}", failure.get("message").and_then(Value::as_str).unwrap_or(&body))
        }
    }
}
