//! Visits the graph in order, decides what is skipped, and passes on events and failures.

use std::time::Instant;

use anyhow::Result;
use jiff::ZonedDateTime;
use kukla_model::Str;
use kukla_model::catalog::Resource;
use kukla_model::report::{EventStatus, Level, ResourceStatus};

use super::graph::{Edge, Node};
use super::index::Id;
use super::{Child, Transaction, Vertex, deferred};
use crate::providers::{Attributes, Schedule};

/// What a node hands to those that follow it.
#[derive(Default)]
struct Legacy {
    events: usize,
    noop_events: usize,
    failure: Option<Id>,
}

impl Transaction<'_> {
    /// A resource whose tools are missing is put off for as long as other resources, which may install them, can run.
    pub(super) fn walk(&mut self) {
        let mut put_off = Vec::new();
        let mut made_progress = false;
        while let Some(node) = self.graph.pop() {
            match self.check_tools(node) {
                Ok(()) => {
                    made_progress = true;
                    self.visit(node, Ok(()));
                }
                Err(error) => put_off.push((node, error)),
            }
            if self.graph.is_idle() {
                let is_worth_retrying = std::mem::take(&mut made_progress);
                for (node, error) in put_off.drain(..) {
                    if is_worth_retrying { self.graph.put_back(node) } else { self.visit(node, Err(error)) }
                }
            }
        }
    }

    fn check_tools(&mut self, node: Node) -> Result<()> {
        let Vertex { id, is_boundary, .. } = self.vertices[node];
        match &mut self.members[id].provider {
            Some(provider) if !is_boundary => provider.check_tools(self.system),
            _ => Ok(()),
        }
    }

    fn visit(&mut self, node: Node, tools: Result<()>) {
        let Vertex { id, is_boundary, events, noop_events, failed_dependency } = self.vertices[node];
        let mut legacy = Legacy::default();
        if !is_boundary {
            legacy = self.visit_resource(node, tools);
        } else if failed_dependency.is_none() && self.is_selected(id) {
            legacy = Legacy { events: events.min(1), noop_events: noop_events.min(1), failure: None };
        }
        for edge in self.graph.edges(node) {
            let next = &mut self.vertices[edge.to];
            next.failed_dependency = next.failed_dependency.or(failed_dependency).or(legacy.failure);
            if edge.carries_events {
                next.events += legacy.events;
                next.noop_events += legacy.noop_events;
            }
        }
        self.graph.finish(node);
    }

    fn visit_resource(&mut self, node: Node, tools: Result<()>) -> Legacy {
        let (id, began) = (self.vertices[node].id, Instant::now());
        let observer = self.system.context.observer;
        let mut status = self.new_status(id);
        observer.started(&status.resource, self.statuses.len(), self.index.primitives());
        let mut would_refresh = false;
        let readiness = tools.and_then(|()| self.make_ready(node));
        if let Some((level, reason)) = self.reason_to_skip(node) {
            status.skipped = true;
            self.log(id, None, level, reason);
        } else if let Err(error) = readiness {
            self.fail(id, &mut status, "Could not evaluate", &error);
        } else {
            self.recall_refresh(node, &status.resource);
            self.converge(node, &mut status);
            would_refresh = self.refresh(node, &mut status);
            self.settle_refreshes(node, &status);
            status.evaluation_time = Some(began.elapsed().as_secs_f64());
        }
        self.note_progress(id, &status);
        let noop_events = status.events.iter().filter(|event| event.status == EventStatus::Noop).count();
        let legacy = Legacy {
            events: status.events.len() - noop_events,
            noop_events: noop_events + usize::from(would_refresh),
            failure: status.failed.then_some(id),
        };
        status.provider_used = self.members[id].provider.as_ref().and_then(|provider| provider.name());
        observer.finished(&status);
        self.statuses.insert(status.resource.clone(), status);
        legacy
    }

    fn note_progress(&mut self, id: Id, status: &ResourceStatus) {
        let member = &self.members[id];
        if !member.was_applied && (status.skipped || status.failed || member.failed_to_generate) {
            self.unfinished.insert(status.resource.clone());
        } else {
            self.unfinished.swap_remove(&status.resource);
        }
    }

    /// Resolves late `Deferred` values, and adds the resources that can be known only now.
    fn make_ready(&mut self, node: Node) -> Result<()> {
        let Vertex { id, failed_dependency, .. } = self.vertices[node];
        if failed_dependency.is_some() || self.system.context.observer.stop_requested() {
            return Ok(());
        }
        if deferred::is_pending(&self.index[id]) {
            let resolved = deferred::resolve_resource(&self.index[id], self.system.context.deferred)?;
            self.redeclare(id, resolved)?;
        }
        if let Err(error) = self.expand(node) {
            self.failed_to_generate(id, &error);
        }
        Ok(())
    }

    pub(super) fn redeclare(&mut self, id: Id, resource: Resource) -> Result<()> {
        let mut provider = self.provider(&resource)?;
        provider.link(&self.index)?;
        self.members[id].provider = Some(provider);
        self.index.replace(id, resource);
        Ok(())
    }

    /// Puts the children between the resource and a new end node, from which its dependents now hang.
    fn expand(&mut self, node: Node) -> Result<()> {
        let id = self.vertices[node].id;
        let Some(provider) = &mut self.members[id].provider else { return Ok(()) };
        let children = provider.expand(&self.index, self.system)?;
        self.publish_messages(id, None);
        self.amend_others(node)?;
        if children.is_empty() {
            return Ok(());
        }
        let (mut nodes, mut existing) = (Vec::<Node>::new(), Vec::new());
        for child in children {
            let (child, after) = self.admit_child(id, child, &mut existing)?;
            let child = self.members[child].entry;
            let after = after.and_then(|position| nodes.get(position)).copied().unwrap_or(node);
            // A resource of the catalog keeps the order that it has: one more edge could close a cycle.
            if existing.last() != Some(&child) {
                self.graph.connect(after, Edge { to: child, carries_events: false });
            }
            nodes.push(child);
        }
        nodes.retain(|child| !existing.contains(child) || self.graph.edges(node).iter().any(|edge| edge.to == *child));
        let end = self.add_vertex(Vertex::boundary(id), self.graph.priority(node));
        self.graph.move_edges(node, end, &nodes.iter().copied().collect());
        for from in nodes.into_iter().chain([node]) {
            self.graph.connect(from, Edge { to: end, carries_events: true });
        }
        Ok(())
    }

    fn admit_child(&mut self, maker: Id, child: Child, existing: &mut Vec<Node>) -> Result<(Id, Option<usize>)> {
        let id = match child {
            Child::New { resource, provider, after } => match self.index.find(&resource.reference()) {
                Some(id) => id,
                None => {
                    let id = self.adopt(maker, *resource, provider)?;
                    if let Some(provider) = &mut self.members[id].provider {
                        provider.link(&self.index)?;
                    }
                    self.place(id, self.graph.priority(self.members[maker].entry));
                    return Ok((id, after));
                }
            },
            Child::Existing(reference) => self.find(&reference)?,
            Child::Amended(resource) => {
                let id = self.find(&resource.reference())?;
                self.redeclare(id, *resource)?;
                id
            }
        };
        existing.push(self.members[id].entry);
        Ok((id, None))
    }

    fn reason_to_skip(&self, node: Node) -> Option<(Level, String)> {
        let Vertex { id, failed_dependency, .. } = self.vertices[node];
        if self.system.context.observer.stop_requested() {
            Some((Level::Debug, "Skipping because the run was stopped".into()))
        } else if !self.is_selected(id) {
            Some((Level::Debug, "Skipping because of its tags".into()))
        } else if !self.is_scheduled(id) {
            Some((Level::Debug, "Skipping because of its schedule".into()))
        } else {
            let failed = self.index[failed_dependency?].reference();
            Some((Level::Warning, format!("Skipping because of failed dependencies: {failed}")))
        }
    }

    fn is_selected(&self, id: Id) -> bool {
        let options = &self.system.context.options;
        let has = |wanted: &Str| self.index[id].tags.iter().any(|tag| tag.eq_ignore_ascii_case(wanted));
        !options.skip_tags.iter().any(has) && (options.tags.is_empty() || options.tags.iter().any(has))
    }

    fn is_scheduled(&self, id: Id) -> bool {
        let resource = &self.index[id];
        let name = Attributes::of(resource).text("schedule").filter(|_| !self.system.context.options.ignoreschedules);
        let schedule = name.and_then(|name| Schedule::named(&name, &self.index).ok());
        schedule.is_none_or(|schedule| {
            schedule.allows(self.memory.last_checked(&resource.reference(), self.system), &ZonedDateTime::now())
        })
    }
}
