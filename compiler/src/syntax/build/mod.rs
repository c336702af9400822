//! Makes the syntax tree from the grammar's pairs, and checks it on the way.

mod calls;
mod control;
mod definitions;
mod expressions;
mod literals;
mod resources;
mod rules;
mod statements;
mod type_set;

use std::sync::Arc;

use kukla_model::Str;

use super::ast::{Expr, Program, Template};
use super::faults::Stop;
use super::mask::Masked;
use super::{Checked, Pair, Pairs, Rule, faults};
use crate::source::{Source, Span};
use crate::{Error, Result};
use statements::Place;

struct Builder<'a> {
    source: &'a Arc<Source>,
    masked: &'a Masked<'a>,
    /// Collects the definitions.
    program: Program,
    faults: Vec<Error>,
    /// Where each definition and import stood, in order.
    lifted: Vec<u32>,
    /// Where each starts, outermost first.
    open_statements: Vec<usize>,
    /// The name of the class being read.
    namespace: Str,
    depth: usize,
    /// Where the text that the current pairs come from starts. It is not 0 inside a heredoc.
    base: usize,
    /// The indentation to remove from lines of text, inside a heredoc.
    margin: &'a str,
    is_in_default_value: bool,
    /// How many heredocs of Puppet code enclose this source.
    level: usize,
}

pub(super) fn program(source: &Arc<Source>, level: usize) -> Result<Checked<Program>> {
    let masked = Masked::manifest(source)?;
    Ok(program_from(source, &masked, &masked.code, level)?)
}

/// `code` is the masked code, in which more may be blanked out.
pub(super) fn program_from(
    source: &Arc<Source>,
    masked: &Masked,
    code: &str,
    level: usize,
) -> Result<Checked<Program>, Stop> {
    let root = faults::recognise(source, Rule::manifest, code, 0)?;
    let mut builder = Builder::new(source, masked, level);
    match builder.statements(root.into_inner(), Place::Top) {
        Ok(body) => Ok(Checked::new(Program { body, ..builder.program }, builder.faults)),
        Err(error) => {
            let offset = error.location.as_ref().map_or(0, |location| location.span.start as usize);
            Err(Stop::new(error, offset, &builder.open_statements))
        }
    }
}

pub(super) fn template(source: &Arc<Source>, level: usize) -> Result<Checked<Template>> {
    let masked = Masked::template(source)?;
    let mut parts = faults::recognise(source, Rule::template, &masked.code, 0)?.into_inner();
    let mut builder = Builder::new(source, &masked, level);
    let parameters = parts.take_if(Rule::parameters).map(|pair| builder.parameters(pair)).transpose()?;
    builder.check_named_parameters(parameters.as_deref().unwrap_or_default());
    let body = builder.statements(parts, Place::Nested)?;
    for import in std::mem::take(&mut builder.program.imports) {
        builder.refuse(import.span, "a template cannot import manifests");
    }
    Ok(Checked::new(Template { source: Arc::clone(source), parameters, body }, builder.faults))
}

impl<'a> Builder<'a> {
    fn new(source: &'a Arc<Source>, masked: &'a Masked<'a>, level: usize) -> Self {
        Self {
            source,
            masked,
            program: Program::empty(source),
            faults: Vec::new(),
            lifted: Vec::new(),
            open_statements: Vec::new(),
            namespace: Str::new(),
            depth: 0,
            base: 0,
            margin: "",
            is_in_default_value: false,
            level,
        }
    }

    fn span(&self, pair: &Pair) -> Span {
        let span = pair.as_span();
        Span::new(self.base + span.start(), self.base + span.end())
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Error {
        Error::new(message).at(self.source.at(span))
    }

    /// Notes a fault, and goes on to look for more.
    fn refuse(&mut self, span: Span, message: impl Into<String>) {
        self.faults.push(self.error(span, message));
    }

    fn refuse_with_help(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.faults.push(self.error(span, message).help(help));
    }

    /// Builds a tree that may be `levels` deep.
    fn descend(&mut self, levels: usize, span: Span, build: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        if self.depth + levels > faults::MAX_DEPTH {
            return Err(faults::long_chain(self.source.at(span)));
        }
        self.depth += levels;
        let built = build(self);
        self.depth -= levels;
        built
    }
}

trait Parts<'a> {
    /// A pair that the grammar guarantees.
    fn required(&mut self) -> Pair<'a>;
    fn take_if(&mut self, rule: Rule) -> Option<Pair<'a>>;
}

impl<'a> Parts<'a> for Pairs<'a> {
    fn required(&mut self) -> Pair<'a> {
        self.next().expect("the grammar puts a pair here")
    }

    fn take_if(&mut self, rule: Rule) -> Option<Pair<'a>> {
        if self.peek()?.as_rule() == rule { self.next() } else { None }
    }
}
