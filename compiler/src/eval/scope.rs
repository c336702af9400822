//! Scopes: one for the top, and one for each node, class and instance of a defined type.
//!
//! A scope has two parents. Variables are found through the lexical one (the inherited class, else the node or the
//! top scope). Resource defaults come down through the dynamic one, which declared it.

use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::Evaluator;
use super::arena::Id;
use super::bindings::Bindings;
use super::catalog::{OwnerId, Parameters, ResourceId, TypeId};
use crate::{Result, bail};

pub type ScopeId = Id<Scope>;

pub const TOP: ScopeId = Id::nth(0);

pub struct Scope {
    pub variables: Bindings,
    pub locals: Locals,
    pub lexical_parent: Option<ScopeId>,
    pub dynamic_parent: Option<ScopeId>,
    /// The nearest node or top scope on the way up, this one included.
    pub global: ScopeId,
    /// The class, node or defined resource that contains what is declared here.
    pub resource: ResourceId,
    pub owner: OwnerId,
    pub defaults: HashMap<TypeId, Parameters>,
    /// While defaults are evaluated, a parameter that has no value yet must not be read.
    pub is_binding: bool,
}

/// The variables of running lambdas, functions and templates, innermost last.
#[derive(Default)]
pub struct Locals {
    pub variables: Vec<(Str, Value)>,
    /// Where the innermost one's variables start, if one is running.
    pub innermost: Option<usize>,
    pub last_match: Option<Arc<Match>>,
}

/// A successful match. Its groups are worked out only if `$0`, `$1`, ... are read.
pub struct Match {
    pub regex: Regex,
    pub text: Str,
}

impl Scope {
    pub fn new(resource: ResourceId, owner: OwnerId) -> Self {
        Self {
            variables: Bindings::default(),
            locals: Locals::default(),
            lexical_parent: None,
            dynamic_parent: None,
            global: TOP,
            resource,
            owner,
            defaults: HashMap::default(),
            is_binding: false,
        }
    }

    #[inline]
    pub fn own(&self, name: &str) -> Option<&Value> {
        self.local(name).or_else(|| self.variables.get(name))
    }

    #[inline]
    pub fn local(&self, name: &str) -> Option<&Value> {
        self.locals.variables.iter().rev().find(|(local, _)| local == name).map(|(_, value)| value)
    }
}

impl Evaluator {
    pub(super) fn current(&self) -> &Scope {
        &self.scopes[self.scope]
    }

    pub(super) fn current_mut(&mut self) -> &mut Scope {
        &mut self.scopes[self.scope]
    }

    pub(super) fn lexical_chain(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&scope| self.scopes[scope].lexical_parent)
    }

    pub(super) fn dynamic_chain(&self, from: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[from]), |scope| scope.dynamic_parent.map(|id| &self.scopes[id]))
    }

    pub(super) fn within_scope<T>(&mut self, scope: ScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = run(self);
        self.scope = outer;
        result
    }

    /// Runs in a scope without seeing the variables of the lambdas that are running there.
    pub(super) fn within_bare_scope<T>(&mut self, scope: ScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let hidden = std::mem::take(&mut self.scopes[scope].locals);
        let result = self.within_scope(scope, run);
        self.scopes[scope].locals = hidden;
        result
    }

    /// Runs in the top scope, which is what a Ruby function closes over.
    pub(crate) fn in_top_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.within_bare_scope(TOP, run)
    }

    /// Runs in the nearest node scope, or else the top one.
    pub(crate) fn in_global_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.within_bare_scope(self.current().global, run)
    }

    /// What Ruby code knows the running scope by.
    pub(crate) fn scope_number(&mut self) -> usize {
        self.scopes_shown += 1;
        self.scope.index()
    }

    pub(crate) fn parent_scope_number(&self) -> Option<usize> {
        self.current().dynamic_parent.map(Id::index)
    }

    pub(crate) fn class_scope_number(&self, name: &str) -> Option<usize> {
        self.catalog.class_scope(name).map(Id::index)
    }

    pub(crate) fn in_numbered_scope<T>(&mut self, number: i64, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match u32::try_from(number) {
            Ok(number) if (number as usize) < self.scopes.len() => self.within_scope(Id::nth(number), run),
            _ => bail!("Ruby code kept a scope from an earlier compile"),
        }
    }

    /// Starts a set of local variables for Ruby code. Returns what [`Self::close_locals`] needs to end it.
    pub(crate) fn open_locals(&mut self) -> [Option<usize>; 2] {
        let locals = &mut self.current_mut().locals;
        [Some(locals.variables.len()), locals.innermost.replace(locals.variables.len())]
    }

    pub(crate) fn close_locals(&mut self, start: usize, outer: Option<usize>) {
        let locals = &mut self.current_mut().locals;
        locals.variables.truncate(start);
        locals.innermost = outer;
    }

    /// Runs with a fresh set of local variables, which end with it.
    pub(super) fn with_locals<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let locals = &mut self.current_mut().locals;
        let start = locals.variables.len();
        let outer = locals.innermost.replace(start);
        let result = self.keeping_match(run);
        let locals = &mut self.current_mut().locals;
        locals.variables.truncate(start);
        locals.innermost = outer;
        result
    }

    /// Afterwards `$0`, `$1`, ... are what they were before.
    #[inline]
    pub(super) fn keeping_match<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.current().locals.last_match.clone();
        let result = run(self);
        self.current_mut().locals.last_match = outer;
        result
    }

    /// Tests a regex, and on success sets `$0`, `$1`, ...
    pub(super) fn match_regex(&mut self, regex: &Regex, text: &Str) -> Result<bool> {
        let matched = regex.is_match(text)?;
        if matched {
            self.current_mut().locals.last_match = Some(Arc::new(Match { regex: regex.clone(), text: text.clone() }));
        }
        Ok(matched)
    }
}
