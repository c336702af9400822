//! Compiles Puppet code to catalogs.
//!
//! Each folder imports only those before it: `syntax`, `values`, `resolve`, `loader`, `catalog`, `hiera`, `bridge`,
//! `eval`, `functions`.

mod arena;
pub mod bridge;
pub mod catalog;
pub mod classify;
mod comparison;
mod compile;
mod concealment;
pub mod error;
pub mod eval;
pub mod functions;
pub mod hiera;
pub mod inventory;
pub mod issue;
pub mod loader;
pub mod message;
mod name_map;
pub mod node;
pub mod profile;
pub mod provenance;
pub mod redaction;
pub mod resolve;
pub mod source;
pub mod syntax;
mod trace;
mod trusted_external;
pub mod values;

pub use catalog::{Compiled, Serialized};
pub use compile::{CUSTOM_TYPES, Options, build, compile, compile_to_json, explain, outline, with_evaluator};
pub use concealment::{StandIns, concealed};
pub use error::{Error, Result};
pub use eval::STACK_SIZE;
pub use values::types;
