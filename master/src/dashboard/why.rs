//! What `kukla why` tells, as a page.

use anyhow::Result;
use maud::{Markup, html};

use super::page::Page;
use super::pieces::{badge, code, count, path, place, shown};
use super::view::Table;
use super::{Visit, failures, node};
use crate::fleet::{Change, Changes, Difference, Failure, Question, Why, WhyOf};

const TAB: &str = "Why it failed";

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let has_node = visit.master.store.node(&visit.subject)?.is_some();
    let why = has_node.then(|| WhyOf { node: visit.subject.clone() }.answer(&visit.master.records())).transpose()?;
    let Some(why) = why.filter(|why| !why.failures.is_empty()) else {
        return node::framed(visit, TAB, html! { section.panel { p.empty { "This node is not failing." } } });
    };
    let table = Table { class: "bare", ..Table::PLAIN };
    let content = html! {
        section.panel {
            div.heading {
                h2 { (count(why.failures.len(), "failure")) }
                @if why.skipped > 0 { span.quiet { (count(why.skipped, "resource")) " skipped" } }
            }
            (table.of(&visit.view, &why.failures, |failure| failure_row(visit, failure)))
        }
        @if !why.parameters.is_empty() || !why.declarations.is_empty() { (origins(visit, &why)) }
        section.panel {
            @match &why.since_last_good_run {
                Some(since) => (changes(visit, since)),
                None => p.empty { "No good run of this node is on record." },
            }
        }
        @if why.companions().is_empty() { section.panel { p.empty { "No other node fails in this way." } } }
        @for (title, key, names) in why.companions() {
            section.panel {
                div.heading { h2 { (title) " " span.quiet { (count(names.len(), "other node")) } } }
                div.body { (failures::names(names.iter().map(|name| name.as_str()), key)) }
            }
        }
    };
    node::framed(visit, TAB, content)
}

fn failure_row(visit: &Visit<'_>, Failure { cause, output }: &Failure) -> Markup {
    html! {
        tr {
            th scope="row" {
                (shown(cause.subject()))
                (place(cause.place.as_deref()))
                div.message { (visit.guarded(&cause.message)) }
                @if !output.is_empty() { div.output { (visit.guarded(&output.join("\n"))) } }
            }
        }
    }
}

fn origins(visit: &Visit<'_>, why: &Why) -> Markup {
    html! {
        section.panel {
            div.heading { h2 { "Where it comes from" } }
            ol.chain {
                @for step in &why.declarations { li { code { (shown(&step.resource)) } (place(step.at.as_deref())) } }
            }
            table.pairs {
                tbody {
                    @for parameter in &why.parameters {
                        tr {
                            th scope="row" { code { (shown(&parameter.name)) } }
                            td {
                                (visit.guarded(&parameter.value))
                                @for (depth, source) in parameter.steps() { div.remark { (shown(&source.describe(depth))) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn changes(visit: &Visit<'_>, changes: &Changes) -> Markup {
    let resource_row = |change: &Change| {
        html! {
            tr {
                th scope="row" { code { (shown(&change.resource)) } " " (badge(&change.change)) }
                td {
                    dl {
                        @for Difference { name, old, new } in &change.parameters {
                            dt { (shown(name)) } dd { (visit.difference(old.as_deref(), new.as_deref())) }
                        }
                    }
                }
            }
        }
    };
    let fact_row = |Difference { name, old, new }: &Difference| {
        html! { tr { th scope="row" { (code(name)) } td { (visit.difference(old.as_deref(), new.as_deref())) } } }
    };
    let table = |headings, pager, if_none| Table { class: "pairs", headings, pager, if_none, ..Table::PLAIN };
    html! {
        div.heading {
            h2 { "Since its last good run" }
            a href=(path("runs", &changes.run)) { (visit.ago(changes.received)) }
        }
        (table(&["Resource", "Change"], "catalog_page", "The catalog that it has is the same.").of(&visit.view, &changes.resources, resource_row))
        (table(&["Fact", "Change"], "facts_page", "Its facts are the same.").of(&visit.view, &changes.facts, fact_row))
    }
}
