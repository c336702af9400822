//! Running classes and defined resources, and the rounds in which waiting ones take turns with collectors.

use super::{Body, Progress, ResourceId};
use crate::error::Jump;
use crate::eval::scope::{Scope, ScopeId};
use crate::eval::{Category, Evaluator};
use crate::{Error, Result};

const MAX_ROUNDS: usize = 1000;

impl Evaluator {
    pub(in crate::eval) fn evaluate_lazily(&mut self) -> Result<()> {
        for _ in 0..=MAX_ROUNDS {
            let collected = self.run_collectors()?;
            let resources = &self.catalog.resources;
            self.catalog.waiting.retain(|&id| resources[id].progress == Progress::Declared);
            let ready: Vec<_> = self.catalog.waiting.extract_if(.., |id| !resources[*id].is_virtual).collect();
            if ready.is_empty() && !collected {
                return Ok(());
            }
            ready.into_iter().try_for_each(|id| self.evaluate(id))?;
        }
        let error = Error::new(format!("defined types still declare each other after {MAX_ROUNDS} rounds"));
        Err(error.maybe_at(self.catalog.waiting.last().and_then(|&id| self.catalog.resources[id].location.as_ref())))
    }

    /// Runs a class or a defined resource, unless it has started already.
    pub(super) fn evaluate(&mut self, id: ResourceId) -> Result<()> {
        let resource = &mut self.catalog.resources[id];
        let Some(body) = resource.body.clone().filter(|_| resource.progress == Progress::Declared) else {
            return Ok(());
        };
        resource.progress = Progress::Evaluated;
        let declarer = self.scopes[resource.scope].resource;
        self.catalog.inherit_tags(id, declarer);
        let (category, name) = match &body {
            Body::Class(class) => (Category::Class, &class.name),
            Body::Define(define) => (Category::Define, &define.name),
        };
        let outcome = self.timed(category, name, |this| this.deeper(|this| this.run_body(id, &body)));
        outcome.map_err(|error| self.with_ancestry(id, error))
    }

    fn run_body(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        let scope = self.open_scope(id, body)?;
        let (code, location) = body.code();
        let before = self.holds_on_scopes();
        self.within_scope(scope, |this| {
            this.within_source(&location.source, |this| {
                this.bind_parameters(id, body)?;
                if matches!(body, Body::Class(_)) {
                    this.place_in_stage(id)?;
                }
                this.run_block(code).or_else(|error| error.caught(Jump::ends_body)).map(drop)
            })
        })?;
        // Freed now, while it is in the processor's cache, the memory serves the next instance.
        if matches!(body, Body::Define(_)) && self.holds_on_scopes() == before && self.provenance.is_none() {
            self.scopes[scope].variables = Default::default();
        }
        Ok(())
    }

    /// Counts what may lead Ruby code back to a defined resource's scope once its body has run.
    fn holds_on_scopes(&self) -> usize {
        self.catalog.waiting.len() + self.catalog.collectors.len() + self.scopes_shown
    }

    /// A class that inherits runs its parent first, and takes the parent's scope for both of its own parents.
    fn open_scope(&mut self, id: ResourceId, body: &Body) -> Result<ScopeId> {
        let resource = &self.catalog.resources[id];
        let (declaring_scope, mut owner) = (resource.scope, self.catalog.types[resource.type_id].owner);
        let mut inherited = None;
        if let Body::Class(class) = body {
            let declared = self.catalog.classes.get(&class.name).copied();
            owner = declared.map(|declared| declared.owner);
            if let Some(parent) = declared.and_then(|declared| declared.parent) {
                self.evaluate(parent)?;
                inherited = self.catalog.class_scope(&self.catalog.class_name(parent));
            }
            self.catalog.add_class_name(class.name.clone());
        }
        let dynamic_parent = inherited.unwrap_or(declaring_scope);
        let global = self.scopes[dynamic_parent].global;
        let scope = self.scopes.add(Scope {
            lexical_parent: inherited.or(Some(global)),
            dynamic_parent: Some(dynamic_parent),
            global,
            ..Scope::new(id, owner.unwrap_or(super::MAIN_OWNER))
        });
        if let Body::Class(class) = body
            && let Some(declared) = self.catalog.classes.get_mut(&class.name)
        {
            declared.scope = Some(scope);
        }
        Ok(scope)
    }

    /// Adds the chain of declarations that led to a failure. It is built where the failure first passes, since a
    /// defined resource runs long after its declarers have returned.
    pub(super) fn with_ancestry(&self, id: ResourceId, error: Error) -> Error {
        let resources = &self.catalog.resources;
        let mut error = self.catalog.blame(id, error);
        if error.has_ancestry {
            return error;
        }
        error.has_ancestry = true;
        let located = self.declarers(id).filter_map(|id| Some((id, resources[id].location.as_ref()?)));
        located.fold(error, |error, (id, at)| {
            error.through(|| format!("in {}, declared at {at}", self.catalog.name_of(id)))
        })
    }
}
