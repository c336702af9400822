//! The variables of each scope: the top one, and one for each node, class and instance of a defined type.
//!
//! Variables are found through a scope's lexical parent: the inherited class, else the node or the top scope.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::Evaluator;
use super::bindings::Bindings;
use super::locals::{Frame, Locals, Match};
use crate::arena::Id;
use crate::catalog::{ScopeId, TOP, USUAL_SCOPES};
use crate::resolve::{Key, LastUse};
use crate::{Result, bail};

pub struct Scope {
    pub variables: Bindings,
    pub locals: Locals,
    pub lexical_parent: Option<ScopeId>,
    /// The nearest node or top scope on the way up, this one included.
    pub global: ScopeId,
    /// While defaults are evaluated, a parameter that has no value yet must not be read.
    pub is_binding: bool,
}

/// One for each scope that the catalog's builder has opened, in the same order.
pub struct Scopes(Vec<Scope>);

impl Scope {
    pub fn new(variables: Bindings, lexical_parent: Option<ScopeId>, global: ScopeId) -> Self {
        Self { variables, locals: Locals::default(), lexical_parent, global, is_binding: false }
    }

    #[inline]
    pub fn own(&self, key: Key) -> Option<&Value> {
        self.locals.get(key.text).or_else(|| self.variables.get(key))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.variables.values_mut().chain(self.locals.values_mut())
    }
}

impl Scopes {
    pub fn add(&mut self, scope: Scope) {
        self.0.push(scope);
    }

    pub fn values_outside(&mut self, id: ScopeId) -> impl Iterator<Item = &mut Value> {
        let others = self.0.iter_mut().enumerate().filter(move |(index, _)| *index != id.index());
        others.flat_map(|(_, scope)| scope.values_mut())
    }
}

impl Default for Scopes {
    fn default() -> Self {
        Self(Vec::with_capacity(USUAL_SCOPES))
    }
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    #[inline]
    fn index(&self, id: ScopeId) -> &Scope {
        &self.0[id.index()]
    }
}

impl IndexMut<ScopeId> for Scopes {
    #[inline]
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.0[id.index()]
    }
}

impl Evaluator {
    #[inline]
    pub(super) fn current(&self) -> &Scope {
        &self.scopes[self.scope]
    }

    #[inline]
    pub(super) fn current_mut(&mut self) -> &mut Scope {
        &mut self.scopes[self.scope]
    }

    pub(super) fn lexical_chain(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&scope| self.scopes[scope].lexical_parent)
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

    pub(crate) fn in_numbered_scope<T>(&mut self, number: i64, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match u32::try_from(number) {
            Ok(number) if (number as usize) < self.scopes.0.len() => self.within_scope(Id::nth(number), run),
            _ => bail!("Ruby code kept a scope from an earlier compile"),
        }
    }

    /// Starts a set of local variables for Ruby code. Returns what [`Self::close_locals`] needs to end it.
    pub(crate) fn open_locals(&mut self) -> [Option<usize>; 2] {
        let (length, outer) = self.current_mut().locals.open(0);
        [Some(length), outer.start]
    }

    pub(crate) fn close_locals(&mut self, length: usize, start: Option<usize>) {
        self.current_mut().locals.close((length, Frame { start, is_unresolved: start.is_some() }));
    }

    /// Runs with a fresh set of local variables, which end with it.
    #[inline]
    pub(super) fn with_locals<T>(&mut self, offset: u32, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.current_mut().locals.open(offset as usize);
        let result = self.keeping_match(run);
        self.current_mut().locals.close(outer);
        result
    }

    #[inline]
    pub(super) fn release(&mut self, last_use: LastUse) {
        if let Some(position) = last_use {
            self.current_mut().locals.release(position as usize);
        }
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
            self.current_mut().locals.last_match = Some(Rc::new(Match { regex: regex.clone(), text: text.clone() }));
        }
        Ok(matched)
    }
}
