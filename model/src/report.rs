//! What a run did, in Puppet's report format. Reading is lenient, because agents of many versions write it.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Map, Str, Value};

/// The value of `report_format` that Puppet 7 and 8 write.
pub const FORMAT: u32 = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub host: Str,
    /// When the run began.
    pub time: Timestamp,
    pub configuration_version: Value,
    pub transaction_uuid: Option<Str>,
    pub report_format: u32,
    pub puppet_version: Str,
    pub status: Status,
    /// False when there was no catalog, or when it was refused as a whole.
    pub transaction_completed: bool,
    pub noop: bool,
    pub noop_pending: bool,
    #[serde(deserialize_with = "null_as_default")]
    pub environment: Str,
    pub logs: Vec<Log>,
    /// Under `resources`, `time`, `changes` and `events`.
    pub metrics: Map<Str, Metric>,
    /// By reference, in the order of the run.
    pub resource_statuses: Map<Str, ResourceStatus>,
    #[serde(deserialize_with = "null_as_default")]
    pub corrective_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_used: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalog_uuid: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_id: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<Str>,
    /// `not_used`, `explicitly_requested` or `on_failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_catalog_status: Option<Str>,
    /// The release of kukla's own agent, whose `puppet_version` is the Puppet that it acts as. Puppet has no such field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kukla_version: Option<Str>,
    /// The run enforced a restored document, and asked for no catalog. Puppet has no such field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Failed,
    Changed,
    Unchanged,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    pub level: Level,
    pub message: String,
    /// `Puppet`, or the path of a resource or property: `/Stage[main]/Ntp/File[/etc/ntp.conf]/mode`.
    #[serde(deserialize_with = "null_as_default")]
    pub source: Str,
    pub tags: Vec<Str>,
    pub time: Timestamp,
    pub file: Option<Str>,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    #[default]
    Notice,
    Warning,
    Err,
    Alert,
    Emerg,
    Crit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metric {
    pub name: Str,
    pub label: Str,
    /// Each is a name, a label and a number.
    pub values: Vec<(Str, Str, Value)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceStatus {
    pub title: Str,
    pub file: Option<Str>,
    pub line: Option<u32>,
    /// The reference, such as `File[/etc/motd]`.
    pub resource: Str,
    pub resource_type: Str,
    pub provider_used: Option<Str>,
    /// From the stage down to the resource itself.
    #[serde(deserialize_with = "null_as_default")]
    pub containment_path: Vec<Str>,
    /// In seconds.
    pub evaluation_time: Option<f64>,
    pub tags: Vec<Str>,
    pub time: Timestamp,
    pub failed: bool,
    #[serde(deserialize_with = "null_as_default")]
    pub failed_to_restart: bool,
    pub changed: bool,
    pub out_of_sync: bool,
    pub skipped: bool,
    pub change_count: usize,
    pub out_of_sync_count: usize,
    pub events: Vec<Event>,
    #[serde(deserialize_with = "null_as_default")]
    pub corrective_change: bool,
    /// Counted in the metrics, but not written.
    #[serde(skip)]
    pub restarted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Event {
    pub audited: bool,
    pub property: Option<Str>,
    pub previous_value: Value,
    pub desired_value: Value,
    pub historical_value: Value,
    #[serde(deserialize_with = "null_as_default")]
    pub message: String,
    pub name: Option<Str>,
    pub status: EventStatus,
    pub time: Timestamp,
    #[serde(deserialize_with = "null_as_default")]
    pub redacted: bool,
    /// The change undid drift, as opposed to following a new catalog.
    #[serde(deserialize_with = "null_as_default")]
    pub corrective_change: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventStatus {
    #[default]
    Success,
    Failure,
    Noop,
    Audit,
}

impl Report {
    /// The report of a run that begins now. It counts as failed until [`Report::conclude`].
    pub fn begin(host: &str, environment: &str) -> Self {
        let (host, environment) = (host.into(), environment.into());
        Self { host, environment, time: Timestamp::now(), report_format: FORMAT, ..Self::default() }
    }

    /// Works out the status and the metrics from the resources.
    pub fn conclude(&mut self) {
        let statuses = || self.resource_statuses.values();
        let count = |test: fn(&ResourceStatus) -> bool| statuses().filter(|status| test(status)).count();
        let events =
            |outcome| statuses().flat_map(|status| &status.events).filter(|event| event.status == outcome).count();
        let counts = [
            ("resources", "total", self.resource_statuses.len()),
            ("resources", "skipped", count(|status| status.skipped)),
            ("resources", "failed", count(|status| status.failed)),
            ("resources", "failed_to_restart", count(|status| status.failed_to_restart)),
            ("resources", "restarted", count(|status| status.restarted)),
            ("resources", "changed", count(|status| status.changed)),
            ("resources", "out_of_sync", count(|status| status.out_of_sync)),
            ("resources", "scheduled", 0),
            ("resources", "corrective_change", count(|status| status.corrective_change)),
            ("changes", "total", statuses().map(|status| status.change_count).sum()),
            ("events", "total", statuses().map(|status| status.events.len()).sum()),
            ("events", "failure", events(EventStatus::Failure)),
            ("events", "success", events(EventStatus::Success)),
        ];
        let rare = [("noop", events(EventStatus::Noop)), ("audit", events(EventStatus::Audit))];
        let mut times = Map::<Str, f64>::default();
        for status in statuses() {
            *times.entry(status.resource_type.clone()).or_default() += status.evaluation_time.unwrap_or_default();
        }
        for (group, name, count) in counts {
            self.set_metric(group, name, count);
        }
        for (name, n) in rare.into_iter().filter(|(_, count)| *count > 0) {
            self.set_metric("events", name, n);
        }
        for (name, seconds) in times {
            self.set_metric("time", &name.to_lowercase(), seconds);
        }
        self.noop_pending = self.count("events", "noop") > 0;
        self.corrective_change = self.count("resources", "corrective_change") > 0;
        self.status = match self.exit_code() {
            0 => Status::Unchanged,
            2 => Status::Changed,
            _ => Status::Failed,
        };
    }

    /// Sets one figure, such as `fact_generation` in the group `time`.
    pub fn set_metric(&mut self, group: &str, name: &str, value: impl Into<Value>) {
        let empty = || Metric { name: group.into(), label: label(group), values: Vec::new() };
        let values = &mut self.metrics.entry(group.into()).or_insert_with(empty).values;
        values.retain(|(known, ..)| known != name);
        values.push((name.into(), label(name), value.into()));
    }

    pub fn metric(&self, group: &str, name: &str) -> Option<&Value> {
        self.metrics.get(group)?.values.iter().find(|(known, ..)| known == name).map(|(.., value)| value)
    }

    /// A whole-number metric, which is 0 where the report leaves it out.
    pub fn count(&self, group: &str, name: &str) -> i64 {
        self.metric(group, name).and_then(Value::as_int).unwrap_or_default()
    }

    /// A metric of the group `time`, such as `total`.
    pub fn seconds(&self, name: &str) -> f64 {
        match self.metric("time", name) {
            Some(Value::Float(seconds)) => *seconds,
            _ => self.count("time", name) as f64,
        }
    }

    /// `kukla 1.0.0` or `Puppet 8.10.0`. A failed compile has none.
    pub fn agent(&self) -> Option<String> {
        let puppet = || (!self.puppet_version.is_empty()).then(|| format!("Puppet {}", self.puppet_version));
        self.kukla_version.as_ref().map(|version| format!("kukla {version}")).or_else(puppet)
    }

    /// What `--detailed-exitcodes` gives: 1 for a run that did not happen, else 2 for changes plus 4 for failures.
    pub fn exit_code(&self) -> u8 {
        if !self.transaction_completed {
            return 1;
        }
        let changed = self.count("changes", "total") > 0;
        let failed = self.count("resources", "failed") > 0 || self.count("resources", "failed_to_restart") > 0;
        2 * u8::from(changed) + 4 * u8::from(failed)
    }
}

impl ResourceStatus {
    pub fn is_eventful(&self) -> bool {
        !self.events.is_empty() || self.skipped || self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        self.failed || self.failed_to_restart
    }

    /// `FILE:LINE`
    pub fn place(&self) -> Option<Str> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| ecow::eco_format!("{file}:{line}")))
    }

    pub fn record(&mut self, event: Event) {
        self.failed |= event.status == EventStatus::Failure;
        self.corrective_change |= event.corrective_change;
        if event.status == EventStatus::Success {
            self.changed = true;
            self.change_count += 1;
        }
        if event.status != EventStatus::Audit {
            self.out_of_sync = true;
            self.out_of_sync_count += 1;
        }
        self.events.push(event);
    }
}

