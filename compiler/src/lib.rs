//! Compiles Puppet code to catalogs: syntax, then the loader, then the evaluator.

pub mod bridge;
pub mod classify;
pub mod error;
pub mod eval;
pub mod functions;
pub mod hiera;
pub mod inventory;
pub mod loader;
pub mod node;
pub mod source;
pub mod syntax;
pub mod values;

pub use error::{Error, Result};
pub use eval::{Compiled, Options, STACK_SIZE, Serialized, compile, compile_to_json, explain, outline};
pub use values::types;
