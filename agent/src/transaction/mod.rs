//! Applies a catalog: validates all of it, orders it, and brings each resource to its desired state.

mod context;
mod index;
mod provider;
mod system;

pub use context::{Content, Context, Fallback, FileServer, Metadata, Observer, Options, Query, Resolver};
pub use index::Index;
pub use provider::{
    AutomaticEdge, Batch, Child, Generated, Identity, Property, Provider, Refreshes, Refusal, Relation,
};
pub use system::System;
