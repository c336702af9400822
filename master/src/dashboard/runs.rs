//! The whole fleet's runs, an hour at a time.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use kukla_model::Str;
use maud::{Markup, html};

use super::page::{Page, Section};
use super::pieces::{figures, node_link, path, shown, states};
use super::view::Table;
use super::{Visit, chart, fleet};
use crate::store::{CHARTED_HOURS, Run, State};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, view, now, .. } = visit;
    let time = view.get("hour").parse().unwrap_or(*now).clamp(Timestamp::UNIX_EPOCH, *now);
    let start = Timestamp::from_second(time.as_second() - time.as_second() % HOUR.as_secs())?;
    let finder = view.finder()?;
    let mut found = master.store.runs_in_hour(start)?;
    found.retain(|(node, run)| finder.is_match(node) || finder.is_match(&run.environment));
    let wanted = State::named(view.get("state"));
    let mut listed: Vec<_> =
        found.iter().filter(|(_, run)| wanted.is_empty() || wanted.contains(&run.outcome())).collect();
    match view.sort().0 {
        "node" => view.order(&mut listed, |(node, _)| node.clone()),
        "received" => view.order(&mut listed, |(_, run)| run.received),
        "changed" => view.order(&mut listed, |(_, run)| run.changed),
        "failed" => view.order(&mut listed, |(_, run)| run.failed),
        "time" => view.order(&mut listed, |(_, run)| (run.seconds * 1000.0) as i64),
        _ => view.order(&mut listed, |(_, run)| run.outcome()),
    }
    let ttl = master.config.settings.report_ttl;
    let has_expired = !ttl.is_zero() && now.duration_since(start).unsigned_abs() > ttl;
    let table = Table {
        class: "nodes",
        headings: &["Node", "Outcome", "Environment", "Received", "#Changed", "#Failed", "#Time"],
        sortable: &["Node", "Outcome", "Received", "Changed", "Failed", "Time"],
        if_none: if has_expired { "This hour's reports are older than report_ttl." } else { "No run to show." },
        ..Table::PLAIN
    };
    let content = html! {
        div.title {
            h1 { "Runs" }
            span.quiet { (start.strftime("%F, %R")) " to " ((start + HOUR).strftime("%R UTC")) }
            div.turn {
                a.button href=(view.with("hour", &(start - HOUR).to_string())) rel="prev" { "Earlier" }
                @if start + HOUR < *now { a.button href=(view.with("hour", &(start + HOUR).to_string())) rel="next" { "Later" } }
            }
        }
        (chart::panel(&master.store.hourly_runs(*now, CHARTED_HOURS)?, Some(start)))
        nav.tiles aria-label="Outcomes" {
            (fleet::tile(view, "", "runs", found.len()))
            @for state in State::OUTCOMES {
                (fleet::tile(view, state.name(), state.name(), found.iter().filter(|(_, run)| run.outcome() == state).count()))
            }
        }
        section.panel {
            div.heading { h2 { "Runs in this hour" } (view.search_box("Name or environment")) }
            (table.of(view, &listed, |&entry| row(visit, entry)))
        }
    };
    Ok(Page::new(Section::Runs, "Runs", content))
}

fn row(visit: &Visit<'_>, (node, run): &(Str, Run)) -> Markup {
    let link = path("runs", &run.id);
    html! {
        tr {
            th scope="row" { (node_link(node)) @if let Some(cause) = &run.cause { (visit.error(cause, &link)) } }
            td.state { (states(run.outcome(), run.stored_catalog())) }
            td.quiet { (shown(&run.environment)) }
            td { a href=(link) { (run.received.strftime("%T")) } }
            (figures(run))
        }
    }
}
