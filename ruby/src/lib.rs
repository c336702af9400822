//! The Ruby interpreter and the Ruby worker processes.

pub mod fact_file;
pub mod format;
mod host;
pub mod interpreter;
pub mod plugin_file;
pub mod question;
mod random;
pub mod undef;
pub mod worker;

pub use host::{Host, HostError, Kept, Store};
pub use random::Random;
