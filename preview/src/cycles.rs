//! The dependency cycles that a catalog's own relationships make, on which an agent would refuse it.

use itertools::Itertools;
use kukla_agent::transaction::Id;
use kukla_agent::transaction::graph::{Edge, Graph};
use kukla_model::Set;

use crate::structure::Structure;

/// A tangle may hold any number. These are enough to start on.
const MAX_CYCLES: usize = 10;

/// The resources of each cycle, in the order in which each would have to come before the next.
pub fn cycles(structure: &Structure) -> Vec<Vec<Id>> {
    // A resource is two points in time, and what it contains lies between them.
    let (start, end) = (|id: Id| 2 * id, |id: Id| 2 * id + 1);
    let mut nesting = Vec::new();
    for (id, contents) in structure.contents.iter().enumerate() {
        nesting.push((start(id), end(id)));
        for &content in contents {
            nesting.extend([(start(id), start(content)), (end(content), end(id))]);
        }
    }
    let mut order: Set<_> = structure.relationships().iter().map(|it| (end(it.first), start(it.second))).collect();
    let mut cycles = Vec::new();
    while cycles.len() < MAX_CYCLES {
        let mut graph = Graph::default();
        for point in 0..2 * structure.contents.len() {
            graph.add(point);
        }
        for &(from, to) in nesting.iter().chain(&order) {
            graph.connect(from, Edge { to, carries_events: false });
        }
        let Some(points) = graph.cycle() else { break };
        let mut resources: Vec<Id> = points.iter().map(|point| point / 2).dedup().collect();
        if resources.len() > 1 && resources.first() == resources.last() {
            resources.pop();
        }
        cycles.push(resources);
        let before = order.len();
        for step in points.into_iter().circular_tuple_windows::<(_, _)>() {
            order.swap_remove(&step);
        }
        if order.len() == before {
            break;
        }
    }
    cycles
}
