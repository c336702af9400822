//! A node's pages: its runs, its facts and its catalog.

use anyhow::Result;
use kukla_model::catalog::Resource;
use kukla_model::{Str, Value};
use maud::{Markup, html};

use super::Visit;
use super::fleet::{Member, figures};
use super::page::{Page, ROWS, badge, node_path, place, shown, value_text};
use crate::refusal;

pub fn runs(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let rows = master.store.runs(subject, view.offset(), ROWS)?.into_iter().map(|run| {
        html! {
            tr {
                th scope="row" { a href={ "/runs/" (run.id) } { (run.received.strftime("%F %T UTC")) } }
                td { (badge(run.outcome().name())) @if run.noop { " " span.quiet { "noop" } } }
                td { (shown(&run.environment)) }
                td.number { (run.resources) }
                (figures(&run))
            }
        }
    });
    let headings = ["Received", "Outcome", "Environment", "#Resources", "#Changed", "#Failed", "#Time"];
    let table = view.table(&headings, rows, master.store.count_runs(subject)?, "No report of this node is stored.");
    framed(visit, "Runs", table)
}

pub fn facts(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let mut leaves = Vec::new();
    if let Some(facts) = master.store.facts(subject)? {
        let mut all = facts.values.as_hash().cloned().unwrap_or_default();
        all.insert("trusted".into(), facts.trusted.to_value());
        all.iter().for_each(|(name, value)| flatten(value_text(name), value, &mut leaves));
    }
    let finds = view.finder();
    leaves.retain(|(path, text)| finds(path) || finds(text));
    leaves.sort();
    let row = |(path, text): &(Str, Str)| html! { tr { th scope="row" { code { (shown(path)) } } td { code { (shown(text)) } } } };
    let content = html! {
        div.heading { h2 { "Facts" } (view.search_box("Name or value")) }
        div.pairs { (view.table(&["Fact", "Value"], view.slice(&leaves).map(row), leaves.len(), "No facts to show.")) }
    };
    framed(visit, "Facts", content)
}

/// Each value under its dotted path. A long name is cut first, since every value below it repeats it.
fn flatten(path: Str, value: &Value, leaves: &mut Vec<(Str, Str)>) {
    const MAX_PATH: usize = 200;
    match value.as_hash().filter(|entries| !entries.is_empty() && path.len() < MAX_PATH) {
        Some(entries) => entries.iter().for_each(|(key, it)| flatten(path.clone() + "." + value_text(key), it, leaves)),
        None => leaves.push((path, value_text(value))),
    }
}

pub fn catalog(visit: &Visit<'_>) -> Result<Page> {
    let Visit { master, subject, view, .. } = visit;
    let mut resources = master.store.catalog(subject)?.map(|catalog| catalog.resources).unwrap_or_default();
    // Values are not searched, or a search could spell out a hidden one.
    let finds = view.finder();
    resources.retain(|resource| finds(&resource.reference()));
    let rows = view.slice(&resources).map(|resource| resource_row(visit, resource));
    let content = html! {
        div.heading { h2 { "Resources" } (view.search_box("Type or title")) }
        (visit.why_hidden("Parameter values"))
        div.pairs { (view.table(&["Resource", "Parameters"], rows, resources.len(), "No resources to show.")) }
    };
    framed(visit, "Catalog", content)
}

fn resource_row(visit: &Visit<'_>, resource: &Resource) -> Markup {
    html! {
        tr {
            th scope="row" { code { (shown(&resource.reference())) } (place(resource.file.as_ref(), resource.line)) }
            td {
                dl {
                    @for (name, value) in &resource.parameters {
                        dt { (shown(name)) } dd { (visit.guarded(|| value_text(value))) }
                    }
                    @for name in &resource.sensitive_parameters { dt { (shown(name)) } dd { span.hidden { "Sensitive" } } }
                }
            }
        }
    }
}

fn framed(visit: &Visit<'_>, tab: &str, content: Markup) -> Result<Page> {
    let name = &visit.subject;
    let node =
        visit.master.store.node(name)?.ok_or_else(|| refusal!(NOT_FOUND, "There is no node {}.", shown(name)))?;
    let member = Member::new(visit, node)?;
    let times = [("facts", &member.node.facts), ("catalog", &member.node.catalog)];
    let page = html! {
        h1 { (shown(name)) " " (badge(member.state)) }
        p.summary {
            span { "environment " b { (shown(member.environment())) } }
            @for (what, stamp) in times { @if let Some(stamp) = stamp { span { (what) " " b { (visit.ago(stamp.time)) } } } }
            @if let Some(run) = &member.run { span { "report " b { (visit.ago(run.received)) } } }
        }
        nav.tabs {
            @for (label, path) in [("Runs", ""), ("Facts", "/facts"), ("Catalog", "/catalog")] {
                a href={ (node_path(name)) (path) } aria-current=[(label == tab).then_some("page")] { (label) }
            }
        }
        section.panel { (content) }
    };
    Ok(Page::new(&format!("{tab} of {}", shown(name)), page))
}
