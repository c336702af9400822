//! A graph for Graphviz, or as a page.

mod html;

use kukla_preview::graph::{Arrow, Graph, Kind};

pub use html::html;

pub fn dot(graph: &Graph) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let mut lines = vec![format!("digraph {} {{", quoted(&graph.title)), "  rankdir=LR; node [shape=box];".into()];
    lines.extend(graph.vertices.iter().enumerate().map(|(id, label)| format!("  {id} [label={}];", quoted(label))));
    for Arrow { from, to, kind, in_cycle } in &graph.arrows {
        let style = match kind {
            _ if *in_cycle => "color=red, style=bold",
            Kind::Declares => "color=gray, style=dotted",
            Kind::Contains => "color=gray, style=dashed",
            Kind::Precedes => "color=blue",
            Kind::Refreshes => "color=orange, style=bold",
        };
        lines.push(format!("  {from} -> {to} [{style}];"));
    }
    lines.join("\n") + "\n}"
}
