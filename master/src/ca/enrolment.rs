//! Takes certificate requests, signs them and renews their certificates.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::registration::RegistrationKey;

use super::{Authority, Purpose, autosign, holder, keys, revocation, set_holder};
use crate::db::Sql;
use crate::x509::{AltName, Certificate, Request, Subject};
use crate::{params, refusal, refuse};

pub(super) const NO_CONFIGURATIONS: &str = "[]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Submission {
    Signed,
    Waiting,
}

/// What the person who signs a request is willing to grant besides its name.
#[derive(Clone, Copy, Default)]
pub struct Permissions {
    pub alt_names: bool,
    pub authorization_extensions: bool,
}

impl Authority {
    /// Takes a request from anyone. It is signed at once if it has a registration key or `autosign` accepts it.
    pub fn submit(&self, name: &str, text: &str) -> Result<Submission> {
        let request = Request::verified(text)?;
        if request.subject.name != name {
            refuse!(BAD_REQUEST, "the request is for {}, not for {name}", request.subject.name);
        }
        let privilege = self.privilege_in(&request);
        if let Some(key) = request.challenge_password.as_deref().filter(|text| RegistrationKey::resembles(text)) {
            // Such a request never waits, because waiting requests are public and this one holds a secret.
            if let Some(privilege) = privilege {
                refuse!(FORBIDDEN, "a registration key cannot sign a request for {privilege}");
            }
            return self.sign_with_key(&request, key);
        }
        self.database.read(|sql| self.check_name_is_free(sql, &request))?;
        if privilege.is_none() && autosign::accepts(&self.config.settings.autosign, &request) {
            self.change_name(name, |sql| {
                self.check_name_is_free(sql, &request)?;
                self.grant(sql, &request.subject, self.config.settings.ca_ttl, NO_CONFIGURATIONS)
            })?;
            tracing::info!(node = name, "signed a certificate, as autosign allows");
            return Ok(Submission::Signed);
        }
        self.change_name(name, |sql| self.keep_waiting(sql, &request))?;
        let reason = privilege.map(|privilege| format!(", since it asks for {privilege}")).unwrap_or_default();
        tracing::info!(node = name, "a certificate request waits for `kukla ca sign`{reason}");
        Ok(Submission::Waiting)
    }

    /// Signs a waiting request, for `ca_ttl` unless told otherwise.
    pub fn sign(&self, name: &str, given: Permissions, ttl: Option<Duration>) -> Result<Certificate> {
        let standing = self.config.ca.permissions;
        self.change_name(name, |sql| {
            let request = waiting(sql, name)?.ok_or_else(|| refusal!(NOT_FOUND, "no request of {name} is waiting"))?;
            let others: Vec<_> = request.other_names().map(AltName::to_string).collect();
            if !(others.is_empty() || given.alt_names || standing.alt_names) {
                refuse!(CONFLICT, "{name} also asks for {}; that needs `--allow-alt-names`", others.join(", "));
            }
            if request.asks_for_authority() && !(given.authorization_extensions || standing.authorization_extensions) {
                refuse!(
                    CONFLICT,
                    "{name} asks for authority over others; that needs `--allow-authorization-extensions`"
                );
            }
            self.grant(sql, &request.subject, ttl.unwrap_or(self.config.settings.ca_ttl), NO_CONFIGURATIONS)
        })
    }

    /// Certifies the master's own key. Masters that share a name each get a certificate, and the last holds the name.
    pub fn certify_master(&self, subject: &Subject) -> Result<Certificate> {
        self.change_name(&subject.name, |sql| self.grant(sql, subject, self.config.settings.ca_ttl, NO_CONFIGURATIONS))
    }

    /// A new certificate with the same key, names and extensions. The old one stays valid.
    pub fn renew(&self, old: &Certificate) -> Result<Certificate> {
        let name = &old.subject.name;
        self.change_name(name, |sql| {
            let current = holder(sql, name)?.filter(|current| current.subject.public_key == old.subject.public_key);
            let Some(current) = current else { refuse!(FORBIDDEN, "this certificate no longer holds the name {name}") };
            if revocation::is_revoked(sql, &current.serial)? || revocation::is_revoked(sql, &old.serial)? {
                refuse!(FORBIDDEN, "the certificate of {name} is revoked");
            }
            if current.not_after > old.not_after {
                // The answer to an earlier renewal did not arrive.
                return Ok(current);
            }
            let ttl = self.config.ca.renewal_ttl.unwrap_or(self.config.settings.ca_ttl);
            let new = self.issue(sql, &current.subject, Purpose::Node, ttl)?;
            sql.execute("UPDATE holders SET serial = $2 WHERE name = $1", params![name, new.serial.as_str()])?;
            tracing::info!(node = %name, serial = %new.serial, "renewed a certificate");
            Ok(new)
        })
    }

