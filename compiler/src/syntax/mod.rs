//! Text to an owned syntax tree with spans.
//!
//! `mask` blanks out heredoc bodies and template text, `grammar.pest` recognises what is left, and `build` makes the
//! tree and applies the rules that a grammar cannot state.

pub mod ast;
mod build;
mod embedded;
mod escapes;
mod faults;
mod heredoc;
mod hints;
mod mask;
pub mod slots;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::Arc;

pub use embedded::check_text;
pub use walk::Named;

use crate::source::Source;
use crate::{Error, Result};
use ast::{Program, Template};

/// Enough for the deepest input that the limits allow. Only the pages that are used cost anything.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 64 << 20 } else { 4 << 20 };

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/grammar.pest"]
    pub struct Grammar;
}

use grammar::Rule;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;
type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;

/// A tree, and each rule that it breaks.
pub struct Checked<T> {
    pub tree: T,
    pub faults: Vec<Error>,
}

pub fn parse(source: Arc<Source>) -> Result<Program> {
    check(&source)?.strict()
}

pub fn parse_template(source: Arc<Source>) -> Result<Template> {
    check_template(&source)?.strict()
}

/// Like [`parse`], but goes on after any fault that leaves the structure clear.
pub fn check(source: &Arc<Source>) -> Result<Checked<Program>> {
    with_stack(|| build::program(source, 0))
}

pub fn check_template(source: &Arc<Source>) -> Result<Checked<Template>> {
    with_stack(|| build::template(source, 0))
}

impl<T> Checked<T> {
    fn strict(self) -> Result<T> {
        self.faults.into_iter().next().map_or(Ok(self.tree), Err)
    }
}

fn with_stack<T>(parse: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, parse)
}
