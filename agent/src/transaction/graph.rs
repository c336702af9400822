//! A graph that hands out its nodes in order: of those whose prerequisites are done, the one of least priority.
//!
//! Nodes and edges can be added while it is being walked. Every operation costs at most a logarithm per edge.

use std::collections::{BTreeSet, VecDeque};

use kukla_model::{Map, Set};

pub type Node = usize;

/// The place in the manifest. Among equals, the older node comes first.
pub type Priority = usize;

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: Node,
    pub carries_events: bool,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<State>,
    ready: BTreeSet<(Priority, Node)>,
}

struct State {
    priority: Priority,
    edges: Vec<Edge>,
    /// How many edges lead here from nodes that are not done.
    waiting: usize,
    is_done: bool,
}

impl Graph {
    pub fn add(&mut self, priority: Priority) -> Node {
        let node = self.nodes.len();
        self.nodes.push(State { priority, edges: Vec::new(), waiting: 0, is_done: false });
        self.ready.insert((priority, node));
        node
    }

    /// An edge to or from a node that is done orders nothing, and is dropped.
    pub fn connect(&mut self, from: Node, edge: Edge) {
        if !self.nodes[from].is_done && !self.nodes[edge.to].is_done {
            self.nodes[from].edges.push(edge);
            self.nodes[edge.to].waiting += 1;
            self.ready.remove(&self.key(edge.to));
        }
    }

    /// Makes the edges that leave `from`, except those to the nodes in `keep`, leave `to` instead.
    pub fn move_edges(&mut self, from: Node, to: Node, keep: &Set<Node>) {
        let (kept, mut moved) = self.nodes[from].edges.iter().partition(|edge| keep.contains(&edge.to));
        self.nodes[from].edges = kept;
        self.nodes[to].edges.append(&mut moved);
    }

    pub fn edges(&self, node: Node) -> &[Edge] {
        &self.nodes[node].edges
    }

    pub fn priority(&self, node: Node) -> Priority {
        self.nodes[node].priority
    }

    pub fn is_idle(&self) -> bool {
        self.ready.is_empty()
    }

    pub fn pop(&mut self) -> Option<Node> {
        self.ready.pop_first().map(|(_, node)| node)
    }

    /// Offers a node that was popped once more.
    pub fn put_back(&mut self, node: Node) {
        self.ready.insert(self.key(node));
    }

    pub fn finish(&mut self, node: Node) {
        self.nodes[node].is_done = true;
        for edge in std::mem::take(&mut self.nodes[node].edges) {
            self.nodes[edge.to].waiting -= 1;
            if self.nodes[edge.to].waiting == 0 {
                self.ready.insert(self.key(edge.to));
            }
        }
    }

    /// A short cycle, if there is any cycle, without its first node repeated at the end.
    pub fn cycle(&self) -> Option<Vec<Node>> {
        let mut waiting: Vec<usize> = self.nodes.iter().map(|node| node.waiting).collect();
        let mut free: Vec<Node> = self.ready.iter().map(|&(_, node)| node).collect();
        while let Some(node) = free.pop() {
            for edge in self.edges(node) {
                waiting[edge.to] -= 1;
                if waiting[edge.to] == 0 {
                    free.push(edge.to);
                }
            }
        }
        // Each node that is still blocked has a blocked predecessor, so walking backwards ends up on a cycle.
        let blocked = || (0..waiting.len()).filter(|&node| waiting[node] > 0);
        let predecessors: Map<Node, Node> =
            blocked().flat_map(|node| self.edges(node).iter().map(move |edge| (edge.to, node))).collect();
        let on_cycle = blocked().try_fold(blocked().next()?, |node, _| predecessors.get(&node).copied())?;
        self.shortest_cycle_through(on_cycle)
    }

    fn shortest_cycle_through(&self, start: Node) -> Option<Vec<Node>> {
        let mut came_from = Map::<Node, Node>::default();
        let mut queue = VecDeque::from([start]);
        while !came_from.contains_key(&start) {
            let node = queue.pop_front()?;
            for edge in self.edges(node) {
                came_from.entry(edge.to).or_insert_with(|| {
                    queue.push_back(edge.to);
                    node
                });
            }
        }
        let back = |node: &Node| came_from.get(node).copied().filter(|_| *node != start);
        let mut cycle: Vec<Node> = std::iter::successors(came_from.get(&start).copied(), back).collect();
        cycle.reverse();
        let first = cycle.iter().enumerate().min_by_key(|&(_, &node)| self.key(node))?.0;
        cycle.rotate_left(first);
        Some(cycle)
    }

    fn key(&self, node: Node) -> (Priority, Node) {
        (self.nodes[node].priority, node)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SIZE: usize = 12;

    fn graph(edges: &[(Node, Node)]) -> Graph {
        let mut graph = Graph::default();
        for priority in 0..SIZE {
            graph.add(priority);
        }
        for &(from, to) in edges {
            graph.connect(from, Edge { to, carries_events: false });
        }
        graph
    }

    /// The definition: again and again, the first node whose prerequisites are all done.
    fn plain_order(edges: &[(Node, Node)]) -> Vec<Node> {
        let mut order = Vec::new();
        let is_due = |order: &[Node], node| edges.iter().all(|&(from, to)| to != node || order.contains(&from));
        while let Some(next) = (0..SIZE).find(|node| !order.contains(node) && is_due(&order, *node)) {
            order.push(next);
        }
        order
    }

    proptest! {
        #[test]
        fn nodes_come_in_manifest_order_as_far_as_edges_allow(edges in prop::collection::vec((0..SIZE, 0..SIZE), 0..14)) {
            let (mut graph, expected) = (graph(&edges), plain_order(&edges));
            for node in expected {
                prop_assert_eq!(graph.pop(), Some(node));
                graph.finish(node);
            }
            prop_assert!(graph.is_idle());
        }

        #[test]
        fn a_cycle_is_found_whenever_a_node_can_never_run(edges in prop::collection::vec((0..SIZE, 0..SIZE), 0..20)) {
            let cycle = graph(&edges).cycle().unwrap_or_default();
            prop_assert_eq!(cycle.is_empty(), plain_order(&edges).len() == SIZE);
            for (position, &node) in cycle.iter().enumerate() {
                prop_assert!(edges.contains(&(node, cycle[(position + 1) % cycle.len()])));
            }
        }
    }
}
