//! Runs a site's resolved code for one node.
//!
//! An [`Evaluator`] holds the variables of one compile, and hands what the code declares to the catalog's builder. The
//! environment that it reads is immutable and shared.

mod access;
mod arithmetic;
mod assign;
mod bind;
mod bindings;
mod branch;
mod call;
mod declare;
mod epp;
mod explain;
mod expression;
mod facts;
mod for_catalog;
mod for_functions;
mod for_hiera;
mod for_ruby;
mod in_place;
mod lambda;
mod limits;
mod locals;
mod scope;
mod site;
mod stand_ins;
mod text;
mod top_scope;
mod type_names;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

pub use call::{Callable, FunctionKind, Library};
pub use lambda::Block;
pub use limits::STACK_SIZE;
pub use site::Setup;
pub use type_names::mismatch;

use crate::Result;
use crate::catalog::{Builder, ScopeId};
use crate::loader::Environment;
use crate::message::{Level, Log, Message};
use crate::node::{FactSource, Node};
use crate::profile::{Category, Profile};
use crate::resolve::{NameTable, Rules};
use crate::source::{Location, Source, Span};

pub struct Evaluator {
    environment: Arc<Environment>,
    rules: &'static Rules,
    node: Node,
    fact_source: Option<Rc<dyn FactSource>>,
    pub catalog: Builder,
    scopes: scope::Scopes,
    scope: ScopeId,
    /// The scope that the node's definition left, or else the top one.
    node_scope: ScopeId,
    /// The text that the spans of the running code point into.
    source: Arc<Source>,
    /// The innermost function call, which is where a function's own warnings and resources come from.
    call_span: Span,
    library: Library,
    callees: NameTable<Rc<call::Callee>>,
    aliases: type_names::Resolving,
    rendered: epp::Output,
    pub(crate) ruby: crate::bridge::State,
    pub(crate) plain: crate::values::PlainValues,
    /// How often Ruby code was given a scope, which it may keep.
    scopes_shown: usize,
    /// The strings that the running function changed in place, before and after.
    changed_strings: Vec<[kukla_model::Value; 2]>,
    budget: limits::Budget,
    misuses: Vec<(kukla_model::value::Misuse, &'static str, Location)>,
    pub(crate) messages: Log,
    pub hiera: crate::hiera::State,
    /// Where code first tested the stand-in for an encrypted value.
    pub(crate) stand_in_test: Option<Location>,
    pub(crate) profile: Option<Profile>,
    causes: Option<Box<explain::Causes>>,
    /// What runs in place of the main manifests.
    main: Option<Arc<crate::resolve::Body>>,
}

impl Evaluator {
    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The scope whose code is running.
    pub fn scope(&self) -> ScopeId {
        self.scope
    }

    /// Where the running function was called.
    pub fn call_site(&self) -> Location {
        self.locate(self.call_span)
    }

    pub fn log(&mut self, level: Level, text: impl Into<String>) {
        self.messages.add(Message { level, text: text.into(), location: self.call_site() });
    }

    /// Warns at the running function's call, once for each text.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.messages.warn(self.call_site(), text.into());
    }

    /// Ignores, warns of or fails on the running function's call, as the `strict` setting says.
    pub(crate) fn doubt_call(&mut self, text: impl FnOnce() -> String) -> Result<()> {
        self.doubt(self.call_span, text)
    }

    #[inline]
    pub fn timed<T>(&mut self, category: Category, name: &str, run: impl FnOnce(&mut Self) -> T) -> T {
        let watch = self.profile.as_mut().map(|profile| profile.start(self.ruby.worker_cost()));
        let result = run(self);
        if let (Some(watch), Some(profile)) = (watch, &mut self.profile) {
            profile.stop(watch, self.ruby.worker_cost(), category, name);
        }
        result
    }

    pub fn went_to_ruby(&mut self, category: Category, name: &str, reason: &str) {
        if let Some(profile) = &mut self.profile {
            profile.ruby.entry((category, name.into())).or_insert_with(|| reason.into());
        }
    }

    fn doubt(&mut self, span: Span, text: impl FnOnce() -> String) -> Result<()> {
        self.messages.doubt(self.locate(span), text)
    }

    fn locate(&self, span: Span) -> Location {
        self.source.at(span)
    }

    /// Runs code whose spans point into another source.
    fn within_source<T>(&mut self, source: &Arc<Source>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.source, Arc::clone(source));
        let outer_span = std::mem::take(&mut self.call_span);
        let result = run(self);
        (self.source, self.call_span) = (outer, outer_span);
        result
    }
}
