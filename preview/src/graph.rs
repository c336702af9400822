//! A catalog as a graph of classes or of resources.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use kukla_agent::transaction::Id;
use kukla_compiler::Options;
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_model::catalog::Edge;
use kukla_model::{Map, Set};
use kukla_system::terminal::printable;
use serde::Serialize;

use crate::cycles::cycles;
use crate::redaction::Redactor;
use crate::structure::{Selection, Structure, is_scaffolding};

#[derive(Serialize)]
pub struct Graph {
    pub title: String,
    pub vertices: Vec<String>,
    pub arrows: Vec<Arrow>,
    /// Those that keep an agent from applying the catalog. Arrows between classes may go round without making one.
    pub cycles: Vec<Vec<End>>,
    /// For each vertex, the first that declares or contains it.
    #[serde(skip)]
    pub parents: Vec<Option<usize>>,
    /// For each vertex, the relationships that hold for it because they hold for something that contains it.
    #[serde(skip)]
    pub inherited: Vec<Vec<Inherited>>,
}

/// Its ends are positions among the vertices.
#[derive(Clone, Copy, Serialize)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
    pub in_cycle: bool,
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

/// A resource, and the vertex that stands for it if there is one.
#[derive(Serialize)]
pub struct End {
    pub name: String,
    pub vertex: Option<usize>,
}

pub struct Inherited {
    pub kind: Kind,
    /// Whether the other comes first.
    pub is_inward: bool,
    pub other: End,
    pub through: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A relationship between two resources is drawn between their classes.
    Classes,
    Resources,
}

/// Which resources are drawn, and as what.
struct Drawing<'a> {
    structure: &'a Structure<'a>,
    detail: Detail,
    redactor: &'a Redactor,
    drawn: Set<Id>,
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
        let redactor = &Redactor::of_compile(&compiled.catalog.resources, environment);
        let structure = &Structure::new(&compiled.catalog);
        let mut drawing = Drawing { structure, detail, redactor, drawn: Set::default() };
        let selected = structure.resources().filter(|&(id, it)| !is_scaffolding(it) && selection.has(structure, id));
        drawing.drawn = selected.filter_map(|(id, _)| drawing.drawn_as(id)).collect();
        Ok(drawing.graph(&declarations))
    }
}

impl Drawing<'_> {
    fn graph(&self, declarations: &[Edge]) -> Graph {
        let catalog = self.structure.index.catalog;
        let mut parents = vec![None; self.drawn.len()];
        let mut kinds = Map::<(usize, usize), Kind>::default();
        let mut add = |ends, kind: Kind| {
            kinds.entry(ends).and_modify(|known| *known = kind.max(*known)).or_insert(kind);
        };
        for (edges, kind) in [(declarations, Kind::Declares), (&catalog.edges, Kind::Contains)] {
            for (outer, inner) in self.structure.resolve(edges) {
                if let Some((from, to)) = self.vertex(outer).zip(self.vertex(inner)).filter(|(from, to)| from != to) {
                    add((from, to), kind);
                    parents[to].get_or_insert(from);
                }
            }
        }
        let mut own_relationships = vec![Vec::new(); catalog.resources.len()];
        for relationship in self.structure.relationships() {
            let (first, second) = (relationship.first, relationship.second);
            let kind = if relationship.refreshes { Kind::Refreshes } else { Kind::Precedes };
            own_relationships[first].push((kind, false, second));
            own_relationships[second].push((kind, true, first));
            for (from, to) in self.vertices_for(first).into_iter().cartesian_product(self.vertices_for(second)) {
                if from != to {
                    add((from, to), kind);
                }
            }
        }
        let cycles: Vec<Vec<End>> =
            cycles(self.structure).iter().map(|cycle| cycle.iter().map(|&id| self.end(id)).collect()).collect();
        let steps = cycles.iter().flat_map(|cycle| {
            cycle.iter().filter_map(|end| end.vertex).collect_vec().into_iter().circular_tuple_windows()
        });
        let steps: Set<(usize, usize)> = steps.collect();
        let arrow = |((from, to), kind)| {
            let in_cycle = steps.contains(&(from, to)) || kind == Kind::Contains && steps.contains(&(to, from));
            Arrow { from, to, kind, in_cycle: in_cycle && kind != Kind::Declares }
        };
        Graph {
            title: format!("{} in {}", catalog.name, catalog.environment),
            vertices: self.drawn.iter().map(|&id| self.label(id)).collect(),
            arrows: kinds.into_iter().map(arrow).collect(),
            cycles,
            parents,
            inherited: self.drawn.iter().map(|&id| self.inherited(id, &own_relationships)).collect(),
        }
    }

    fn inherited(&self, id: Id, own_relationships: &[Vec<(Kind, bool, Id)>]) -> Vec<Inherited> {
        let mut inherited = Vec::new();
        for &container in reachable(id, |id| &self.structure.containers[id]).iter().skip(1) {
            for &(kind, is_inward, other) in &own_relationships[container] {
                inherited.push(Inherited { kind, is_inward, other: self.end(other), through: self.name(container) });
            }
        }
        inherited
    }

    fn drawn_as(&self, id: Id) -> Option<Id> {
        if self.detail == Detail::Classes { self.structure.class_of(id) } else { Some(id) }
    }

    fn vertex(&self, id: Id) -> Option<usize> {
        self.drawn.get_index_of(&self.drawn_as(id)?)
    }

    /// A container that is not drawn hands its relationships to the outermost of its contents that are.
    fn vertices_for(&self, id: Id) -> Vec<usize> {
        let contents = |id| if self.vertex(id).is_some() { &[] } else { &self.structure.contents[id][..] };
        reachable(id, contents).into_iter().filter_map(|id| self.vertex(id)).collect()
    }

    fn end(&self, id: Id) -> End {
        End { name: self.name(id), vertex: self.vertex(id) }
    }

    fn label(&self, id: Id) -> String {
        match &self.structure.index[id] {
            node if node.type_name == "Node" => "(node)".into(),
            class if self.detail == Detail::Classes => one_line(&class.title.to_lowercase()),
            _ => self.name(id),
        }
    }

    fn name(&self, id: Id) -> String {
        one_line(&self.redactor.text(&self.structure.index[id].reference()))
    }
}

/// The start, and then all that it leads to.
fn reachable<'a>(start: Id, next: impl Fn(Id) -> &'a [Id]) -> Set<Id> {
    let (mut found, mut done) = (Set::from_iter([start]), 0);
    while let Some(&id) = found.get_index(done) {
        found.extend(next(id));
        done += 1;
    }
    found
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}
