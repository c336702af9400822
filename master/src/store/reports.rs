//! Reports, without the resources to which nothing happened, and a count of runs by the hour.

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use kukla_model::report::{Report, Status};
use kukla_model::{Str, Value};
use serde::{Deserialize, Serialize};

use super::{Store, nodes, packed};
use crate::params;

const SECONDS_PER_HOUR: i64 = 3600;
/// Reports expire in batches of this many, so that new ones do not wait long for the database.
const EXPIRY_BATCH: u32 = 1000;

/// The summary of a report.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: Str,
    /// By the master's clock, since a node's may be wrong.
    pub received: Timestamp,
    pub environment: Str,
    pub status: Status,
    pub noop: bool,
    pub noop_pending: bool,
    pub corrective: bool,
    pub seconds: f64,
    pub resources: i64,
    pub changed: i64,
    pub failed: i64,
    pub cached_catalog_status: Option<Str>,
    pub job_id: Option<Str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Failed,
    /// The node differed from its catalog: the run either left it so, or undid a change made behind its back.
    Drifted,
    Changed,
    Unchanged,
}

pub struct HourlyRuns {
    pub start: Timestamp,
    /// In the order of [`Outcome::ALL`].
    pub runs: [usize; 4],
}

impl Store {
    /// A report that is sent again, because its answer was lost, is stored once.
    pub fn save_report(&self, mut report: Report) -> Result<()> {
        report.resource_statuses.retain(|_, status| status.is_eventful());
        let json = serde_json::to_vec(&report)?;
        let run = Run::of(&report, hex::encode(&digest(&SHA256, &json).as_ref()[..20]).into());
        let (node, summary, body) = (&report.host, serde_json::to_string(&run)?, packed::pack(&json));
        let received = run.received.as_microsecond();
        self.database.write(|sql| {
            nodes::hear(sql, node, run.received)?;
            let insert = "INSERT INTO reports VALUES ($1, $2, $3, $4, $5, NULL) ON CONFLICT (id) DO NOTHING";
            if sql.execute(insert, params![&run.id, node, received, &summary, body])? > 0 {
                let latest = "UPDATE nodes SET report_time = $2, report = $3
                    WHERE name = $1 AND COALESCE(report_time, 0) <= $2";
                sql.execute(latest, params![node, received, &summary])?;
                let count = "INSERT INTO run_counts VALUES ($1, $2, 1)
                    ON CONFLICT (hour, outcome) DO UPDATE SET runs = run_counts.runs + 1";
                sql.execute(count, params![hour(run.received), run.outcome().name()])?;
            }
            Ok(())
        })
    }

    /// A node's latest runs, newest first.
    pub fn runs(&self, node: &str, offset: usize, limit: usize) -> Result<Vec<Run>> {
        // One from a clock that was ahead is not the newest.
        let query =
            "SELECT summary FROM reports WHERE node = $1 ORDER BY received > $4, received DESC LIMIT $2 OFFSET $3";
        let now = Timestamp::now().as_microsecond();
        let summaries: Vec<String> = self.database.read(|sql| sql.column(query, params![node, limit, offset, now]))?;
        summaries.iter().map(|json| packed::parse(json.as_bytes())).collect()
    }

    pub fn count_runs(&self, node: &str) -> Result<usize> {
        let query = "SELECT COUNT(*) FROM reports WHERE node = $1";
        Ok(self.database.read(|sql| sql.value(query, params![node]))?.unwrap_or(0))
    }

    pub fn report(&self, id: &str) -> Result<Option<(Run, Report)>> {
        let query = "SELECT summary, report FROM reports WHERE id = $1";
        let Some(row) = self.database.read(|sql| sql.row(query, params![id]))? else { return Ok(None) };
        Ok(Some((packed::parse(row.text(0)?.as_bytes())?, packed::read(&row.get::<Vec<u8>>(1)?)?)))
    }

    /// The last `hours` hours, the present one last.
    pub fn hourly_runs(&self, now: Timestamp, hours: u16) -> Result<Vec<HourlyRuns>> {
        let first = hour(now) + 1 - i64::from(hours);
        let empty = |hour| Ok(HourlyRuns { start: Timestamp::from_second(hour * SECONDS_PER_HOUR)?, runs: [0; 4] });
        let mut series = (first..=hour(now)).map(empty).collect::<Result<Vec<_>>>()?;
        let query = "SELECT hour - $1, outcome, runs FROM run_counts WHERE hour >= $1";
        for row in self.database.read(|sql| sql.rows(query, params![first]))? {
            if let (Some(hour), Some(outcome)) = (series.get_mut(row.get::<usize>(0)?), Outcome::named(row.text(1)?)) {
                hour.runs[outcome as usize] = row.get(2)?;
            }
        }
        Ok(series)
    }

    pub(super) fn expire_reports(&self, now: Timestamp) -> Result<()> {
        let before = nodes::cutoff(now, self.settings.report_ttl);
        let delete = "DELETE FROM reports WHERE id IN (SELECT id FROM reports WHERE received < $1 LIMIT $2)";
        while self.database.write(|sql| sql.execute(delete, params![before.as_microsecond(), EXPIRY_BATCH]))? > 0 {}
        self.database
            .write(|sql| sql.execute("DELETE FROM run_counts WHERE hour < $1", params![hour(before)]))
            .map(drop)
    }
}

fn hour(time: Timestamp) -> i64 {
    time.as_second() / SECONDS_PER_HOUR
}

/// How long a run took, in seconds.
pub(super) fn duration(report: &Report) -> f64 {
    match report.metric("time", "total") {
        Some(Value::Float(seconds)) => *seconds,
        _ => report.count("time", "total") as f64,
    }
}

impl Run {
    fn of(report: &Report, id: Str) -> Self {
        Self {
            id,
            received: Timestamp::now(),
            environment: nodes::label(&report.environment),
            status: report.status,
            noop: report.noop,
            noop_pending: report.noop_pending,
            corrective: report.corrective_change,
            seconds: duration(report),
            resources: report.count("resources", "total"),
            changed: report.count("resources", "changed"),
            failed: report.count("resources", "failed").saturating_add(report.count("resources", "failed_to_restart")),
            cached_catalog_status: report.cached_catalog_status.as_deref().map(nodes::label),
            job_id: report.job_id.as_deref().map(nodes::label),
        }
    }

    pub fn outcome(&self) -> Outcome {
        match self.status {
            Status::Failed => Outcome::Failed,
            _ if self.noop_pending || self.corrective => Outcome::Drifted,
            Status::Changed => Outcome::Changed,
            Status::Unchanged => Outcome::Unchanged,
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 4] = [Self::Failed, Self::Drifted, Self::Changed, Self::Unchanged];

    pub fn name(self) -> &'static str {
        ["failed", "drifted", "changed", "unchanged"][self as usize]
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|outcome| outcome.name() == name)
    }
}
