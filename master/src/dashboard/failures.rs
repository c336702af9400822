//! The nodes that fail, grouped by cause.

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::Map;
use maud::{Markup, html};

use super::page::{Page, Section};
use super::pieces::{count, node_link, number, path, place, search_path, shown};
use super::view::Table;
use super::{Visit, fleet};
use crate::store::{Cause, Standing};

const NODES_SHOWN: usize = 6;

pub struct Group<'a> {
    /// As the first node has it.
    cause: &'a Cause,
    nodes: Vec<&'a Standing>,
    latest: Timestamp,
}

/// The largest first.
pub fn groups<'a>(nodes: impl Iterator<Item = &'a Standing>) -> Vec<Group<'a>> {
    let mut groups = Map::<&str, Group>::default();
    for node in nodes {
        if let (Some(run), Some(cause)) = (&node.last_run, node.cause()) {
            let group = groups.entry(&cause.key).or_insert(Group { cause, nodes: Vec::new(), latest: run.received });
            group.nodes.push(node);
            group.latest = group.latest.max(run.received);
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.nodes.len()));
    groups
}

pub fn page(visit: &Visit<'_>) -> Result<Page> {
    let (found, complaint) = fleet::search(visit)?;
    let groups = groups(found.iter());
    let failing: usize = groups.iter().map(|group| group.nodes.len()).sum();
    let headings = &["#Nodes", "Cause", "Last seen"];
    let table = Table { class: "causes", headings, if_none: "No node is failing.", ..Table::PLAIN };
    let content = html! {
        div.title { h1 { "Failures" } span.quiet { (count(failing, "node")) ", " (count(groups.len(), "cause")) } }
        div.finder {
            (visit.view.search_box("Only nodes with this name, fact, class or resource"))
            @if let Some(complaint) = complaint { p.complaint role="alert" { (shown(&complaint)) } }
        }
        section.panel { (table.of(&visit.view, &groups, |group| group.row(visit))) }
    };
    Ok(Page::new(Section::Failures, "Failures", content))
}

pub fn brief(visit: &Visit<'_>, groups: &[Group<'_>]) -> Markup {
    html! {
        ul.causes {
            @for group in groups {
                li { a.amount href=(group.search()) { (count(group.nodes.len(), "node")) } (visit.error(group.cause, &group.why())) }
            }
        }
    }
}

impl Group<'_> {
    fn row(&self, visit: &Visit<'_>) -> Markup {
        html! {
            tr {
                td.number { a.amount href=(self.search()) { (number(self.nodes.len())) } }
                th scope="row" {
                    a href=(self.why()) { (shown(self.cause.subject())) }
                    (place(self.cause.place.as_deref()))
                    div.message { (visit.guarded(&self.cause.message)) }
                    (names(self.nodes.iter().map(|node| node.name.as_str()), &self.cause.key))
                }
                td.quiet { (visit.ago(self.latest)) }
            }
        }
    }

    fn search(&self) -> String {
        search_path(&format!("cause:{}", self.cause.key))
    }

    fn why(&self) -> String {
        self.nodes.first().map(|node| path("nodes", &node.name) + "/why").unwrap_or_default()
    }
}

/// The first few nodes with a cause, and a link to all.
pub fn names<'a>(names: impl ExactSizeIterator<Item = &'a str>, key: &str) -> Markup {
    let more = names.len().saturating_sub(NODES_SHOWN);
    html! {
        div.names {
            @for name in names.take(NODES_SHOWN) { (node_link(name)) }
            @if more > 0 { a href=(search_path(&format!("cause:{key}"))) { "and " (number(more)) " more" } }
        }
    }
}
