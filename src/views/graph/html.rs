//! A page with the drawing, and the same graph as a table of links.

use std::cmp::Ordering;

use kukla_preview::graph::{Arrow, Graph, Kind};
use maud::{Markup, PreEscaped, html};

use super::layout::{BOX_HEIGHT, Frame, GAP, Layout, MAX_CHARACTERS, PADDING};
use crate::views::page::page;

const KINDS: [Kind; 4] = [Kind::Declares, Kind::Contains, Kind::Precedes, Kind::Refreshes];
/// An arrow of order that goes further up or down than this is faint until it is pointed at.
const NEAR: usize = 100;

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
            "Point at a box to see its arrows, and click it for its row in the table."
            @for kind in KINDS { " " span class={ "key " (words(kind).0) } { "→ " (words(kind).0) } }
        }
        div.panel.drawing { (drawing(graph)) }
        div.panel { (table(graph)) }
        script { (PreEscaped(include_str!("focus.js"))) }
    };
    page(&graph.title, content)
}

fn drawing(graph: &Graph) -> Markup {
    let Layout { frames, width, height } = Layout::new(graph);
    html! {
        svg width=(width) height=(height) {
            @for name in KINDS.map(|kind| words(kind).0) {
                marker id=(name) class=(name) viewBox="-1 -1 10 8" refX="8" refY="3" markerWidth="9" markerHeight="8"
                    markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 3L0 6z" {} }
            }
            @for &Arrow { from, to, kind } in &graph.arrows {
                @let is_far = kind >= Kind::Precedes && frames[from].y.abs_diff(frames[to].y) > NEAR;
                path.far[is_far].(words(kind).0) data-from=(from) data-to=(to) d=(curve(frames[from], frames[to]))
                    marker-end={ "url(#" (words(kind).0) ")" } {}
            }
            @for (id, (label, frame)) in graph.vertices.iter().zip(frames).enumerate() {
                a href={ "#v" (id) } data-id=(id) {
                    title { (label) }
                    rect x=(frame.x) y=(frame.y) width=(frame.width) height=(BOX_HEIGHT) rx="4" {}
                    text x=(frame.x + PADDING) y=(frame.y + BOX_HEIGHT / 2) { (shortened(label)) }
                }
            }
        }
    }
}

fn table(graph: &Graph) -> Markup {
    let mut links = vec![[Vec::new(), Vec::new()]; graph.vertices.len()];
    for &Arrow { from, to, kind } in &graph.arrows {
        links[to][0].push((words(kind).1, kind, from));
        links[from][1].push((words(kind).0, kind, to));
    }
    html! {
        table {
            thead { tr { th { "Name" } th { "Arrows in" } th { "Arrows out" } } }
            tbody { @for (id, (label, cells)) in graph.vertices.iter().zip(links).enumerate() {
                tr id={ "v" (id) } {
                    th scope="row" { (label) }
                    @for cell in cells { td { @for (verb, kind, other) in cell {
                        a class=(words(kind).0) href={ "#v" (other) } { (verb) " " (graph.vertices[other]) }
                    } } }
                }
            } }
        }
    }
}

/// To a later column an arrow enters from the left. Within a column it arcs out to the right, and back.
fn curve(from: Frame, to: Frame) -> String {
    let (y1, y2) = (from.y + BOX_HEIGHT / 2, to.y + BOX_HEIGHT / 2);
    let (x1, bend, x2) = match from.x.cmp(&to.x) {
        Ordering::Less => (from.x + from.width, to.x - GAP / 2, to.x),
        Ordering::Equal => (from.x + from.width, to.x + to.width + GAP.min(20 + y1.abs_diff(y2) / 4), to.x + to.width),
        Ordering::Greater => (from.x, from.x - GAP / 2, to.x + to.width),
    };
    format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}")
}

fn shortened(label: &str) -> String {
    if label.chars().count() <= MAX_CHARACTERS {
        return label.into();
    }
    label.chars().take(MAX_CHARACTERS - 1).chain(['…']).collect()
}
