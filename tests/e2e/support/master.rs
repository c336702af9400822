//! A running `kukla master`, and clients that speak to it as agents do.

use rcgen::{Attribute, CertificateParams, CustomExtension, DnType, KeyPair};
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use reqwest::{Certificate, Identity, Method};
use serde_json::{Value, json};

use super::{Background, Run, Site};

pub struct Master {
    pub port: u16,
    pub process: Background,
    authority: String,
}

impl Master {
    /// Serves a site as `localhost`, on a free port of loopback.
    pub fn start(site: &Site) -> Self {
        Self::start_with(site, &[])
    }

    pub fn start_with(site: &Site, flags: &[&str]) -> Self {
        let mut command = site.kukla(&["master", "--certname=localhost", "--bindaddress=127.0.0.1", "--serverport=0"]);
        let mut process = command.args(flags).start();
        let address = process.wait_for("listening on https://127.0.0.1:");
        let port = address.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap();
        Self { port, process, authority: site.read("ssl/certs/ca.pem") }
    }

    /// A client with no certificate.
    pub fn stranger(&self) -> Caller {
        self.caller(|builder| builder)
    }

    /// A client with a key and a certificate, in PEM.
    pub fn holder(&self, identity: &str) -> Caller {
        self.caller(|builder| builder.identity(Identity::from_pem(identity.as_bytes()).unwrap()))
    }

    /// A client with the master's own certificate, which may manage the CA.
    pub fn administrator(&self, site: &Site) -> Caller {
        self.holder(&(site.read("ssl/private_keys/localhost.pem") + &site.read("ssl/certs/localhost.pem")))
    }

    /// A node whose request is signed by `autosign`.
    pub fn enrol(&self, name: &str) -> Caller {
        let applicant = Applicant::new(name);
        applicant.apply(self).is(200);
        self.holder(&applicant.identity(self))
    }

    fn caller(&self, adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Caller {
        let roots = Certificate::from_pem_bundle(self.authority.as_bytes()).unwrap();
        let builder = Client::builder().no_proxy().tls_certs_only(roots).timeout(None);
        Caller { client: adjust(builder).build().unwrap(), port: self.port }
    }
}

/// It keeps its connection open between requests.
pub struct Caller {
    client: Client,
    pub port: u16,
}

impl Caller {
    /// The same client, for a load balancer or another master with the same CA.
    pub fn through(&self, port: u16) -> Self {
        Self { client: self.client.clone(), port }
    }

    /// Starts a request from a line such as `GET /status/v1/simple`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.client.request(method.parse::<Method>().unwrap(), format!("https://localhost:{}{path}", self.port))
    }

    pub fn ask(&self, line: &str) -> Reply {
        Reply::to(self.request(line))
    }

    pub fn send(&self, line: &str, body: impl ToString) -> Reply {
        Reply::to(self.request(line).header("Content-Type", "application/json").body(body.to_string()))
    }

    pub fn catalog(&self, name: &str) -> Reply {
        self.catalog_in("production", name, json!({}))
    }

    /// `environment` may have further parameters after it.
    pub fn catalog_in(&self, environment: &str, name: &str, facts: Value) -> Reply {
        let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let facts = escaped(&escaped(&json!({"name": name, "values": facts}).to_string()));
        let request = self.request(&format!("POST /puppet/v3/catalog/{name}?environment={environment}"));
        let request = request.header("Accept", "application/vnd.puppet.rich+json, application/json");
        Reply::to(request.body(format!("facts_format=application%2Fjson&facts={facts}")))
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self { status: response.status().as_u16(), headers: response.headers().clone(), body: response.text().unwrap() }
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.body.contains(text), "no `{text}` in {}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error} in {}", self.body))
    }
}

/// A key, and a certificate request to go with it.
pub struct Applicant {
    name: String,
    key: KeyPair,
    pub params: CertificateParams,
    password: Option<String>,
}

impl Applicant {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        Self { name: name.into(), key: KeyPair::generate().unwrap(), params, password: None }
    }

    pub fn with_alt_name(mut self, name: &str) -> Self {
        self.params.subject_alt_names.push(rcgen::SanType::DnsName(name.try_into().unwrap()));
        self
    }

    /// An extension below Puppet's OID: `[1, 13]` is `pp_role`.
    pub fn with_extension(mut self, arc: [u64; 2], text: &str) -> Self {
        let oid = [&[1, 3, 6, 1, 4, 1, 34380, 1][..], &arc].concat();
        self.params.custom_extensions.push(CustomExtension::from_oid_content(&oid, der(0x0c, text.as_bytes())));
        self
    }

    pub fn with_password(self, password: &str) -> Self {
        Self { password: Some(password.into()), ..self }
    }

    pub fn request(&self) -> String {
        let challenge = |text: &String| Attribute {
            oid: &[1, 2, 840, 113549, 1, 9, 7],
            values: der(0x31, &der(0x13, text.as_bytes())),
        };
        let attributes = self.password.iter().map(challenge).collect();
        self.params.serialize_request_with_attributes(&self.key, attributes).unwrap().pem().unwrap()
    }

    pub fn apply(&self, master: &Master) -> Reply {
        master.stranger().send(&format!("PUT /puppet-ca/v1/certificate_request/{}", self.name), self.request())
    }

    pub fn certificate(&self, master: &Master) -> Reply {
        master.stranger().ask(&format!("GET /puppet-ca/v1/certificate/{}", self.name))
    }

    /// The key and the certificate that holds its name now.
    #[track_caller]
    pub fn identity(&self, master: &Master) -> String {
        self.key.serialize_pem() + &self.certificate(master).is(200).body
    }
}

fn der(tag: u8, contents: &[u8]) -> Vec<u8> {
    [&[tag, i8::try_from(contents.len()).unwrap().cast_unsigned()], contents].concat()
}
