//! One report: what happened to each resource, and the log.

use anyhow::Result;
use kukla_model::report::{Event, Level, Log, Outcome, ResourceStatus};
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, badge, node_path, place, shown};
use crate::refusal;

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let missing = || refusal!(NOT_FOUND, "There is no such run. It may be older than report_ttl.");
    let (run, report) = master.store.report(subject)?.ok_or_else(missing)?;
    let mut events = Vec::new();
    for status in report.resource_statuses.values() {
        events.extend(status.events.iter().map(|event| (status, Some(event))));
        events.extend(status.events.is_empty().then_some((status, None)));
    }
    events.sort_by_key(|(status, _)| !status.failed);
    let event_rows = view.slice(&events).map(|(status, event)| event_row(visit, status, *event));
    let log_rows = view.slice(&report.logs).map(|log| log_row(visit, log));
    let content = html! {
        h1 { "Run of " a href=(node_path(&report.host)) { (shown(&report.host)) } " " (badge(run.outcome().name())) }
        p.summary {
            span { "received " b { (run.received.strftime("%F %T UTC")) } }
            span { "environment " b { (shown(&run.environment)) } }
            span { "took " b { (format!("{:.1} s", run.seconds)) } }
            span { "resources " b { (run.resources) } }
            span { "agent " b { (shown(&report.puppet_version)) } }
            @if run.noop { span { b { "noop" } } }
            @if run.cached_catalog_status.is_some_and(|status| status != "not_used") { span { b { "cached catalog" } } }
        }
        (visit.why_hidden("Messages quote parameter values, which"))
        section.panel {
            div.heading { h2 { "Events" } }
            (view.table(&["Resource", "Property", "Outcome", "Message"], event_rows, events.len(), "Nothing happened to any resource."))
        }
        section.panel {
            div.heading { h2 { "Log" } }
            (view.table(&["Source", "Level", "Message"], log_rows, report.logs.len(), "The log is empty."))
        }
    };
    Ok(Page::new(&format!("Run of {}", shown(&report.host)), content))
}

fn event_row(visit: &Visit<'_>, status: &ResourceStatus, event: Option<&Event>) -> Markup {
    let outcome = match event.map(|event| (event.status, event.corrective_change)) {
        Some((Outcome::Failure, _)) => "failed",
        Some((Outcome::Noop, _) | (Outcome::Success, true)) => "drifted",
        Some((Outcome::Success, false)) => "changed",
        Some((Outcome::Audit, _)) => "audited",
        None if status.failed => "failed",
        None => "skipped",
    };
    html! {
        tr {
            th scope="row" { code { (shown(&status.resource)) } (place(status.file.as_ref(), status.line)) }
            td { (shown(event.and_then(|event| event.property.as_deref()).unwrap_or_default())) }
            td { (badge(outcome)) }
            td { @if let Some(event) = event { (visit.guarded(|| event.message.as_str().into())) } }
        }
    }
}

fn log_row(visit: &Visit<'_>, log: &Log) -> Markup {
    let tone = match log.level {
        Level::Debug | Level::Info | Level::Notice => "",
        Level::Warning => "drifted",
        _ => "failed",
    };
    html! {
        tr {
            th scope="row" { code { (shown(&log.source)) } (place(log.file.as_ref(), log.line)) }
            td { span class={ "badge " (tone) } { (log.level.name()) } }
            td { (visit.guarded(|| log.message.as_str().into())) }
        }
    }
}
