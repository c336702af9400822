//! HTTPS as Puppet's agent speaks it: its headers and timeouts, `Retry-After`, and the masters' error bodies.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kukla_model::Value;
use kukla_model::facts::TAKES_STALE_HEADER;
use kukla_model::settings::Settings;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::{HeaderMap, HeaderName, RETRY_AFTER};
use reqwest::{Method, StatusCode, Url};

use super::proxy;
use super::tls::{self, Trust};

/// How often a busy master is asked again.
const MAX_RETRIES: usize = 100;
/// The longest answer that is held in memory. Files are streamed, and have no limit.
const MAX_BODY: u64 = 1 << 30;
/// How much of an error page is shown.
const MAX_COMPLAINT: u64 = 8 << 10;

pub(super) struct Http {
    client: Client,
    longest_wait: Duration,
    takes_stale_facts: AtomicBool,
}

impl Http {
    pub fn new(settings: &Settings, trust: Trust) -> Result<Self> {
        let builder = builder(settings)?.default_headers(headers(settings)?).https_only(true);
        let builder = match trust {
            Trust::Anyone => builder.tls_danger_accept_invalid_certs(true),
            Trust::Only(config) => builder.tls_backend_preconfigured(*config),
        };
        Ok(Self { client: builder.build()?, longest_wait: settings.runinterval, takes_stale_facts: false.into() })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Sends a request, and again for as long as the master asks it to come back later.
    pub fn send(&self, mut request: RequestBuilder) -> Result<Response> {
        for _ in 0..MAX_RETRIES {
            let again = request.try_clone();
            let response = send_once(request)?;
            self.takes_stale_facts.store(response.headers().contains_key(TAKES_STALE_HEADER), Ordering::Relaxed);
            let Some((again, wait)) = again.zip(retry_after(&response)) else { return Ok(response) };
            let wait = wait.min(self.longest_wait);
            tracing::info!("The master is busy; asking again in {} s", wait.as_secs());
            kukla_system::deadline::sleep(wait)?;
            request = again;
        }
        bail!("the master was still busy after {MAX_RETRIES} tries")
    }

    /// What the last answer said of its master.
    pub fn takes_stale_facts(&self) -> bool {
        self.takes_stale_facts.load(Ordering::Relaxed)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        json(self.send(request)?)
    }
}

/// For `http:` and `https:` sources.
pub(crate) fn web_client(settings: &Settings) -> Result<Client> {
    Ok(builder(settings)?.no_gzip().tls_backend_preconfigured(tls::for_web(settings)?).build()?)
}

fn builder(settings: &Settings) -> Result<ClientBuilder> {
    let limit = |time: Duration| Some(time).filter(|time| !time.is_zero());
    let builder = Client::builder()
        .user_agent(format!("kukla/{} Puppet/{}", env!("CARGO_PKG_VERSION"), settings.puppet_version()))
        .connect_timeout(limit(settings.http_connect_timeout))
        .timeout(limit(settings.http_read_timeout))
        .pool_idle_timeout(settings.http_keepalive_timeout)
        .local_address(settings.sourceaddress)
        .no_proxy();
    Ok(proxy::configured(settings)?.into_iter().fold(builder, ClientBuilder::proxy))
}

pub(super) fn send_once(request: RequestBuilder) -> Result<Response> {
    request.send().map_err(|error| {
        let server = error.url().map(|url| url.authority().to_owned()).unwrap_or_default();
        let error = anyhow::Error::from(error);
        anyhow::anyhow!("cannot talk to {server}: {}", error.root_cause())
    })
}

/// The response if it is a success, or else the master's reason.
pub(super) fn checked(response: Response) -> Result<Response> {
    let (status, server) = (response.status(), response.url().authority().to_owned());
    if status.is_success() {
        return Ok(response);
    }
    let mut page = Vec::new();
    response.take(MAX_COMPLAINT).read_to_end(&mut page)?;
    let (page, data) = (String::from_utf8_lossy(&page), serde_json::from_slice::<Value>(&page).unwrap_or_default());
    bail!("{server} answered {status}: {}", data.get("message").and_then(Value::as_str).unwrap_or(page.trim()))
}

/// `None` for "not found".
pub(super) fn found(response: Response) -> Option<Response> {
    Some(response).filter(|response| response.status() != StatusCode::NOT_FOUND)
}

pub(super) fn body(response: Response) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    checked(response)?.take(MAX_BODY + 1).read_to_end(&mut bytes).context("the master's answer broke off")?;
    ensure!(bytes.len() as u64 <= MAX_BODY, "the master's answer is larger than 1 GiB");
    Ok(bytes)
}

pub(super) fn json<T: serde::de::DeserializeOwned>(response: Response) -> Result<T> {
    serde_json::from_slice(&body(response)?).context("the master's answer is not what was asked for")
}

/// The header is a number of seconds or a date (RFC 9110, section 10.2.3).
fn retry_after(response: &Response) -> Option<Duration> {
    let is_busy = matches!(response.status(), StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    let text = response.headers().get(RETRY_AFTER).filter(|_| is_busy)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(then.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}

fn headers(settings: &Settings) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert("x-puppet-version", settings.puppet_version().parse()?);
    for header in &settings.http_extra_headers {
        let (name, value) = header.split_once(':').context("each of `http_extra_headers` must be `name:value`")?;
        headers.insert(name.trim().parse::<HeaderName>()?, value.trim().parse()?);
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Asks a server that gives these answers in turn.
    fn ask(answers: &'static [&str]) -> Result<Vec<u8>> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        std::thread::spawn(move || {
            for (answer, mut stream) in answers.iter().zip(listener.incoming().flatten()) {
                BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
                write!(stream, "HTTP/1.0 {answer}").unwrap();
            }
        });
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let http = Http { client, longest_wait: Duration::ZERO, takes_stale_facts: false.into() };
        body(http.send(http.request(Method::GET, url))?)
    }

    #[test]
    fn a_busy_master_is_asked_again_no_later_than_the_next_run() {
        let answers = &[
            "503 Busy\r\nRetry-After: 86400\r\n\r\n",
            "429 Busy\r\nRetry-After: Wed, 21 Oct 2015 07:28:00 GMT\r\n\r\n",
            "200 OK\r\n\r\ndone",
        ];
        assert_eq!(ask(answers).unwrap(), b"done");
    }

    #[test]
    fn an_error_gives_the_masters_reason() {
        let error = ask(&["503 Down\r\n\r\n{\"message\": \"no code\"}"]).unwrap_err().to_string();
        assert!(error.ends_with("answered 503 Service Unavailable: no code"), "{error}");
    }
}
