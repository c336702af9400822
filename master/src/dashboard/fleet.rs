//! The first page: how many nodes are in each state, what fails, runs over time, and the nodes that most need a look.

use anyhow::Result;
use axum::http::StatusCode;
use maud::{Markup, html};

use super::page::{Page, Section};
use super::pieces::{count, deployment, figures, node_link, number, path, search_path, shown, states};
use super::view::{Table, View};
use super::{Visit, chart, failures};
use crate::fleet::{Filter, Term};
use crate::refusal::Refusal;
use crate::store::{CHARTED_HOURS, Standing, State};

const CAUSES_SHOWN: usize = 3;
/// These have a tile only while some node is in them.
const RARE: [State; 4] = [State::Disabled, State::Held, State::Cached, State::Unreported];
const EXAMPLES: [(&str, &str); 6] = [
    ("Name", "web*"),
    ("Environment", "env:production"),
    ("Fact", "os.family=Debian"),
    ("Class", "class:nginx"),
    ("Resource", "Package[openssl]"),
    ("Query", "inventory { facts.processors.count > 4 }"),
];

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, view, .. } = visit;
    let (found, complaint) = search(visit)?;
    let is_search = !view.get("search").is_empty();
    let wanted = State::named(view.get("state"));
    let mut listed: Vec<_> = found.iter().filter(|node| wanted.is_empty() || wanted.contains(&node.state)).collect();
    sort(view, &mut listed);
    let causes = failures::groups(listed.iter().copied());
    let waiting = master.authority.as_ref().map_or(Ok(0), |authority| authority.count_waiting())?;
    let table = Table {
        class: "nodes",
        headings: &["Node", "State", "Environment", "Last run", "#Changed", "#Failed", "#Time"],
        sortable: &["Node", "State", "Environment", "Last run", "Changed", "Failed", "Time"],
        if_none: if found.is_empty() && !is_search {
            "No node has asked for a catalog yet."
        } else {
            "No node matches."
        },
        ..Table::PLAIN
    };
    let content = html! {
        div.title {
            h1 { "Fleet" }
            @if waiting > 0 { a.call href="/certificates" { (count(waiting, "certificate request")) " waiting" } }
        }
        div.finder {
            (view.search_box("Find nodes by name, fact, class, resource or query"))
            @if let Some(complaint) = complaint { p.complaint role="alert" { (shown(&complaint)) } }
            details.examples {
                summary { "What can I search for?" }
                dl { @for (what, example) in EXAMPLES { dt { (what) } dd { a href=(search_path(example)) { code { (example) } } } } }
                p { "Terms can be combined with spaces. " code { "*" } " and " code { "?" } " are wildcards." }
            }
        }
        nav.tiles aria-label="States" {
            (tile(view, "", if is_search { "found" } else { "nodes" }, found.len()))
            @for state in State::ALL {
                @let amount = found.iter().filter(|node| node.state == state).count();
                @if amount > 0 || !RARE.contains(&state) || wanted.contains(&state) {
                    (tile(view, state.name(), state.name(), amount))
                }
            }
        }
        @if !causes.is_empty() {
            section.panel {
                div.heading {
                    h2 { "Failures by cause" }
                    @if causes.len() > CAUSES_SHOWN {
                        a href={ "/failures" (view.with("state", "")) } { "All " (count(causes.len(), "cause")) }
                    }
                }
                (failures::brief(visit, &causes[..causes.len().min(CAUSES_SHOWN)]))
            }
        }
        // The chart is of the whole fleet.
        @if !is_search && wanted.is_empty() { (chart::panel(&master.store.hourly_runs(visit.now, CHARTED_HOURS)?, None)) }
        section.panel {
            div.heading {
                h2 { "Nodes " span.quiet { (number(listed.len())) } }
                @if is_search || !wanted.is_empty() { a href="/" { "Show all" } }
            }
            (table.of(view, &listed, |node| row(visit, node)))
        }
    };
    Ok(Page::new(Section::Fleet, "Fleet", content))
}

/// The nodes that the page's search finds, or what is wrong with it.
pub fn search(visit: &Visit<'_>) -> Result<(Vec<Standing>, Option<String>)> {
    let filter = Filter { terms: Term::all_in(visit.view.get("search")), ..Filter::default() };
    if !visit.shows_values() && filter.terms.iter().any(|term| matches!(term, Term::Query(_))) {
        return Ok((Vec::new(), Some("A query could spell out a value, which dashboard_values hides.".into())));
    }
    match filter.apply(&visit.master.store) {
        Ok(found) => Ok((found, None)),
        Err(error) => match error.downcast_ref::<Refusal>() {
            Some(refusal) if refusal.status == StatusCode::BAD_REQUEST => {
                Ok((Vec::new(), Some(refusal.message.clone())))
            }
            _ => Err(error),
        },
    }
}

fn sort(view: &View, nodes: &mut [&Standing]) {
    match view.sort().0 {
        "node" => view.order(nodes, |node| node.name.clone()),
        "state" => view.order(nodes, |node| node.state),
        "environment" => view.order(nodes, |node| node.environment.clone()),
        "last run" => view.order(nodes, |node| node.last_run.as_ref().map(|run| run.received)),
        "changed" => view.order(nodes, |node| node.last_run.as_ref().map(|run| run.changed)),
        "failed" => view.order(nodes, |node| node.last_run.as_ref().map(|run| run.failed)),
        "time" => view.order(nodes, |node| node.last_run.as_ref().map(|run| (run.seconds * 1000.0) as i64)),
        _ => {}
    }
}

pub fn tile(view: &View, state: &str, label: &str, amount: usize) -> Markup {
    html! {
        a class={ "tile " (state) @if amount == 0 { " zero" } } href=(view.with("state", state))
            aria-current=[(view.get("state") == state).then_some("true")] {
            strong { (number(amount)) }
            span { (label) }
        }
    }
}

fn row(visit: &Visit<'_>, node: &Standing) -> Markup {
    html! {
        tr {
            th scope="row" {
                (node_link(&node.name))
                @if let (Some(run), Some(cause)) = (&node.last_run, node.cause()) { (visit.error(cause, &path("runs", &run.id))) }
                @if let Some(disabled) = &node.disabled { div.remark { (shown(&disabled.reason)) } }
            }
            td.state { (states(node.state, node.also.iter().copied())) }
            td { a.quiet href=(search_path(&format!("env:{}", node.environment))) { (shown(&node.environment)) } (deployment(node.last_run.as_ref())) }
            @match &node.last_run {
                Some(run) => { td { a href=(path("runs", &run.id)) { (visit.ago(run.received)) } } (figures(run)) }
                None => td.quiet colspan="4" { "no report; last heard " (visit.ago(node.last_heard)) },
            }
        }
    }
}
