//! What a catalog holds and what a change of code does, worked out away from the master. Results are data.

pub mod compile_all;
mod cycles;
pub mod deployment;
pub mod diff;
pub mod graph;
pub mod inputs;
pub mod lookup;
pub mod structure;
pub mod text;

pub use kukla_compiler::redaction;
