//! The first page: how many nodes are in each state, runs over time, and the nodes that most need a look.

use anyhow::Result;
use maud::{Markup, html};

use super::page::{Page, View, badge, node_path, number, shown};
use super::{Visit, chart};
use crate::store::{NodeState, Outcome, Run};

const CHART_HOURS: u16 = 48;

/// The most urgent first.
const STATES: [&str; 6] = ["failed", "silent", "drifted", "changed", "unchanged", "unreported"];

pub struct Member {
    pub node: NodeState,
    pub run: Option<Run>,
    pub state: &'static str,
}

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, view, .. } = visit;
    let members = master.store.nodes()?.into_iter().map(|node| Member::new(visit, node)).collect::<Result<Vec<_>>>()?;
    let waiting = master.authority.as_ref().map_or(Ok(0), |authority| authority.count_waiting())?;
    let finds = view.finder();
    let is_found = |it: &&Member| finds(&it.node.name) || finds(it.environment());
    let in_state = |state| members.iter().filter(move |member| member.state == state);
    let states = STATES.into_iter().filter(|state| view.state.is_empty() || view.state == *state);
    let listed: Vec<_> = states.flat_map(in_state).filter(is_found).collect();
    let headings = ["Node", "State", "Environment", "Last run", "#Changed", "#Failed", "#Time"];
    let if_none = if members.is_empty() { "No node has asked for a catalog yet." } else { "No node matches." };
    let content = html! {
        h1 { "Fleet" }
        @if waiting > 0 {
            p.note { a href="/certificates" { "Certificate requests waiting to be signed: " (number(waiting)) } }
        }
        div.tiles {
            (tile(view, "", members.len()))
            @for state in STATES { (tile(view, state, in_state(state).count())) }
        }
        section.panel {
            div.heading {
                h2 { "Runs in the last " (CHART_HOURS) " hours " span.quiet { "UTC" } }
                div.legend { @for outcome in Outcome::ALL { (badge(outcome.name())) } }
            }
            div.scroll { (chart::runs(&master.store.hourly_runs(visit.now, CHART_HOURS)?)) }
        }
        section.panel {
            div.heading { h2 { "Nodes" } (view.search_box("Name or environment")) }
            (view.table(&headings, view.slice(&listed).map(|member| member.row(visit)), listed.len(), if_none))
        }
    };
    Ok(Page::new("Fleet", content))
}

fn tile(view: &View, state: &str, count: usize) -> Markup {
    let target = View { state: state.into(), page: 0, search: view.search.clone() };
    html! {
        a class={ "tile " (state) } href=(target.link()) aria-current=[(view.state == state).then_some("true")] {
            strong { (number(count)) }
            span { (if state.is_empty() { "nodes" } else { state }) }
        }
    }
}

impl Member {
    /// A node that asks for catalogs but has stopped reporting is silent too: nobody knows how it is.
    pub fn new(visit: &Visit<'_>, node: NodeState) -> Result<Self> {
        let run = node.last_run()?;
        let silence = visit.now.duration_since(run.as_ref().map_or(node.last_heard, |run| run.received));
        let state = match silence.is_positive() && silence.unsigned_abs() > visit.master.config.settings.silent_after {
            true => "silent",
            false => run.as_ref().map_or("unreported", |run| run.outcome().name()),
        };
        Ok(Self { node, run, state })
    }

    pub fn environment(&self) -> &str {
        let stamp = self.node.catalog.as_ref().or(self.node.facts.as_ref());
        stamp.map(|stamp| &stamp.environment).or(self.run.as_ref().map(|run| &run.environment)).map_or("", |it| it)
    }

    fn row(&self, visit: &Visit<'_>) -> Markup {
        html! {
            tr {
                th scope="row" { a href=(node_path(&self.node.name)) { (shown(&self.node.name)) } }
                td { (badge(self.state)) }
                td { (shown(self.environment())) }
                @match &self.run {
                    Some(run) => { td { (visit.ago(run.received)) } (figures(run)) }
                    None => td.quiet colspan="4" { "no report; last heard " (visit.ago(self.node.last_heard)) },
                }
            }
        }
    }
}

/// The cells under `Changed`, `Failed` and `Time`.
pub fn figures(run: &Run) -> Markup {
    html! {
        @for count in [run.changed, run.failed] { td.number.quiet[count == 0] { (count) } }
        td.number { (format!("{:.1} s", run.seconds)) }
    }
}
