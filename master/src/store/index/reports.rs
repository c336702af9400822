//! A row for each report and each of its events, as PuppetDB has them.

use anyhow::Result;
use jiff::Timestamp;
use kukla_compiler::values;
use kukla_model::catalog::Catalog;
use kukla_model::report::{Event, Log, Report, ResourceStatus};
use kukla_model::{Str, Value};

use super::storable;
use crate::db::{Param, Sql};
use crate::params;
use crate::store::nodes::label;
use crate::store::puppetdb::wire;
use crate::store::{KnownSecrets, Run, packed, secrets};

pub struct Received<'a> {
    pub id: &'a str,
    pub time: Timestamp,
    pub producer: Option<&'a str>,
}

/// An earlier release stored reports with their secrets.
pub(super) fn add_stored(sql: &mut dyn Sql, id: &str) -> Result<()> {
    let query = "SELECT report, received, producer, summary FROM reports
        WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM indexed_reports WHERE id = $1)";
    let Some(row) = sql.row(query, params![id])? else { return Ok(()) };
    let mut report: Report = packed::read(row.bytes(0)?)?;
    let logs = report.logs.clone();
    let mut catalog = Catalog::default();
    if !secrets::is_quiet(&report) && !super::resources::secrets(sql, &report.host)?.is_empty() {
        let stored = sql.value::<Vec<u8>>("SELECT catalog FROM catalogs WHERE node = $1", params![&report.host])?;
        catalog = stored.and_then(|it| packed::read(&it).ok()).unwrap_or(Catalog { holds_secrets: true, ..catalog });
    }
    catalog.holds_secrets |= packed::parse::<Run>(row.text(3)?.as_bytes())?.holds_secrets;
    catalog.holds_secrets |= secrets::has_unseen_catalog(sql, &report.host)? || secrets::is_unredacted(sql, id)?;
    KnownSecrets::new(catalog, &[]).hide_all_in(&mut report, None);
    add(
        sql,
        &report,
        &logs,
        &Received { id, time: Timestamp::from_microsecond(row.get(1)?)?, producer: row.text(2).ok() },
    )
}

pub fn remove(sql: &mut dyn Sql, ids: &[Str]) -> Result<()> {
    let (list, ids) = (sql.dialect().texts(1), serde_json::to_string(ids)?);
    sql.execute(&format!("DELETE FROM events WHERE report IN ({list})"), params![&ids])?;
    sql.execute(&format!("DELETE FROM indexed_reports WHERE id IN ({list})"), params![&ids])?;
    Ok(())
}

/// After reports have expired.
pub fn remove_unused(sql: &mut dyn Sql) -> Result<()> {
    sql.script(
        "DELETE FROM report_environments WHERE NOT EXISTS (SELECT 1 FROM indexed_reports WHERE environment = name);
        DELETE FROM latest_reports WHERE NOT EXISTS (SELECT 1 FROM reports WHERE reports.id = latest_reports.id)",
    )
}

/// `report` is as a person is shown it.
pub fn add(sql: &mut dyn Sql, report: &Report, stored_logs: &[Log], received: &Received<'_>) -> Result<()> {
    let redacted_logs = (report.logs != stored_logs).then(|| wire::logs(&report.logs).to_string());
    let mut events = Vec::new();
    for status in report.resource_statuses.values() {
        let skip = (status.skipped && status.events.is_empty()).then_some(None);
        for event in status.events.iter().map(Some).chain(skip) {
            events.push(event_row(received.id, events.len(), status, event)?);
        }
    }
    let word = |text: &Option<Str>| Param::from(text.as_deref().map(|text| label(text).to_string()));
    let environment = label(&report.environment);
    let row = vec![
        received.id.into(),
        (&report.host).into(),
        received.time.as_millisecond().into(),
        report.time.as_millisecond().into(),
        wire::end_time(report).as_millisecond().into(),
        (&environment).into(),
        format!("{:?}", report.status).to_lowercase().into(),
        report.noop.into(),
        report.noop_pending.into(),
        label(&report.puppet_version).to_string().into(),
        report.report_format.into(),
        text(Some(&values::text(&report.configuration_version))),
        word(&report.transaction_uuid),
        word(&report.catalog_uuid),
        word(&report.code_id),
        word(&report.job_id),
        word(&report.cached_catalog_status),
        received.producer.into(),
        events.len().into(),
        redacted_logs.into(),
    ];
    super::insert(sql, "indexed_reports", &[row], "")?;
    super::insert(sql, "events", &events, "")?;
    sql.execute("INSERT INTO report_environments VALUES ($1) ON CONFLICT DO NOTHING", params![&environment])?;
    let latest = "INSERT INTO latest_reports
        SELECT node, id, end_time, environment, status, noop, noop_pending, $2, job_id, cached_catalog_status, events
        FROM indexed_reports JOIN nodes ON name = node WHERE id = $1 AND report_time = $3
        ON CONFLICT (node) DO UPDATE SET id = excluded.id, end_time = excluded.end_time,
            environment = excluded.environment, status = excluded.status, noop = excluded.noop,
            noop_pending = excluded.noop_pending, corrective_change = excluded.corrective_change,
            job_id = excluded.job_id, cached_catalog_status = excluded.cached_catalog_status, events = excluded.events";
    sql.execute(latest, params![received.id, report.corrective_change, received.time.as_microsecond()])?;
    Ok(())
}

/// A resource that was skipped has one row, without an event.
fn event_row<'a>(report: &'a str, at: usize, status: &ResourceStatus, event: Option<&Event>) -> Result<Vec<Param<'a>>> {
    let value = |value: Option<&Value>| text(value.map(values::text).as_deref());
    let class = status.containment_path.iter().rfind(|step| !step.is_empty() && !step.contains('['));
    Ok(vec![
        report.into(),
        at.into(),
        event.map_or(status.time, |event| event.time).as_millisecond().into(),
        event.map_or("skipped".into(), |event| format!("{:?}", event.status).to_lowercase()).into(),
        text(Some(&status.resource_type)),
        text(Some(&status.title)),
        text(event.and_then(|event| event.property.as_deref())),
        text(event.and_then(|event| event.name.as_deref())),
        text(status.file.as_deref()),
        status.line.into(),
        text(class.map(Str::as_str)),
        serde_json::to_string(&status.containment_path)?.into(),
        value(event.map(|event| &event.previous_value)),
        value(event.map(|event| &event.desired_value)),
        text(event.map(|event| event.message.as_str())),
    ])
}

fn text(text: Option<&str>) -> Param<'static> {
    text.map(|text| storable(text).into_owned()).into()
}
