//! Brings modules in any language from the master to a node that lacks them.

mod archive;
mod fetch;

pub use archive::pack;
pub use fetch::{fetch, installed};
