//! The ERB interpreter and the Ruby worker processes.

mod host;

pub use host::{Host, HostError};
