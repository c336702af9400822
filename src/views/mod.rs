//! Results as a person reads them.

mod catalog;
pub mod lookup;
mod profile;

pub use catalog::catalog;
pub use profile::profile;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}
