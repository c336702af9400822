//! The ERB interpreter and the Ruby worker processes.

pub mod format;
mod host;

pub use host::{Host, HostError};
