//! Asks a running master for a node's catalog or about the fleet. The master stores nothing of it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kukla_model::catalog::Catalog;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};
use kukla_system::disk;
use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::fleet::{self, Question};
use crate::outbound::{Credentials, Outbound, Trust, with_credential};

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
    Connection::open(settings, master, None)?.ask(question)
}

pub(crate) fn post<T: DeserializeOwned>(
    settings: &Arc<Settings>,
    master: &str,
    path: &str,
    body: &impl Serialize,
) -> Result<T> {
    Connection::open(settings, master, None)?.post(path, body)
}

pub struct Connection {
    pub address: String,
    client: Client,
    /// Who asks, for an error.
    holder: String,
}

impl Connection {
    /// `credential` is a file that `kukla ca reader` wrote. Without it, this machine's certificate is shown.
    pub fn open(settings: &Arc<Settings>, master: &str, credential: Option<&Path>) -> Result<Self> {
        let has_port = master.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let address = if has_port { master.to_owned() } else { format!("{master}:{}", settings.serverport) };
        let Some(path) = credential else {
            let client = Outbound::new(settings, Credentials::HostCertificate, Trust::PuppetCa, TIMEOUT).get()?;
            return Ok(Self { address, client, holder: settings.certname.to_string() });
        };
        let holder = path.display().to_string();
        let client = with_credential(&disk::require(path)?, TIMEOUT);
        Ok(Self { address, client: client.with_context(|| format!("{holder} is not a credential"))?, holder })
    }

    pub fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer> {
        self.post(&format!("{}/{}", fleet::ROUTE, Q::NAME), question)
    }

    fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let Self { address, client, holder } = self;
        let request = client.post(format!("https://{address}{path}")).body(serde_json::to_vec(body)?);
        let sent = request.header(CONTENT_TYPE, JSON).header(ACCEPT, JSON).send();
        let response = sent.with_context(|| format!("could not ask {address}"))?;
        let (status, body) = (response.status(), response.text()?);
        if status == StatusCode::OK {
            return serde_json::from_str(&body).with_context(|| format!("the answer of {address} cannot be read"));
        }
        let failure: Value = serde_json::from_str(&body).unwrap_or_default();
        let message = failure.get("message").and_then(Value::as_str).unwrap_or(&body);
        match (status, path.starts_with(fleet::INPUTS)) {
            (StatusCode::FORBIDDEN, true) => {
                bail!(
                    "{address} refused {holder}: this needs a reader's credential or an administrator's certificate ({message})"
                )
            }
            (StatusCode::FORBIDDEN, false) => {
                bail!("{address} refused {holder}: this needs an administrator's certificate")
            }
            (StatusCode::NOT_FOUND, true) => {
                bail!("{address} cannot tell what it knows of the nodes: it needs a later kukla")
            }
            _ => bail!("{address} answered {status}: {message}"),
        }
    }
}

/// How a command reaches the master's state.
pub enum Way<T> {
    Local(T),
    /// `HOST[:PORT]`
    Master(String),
}

impl<T> Way<T> {
    /// Without a master, this machine's settings name the database.
    pub fn choose(settings: &Settings, master: Option<&str>, open: impl FnOnce() -> Result<Option<T>>) -> Result<Self> {
        if let Some(master) = master {
            return Ok(Self::Master(master.into()));
        }
        let confdir = settings.confdir.display();
        let none = || format!("{confdir} has no store yet; `--master HOST` asks a master elsewhere");
        open()?.map(Self::Local).with_context(none)
    }
}
