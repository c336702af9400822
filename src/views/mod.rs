//! Results as a person reads them.

pub mod catalog;
pub mod compile_all;
pub mod diff;
pub mod explanation;
pub mod findings;
pub mod graph;
pub mod lookup;
mod page;
mod profile;
pub mod push;

pub use profile::profile;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}
