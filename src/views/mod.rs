//! Results as a person reads them.

pub mod catalog;
pub mod diff;
mod explanation;
pub mod findings;
pub mod graph;
pub mod lookup;
mod page;
mod profile;
pub mod push;

use std::path::Path;

pub use explanation::Account;
use kukla_compiler::source::Location;
pub use profile::profile;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// `1 node`, `2 classes`
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn relative(path: &str, root: &Path) -> String {
    Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)).display().to_string()
}

fn place(location: &Location, root: &Path) -> String {
    format!("{}:{}", relative(&location.source.path, root), location.line())
}
