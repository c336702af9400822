//! One report: its failure, what happened to each resource, where the time went, and the log.

use anyhow::Result;
use kukla_model::Value;
use kukla_model::report::{Event, Level, Log, Report, ResourceStatus};
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, Section};
use super::pieces::{badge, deployment, moment, node_link, path, place, seconds, share, shown, states, value_text};
use super::view::Table;
use crate::fleet::{ShownReport, failures};
use crate::refusal;

const DIGITS_SHOWN: usize = 12;
const TIMINGS_SHOWN: usize = 12;

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let missing = || refusal!(NOT_FOUND, "There is no such run. It may be older than report_ttl.");
    let ShownReport { run, report } = master.records().report(subject)?.ok_or_else(missing)?;
    let is_last =
        master.store.standing(&report.host)?.and_then(|node| node.last_run).is_some_and(|last| last.id == run.id);
    // The summary is cut short, and was made with no compile to tell what is no secret.
    let cause = failures(&report, run.cause.as_ref()).into_iter().next().map(|failure| failure.cause);
    let mut events = Vec::new();
    for status in report.resource_statuses.values() {
        events.extend(status.events.iter().map(|event| (status, Some(event))));
        events.extend(status.events.is_empty().then_some((status, None)));
    }
    events.sort_by_key(|(status, _)| !status.has_failed());
    let of_events = Table { class: "events", headings: &["Resource", "Outcome", "Change", "#Time"], ..Table::PLAIN };
    let of_logs = Table { class: "log", pager: "log_page", if_none: "The log is empty.", ..Table::PLAIN };
    let content = html! {
        div.title { h1 { "Run of " (node_link(&report.host)) } (states(run.outcome(), run.stored_catalog())) }
        dl.summary {
            div { dt { "Received" } dd { (moment(run.received)) } }
            div { dt { "Environment" } dd { (shown(&run.environment)) (deployment(Some(&run))) } }
            @if let Some(agent) = report.agent() {
                div { dt { "Took" } dd { (seconds(run.seconds)) } }
                div { dt { "Resources" } dd { (run.resources) " · " (run.changed) " changed · " (run.failed) " failed" } }
                div { dt { "Agent" } dd { (shown(&agent)) @if run.noop { " · noop" } } }
            }
            @if !report.configuration_version.is_undef() {
                div { dt { "Configuration" } dd { (shown(&value_text(&report.configuration_version))) } }
            }
        }
        @if let Some(cause) = &cause {
            section.panel.alarm {
                div.heading {
                    div { h2 { (shown(cause.subject())) } (place(cause.place.as_deref())) }
                    @if is_last { a.button href={ (path("nodes", &report.host)) "/why" } { "Why it failed" } }
                }
                div.body { (visit.guarded(&cause.message)) }
            }
        }
        @if !events.is_empty() {
            section.panel {
                div.heading { h2 { "Events " span.quiet { (events.len()) } } }
                (of_events.of(view, &events, |&(status, event)| event_row(visit, status, event)))
            }
        }
        section.panel {
            div.heading { h2 { "Log" } }
            (of_logs.of(view, &report.logs, |log| log_row(visit, log)))
        }
        (timings(&report, run.seconds))
    };
    Ok(Page::new(Section::Runs, &format!("Run of {}", shown(&report.host)), content))
}

fn event_row(visit: &Visit<'_>, status: &ResourceStatus, event: Option<&Event>) -> Markup {
    let outcome = event.map_or(if status.has_failed() { "failed" } else { "skipped" }, Event::word);
    let text = |value: &Value| (!value.is_undef()).then(|| with_short_checksums(&value_text(value)));
    html! {
        tr {
            th scope="row" { code { (shown(&status.resource)) } (place(status.place().as_deref())) }
            td.state { (badge(outcome)) }
            td.wide {
                @if let Some(event) = event {
                    @if let Some(property) = &event.property {
                        dl {
                            dt { (shown(property)) }
                            dd { (visit.difference(text(&event.previous_value).as_deref(), text(&event.desired_value).as_deref())) }
                        }
                    }
                    div.said { (visit.guarded(&with_short_checksums(&event.message))) }
                }
            }
            td.number.quiet { @if let Some(time) = status.evaluation_time { (seconds(time)) } }
        }
    }
}

/// The log has them whole.
fn with_short_checksums(text: &str) -> String {
    let shorten = |part: &str| match part.bytes().take_while(u8::is_ascii_hexdigit).count() {
        digits @ 32.. => format!("{}…{}", &part[..DIGITS_SHOWN], &part[digits..]),
        _ => part.to_owned(),
    };
    let mut parts = text.split_inclusive('}');
    parts.next().map(String::from).into_iter().chain(parts.map(shorten)).collect()
}

fn log_row(visit: &Visit<'_>, log: &Log) -> Markup {
    let tone = match log.level {
        Level::Debug | Level::Info | Level::Notice => "",
        Level::Warning => "pending",
        _ => "failed",
    };
    html! {
        tr {
            td.quiet { time { (log.time.strftime("%T")) } }
            td.state { span class={ "badge " (tone) } { (log.level.name()) } }
            td.wide { (visit.guarded(&log.message)) @if log.source != "Puppet" { div.remark { (shown(&log.source)) } } }
        }
    }
}

/// By stage of the run and by type of resource, the longest first.
fn timings(report: &Report, total: f64) -> Markup {
    let parts =
        report.metrics.get("time").into_iter().flat_map(|time| &time.values).filter(|(name, ..)| name != "total");
    let mut times: Vec<_> = parts.map(|(name, ..)| (name.replace("_", " "), report.seconds(name))).collect();
    times.sort_by(|left, right| right.1.total_cmp(&left.1));
    html! {
        @if !times.is_empty() {
            section.panel {
                div.heading { h2 { "Timings" } }
                div.timings {
                    @for (name, time) in times.iter().take(TIMINGS_SHOWN) {
                        span { (shown(name)) } (share(*time, total)) span.number { (seconds(*time)) }
                    }
                }
            }
        }
    }
}
