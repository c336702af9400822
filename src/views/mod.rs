//! Results as a person reads them.

mod catalog;
mod explanation;
pub mod findings;
pub mod lookup;
mod profile;
pub mod push;

pub use catalog::{catalog, parameter_text};
pub use explanation::Account;
pub use profile::profile;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}
