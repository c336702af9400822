//! Applies a catalog: validates all of it, orders it, and brings each resource to its desired state.
//!
//! `admit` gives each resource a provider, `relate` builds the graph, `walk` visits it in order, and `converge`
//! compares one resource with the system and changes it.

mod admit;
mod context;
mod converge;
pub mod deferred;
pub mod graph;
mod index;
mod journal;
mod memory;
mod owed;
mod provider;
mod rehearse;
mod relate;
mod system;
mod terminal;
#[cfg(test)]
mod tests;
mod walk;

use std::time::Instant;

use anyhow::Result;
use kukla_model::catalog::Catalog;
use kukla_model::report::{Level, Log, Report, ResourceStatus, Status};
use kukla_model::{Map, Set, Str};

pub use context::{Content, Context, Fallback, FileServer, Metadata, Observer, Options, Query, Resolver, Retry};
pub use index::{Id, Index, is_container};
pub use provider::{
    Amendment, AutomaticEdge, Child, Generated, Identity, Property, Provider, Refreshes, Refusal, Relation, Step,
    Verdict,
};
pub use rehearse::{Objection, Rehearsal, Validated};
pub use system::System;
pub use terminal::Terminal;

use graph::{Graph, Node};
use memory::Memory;
use owed::Owed;

/// Applies the catalog and completes the report. A catalog that is refused leaves `transaction_completed` false.
///
/// Unless it is refused, returns the resources that have yet to be applied.
pub fn apply(catalog: &Catalog, context: &Context, report: &mut Report) -> Option<Set<Str>> {
    let began = Instant::now();
    let system = System::new(context);
    report.configuration_version = catalog.version.clone();
    report.catalog_uuid.clone_from(&catalog.catalog_uuid);
    report.code_id.clone_from(&catalog.code_id);
    report.noop = context.options.noop;
    let outcome = run(catalog, &system, &mut report.resource_statuses);
    let seconds = began.elapsed().as_secs_f64();
    system.publish(match &outcome {
        Ok(_) => Log::new(Level::Notice, format!("Applied catalog in {seconds:.2} seconds")),
        Err(error) => Log::new(Level::Err, format!("Failed to apply catalog: {error:#}")),
    });
    report.transaction_completed = outcome.is_ok();
    report.logs.append(&mut system.logs.borrow_mut());
    report.conclude();
    report.set_metric("time", "transaction_evaluation", seconds);
    report.set_metric("time", "catalog_application", seconds);
    if matches!(outcome, Ok((Generation::Incomplete, _))) {
        report.status = Status::Failed;
    }
    outcome.ok().map(|(_, unfinished)| unfinished)
}

fn run(catalog: &Catalog, system: &System, statuses: &mut Map<Str, ResourceStatus>) -> Result<(Generation, Set<Str>)> {
    let restated = catalog.is_of_puppet_3().then(|| crate::providers::puppet3::restated(catalog));
    let catalog = deferred::resolve_catalog(restated.as_ref().unwrap_or(catalog), system.context)?;
    let mut transaction = Transaction { owed: Owed::load(system)?, ..Transaction::new(&catalog, system, statuses) };
    let order = transaction.admit_catalog()?;
    transaction.relate(&order)?;
    transaction.refuse_cycle()?;
    transaction.walk();
    for result in [transaction.owed.save(), system.context.fallback.finish(system), transaction.memory.save()] {
        if let Err(error) = result {
            system.publish(Log::new(Level::Err, format!("{error:#}")));
        }
    }
    // Resources that were added during the walk can close a cycle, which leaves its members unvisited.
    transaction.refuse_cycle()?;
    Ok((transaction.generation, transaction.unfinished))
}

struct Transaction<'a> {
    system: &'a System<'a>,
    index: Index<'a>,
    /// By [`Id`], like the index.
    members: Vec<Member>,
    graph: Graph,
    /// By [`Node`], like the graph.
    vertices: Vec<Vertex>,
    memory: Memory,
    owed: Owed,
    /// The references of the resources that no run has applied yet.
    unfinished: Set<Str>,
    generation: Generation,
    statuses: &'a mut Map<Str, ResourceStatus>,
}

impl<'a> Transaction<'a> {
    fn new(catalog: &'a Catalog, system: &'a System<'a>, statuses: &'a mut Map<Str, ResourceStatus>) -> Self {
        Self {
            system,
            index: Index::new(catalog),
            members: Vec::new(),
            graph: Graph::default(),
            vertices: Vec::new(),
            memory: Memory::load(system),
            owed: Owed::default(),
            unfinished: system.context.options.retry.iter().flat_map(|retry| retry.unfinished.clone()).collect(),
            generation: Generation::Complete,
            statuses,
        }
    }
}

/// What the run knows about a resource, beyond the catalog's words.
#[derive(Default)]
struct Member {
    /// A class, a defined type or a stage has none.
    provider: Option<Box<dyn Provider>>,
    container: Option<Id>,
    /// What must come before the resource leads to `entry`, and what must follow it leads from `exit`.
    entry: Node,
    exit: Node,
    /// Its order with the resources that it generated, or with its maker.
    precedes: Vec<Id>,
    /// An earlier run applied it, and this one is a [`Retry`] of others.
    was_applied: bool,
    failed_to_generate: bool,
}

/// A point of the run: a resource, or the start or the end of something that contains others.
struct Vertex {
    id: Id,
    is_boundary: bool,
    /// The events that wait here, and those that would be waiting but for noop.
    events: usize,
    noop_events: usize,
    failed_dependency: Option<Id>,
}

/// Whether every resource that makes others managed to. As in Puppet, this fails the report but no resource.
#[derive(Clone, Copy)]
enum Generation {
    Complete,
    Incomplete,
}
