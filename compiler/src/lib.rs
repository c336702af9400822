//! Compiles Puppet code to catalogs: syntax, then the loader, then the evaluator.

pub mod error;
pub mod inventory;
pub mod loader;
pub mod node;
pub mod source;
pub mod syntax;
pub mod types;
pub mod values;

pub use error::{Error, Result};
