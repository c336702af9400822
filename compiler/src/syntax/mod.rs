//! Text to an owned syntax tree with spans.
//!
//! `mask` blanks out heredoc bodies and template text, `grammar.pest` recognises what is left, and `build` makes the
//! tree and applies the rules that a grammar cannot state. Puppet 3 is another language, with a parser of its own in
//! `three` that makes the same tree.

pub mod ast;
mod build;
mod dialects;
mod embedded;
mod escapes;
mod faults;
mod heredoc;
mod hints;
mod mask;
mod operators;
mod recovery;
#[cfg(test)]
mod tests;
mod three;
mod walk;

use std::sync::Arc;

use kukla_model::settings::Dialect;

pub use dialects::newer_syntax;
pub use embedded::check_text;
pub use walk::Named;

use crate::source::{Source, Span};
use crate::{Error, Result};
use ast::{Program, Template};
use mask::Masked;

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

/// A tree, and each syntax error and broken rule of its file.
pub struct Checked<T> {
    pub tree: T,
    pub faults: Vec<Error>,
    /// The statements and definitions that syntax errors spoiled, which the tree lacks.
    pub gaps: Vec<Span>,
}

/// Stops at the first fault.
pub fn parse(source: Arc<Source>, dialect: Dialect) -> Result<Program> {
    with_stack(|| {
        strictly(&source, dialect).map_err(|mut error| {
            dialects::suggest_another(&source, dialect, std::slice::from_mut(&mut error));
            error
        })
    })
}

pub fn parse_template(source: Arc<Source>) -> Result<Template> {
    check_template(&source)?.strict()
}

/// Like [`parse`], but finds every fault, and keeps the code around them.
pub fn check(source: &Arc<Source>, dialect: Dialect) -> Checked<Program> {
    with_stack(|| {
        let mut checked = program(source, dialect).unwrap_or_else(|error| recover(source, dialect, error));
        dialects::suggest_another(source, dialect, &mut checked.faults);
        checked
    })
}

fn strictly(source: &Arc<Source>, dialect: Dialect) -> Result<Program> {
    program(source, dialect)?.strict()
}

fn program(source: &Arc<Source>, dialect: Dialect) -> Result<Checked<Program>> {
    match dialect {
        Dialect::Three => Ok(three::program(source, &source.text)?),
        Dialect::Seven | Dialect::Eight => build::program(source, 0),
    }
}

/// Puppet 3 has no heredocs, but to blank out their text spares an error on each of its lines.
fn recover(source: &Arc<Source>, dialect: Dialect, first: Error) -> Checked<Program> {
    match (Masked::manifest(source), dialect) {
        (masked, Dialect::Three) => {
            let code = masked.map_or_else(|_| source.text.clone(), |masked| masked.code.into_owned());
            let mut checked = recovery::recover(source, code, |code| three::program(source, code));
            if checked.gaps.is_empty() {
                checked.faults.push(first);
            }
            checked
        }
        (Ok(masked), _) => {
            recovery::recover(source, masked.code.to_string(), |code| build::program_from(source, &masked, code, 0))
        }
        (Err(_), _) => Checked { faults: vec![first], ..Checked::nothing(source) },
    }
}

/// Stops at the first syntax error.
pub fn check_template(source: &Arc<Source>) -> Result<Checked<Template>> {
    with_stack(|| build::template(source, 0))
}

impl Checked<Program> {
    fn nothing(source: &Arc<Source>) -> Self {
        Self { tree: Program::empty(source), faults: Vec::new(), gaps: vec![Span::new(0, source.text.len())] }
    }
}

impl<T> Checked<T> {
    fn new(tree: T, faults: Vec<Error>) -> Self {
        Self { tree, faults, gaps: Vec::new() }
    }

    fn strict(self) -> Result<T> {
        self.faults.into_iter().next().map_or(Ok(self.tree), Err)
    }
}

fn with_stack<T>(parse: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, STACK_BYTES, parse)
}