    pub fn certificate_of(&self, name: &str) -> Result<Option<Certificate>> {
        self.database.read(|sql| holder(sql, name))
    }

    pub fn request_of(&self, name: &str) -> Result<Option<Request>> {
        self.database.read(|sql| waiting(sql, name))
    }

    /// Returns whether there was a request.
    pub fn delete_request(&self, name: &str) -> Result<bool> {
        self.change_name(name, |sql| {
            Ok(sql.execute("DELETE FROM certificate_requests WHERE name = $1", params![name])? > 0)
        })
    }

    fn sign_with_key(&self, request: &Request, key: &str) -> Result<Submission> {
        let name = &request.subject.name;
        let is_held = self.certificate_of(name)?.is_some();
        let sign = |sql: &mut dyn Sql| {
            let key = keys::spend(sql, key, name)?;
            // A rebuilt node takes its name back. One that an operator has revoked does not.
            let is_rebuilt = is_held && key.pattern == **name && !revocation::is_holder_revoked(sql, name)?;
            if is_rebuilt {
                revocation::revoke_name(sql, name)?;
                revocation::publish(sql, &self.signer)?;
            } else {
                // Whoever holds a key outranks a stranger whose request waits under the same name.
                self.check_name_is_unheld(sql, name)?;
            }
            self.grant(sql, &request.subject, self.config.settings.ca_ttl, &serde_json::to_string(&key.configurations)?)
        };
        if is_held { self.change(sign) } else { self.change_name(name, sign) }?;
        tracing::info!(node = %name, "signed a certificate for a registration key");
        Ok(Submission::Signed)
    }

    /// What only a person may grant. Whoever holds one of the master's names can pose as the master.
    fn privilege_in(&self, request: &Request) -> Option<&'static str> {
        if request.other_names().next().is_some() {
            Some("alternative names")
        } else if request.asks_for_authority() {
            Some("authorization extensions")
        } else if self.config.own_names().contains(&AltName::Dns(request.subject.name.clone())) {
            Some("a name of the master")
        } else {
            None
        }
    }

    fn grant(&self, sql: &mut dyn Sql, subject: &Subject, ttl: Duration, configurations: &str) -> Result<Certificate> {
        let certificate = self.issue(sql, subject, Purpose::Node, ttl)?;
        set_holder(sql, &certificate, configurations)?;
        Ok(certificate)
    }

    fn keep_waiting(&self, sql: &mut dyn Sql, request: &Request) -> Result<()> {
        self.check_name_is_free(sql, request)?;
        let name = &request.subject.name;
        let others = sql.value("SELECT COUNT(*) FROM certificate_requests WHERE name <> $1", params![name])?;
        let limit = self.config.settings.max_certificate_requests;
        if others.is_some_and(|count: usize| count >= limit) {
            refuse!(
                SERVICE_UNAVAILABLE,
                "{limit} requests already wait, which is all that max_certificate_requests allows"
            );
        }
        let statement =
            "INSERT INTO certificate_requests VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET pem = $2";
        sql.execute(statement, params![name, request.pem(), Timestamp::now()]).map(drop)
    }

    /// An agent sends its request again at every attempt. That must not change what an operator has looked at.
    fn check_name_is_free(&self, sql: &mut dyn Sql, request: &Request) -> Result<()> {
        let name = &request.subject.name;
        self.check_name_is_unheld(sql, name)?;
        let differs = waiting(sql, name)?.is_some_and(|earlier| earlier.subject != request.subject);
        if differs && !self.config.settings.allow_duplicate_certs {
            refuse!(BAD_REQUEST, "{name} already has a requested certificate; `kukla ca clean {name}` frees the name");
        }
        Ok(())
    }

    fn check_name_is_unheld(&self, sql: &mut dyn Sql, name: &str) -> Result<()> {
        match holder(sql, name)? {
            Some(held) if !self.config.settings.allow_duplicate_certs => {
                let state = if revocation::is_revoked(sql, &held.serial)? { "revoked" } else { "signed" };
                refuse!(BAD_REQUEST, "{name} already has a {state} certificate; `kukla ca clean {name}` frees the name")
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn waiting(sql: &mut dyn Sql, name: &str) -> Result<Option<Request>> {
    let pem: Option<String> = sql.value("SELECT pem FROM certificate_requests WHERE name = $1", params![name])?;
    pem.map(|pem| Request::from_pem(&pem)).transpose()
}
