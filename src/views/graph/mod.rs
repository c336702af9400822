//! A catalog as a graph of classes or of resources.

mod html;
mod layout;

use kukla_agent::transaction::Id;
use kukla_model::catalog::Edge;
use kukla_model::terminal::printable;
use kukla_model::{Map, Set};
use serde::Serialize;

use super::catalog::is_scaffolding;
use crate::structure::{Selection, Structure};
use crate::veil::Veil;

#[derive(Serialize)]
pub struct Graph {
    title: String,
    vertices: Vec<String>,
    arrows: Vec<Arrow>,
    /// For each vertex, the first that declares or contains it.
    #[serde(skip)]
    parents: Vec<Option<usize>>,
}

/// Its ends are positions among the vertices.
#[derive(Clone, Copy, Serialize)]
struct Arrow {
    from: usize,
    to: usize,
    kind: Kind,
}

/// Of two arrows between the same vertices, the later kind is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Declares,
    Contains,
    Precedes,
    Refreshes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A relationship between two resources is drawn between their classes.
    Classes,
    Resources,
}

impl Graph {
    pub fn new(
        structure: &Structure,
        declarations: &[Edge],
        detail: Detail,
        selection: &Selection,
        veil: &Veil,
    ) -> Self {
        let catalog = structure.index.catalog;
        let drawn_as = |id| if detail == Detail::Classes { structure.class_of(id) } else { Some(id) };
        let selected = structure.resources().filter(|&(id, it)| !is_scaffolding(it) && selection.has(structure, id));
        let drawn: Set<Id> = selected.filter_map(|(id, _)| drawn_as(id)).collect();
        let nested = |edges, kind| structure.resolve(edges).into_iter().map(move |(from, to)| (from, to, kind));
        let ordered = structure.relationships().into_iter();
        let ordered =
            ordered.map(|it| (it.first, it.second, if it.refreshes { Kind::Refreshes } else { Kind::Precedes }));
        let mut parents = vec![None; drawn.len()];
        let mut kinds = Map::<(usize, usize), Kind>::default();
        for (from, to, kind) in
            nested(declarations, Kind::Declares).chain(nested(&catalog.edges, Kind::Contains)).chain(ordered)
        {
            let vertex = |id| drawn.get_index_of(&drawn_as(id)?);
            if let Some(ends) = vertex(from).zip(vertex(to)).filter(|(from, to)| from != to) {
                kinds.entry(ends).and_modify(|known| *known = kind.max(*known)).or_insert(kind);
                parents[ends.1] = parents[ends.1].or((kind <= Kind::Contains).then_some(ends.0));
            }
        }
        let label = |&id: &Id| match &structure.index[id] {
            node if node.type_name == "Node" => "(node)".to_owned(),
            class if detail == Detail::Classes => class.title.to_lowercase().into(),
            resource => veil.text(&resource.reference()),
        };
        Self {
            title: format!("{} in {}", catalog.name, catalog.environment),
            vertices: drawn.iter().map(|id| printable(&label(id)).replace('\n', " ")).collect(),
            arrows: kinds.into_iter().map(|((from, to), kind)| Arrow { from, to, kind }).collect(),
            parents,
        }
    }

    pub fn dot(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let mut lines = vec![format!("digraph {} {{", quoted(&self.title)), "  rankdir=LR; node [shape=box];".into()];
        lines.extend(self.vertices.iter().enumerate().map(|(id, label)| format!("  {id} [label={}];", quoted(label))));
        for Arrow { from, to, kind } in &self.arrows {
            let style = match kind {
                Kind::Declares => "color=gray, style=dotted",
                Kind::Contains => "color=gray, style=dashed",
                Kind::Precedes => "color=blue",
                Kind::Refreshes => "color=orange, style=bold",
            };
            lines.push(format!("  {from} -> {to} [{style}];"));
        }
        lines.join("\n") + "\n}"
    }
}
