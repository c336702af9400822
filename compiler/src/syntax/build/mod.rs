//! Makes the syntax tree from the grammar's pairs, and checks it on the way.

mod calls;
mod control;
mod definitions;
mod expressions;
mod literals;
mod resources;
mod rules;
mod statements;

use std::sync::Arc;

use kukla_model::Str;

use super::ast::{Expr, Program, Template};
use super::mask::Masked;
use super::{Checked, Pair, Pairs, Rule, faults};
use crate::source::{Source, Span};
use crate::{Error, Result};
use statements::Place;

/// A chain such as `a + b + c` makes a tree as deep as it is long, and all that walks a tree recurses.
const MAX_DEPTH: usize = 3000;

struct Builder<'a> {
    source: &'a Arc<Source>,
    masked: &'a Masked<'a>,
    /// Collects the definitions.
    program: Program,
    faults: Vec<Error>,
    /// Where each definition and import stood, in order.
    lifted: Vec<u32>,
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
    let root = faults::recognise(source, Rule::manifest, &masked.code, 0)?;
    let mut builder = Builder::new(source, &masked, level);
    let body = builder.statements(root.into_inner(), Place::Top)?;
    Ok(Checked { tree: Program { body, ..builder.program }, faults: builder.faults })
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
    Ok(Checked { tree: Template { source: Arc::clone(source), parameters, body }, faults: builder.faults })
}

impl<'a> Builder<'a> {
    fn new(source: &'a Arc<Source>, masked: &'a Masked<'a>, level: usize) -> Self {
        let program = Program {
            source: Arc::clone(source),
            body: Vec::new(),
            imports: Vec::new(),
            classes: Vec::new(),
            defines: Vec::new(),
            nodes: Vec::new(),
            functions: Vec::new(),
            type_aliases: Vec::new(),
            doubts: Vec::new(),
        };
        Self {
            source,
            masked,
            program,
            faults: Vec::new(),
            lifted: Vec::new(),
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
        if self.depth + levels > MAX_DEPTH {
            let error = self.error(span, format!("this chains more than {MAX_DEPTH} operators, operands or branches"));
            return Err(error.help("split it into several statements"));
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
