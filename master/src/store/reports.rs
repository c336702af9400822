//! Reports, without the resources to which nothing happened, and a count of runs by the hour.

use std::sync::Arc;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use kukla_compiler::loader::Environment;
use kukla_model::Str;
use kukla_model::catalog::Catalog;
use kukla_model::report::{Report, Status};
use serde::{Deserialize, Serialize};

use super::index::reports::Received;
use super::{Cause, KnownSecrets, Stage, State, Store, index, nodes, packed, secrets, standing};
use crate::db::Sql;
use crate::params;

/// Runs are counted for this long, even where their reports are not kept.
pub const CHARTED_HOURS: u16 = 48;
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
    /// The number of the one whose code it ran, or failed to compile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deployment: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held: bool,
    /// Its catalog did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_secrets: bool,
    /// Its first failure, cut short and with no secret in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

pub struct HourlyRuns {
    pub start: Timestamp,
    /// In the order of [`State::OUTCOMES`].
    pub runs: [usize; State::OUTCOMES.len()],
}

impl Store {
    /// A report that is sent again, because its answer was lost, is stored once. `loaded` know what they decrypted.
    pub fn save_report(&self, mut report: Report, loaded: &[Arc<Environment>]) -> Result<()> {
        report.resource_statuses.retain(|_, status| status.is_eventful());
        // The catalog of this run may still wait.
        self.flush_or_warn();
        let secrets = self.secrets_for(&report, loaded);
        secrets.hide_in(&mut report);
        let json = serde_json::to_vec(&report)?;
        let mut run = Run { holds_secrets: secrets.may_be_more(), ..Run::of(&report, &json) };
        let (redaction, mut shown) = (secrets.and_possible(None), report.clone());
        redaction.hide_in(&mut shown);
        run.cause = Cause::all_in(&report).next().map(|cause| redaction.cause(cause).summary());
        let (node, body) = (&report.host, packed::pack(&json));
        let received = run.received.as_microsecond();
        self.database.write(|sql| {
            nodes::hear(sql, node, run.received)?;
            if sql.row("SELECT 1 FROM reports WHERE id = $1", params![&run.id])?.is_some() {
                return Ok(());
            }
            let failed_compile = if run.got_no_catalog() { standing::take_failed_compile(sql, node)? } else { None };
            match failed_compile {
                Some(compile) => (run.cause, run.deployment) = (compile.cause, compile.deployment),
                None => count_run(sql, &run)?,
            }
            if run.is_good() {
                standing::keep_good_run(sql, node, &run)?;
            }
            standing::note_enabled(sql, node)?;
            let summary = serde_json::to_string(&run)?;
            let insert = "INSERT INTO reports VALUES ($1, $2, $3, $4, $5, $6)";
            sql.execute(insert, params![&run.id, node, received, &summary, body, &self.settings.certname])?;
            let latest = "UPDATE nodes SET report_time = $2, report = $3
                WHERE name = $1 AND COALESCE(report_time, 0) <= $2";
            sql.execute(latest, params![node, received, &summary])?;
            let producer = Some(self.settings.certname.as_str());
            index::reports::add(sql, &shown, &report.logs, &Received { id: &run.id, time: run.received, producer })
        })
    }

    /// A node's latest runs, newest first.
    pub fn runs(&self, node: &str, offset: usize, limit: usize) -> Result<Vec<Run>> {
        let now = Timestamp::now().as_microsecond();
        let summaries: Vec<String> = self.database.read(|sql| {
            // One from a clock that was ahead is not the newest.
            let query = format!(
                "SELECT summary FROM {} ORDER BY received > $4, received DESC LIMIT $2 OFFSET $3",
                all_runs(sql, "received, summary", "node = $1")?
            );
            sql.column(&query, params![node, limit, offset, now])
        })?;
        summaries.iter().map(|json| packed::parse(json.as_bytes())).collect()
    }

    pub fn count_runs(&self, node: &str) -> Result<usize> {
        self.database.read(|sql| {
            let query = format!("SELECT COUNT(*) FROM {}", all_runs(sql, "received", "node = $1")?);
            Ok(sql.value(&query, params![node])?.unwrap_or(0))
        })
    }

    /// Every node's runs in the hour that a time is in, newest first.
    pub fn runs_in_hour(&self, time: Timestamp) -> Result<Vec<(Str, Run)>> {
        let [start, end] = [0, 1].map(|later| (hour(time) + later) * SECONDS_PER_HOUR * 1_000_000);
        let rows = self.database.read(|sql| {
            let runs = all_runs(sql, "node, received, summary", "received >= $1 AND received < $2")?;
            sql.rows(&format!("SELECT node, summary FROM {runs} ORDER BY received DESC"), params![start, end])
        })?;
        rows.iter().map(|row| Ok((row.get(0)?, packed::parse(row.text(1)?.as_bytes())?))).collect()
    }

    pub(crate) fn report(&self, id: &str) -> Result<Option<(Run, Report)>> {
        let row = self.database.read(|sql| {
            let query = format!("SELECT summary, report FROM {}", all_runs(sql, "summary, report", "id = $1")?);
            sql.row(&query, params![id])
        })?;
        let Some(row) = row else { return Ok(None) };
        let mut report: Report = packed::read(&row.get::<Vec<u8>>(1)?)?;
        if self.database.read(|sql| secrets::is_unredacted(sql, id))? {
            let catalog = Catalog { holds_secrets: true, ..self.catalog_with_secrets(&report.host) };
            KnownSecrets::new(catalog, &[]).hide_all_in(&mut report, None);
        }
        Ok(Some((packed::parse(row.text(0)?.as_bytes())?, report)))
    }

