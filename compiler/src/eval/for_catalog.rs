//! Runs classes, defined resources and nodes when the catalog's builder asks.

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::bindings::Bindings;
use super::locals::Match;
use super::scope::Scope;
use super::{Category, Evaluator};
use crate::Result;
use crate::catalog::{Builder, Evaluation, ResourceId, ScopeId, TOP};
use crate::error::Jump;
use crate::message::Log;
use crate::resolve::{Body, BodyKind};

impl Evaluation for Evaluator {
    #[inline]
    fn catalog(&mut self) -> &mut Builder {
        &mut self.catalog
    }

    fn log(&mut self) -> &mut Log {
        &mut self.messages
    }

    fn run(&mut self, scope: ScopeId, inherited: Option<ScopeId>, body: &Body) -> Result<()> {
        kukla_model::allowance::check()?;
        let global = self.scopes[self.catalog.scopes[scope].parent.unwrap_or(TOP)].global;
        self.scopes.add(Scope::new(Bindings::new(&body.slots), inherited.or(Some(global)), global));
        let category = if body.kind == BodyKind::Class { Category::Class } else { Category::Define };
        let before = self.holds_on_scopes();
        self.within_scope(scope, |this| {
            this.timed(category, &body.name, |this| this.deeper(|this| this.run_body(body)))
        })?;
        // Freed now, while it is in the processor's cache, the memory serves the next instance.
        if body.kind == BodyKind::Define && self.holds_on_scopes() == before && self.causes.is_none() {
            self.scopes[scope].variables = Bindings::default();
        }
        Ok(())
    }

    fn run_node(&mut self, scope: ScopeId, body: &Body, matched: Option<(Regex, Str)>) -> Result<()> {
        let mut variables = Bindings::new(&body.slots);
        let [module_name, caller_module_name, title, name] = body.implicit;
        for slot in [title, name] {
            variables.fill(slot, self.catalog.resources[self.catalog.scopes[scope].resource].title_value());
        }
        let parent = self.catalog.scopes[scope].parent;
        let caller = parent.and_then(|parent| self.catalog.module_of(parent)).cloned();
        for (slot, module) in [(module_name, body.module.clone()), (caller_module_name, caller)] {
            if let Some(module) = module {
                variables.fill(slot, module.into());
            }
        }
        self.scopes.add(Scope::new(variables, parent, scope));
        self.node_scope = scope;
        self.within_scope(scope, |this| {
            this.keeping_match(|this| {
                this.current_mut().locals.last_match = matched.map(|(regex, text)| Match { regex, text }.into());
                this.run_code(body)
            })
        })?;
        Ok(())
    }

    fn check_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        self.within_source(&body.location.source, |this| this.check_unbound(id, body))
    }

    fn computed_defaults(&mut self, scope: ScopeId, type_name: Str) -> Result<Value> {
        self.within_scope(scope, |this| this.deeper(|this| crate::bridge::computed_defaults(this, type_name)))
    }
}

impl Evaluator {
    fn run_body(&mut self, body: &Body) -> Result<Value> {
        let id = self.container();
        self.within_source(&body.location.source, |this| {
            this.bind_parameters(id, body)?;
            if body.kind == BodyKind::Class {
                this.catalog.place_in_stage(id)?;
            }
            this.run_code(body).or_else(|error| error.caught(Jump::ends_body))
        })
    }

    pub(super) fn run_code(&mut self, body: &Body) -> Result<Value> {
        for code in &body.code {
            match std::sync::Arc::ptr_eq(&code.source, &self.source) {
                true => self.run_block(&code.block)?,
                false => self.within_source(&code.source, |this| this.run_block(&code.block))?,
            };
        }
        Ok(Value::Undef)
    }

    /// Counts what may lead a template or Ruby code back to a defined resource's scope once its body has run.
    fn holds_on_scopes(&self) -> usize {
        self.catalog.pending() + self.scopes_shown
    }
}
