//! The state of each name, in the form of Puppet's `certificate_status`.

use std::collections::BTreeMap;

use anyhow::Result;
use aws_lc_rs::digest;
use jiff::Timestamp;
use kukla_compiler::redaction::HIDDEN;
use kukla_compiler::values::secrets::is_named_secret;
use kukla_model::Str;
use serde::Serialize;

use super::Authority;
use crate::db::Row;
use crate::params;
use crate::x509::{AltName, Certificate, Extension, Request, Subject, fingerprint};

const CERTIFICATES: &str = "SELECT pem, revoked, configurations FROM holders JOIN certificates USING (serial)
    LEFT JOIN revocations USING (serial)";

#[derive(Serialize)]
pub struct Status {
    pub name: Str,
    pub state: State,
    /// SHA-256.
    pub fingerprint: String,
    fingerprints: BTreeMap<&'static str, String>,
    dns_alt_names: Vec<String>,
    pub subject_alt_names: Vec<String>,
    pub authorization_extensions: BTreeMap<String, Str>,
    /// The others, such as `pp_role`. Puppet has no such field.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extensions: BTreeMap<String, Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    serial_number: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_after: Option<String>,
    /// The named configurations that the node's registration key lets it pull. Puppet has no such field.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configurations: Vec<Str>,
}

/// A name that has a certificate.
pub struct Holder {
    pub name: Str,
    pub not_after: Timestamp,
    pub is_revoked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Requested,
    Signed,
    Revoked,
}

impl State {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Requested => "requested",
            Self::Signed => "signed",
            Self::Revoked => "revoked",
        }
    }
}

impl Authority {
    /// The requests that wait, by name.
    pub fn waiting(&self) -> Result<Vec<Status>> {
        self.some_waiting(0, usize::MAX)
    }

    pub fn count_waiting(&self) -> Result<usize> {
        Ok(self.database.read(|sql| sql.value("SELECT COUNT(*) FROM certificate_requests", &[]))?.unwrap_or(0))
    }

    pub fn some_waiting(&self, offset: usize, limit: usize) -> Result<Vec<Status>> {
        let query = "SELECT pem FROM certificate_requests ORDER BY name LIMIT $1 OFFSET $2";
        let texts: Vec<String> = self.database.read(|sql| sql.column(query, params![limit, offset]))?;
        texts.iter().map(|pem| Ok(self.request_status(&Request::from_pem(pem)?))).collect()
    }

    /// The requests that wait, and then the certificates.
    pub fn statuses(&self) -> Result<Vec<Status>> {
        let rows = self.database.read(|sql| sql.rows(&format!("{CERTIFICATES} ORDER BY holders.name"), &[]))?;
        self.waiting()?.into_iter().map(Ok).chain(rows.iter().map(|row| self.certificate_status(row))).collect()
    }

    /// The first to expire comes first. No certificate is parsed.
    pub fn holders(&self) -> Result<Vec<Holder>> {
        let query = "SELECT holders.name, not_after, revoked FROM holders JOIN certificates USING (serial)
            LEFT JOIN revocations USING (serial) ORDER BY not_after, holders.name";
        let holder = |row: &Row| {
            Ok(Holder { name: row.get(0)?, not_after: row.get(1)?, is_revoked: row.get::<Option<i64>>(2)?.is_some() })
        };
        self.database.read(|sql| sql.rows(query, &[]))?.iter().map(holder).collect()
    }

    pub fn status(&self, name: &str) -> Result<Option<Status>> {
        match self.database.read(|sql| sql.row(&format!("{CERTIFICATES} WHERE holders.name = $1"), params![name]))? {
            Some(row) => self.certificate_status(&row).map(Some),
            None => Ok(self.request_of(name)?.map(|request| self.request_status(&request))),
        }
    }

    fn request_status(&self, request: &Request) -> Status {
        self.describe(&request.subject, &request.der, State::Requested)
    }

    fn certificate_status(&self, row: &Row) -> Result<Status> {
        let certificate = Certificate::from_pem(row.text(0)?)?;
        let state = if row.get::<Option<i64>>(1)?.is_some() { State::Revoked } else { State::Signed };
        Ok(Status {
            serial_number: certificate.serial.to_number(),
            not_before: Some(Status::date(certificate.not_before)),
            not_after: Some(Status::date(certificate.not_after)),
            configurations: serde_json::from_str(row.text(2)?)?,
            ..self.describe(&certificate.subject, &certificate.der, state)
        })
    }

    fn describe(&self, subject: &Subject, der: &[u8], state: State) -> Status {
        let sha256 = fingerprint(&digest::SHA256, der);
        let names = subject.alt_names.iter();
        let extensions = |grant: bool| {
            let some = subject.extensions.iter().filter(|extension| extension.grants_authority() == grant);
            let shown = |extension: &Extension| {
                let (label, text) = (self.config.oids.label(&extension.oid), extension.text());
                let is_secret = is_named_secret(label, &text.as_str().into());
                (label.into(), if is_secret { HIDDEN.into() } else { text })
            };
            some.map(shown).collect()
        };
        Status {
            name: subject.name.clone(),
            state,
            fingerprints: BTreeMap::from([
                ("SHA1", fingerprint(&digest::SHA1_FOR_LEGACY_USE_ONLY, der)),
                ("SHA256", sha256.clone()),
                ("SHA512", fingerprint(&digest::SHA512, der)),
                ("default", sha256.clone()),
            ]),
            fingerprint: sha256,
            dns_alt_names: names.clone().filter(|name| name.as_dns().is_some()).map(AltName::to_string).collect(),
            subject_alt_names: names.map(AltName::to_string).collect(),
            authorization_extensions: extensions(true),
            extensions: extensions(false),
            serial_number: None,
            not_before: None,
            not_after: None,
            configurations: Vec::new(),
        }
    }
}

impl Status {
    /// Its other names and its extensions, as `DNS:puppet` and `pp_role="web"`.
    pub fn claims(&self) -> impl Iterator<Item = String> {
        let own = format!("DNS:{}", self.name);
        let alt_names = self.subject_alt_names.iter().filter(move |name| **name != own).cloned();
        let extensions = self.authorization_extensions.iter().chain(&self.extensions);
        alt_names.chain(extensions.map(|(name, value)| format!("{name}={value:?}")))
    }

    /// A time as Puppet's CA writes it.
    pub fn date(time: Timestamp) -> String {
        time.strftime("%Y-%m-%dT%H:%M:%SUTC").to_string()
    }
}
