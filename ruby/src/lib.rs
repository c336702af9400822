//! The ERB interpreter and the Ruby worker processes.

pub mod erb;
pub mod format;
mod host;
pub mod question;
pub mod undef;
pub mod worker;

pub use host::{Host, HostError};