impl Event {
    /// What became of it, as a person is told.
    pub fn word(&self) -> &'static str {
        match self.status {
            EventStatus::Failure => "failed",
            EventStatus::Noop => "pending",
            EventStatus::Success if self.corrective_change => "corrected",
            EventStatus::Success => "changed",
            EventStatus::Audit => "audited",
        }
    }
}

impl Log {
    /// A message about the run as a whole.
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        let (message, tags) = (message.into(), vec![level.name().into()]);
        Self { level, message, source: "Puppet".into(), tags, time: Timestamp::now(), file: None, line: None }
    }
}

impl Level {
    const NAMES: [(Self, &str); 8] = [
        (Self::Debug, "debug"),
        (Self::Info, "info"),
        (Self::Notice, "notice"),
        (Self::Warning, "warning"),
        (Self::Err, "err"),
        (Self::Alert, "alert"),
        (Self::Emerg, "emerg"),
        (Self::Crit, "crit"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(level, _)| *level)
    }
}

/// `Out of sync` for `out_of_sync`.
fn label(name: &str) -> Str {
    let mut label = name.replace('_', " ");
    if let Some(initial) = label.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    label.into()
}

fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn concluded(outcomes: &[EventStatus]) -> Report {
        let mut status = ResourceStatus::default();
        for &outcome in outcomes {
            status.record(Event { status: outcome, ..Event::default() });
        }
        let mut report = Report { transaction_completed: true, ..Report::begin("web1", "production") };
        report.resource_statuses.insert("File[/a]".into(), status);
        report.conclude();
        report
    }

    #[test]
    fn the_status_and_the_exit_code_follow_the_events() {
        let summary = |outcomes| (concluded(outcomes).status, concluded(outcomes).exit_code());
        assert_eq!(summary(&[EventStatus::Noop]), (Status::Unchanged, 0));
        assert_eq!(summary(&[EventStatus::Success]), (Status::Changed, 2));
        assert_eq!(summary(&[EventStatus::Success, EventStatus::Failure]), (Status::Failed, 6));
        assert!(concluded(&[EventStatus::Noop]).noop_pending);
    }

    #[test]
    fn reads_the_nulls_and_the_local_times_that_puppet_writes() {
        let text = r#"{"time": "2024-05-01T12:00:00.123456789+02:00", "environment": null,
            "resource_statuses": {"File[/a]": {"events": [{"corrective_change": null, "status": "noop"}]}}}"#;
        let report: Report = serde_json::from_str(text).unwrap();
        assert_eq!(report.time.to_string(), "2024-05-01T10:00:00.123456789Z");
        assert_eq!(report.resource_statuses["File[/a]"].events[0].status, EventStatus::Noop);
    }
}
