//! Gets a node its certificate. Each step keeps its result in `ssldir`, so whatever is already there is reused.

use anyhow::{Context, Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use itertools::Itertools;
use kukla_model::registration::RegistrationKey;
use kukla_model::settings::{Revocation, Settings};
use kukla_system::disk::{self, PRIVATE, PUBLIC};
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use rustls::pki_types::CertificateSigningRequestDer;

use super::http::{Http, body, checked, found};
use super::request;
use super::routing::{Server, ca_server};
use super::tls::{self, Trust};

pub(super) const BUNDLE: &str = "certificate/ca";
pub(super) const LISTS: &str = "certificate_revocation_list/ca";

pub enum Enrolment {
    Complete,
    /// The request, which has this fingerprint, waits to be signed.
    Waiting(String),
    /// Asking again would not help.
    Refused(anyhow::Error),
}

/// The CA's routes on one server.
pub(super) struct Authority<'a> {
    http: &'a Http,
    server: Server,
}

impl<'a> Authority<'a> {
    pub fn find(http: &'a Http, settings: &Settings) -> Result<Self> {
        Ok(Self { http, server: ca_server(http, settings)? })
    }

    pub fn request(&self, method: Method, path: &str) -> Result<RequestBuilder> {
        let request = self.http.request(method, self.server.url(&format!("puppet-ca/v1/{path}"))?);
        Ok(request.header(ACCEPT, "text/plain").header(CONTENT_TYPE, "text/plain"))
    }

    fn get(&self, path: &str) -> Result<Response> {
        self.http.send(self.request(Method::GET, path)?)
    }
}

/// Goes as far as it can without waiting. An error is one that may pass, such as a master that is not up yet.
pub fn enrol(settings: &Settings) -> Result<Enrolment> {
    let is_enrolled = settings.hostcert.exists();
    let key = settings.registration_key.as_ref().filter(|_| !is_enrolled);
    let key = match key.map(|key| key.reveal().parse::<RegistrationKey>()).transpose() {
        Ok(key) => key,
        Err(error) => return Ok(Enrolment::Refused(error.into())),
    };
    // A key is a secret, so it goes only to the CA that it pins, whatever an earlier contact has left here.
    let is_pinned = |text: &String| key.is_none() || check_pins(settings, key.as_ref(), text).is_ok();
    if disk::read(&settings.localcacert)?.filter(is_pinned).is_none() {
        let bundle = download(settings, Trust::Anyone, BUNDLE)?;
        if let Err(error) = check_pins(settings, key.as_ref(), &bundle) {
            return Ok(Enrolment::Refused(error));
        }
        tls::check_authority(settings, &bundle, None)?;
        disk::remove(&settings.hostcrl)?;
        disk::write(&settings.localcacert, &bundle, PUBLIC)?;
        tracing::debug!("Trusting the CA with the fingerprint {}", fingerprint(bundle.as_bytes()));
    }
    if settings.certificate_revocation != Revocation::Off && !settings.hostcrl.exists() {
        let lists = download(settings, tls::anonymous(settings, None)?, LISTS)?;
        tls::check_authority(settings, &disk::require(&settings.localcacert)?, Some(&lists))?;
        disk::write(&settings.hostcrl, lists, PUBLIC)?;
    }
    if is_enrolled { Ok(Enrolment::Complete) } else { ask_for_certificate(settings, key.as_ref()) }
}

fn download(settings: &Settings, trust: Trust, path: &str) -> Result<String> {
    text(Authority::find(&Http::new(settings, trust)?, settings)?.get(path)?)
}

pub(super) fn text(response: Response) -> Result<String> {
    Ok(String::from_utf8(body(response)?)?)
}

fn check_pins(settings: &Settings, key: Option<&RegistrationKey>, bundle: &str) -> Result<()> {
    let actual = fingerprint(bundle.as_bytes());
    let pins = [
        ("the registration key", key.map(|key| hex::encode(key.ca_fingerprint))),
        ("`ca_fingerprint`", settings.ca_fingerprint.as_deref().map(String::from)),
    ];
    for (source, pin) in pins {
        let agrees = pin.is_none_or(|pin| pin.replace(':', "").eq_ignore_ascii_case(&actual.replace(':', "")));
        ensure!(agrees, "this master's CA is not the one that {source} names: its fingerprint is {actual}");
    }
    Ok(())
}

fn fingerprint(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02X}")).join(":")
}

fn ask_for_certificate(settings: &Settings, key: Option<&RegistrationKey>) -> Result<Enrolment> {
    let name = &settings.certname;
    let request = match prepare_request(settings, key) {
        Ok(request) => request,
        Err(error) => return Ok(Enrolment::Refused(error)),
    };
    let http = Http::new(settings, tls::anonymous(settings, tls::revocation_lists(settings)?.as_deref())?)?;
    let authority = Authority::find(&http, settings)?;
    let answer =
        http.send(authority.request(Method::PUT, &format!("certificate_request/{name}"))?.body(request.clone()))?;
    let is_refusal = matches!(answer.status(), StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN);
    let refusal = match checked(answer).context("the CA did not take the certificate request") {
        Ok(_) => disk::write(&settings.hostcsr, request, PRIVATE).map(|()| None)?,
        Err(error) if is_refusal => Some(error),
        Err(error) => return Err(error),
    };
    // An earlier request may have been signed since, even if this one was refused.
    if let Some(answer) = found(authority.get(&format!("certificate/{name}"))?) {
        let certificate = text(answer)?;
        if let Err(error) = tls::check_certificate(settings, &certificate) {
            return Ok(Enrolment::Refused(error));
        }
        disk::write(&settings.hostcert, certificate, PUBLIC)?;
        disk::remove(&settings.hostcsr)?;
        tracing::debug!("Downloaded the certificate of {name}");
        return Ok(Enrolment::Complete);
    }
    let is_repeat = |error: &anyhow::Error| format!("{error:#}").contains("already has a requested certificate");
    Ok(match refusal.filter(|error| !is_repeat(error)) {
        Some(error) => Enrolment::Refused(error),
        None => {
            let sent = tls::load::<CertificateSigningRequestDer>(&settings.hostcsr).unwrap_or_default();
            Enrolment::Waiting(sent.first().map_or("unknown".into(), |request| fingerprint(request)))
        }
    })
}

/// Each signature differs, so a request that was sent before is kept, with the fingerprint that was shown for it.
fn prepare_request(settings: &Settings, key: Option<&RegistrationKey>) -> Result<String> {
    if !settings.hostprivkey.exists() {
        tracing::debug!("Creating a private key for {}", settings.certname);
        disk::write(&settings.hostprivkey, request::new_key(settings)?.serialize_pem(), PRIVATE)?;
    }
    let new = request::new_request(settings, key)?;
    Ok(disk::read(&settings.hostcsr)?.filter(|old| request::asks_the_same(old, &new)).unwrap_or(new))
}