    /// The last `hours` hours, the present one last.
    pub fn hourly_runs(&self, now: Timestamp, hours: u16) -> Result<Vec<HourlyRuns>> {
        let first = hour(now) + 1 - i64::from(hours);
        let empty =
            |hour| Ok(HourlyRuns { start: Timestamp::from_second(hour * SECONDS_PER_HOUR)?, runs: Default::default() });
        let mut series = (first..=hour(now)).map(empty).collect::<Result<Vec<_>>>()?;
        let query = "SELECT hour - $1, outcome, runs FROM run_counts WHERE hour >= $1";
        for row in self.database.read(|sql| sql.rows(query, params![first]))? {
            let named = State::named(row.text(1)?);
            let outcome = State::OUTCOMES.iter().position(|outcome| named.contains(outcome));
            if let (Some(hour), Some(outcome)) = (series.get_mut(row.get::<usize>(0)?), outcome) {
                hour.runs[outcome] += row.get::<usize>(2)?;
            }
        }
        Ok(series)
    }

    pub(super) fn expire_reports(&self, now: Timestamp) -> Result<()> {
        let before = nodes::cutoff(now, self.settings.report_ttl);
        let delete =
            "DELETE FROM reports WHERE id IN (SELECT id FROM reports WHERE received < $1 LIMIT $2) RETURNING id";
        let expire_some = |sql: &mut dyn Sql| {
            let ids = sql.column(delete, params![before.as_microsecond(), EXPIRY_BATCH])?;
            index::reports::remove(sql, &ids)?;
            Ok(ids.len())
        };
        while self.database.write(expire_some)? > 0 {}
        self.database.write(index::reports::remove_unused)?;
        let first = hour(before).min(hour(now) - i64::from(CHARTED_HOURS));
        self.database.write(|sql| sql.execute("DELETE FROM run_counts WHERE hour < $1", params![first]))?;
        self.expire_failed_compiles(before)
    }
}

/// A table of the reports and the failed compiles that pass a test.
pub(super) fn all_runs(sql: &mut dyn Sql, columns: &str, test: &str) -> Result<String> {
    let of = |table| format!("SELECT {columns} FROM {table} WHERE {test}");
    let failed =
        if standing::has_tables(sql)? { format!(" UNION ALL {}", of("failed_compiles")) } else { String::new() };
    Ok(format!("({}{failed}) AS runs", of("reports")))
}

pub(super) fn count_run(sql: &mut dyn Sql, run: &Run) -> Result<()> {
    let count = "INSERT INTO run_counts VALUES ($1, $2, 1)
        ON CONFLICT (hour, outcome) DO UPDATE SET runs = run_counts.runs + 1";
    sql.execute(count, params![hour(run.received), run.outcome().name()])?;
    Ok(())
}

fn hour(time: Timestamp) -> i64 {
    time.as_second() / SECONDS_PER_HOUR
}

impl Run {
    /// `json` is the report as it is stored.
    pub(super) fn of(report: &Report, json: &[u8]) -> Self {
        // A failed refresh is in both metrics, except in Puppet 3's. A long report may lack some resources.
        let listed = report.resource_statuses.values().filter(|status| status.has_failed()).count();
        let counted = report.count("resources", "failed").max(report.count("resources", "failed_to_restart"));
        Self {
            id: hex::encode(&digest(&SHA256, json).as_ref()[..20]).into(),
            received: Timestamp::now(),
            environment: nodes::label(&report.environment),
            status: report.status,
            noop: report.noop,
            noop_pending: report.noop_pending,
            corrective: report.corrective_change,
            seconds: report.seconds("total"),
            resources: report.count("resources", "total"),
            changed: report.count("resources", "changed"),
            failed: counted.max(listed.try_into().unwrap_or(i64::MAX)),
            cached_catalog_status: report.cached_catalog_status.as_deref().map(nodes::label),
            job_id: report.job_id.as_deref().map(nodes::label),
            deployment: report.configuration_version.as_str().and_then(crate::deploy::number_in),
            held: report.held,
            holds_secrets: false,
            cause: None,
        }
    }

    /// One of [`State::OUTCOMES`]. A run that fell back on its stored catalog has failed, whatever its report says.
    pub fn outcome(&self) -> State {
        match self.status {
            _ if self.cause.is_some() || self.cached_catalog_status.as_deref() == Some("on_failure") => State::Failed,
            Status::Failed => State::Failed,
            _ if self.noop_pending => State::Pending,
            _ if self.corrective => State::Corrected,
            Status::Changed => State::Changed,
            Status::Unchanged => State::Unchanged,
        }
    }

    /// Held or cached, if the run applied a catalog that the node already had. Puppet 3 does not say so.
    pub fn stored_catalog(&self) -> Option<State> {
        let status = self.cached_catalog_status.as_deref();
        let is_cached = status.map_or(self.got_no_catalog() && self.resources > 0, |status| status != "not_used");
        if self.held { Some(State::Held) } else { is_cached.then_some(State::Cached) }
    }

    fn got_no_catalog(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| match cause.stage {
            Stage::Compile | Stage::Fetch => true,
            Stage::Run => self.resources == 0,
            Stage::Resource => false,
        })
    }

    /// Whether it shows that its catalog works.
    fn is_good(&self) -> bool {
        self.outcome() != State::Failed && self.stored_catalog().is_none() && !(self.noop && self.noop_pending)
    }
}
