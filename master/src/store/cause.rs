//! Why a run failed, in a form by which nodes that fail alike can be told.

use aws_lc_rs::digest::{SHA256, digest};
use kukla_model::Str;
use kukla_model::report::{EventStatus, Level, Log, Report, ResourceStatus, Status};
use serde::{Deserialize, Serialize};

/// A summary is read for every node at once. The report has the rest.
const SUMMARY_CHARACTERS: usize = 400;
const HALF_KEY: usize = 8;
/// A word with this many digits is taken for a time, an address or a process id.
const DIGITS_OF_NOISE: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    /// The same for all that fail in this way. Its first half is the same for all that fail at this resource or line.
    pub key: Str,
    pub stage: Stage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<Str>,
    /// `FILE:LINE`
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Str>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Compile,
    /// The agent got no catalog, and the master knows of no compile that failed.
    Fetch,
    Resource,
    Run,
}

impl Cause {
    pub fn of_compile(node: &str, message: String, place: Option<Str>) -> Self {
        Self::new(node, Stage::Compile, None, place, message)
    }

    /// Each failure of a run, in its order. There is none if the run went well.
    pub fn all_in(report: &Report) -> impl Iterator<Item = Self> {
        let mut failed = report.resource_statuses.values().filter(|status| status.has_failed()).peekable();
        let errors = || report.logs.iter().filter(|log| log.level >= Level::Err);
        let of_log = |stage, log: Option<&Log>, otherwise: &str| {
            Self::new(&report.host, stage, None, None, log.map_or(otherwise, |log| &log.message).into())
        };
        let whole = if lacks_catalog(report) {
            let log = errors().find(|log| says_no_catalog(log)).or_else(|| errors().next());
            Some(of_log(Stage::Fetch, log, "The agent could not get a catalog"))
        } else if report.status == Status::Failed && failed.peek().is_none() {
            Some(of_log(Stage::Run, errors().next(), "The report does not say why"))
        } else {
            None
        };
        whole.into_iter().chain(failed.map(|status| Self::of_resource(report, status)))
    }

    /// What failed.
    pub fn subject(&self) -> &str {
        match self.stage {
            Stage::Compile => "Compile failed",
            Stage::Fetch => "No catalog",
            Stage::Resource => self.resource.as_deref().unwrap_or_default(),
            Stage::Run => "Run failed",
        }
    }

    /// The start of the keys of all that fail at the same resource or line, whatever their words.
    pub fn key_of_place(&self) -> &str {
        let has_place = self.resource.is_some() || self.place.is_some();
        self.key.get(..HALF_KEY).filter(|_| has_place).unwrap_or(&self.key)
    }

    pub(super) fn summary(mut self) -> Self {
        let cut = |text: &str| {
            let mut short: String = text.chars().take(SUMMARY_CHARACTERS).collect();
            short.extend((short.len() < text.len()).then_some('…'));
            short
        };
        self.message = cut(&self.message);
        for text in [&mut self.resource, &mut self.place].into_iter().flatten() {
            *text = cut(text).into();
        }
        self
    }

    fn of_resource(report: &Report, status: &ResourceStatus) -> Self {
        let event = status.events.iter().find(|event| event.status == EventStatus::Failure).map(|event| &event.message);
        let is_its_error = |log: &&Log| log.level >= Level::Err && log.source.contains(status.resource.as_str());
        let message = event.or_else(|| report.logs.iter().find(is_its_error).map(|log| &log.message));
        let message = message.map_or("The report does not say why", String::as_str).into();
        Self::new(&report.host, Stage::Resource, Some(status.resource.clone()), status.place(), message)
    }

    fn new(node: &str, stage: Stage, resource: Option<Str>, place: Option<Str>, message: String) -> Self {
        let subject = without_node(resource.as_ref().or(place.as_ref()).map_or("", Str::as_str), node);
        let half = |text: String| hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..HALF_KEY / 2]);
        let key = (half(format!("{stage:?} {subject}")) + &half(without_noise(&without_node(&message, node)))).into();
        Self { key, stage, resource, place, message }
    }
}

/// Whether the agent asked for a catalog in vain. Puppet 3 says so only in its log.
fn lacks_catalog(report: &Report) -> bool {
    report.cached_catalog_status.as_deref() == Some("on_failure") || report.logs.iter().any(says_no_catalog)
}

fn says_no_catalog(log: &Log) -> bool {
    let words = ["Could not retrieve catalog", "Could not retrieve a catalog"];
    log.level >= Level::Err && words.iter().any(|words| log.message.starts_with(words))
}

fn without_node(text: &str, node: &str) -> String {
    let host = node.split('.').next().unwrap_or(node);
    let text = if host == node { text.into() } else { text.replace(node, host) };
    let words = text.split_inclusive(|it: char| !it.is_alphanumeric() && !host.contains(it));
    let hide = |word: &str| match word.strip_prefix(host) {
        Some(rest) if !rest.contains(char::is_alphanumeric) => format!("NODE{rest}"),
        _ => word.to_owned(),
    };
    words.map(hide).collect()
}

fn without_noise(text: &str) -> String {
    let words = text.split(|it: char| !it.is_alphanumeric() && !".:-_".contains(it));
    let is_noise = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() >= DIGITS_OF_NOISE;
    words.filter(|word| !is_noise(word)).flat_map(|word| [word, " "]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_a_nodes_own_does_not_part_two_failures() {
        let key = |node, title: &str, message: &str| {
            Cause::new(node, Stage::Resource, Some(format!("Exec[{title}]").into()), None, message.into()).key
        };
        let first =
            key("web-1.example.com", "join web-1", "web-1.example.com at 10.0.0.1: /tmp/a20240501-77-x returned 1");
        assert_eq!(first, key("db", "join db", "db at 10.9.0.12: /tmp/a20240502-1234-q returned 1"));
        assert_ne!(first, key("db", "join db", "db at 10.9.0.12: /tmp/a20240502-1234-q returned 2"));
        assert_ne!(key("a", "step1", "failed"), key("a", "step2", "failed"));
    }
}
