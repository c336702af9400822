//! A catalog as a graph of classes or of resources.

use std::sync::Arc;

use anyhow::Result;
use kukla_agent::transaction::Id;
use kukla_compiler::Options;
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_model::catalog::Edge;
use kukla_model::{Map, Set};
use kukla_system::terminal::printable;
use serde::Serialize;

use crate::redaction::Redactor;
use crate::structure::{Selection, Structure, is_scaffolding};

#[derive(Serialize)]
pub struct Graph {
    pub title: String,
    pub vertices: Vec<String>,
    pub arrows: Vec<Arrow>,
    /// For each vertex, the first that declares or contains it.
    #[serde(skip)]
    pub parents: Vec<Option<usize>>,
}

/// Its ends are positions among the vertices.
#[derive(Clone, Copy, Serialize)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
}

/// Of two arrows between the same vertices, the later kind is shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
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
    /// Compiles a node and draws its catalog.
    pub fn of_node(
        environment: &Arc<Environment>,
        node: &Node,
        options: Options,
        detail: Detail,
        selection: &Selection,
    ) -> Result<Self> {
        let (compiled, declarations) = kukla_compiler::outline(environment, node, options)?;
        let redactor = Redactor::of_compile(&compiled.catalog.resources, environment);
        Ok(Self::new(&Structure::new(&compiled.catalog), &declarations, detail, selection, &redactor))
    }

    fn new(
        structure: &Structure,
        declarations: &[Edge],
        detail: Detail,
        selection: &Selection,
        redactor: &Redactor,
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
            resource => redactor.text(&resource.reference()),
        };
        Self {
            title: format!("{} in {}", catalog.name, catalog.environment),
            vertices: drawn.iter().map(|id| printable(&label(id)).replace('\n', " ")).collect(),
            arrows: kinds.into_iter().map(|((from, to), kind)| Arrow { from, to, kind }).collect(),
            parents,
        }
    }
}
