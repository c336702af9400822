//! A page with the graph as a table of links, and as data that its script draws.

use kukla_preview::graph::{Arrow, End, Graph, Kind};
use maud::{Markup, PreEscaped, html};
use serde_json::json;

use crate::views::page::page;

const KINDS: [Kind; 4] = [Kind::Declares, Kind::Contains, Kind::Precedes, Kind::Refreshes];

/// How an arrow reads from its start, and from its end.
fn words(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Declares => ("declares", "declared by"),
        Kind::Contains => ("contains", "contained in"),
        Kind::Precedes => ("precedes", "follows"),
        Kind::Refreshes => ("refreshes", "refreshed by"),
    }
}

pub fn html(graph: &Graph) -> String {
    let content = html! {
        p {
            "Click a name to see only what it depends on and what depends on it."
            @for kind in KINDS { " " span class={ "key " (words(kind).0) } { "→ " (words(kind).0) } }
        }
        @for cycle in &graph.cycles {
            p.caveat.fault {
                b { "Dependency cycle, on which an agent applies nothing: " }
                @for (step, end) in cycle.iter().chain(cycle.first()).enumerate() {
                    @if step > 0 { " → " }
                    (link(end))
                }
            }
        }
        div.tools {
            input type="search" placeholder="Find by name" aria-label="Find by name";
            button #overview type="button" { "Overview" }
            button #unfold type="button" { "Unfold all" }
            output {}
        }
        div.panel.drawing {
            svg data-graph=(data(graph)) {
                @for name in KINDS.map(|kind| words(kind).0).into_iter().chain(["cycle"]) {
                    marker id=(name) class=(name) viewBox="-1 -1 10 8" refX="8" refY="3" markerWidth="9" markerHeight="8"
                        markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 3L0 6z" {} }
                }
                g {}
            }
        }
        div.panel { (table(graph)) }
        script { (PreEscaped(include_str!("draw.js"))) }
    };
    page(&graph.title, content)
}

fn data(graph: &Graph) -> serde_json::Value {
    let mut inherited = Vec::new();
    for (vertex, relationships) in graph.inherited.iter().enumerate() {
        for relationship in relationships {
            let Some(other) = relationship.other.vertex else { continue };
            let (from, to) = if relationship.is_inward { (other, vertex) } else { (vertex, other) };
            inherited.push(json!({"heir": vertex, "from": from, "to": to, "kind": relationship.kind}));
        }
    }
    let in_cycles: Vec<_> = graph.cycles.iter().flatten().filter_map(|end| end.vertex).collect();
    let Graph { vertices, parents, arrows, .. } = graph;
    json!({"labels": vertices, "parents": parents, "arrows": arrows, "inherited": inherited, "inCycles": in_cycles})
}

fn table(graph: &Graph) -> Markup {
    let mut links = vec![[Vec::new(), Vec::new()]; graph.vertices.len()];
    for &Arrow { from, to, kind, .. } in &graph.arrows {
        links[to][0].push((words(kind).1, kind, from));
        links[from][1].push((words(kind).0, kind, to));
    }
    html! {
        table {
            thead { tr { th { "Name" } th { "Arrows in" } th { "Arrows out" } } }
            tbody { @for (id, (label, cells)) in graph.vertices.iter().zip(links).enumerate() {
                tr {
                    th scope="row" { a href={ "#v" (id) } { (label) } }
                    @for (cell, is_inward) in cells.into_iter().zip([true, false]) { td {
                        @for (verb, kind, other) in cell {
                            div class=(words(kind).0) { a href={ "#v" (other) } { (verb) " " (graph.vertices[other]) } }
                        }
                        @for it in graph.inherited[id].iter().filter(|it| it.is_inward == is_inward) {
                            div class=(words(it.kind).0) {
                                (if is_inward { words(it.kind).1 } else { words(it.kind).0 }) " " (link(&it.other))
                                small { ", through " (it.through) }
                            }
                        }
                    } }
                }
            } }
        }
    }
}

fn link(end: &End) -> Markup {
    html! { a href=[end.vertex.map(|id| format!("#v{id}"))] { (end.name) } }
}
