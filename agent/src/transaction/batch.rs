//! Does the work of neighbouring resources with one command, as when several packages are installed.
//!
//! Only resources that would run one after another anyway, with no edge between them, go together. If the command
//! fails, each that it left unfinished is written by itself in its turn, which shows the one at fault.

use anyhow::Result;
use kukla_model::report::Level;

use super::converge::changes;
use super::graph::Node;
use super::index::Id;
use super::{Batch, Property, Transaction, deferred};

impl Transaction<'_> {
    /// The resource's properties, and whether a shared command has written them already.
    pub(super) fn read_or_batch(&mut self, node: Node) -> Result<(Vec<Property>, bool)> {
        let (id, system) = (self.vertices[node].id, self.system);
        if self.members[id].batched.is_none() {
            let properties = self.provider_of(id)?.read(system)?;
            let batch = self.provider_of(id)?.batch().filter(|_| !self.is_noop(id));
            let others = batch.as_ref().map(|batch| self.companions(node, batch)).unwrap_or_default();
            match batch {
                Some(batch) if !others.is_empty() => self.run_batch((id, properties), batch, others),
                _ => return Ok((properties, false)),
            }
        }
        let Some(properties) = self.members[id].batched.take() else {
            return Ok((Vec::new(), false));
        };
        let is_written = changes(&self.provider_of(id)?.read(system)?).is_empty();
        Ok((properties, is_written))
    }

    fn companions(&mut self, node: Node, batch: &Batch) -> Vec<(Id, Vec<Property>, String)> {
        let type_name = &self.index[self.vertices[node].id].type_name;
        let is_alike = |&next: &Node| {
            let (vertex, resource) = (&self.vertices[next], &self.index[self.vertices[next].id]);
            !vertex.is_boundary && resource.type_name == *type_name && !deferred::is_pending(resource)
        };
        // The first may bring another along as its dependency, and that other then has no change to announce.
        let listeners = |node| self.graph.edges(node).iter().filter(|edge| edge.carries_events).map(|edge| edge.to);
        let tells_others =
            |next| listeners(next).any(|to| !self.vertices[to].is_boundary && !listeners(node).any(|told| told == to));
        let neighbours: Vec<Node> =
            self.graph.neighbours(node).take_while(|next| is_alike(next) && !tells_others(*next)).collect();
        let mut companions = Vec::new();
        for next in neighbours {
            let (id, system) = (self.vertices[next].id, self.system);
            if self.reason_to_skip(next).is_some() || self.is_noop(id) {
                continue;
            }
            let read = self
                .check_tools(next)
                .and_then(|()| self.provider_of(id))
                .and_then(|provider| Ok((provider.read(system)?, provider.batch())));
            match read {
                Ok((properties, Some(own))) if own.command == batch.command => {
                    companions.push((id, properties, own.argument));
                }
                Ok((properties, _)) if changes(&properties).is_empty() => {}
                _ => break,
            }
        }
        companions
    }

    /// False if that cannot be found out.
    fn is_out_of_sync(&mut self, id: Id) -> bool {
        let system = self.system;
        self.provider_of(id).and_then(|provider| provider.read(system)).is_ok_and(|state| !changes(&state).is_empty())
    }

    fn run_batch(&mut self, first: (Id, Vec<Property>), batch: Batch, others: Vec<(Id, Vec<Property>, String)>) {
        let arguments = [&batch.argument].into_iter().chain(others.iter().map(|(.., argument)| argument));
        let command = batch.command.args(arguments);
        let ids: Vec<Id> = others.iter().map(|(id, ..)| *id).chain([first.0]).collect();
        for &id in &ids {
            self.expect_change(self.members[id].entry);
        }
        self.owed.sync(self.system);
        let outcome = command.run();
        self.system.forget_prefetched();
        // The run may be stopped before their turns.
        for id in ids {
            if outcome.is_ok() || !self.is_out_of_sync(id) {
                self.confirm_change(self.members[id].entry);
            }
        }
        if outcome.is_err() {
            self.log(first.0, None, Level::Info, "The shared transaction failed; going on one by one".into());
        }
        for (id, properties) in others.into_iter().map(|(id, properties, _)| (id, properties)).chain([first]) {
            self.members[id].batched = Some(properties);
        }
    }
}
