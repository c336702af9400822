//! The requests by which an agent waits for orders to run, and tells how those runs go.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Result, ensure};
use kukla_model::runs::{HEARTBEAT, LEASE, Line, NEWS_ROUTE, News, OFFER_HEADER, WAITING_ROUTE};
use kukla_model::settings::Settings;
use reqwest::Method;
use reqwest::blocking::Response;
use reqwest::header::CONTENT_TYPE;

use super::http::{Http, checked, send_once};
use super::routing::{self, STATUS_ROUTE, Server};
use super::{JSON, tls};

const MAX_LINE: u64 = 1024;

/// The answer to a waiting request.
pub struct Lines(BufReader<Response>);

impl Lines {
    /// `None` if no master takes such a request from this node.
    pub fn wait(settings: &Settings, node: &str) -> Result<Option<Self>> {
        let answer = put(settings, &format!("{WAITING_ROUTE}{node}"), &[], HEARTBEAT * 3)?;
        Ok(answer.map(|answer| Self(BufReader::new(answer))))
    }

    /// `None` once the master has ended its answer.
    pub fn read(&mut self) -> Result<Option<Line>> {
        let mut line = String::new();
        (&mut self.0).take(MAX_LINE).read_line(&mut line)?;
        Ok(if line.is_empty() { None } else { Some(serde_json::from_str(&line)?) })
    }
}

pub fn tell(settings: &Settings, node: &str, news: &News) -> Result<()> {
    let answer = put(settings, &format!("{NEWS_ROUTE}{node}"), &serde_json::to_vec(news)?, LEASE / 2)?;
    ensure!(answer.is_some(), "no master takes news of runs");
    Ok(())
}

/// To the first master that takes it.
fn put(settings: &Settings, path: &str, body: &[u8], longest_silence: Duration) -> Result<Option<Response>> {
    let mut hasty = settings.clone();
    hasty.http_connect_timeout = LEASE / 4;
    hasty.http_read_timeout = longest_silence;
    let http = Http::new(&hasty, tls::authenticated(settings)?)?;
    let attempt = |server: &Server| {
        if !takes_waiting_agents(&http, server)? {
            return Ok(None);
        }
        let mut url = server.url(path.trim_start_matches('/'))?;
        url.query_pairs_mut().append_pair("environment", &settings.environment);
        let answer = send_once(http.request(Method::PUT, url).header(CONTENT_TYPE, JSON).body(body.to_vec()))?;
        if answer.status().is_client_error() { Ok(None) } else { checked(answer).map(Some) }
    };
    let mut failure = None;
    for server in routing::main_servers(settings)? {
        match attempt(&server) {
            Ok(None) => {}
            Ok(answer) => return Ok(answer),
            Err(error) => failure = Some(error),
        }
    }
    failure.map_or(Ok(None), Err)
}

/// This asks what anyone may ask, so that a master of another kind has nothing to log.
fn takes_waiting_agents(http: &Http, server: &Server) -> Result<bool> {
    let status = send_once(http.request(Method::GET, server.url(STATUS_ROUTE)?))?;
    let is_offered = status.headers().contains_key(OFFER_HEADER);
    // Once it is read, its connection serves the next request.
    status.take(MAX_LINE).read_to_end(&mut Vec::new())?;
    Ok(is_offered)
}
