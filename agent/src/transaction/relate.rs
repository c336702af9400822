//! Builds the graph from relationships, automatic edges and containment.
//!
//! A container is two nodes, its start and its end, with its contents between them. An edge between two classes is
//! then one edge, however much they contain.

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use kukla_model::Map;

use super::graph::{Edge, Node, Priority};
use super::index::Id;
use super::journal::located;
use super::{Relation, Transaction, Vertex};
use crate::providers::Attributes;

const METAPARAMETERS: [(&str, Relation); 4] = [
    ("require", Relation::Require),
    ("subscribe", Relation::Subscribe),
    ("before", Relation::Before),
    ("notify", Relation::Notify),
];

/// For each pair of resources in their order, whether events pass between them.
type Relationships = Map<(Id, Id), bool>;

impl Transaction<'_> {
    pub(super) fn relate(&mut self, order: &[Id]) -> Result<()> {
        for (priority, &id) in order.iter().enumerate() {
            self.place(id, priority);
        }
        let mut relationships = self.declared_relationships(order)?;
        self.add_automatic_relationships(order, &mut relationships);
        for ((first, second), carries_events) in relationships {
            self.graph.connect(self.members[first].exit, Edge { to: self.members[second].entry, carries_events });
        }
        for edge in &self.index.catalog.edges {
            self.contain(self.find(&edge.source)?, self.find(&edge.target)?);
        }
        for id in self.index.catalog.resources.len()..self.members.len() {
            if let Some(container) = self.members[id].container {
                self.contain(container, id);
            }
        }
        Ok(())
    }

    pub(super) fn refuse_cycle(&self) -> Result<()> {
        match self.graph.cycle() {
            Some(cycle) => bail!("found a dependency cycle:\n     {}", self.describe(&cycle)),
            None => Ok(()),
        }
    }

    /// Gives a resource its nodes.
    pub(super) fn place(&mut self, id: Id, priority: Priority) {
        let is_container = self.members[id].provider.is_none();
        let entry = self.add_vertex(Vertex { is_boundary: is_container, ..Vertex::boundary(id) }, priority);
        let mut exit = entry;
        if is_container {
            exit = self.add_vertex(Vertex::boundary(id), priority);
            self.graph.connect(entry, Edge { to: exit, carries_events: false });
        }
        (self.members[id].entry, self.members[id].exit) = (entry, exit);
    }

    pub(super) fn add_vertex(&mut self, vertex: Vertex, priority: Priority) -> Node {
        self.vertices.push(vertex);
        self.graph.add(priority)
    }

    fn contain(&mut self, container: Id, content: Id) {
        let (container, content) = (&self.members[container], &self.members[content]);
        self.graph.connect(container.entry, Edge { to: content.entry, carries_events: true });
        self.graph.connect(content.exit, Edge { to: container.exit, carries_events: true });
    }

    fn declared_relationships(&self, order: &[Id]) -> Result<Relationships> {
        let mut relationships = Relationships::default();
        for &id in order {
            let resource = &self.index[id];
            for (name, relation) in METAPARAMETERS {
                for reference in Attributes::of(resource).list(name) {
                    let other = self.find(&reference).with_context(|| format!("`{name}` of {}", located(resource)))?;
                    *relationships.entry(relation.order(id, other)).or_default() |= relation.carries_events();
                }
            }
        }
        Ok(relationships)
    }

    /// An automatic edge gives way to any edge that is already between the two, in either direction.
    fn add_automatic_relationships(&self, order: &[Id], relationships: &mut Relationships) {
        let generated = order
            .iter()
            .flat_map(|&id| self.members[id].precedes.iter().map(move |&other| (id, other, Relation::Before)));
        let automatic = order.iter().flat_map(|&id| {
            let edges = self.members[id].provider.iter().flat_map(|provider| provider.automatic_edges(&self.index));
            edges.filter_map(move |edge| Some((id, self.index.find(&edge.reference)?, edge.relation)))
        });
        for (id, other, relation) in generated.chain(automatic) {
            let (first, second) = relation.order(id, other);
            if first != second && !relationships.contains_key(&(second, first)) {
                relationships.entry((first, second)).or_insert(relation.carries_events());
            }
        }
    }

    fn describe(&self, cycle: &[Node]) -> String {
        let ids: Vec<Id> = cycle.iter().map(|&node| self.vertices[node].id).dedup().collect();
        let closing = ids.first().filter(|&first| ids.len() == 1 || ids.last() != Some(first));
        ids.iter().chain(closing).map(|&id| located(&self.index[id])).join("\n  => ")
    }
}

impl Vertex {
    pub(super) fn boundary(id: Id) -> Self {
        Self { id, is_boundary: true, events: 0, noop_events: 0, failed_dependency: None }
    }
}

impl Relation {
    fn order(self, declaring: Id, other: Id) -> (Id, Id) {
        match self {
            Self::Require | Self::Subscribe => (other, declaring),
            Self::Before | Self::Notify => (declaring, other),
        }
    }

    fn carries_events(self) -> bool {
        matches!(self, Self::Subscribe | Self::Notify)
    }
}
