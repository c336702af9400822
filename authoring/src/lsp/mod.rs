//! The language server.
//!
//! `server` speaks the protocol, and `workspace` holds the open documents with the sites and clones that they are in.
//! Findings are those of `validate`. For all else, `outline` finds the names in a text, however broken it is, `symbols`
//! and `definitions` ask the loader what they stand for, and `navigation`, `hover` and `completion` work with those.

/// A regex that is compiled once.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod comments;
mod completion;
mod definitions;
mod document;
mod findings;
mod hover;
mod navigation;
mod outline;
mod positions;
mod requests;
mod ruby;
mod search;
mod server;
mod symbols;
mod workspace;

pub use server::serve;
