//! Evaluates a site's code for one node.
//!
//! An [`Evaluator`] holds everything that one compile changes, in arenas addressed by small ids. The environment
//! that it reads is immutable and shared. This module evaluates expressions; [`catalog`] turns declarations into
//! a catalog.

mod access;
mod arena;
mod arithmetic;
mod assign;
mod bindings;
mod branch;
mod call;
mod catalog;
mod classic;
pub mod compare;
mod epp;
mod expression;
mod for_hiera;
mod for_ruby;
mod lambda;
pub(crate) mod limits;
mod message;
mod name_map;
mod profile;
mod run;
mod scope;
mod top_scope;
mod type_names;
mod variables;

use std::sync::Arc;

use kukla_model::Str;

pub(crate) use catalog::ResourceId;
pub use catalog::{Cause, Explanation, Origin, Serialized};
pub use catalog::{Definition, find_definition};
pub use classic::names_within;
pub use lambda::Block;
pub use limits::STACK_SIZE;
pub use message::{Level, Message};
pub use profile::{Category, Profile, Timing};
pub use run::{Compiled, Options, compile, compile_to_json, explain, outline, with_evaluator};
pub use type_names::is_constant;

use crate::inventory::Inventory;
use crate::loader::Environment;
use crate::node::Node;
use crate::source::{Location, Source, Span};
use arena::Arena;
use scope::{Scope, ScopeId};

pub struct Evaluator {
    environment: Arc<Environment>,
    node: Node,
    inventory: Option<Arc<dyn Inventory>>,
    scopes: Arena<Scope>,
    scope: ScopeId,
    /// The text that the spans of the running code point into.
    source: Arc<Source>,
    /// The innermost function call, which is where a function's own warnings and resources come from.
    call_span: Span,
    catalog: catalog::Builder,
    aliases: type_names::Resolving,
    spellings: classic::Spellings,
    rendered: epp::Output,
    pub(crate) ruby: crate::bridge::State,
    pub(crate) plain: crate::values::PlainValues,
    /// How often Ruby code was given a scope, which it may keep.
    scopes_shown: usize,
    budget: limits::Budget,
    messages: message::Log,
    pub hiera: crate::hiera::State,
    profile: Option<Profile>,
    provenance: Option<Box<catalog::Provenance>>,
}

impl Evaluator {
    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn inventory(&self) -> Option<&dyn Inventory> {
        self.inventory.as_deref()
    }

    /// The module of the running class or defined type.
    pub fn module_name(&self) -> Option<&Str> {
        Some(&self.catalog.owners[self.current().owner].module).filter(|name| !name.is_empty())
    }

    /// Where the running function was called.
    pub fn call_site(&self) -> Location {
        self.locate(self.call_span)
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
