//! A node's pages: its runs, its facts and its catalog.

use anyhow::Result;
use kukla_model::catalog::Resource;
use kukla_model::{Hash, Str};
use maud::{Markup, html};

use super::Visit;
use super::page::{Page, Section};
use super::pieces::{
    badge, code, deployment, figures, moment, path, place, search_path, shown, states, value_text, withheld,
};
use super::view::Table;
use crate::fleet::fact_leaves;
use crate::refuse;
use crate::store::{Redaction, Run, Standing, State};

pub fn runs(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let headings = &["Received", "Outcome", "Environment", "#Resources", "#Changed", "#Failed", "#Time"];
    let table = Table { class: "nodes", headings, if_none: "No report of this node is stored.", ..Table::PLAIN };
    let total = master.store.count_runs(subject)?;
    let range = table.range(view, total);
    let runs = master.store.runs(subject, range.start, range.len())?;
    framed(
        visit,
        "Runs",
        html! { section.panel { (table.with_rows(view, runs.iter().map(|run| run_row(visit, run)), total)) } },
    )
}

fn run_row(visit: &Visit<'_>, run: &Run) -> Markup {
    let link = path("runs", &run.id);
    html! {
        tr {
            th scope="row" {
                a href=(link) { (moment(run.received)) }
                @if let Some(cause) = &run.cause { (visit.error(cause, &link)) }
            }
            td.state { (states(run.outcome(), run.stored_catalog())) @if run.noop { " " span.quiet { "noop" } } }
            td.quiet { (shown(&run.environment)) (deployment(Some(run))) }
            td.number.zero[run.resources == 0] data-unit="resources" { (run.resources) }
            (figures(run))
        }
    }
}

pub fn facts(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let mut all = Hash::default();
    if let Some(facts) = master.store.facts(subject)? {
        all = facts.values.as_hash().cloned().unwrap_or_default();
        all.insert("trusted".into(), facts.trusted.to_value());
    }
    let finder = view.finder()?;
    let mut leaves: Vec<_> =
        fact_leaves(&all.into()).into_iter().map(|(path, value)| (path, value_text(&value))).collect();
    leaves.retain(|(path, text)| finder.is_match(path) || finder.is_match(text));
    let row = |(name, text): &(Str, String)| {
        html! { tr { th scope="row" { a href=(path("facts", name)) { code { (shown(name)) } } } td { (code(text)) } } }
    };
    let table = Table { class: "pairs", headings: &["Fact", "Value"], if_none: "No facts to show.", ..Table::PLAIN };
    let content = html! {
        section.panel {
            div.heading { h2 { "Facts" } (view.search_box("Name or value")) }
            (table.of(view, &leaves, row))
        }
    };
    framed(visit, "Facts", content)
}

pub fn catalog(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let redaction = master.records().catalog(subject);
    // Only what is shown is searched, or a search could spell out a secret.
    let finder = view.finder()?;
    let named = redaction.catalog.resources.iter().map(|resource| (redaction.text(&resource.reference()), resource));
    let resources: Vec<_> = named.filter(|(name, _)| finder.is_match(name)).collect();
    let table = Table {
        class: "pairs",
        headings: &["Resource", "Parameters"],
        if_none: "No resources to show.",
        ..Table::PLAIN
    };
    let content = html! {
        section.panel {
            div.heading { h2 { "Resources" } (view.search_box("Type or title")) }
            (table.of(view, &resources, |(name, resource)| resource_row(visit, name, resource, &redaction)))
        }
    };
    framed(visit, "Catalog", content)
}

fn resource_row(visit: &Visit<'_>, name: &str, resource: &Resource, redaction: &Redaction) -> Markup {
    let at = resource.file.as_ref().map(|file| format!("{file}:{}", resource.line.unwrap_or_default()));
    html! {
        tr {
            th scope="row" {
                a href=(search_path(name)) title="Find the nodes that have it" { code { (shown(name)) } }
                (place(at.as_deref()))
            }
            td {
                dl {
                    @for name in resource.parameters.keys() {
                        dt { (shown(name)) }
                        dd {
                            @match redaction.parameter(resource, name) {
                                Ok(value) => (visit.guarded(&value_text(&value))),
                                Err(word) => (withheld(word)),
                            }
                        }
                    }
                }
            }
        }
    }
}

/// A retired node still has its runs.
pub fn framed(visit: &Visit<'_>, tab: &str, content: Markup) -> Result<Page> {
    let (store, name) = (&visit.master.store, &visit.subject);
    let node = store.standing(name)?;
    if node.is_none() && store.count_runs(name)? == 0 {
        refuse!(NOT_FOUND, "There is no node {}. It may have been retired.", shown(name));
    }
    let has_failed = node.as_ref().is_some_and(|node| node.state == State::Failed);
    let tabs = [("Runs", ""), ("Why it failed", "/why"), ("Facts", "/facts"), ("Catalog", "/catalog")];
    let page = html! {
        div.title {
            h1 { (shown(name)) }
            @match &node {
                Some(node) => (states(node.state, node.also.iter().copied())),
                None => (badge("retired")),
            }
        }
        @match &node {
            Some(node) => (summary(visit, node)?),
            None => p.note { "This node is retired. Its facts and its catalog are gone, and its reports stay until they expire." },
        }
        nav.tabs {
            @for (label, end) in tabs {
                @if end != "/why" || has_failed || label == tab {
                    a href={ (path("nodes", name)) (end) } aria-current=[(label == tab).then_some("page")] { (label) }
                }
            }
        }
        (content)
    };
    Ok(Page::new(Section::Fleet, &format!("{}: {tab}", shown(name)), page))
}

fn summary(visit: &Visit<'_>, node: &Standing) -> Result<Markup> {
    let (facts, catalog) = visit.master.store.node(&node.name)?.map(|it| (it.facts, it.catalog)).unwrap_or_default();
    Ok(html! {
        dl.summary {
            div { dt { "Environment" } dd { (shown(&node.environment)) (deployment(node.last_run.as_ref())) } }
            @if let Some(run) = &node.last_run {
                div { dt { "Last run" } dd { a href=(path("runs", &run.id)) { (visit.ago(run.received)) } } }
            }
            @for (what, stamp) in [("Facts", facts), ("Catalog", catalog)] {
                @if let Some(stamp) = stamp { div { dt { (what) } dd { (visit.ago(stamp.time)) } } }
            }
        }
        @if let Some(disabled) = &node.disabled {
            p.note { "Its agent was disabled " (visit.ago(disabled.since)) ": " b { (shown(&disabled.reason)) } }
        }
    })
}
