//! The steps of one compile.

use std::rc::Rc;
use std::sync::Arc;

use super::bindings::Bindings;
use super::{Evaluator, Library, Profile};
use crate::Result;
use crate::catalog::{self, Builder, CustomTypes, TOP};
use crate::error::Jump;
use crate::inventory::Inventory;
use crate::loader::Environment;
use crate::message::Log;
use crate::node::{FactSource, Node};
use crate::source::{Source, Span};
use crate::syntax::ast::Program;

/// What a compile is given besides its environment and its node.
pub struct Setup {
    pub library: Library,
    pub custom_types: CustomTypes,
    pub inventory: Option<Arc<dyn Inventory>>,
    pub facts: Option<Rc<dyn FactSource>>,
    pub profile: bool,
}

impl Evaluator {
    /// In the top scope of a compile in which no code has run yet.
    pub(crate) fn new(environment: &Arc<Environment>, node: &Node, setup: Setup) -> Result<Self> {
        let mut evaluator = Self {
            environment: Arc::clone(environment),
            rules: environment.rules(),
            node: node.clone(),
            fact_source: setup.facts,
            stand_in_test: None,
            catalog: Builder::new(environment, node, setup.inventory, setup.custom_types)?,
            scopes: Default::default(),
            scope: TOP,
            node_scope: TOP,
            source: Source::new("", ""),
            call_span: Span::default(),
            library: setup.library,
            callees: Default::default(),
            aliases: Default::default(),
            rendered: Default::default(),
            ruby: Default::default(),
            plain: Default::default(),
            scopes_shown: 0,
            changed_strings: Vec::new(),
            misuses: Vec::new(),
            budget: Default::default(),
            hiera: Default::default(),
            messages: Log::new(environment.settings().strict),
            profile: setup.profile.then(Profile::default),
            causes: None,
            main: None,
        };
        evaluator.open_first_scopes().map(|()| evaluator)
    }

    /// Runs all the code that the node gets, and finishes its catalog.
    pub fn build_catalog(&mut self) -> Result<()> {
        self.evaluate_main()?;
        self.evaluate_node()?;
        let (classes, location) = (self.node.classes.clone(), self.call_site());
        catalog::declare_classified(self, self.node_scope, &classes, &location)?;
        catalog::evaluate_lazily(self)?;
        catalog::finish(self)
    }

    /// Makes this compile run a program's statements in place of the main manifests'. Their definitions stay.
    pub fn replace_main(&mut self, program: &Program) -> Result<()> {
        self.main = Some(self.environment.statements_of(program)?);
        Ok(())
    }

    /// Runs the code of the main manifests that stands outside any definition.
    pub fn evaluate_main(&mut self) -> Result<()> {
        let main = self.main.take().map_or_else(|| self.environment.main_body(), Ok)?;
        let earlier = std::mem::replace(&mut self.scopes[TOP].variables, Bindings::new(&main.slots));
        self.scopes[TOP].variables.extend(earlier.iter().map(|(name, value)| (name.clone(), value.clone())));
        self.scopes[TOP].variables.extend(main.module.clone().map(|module| ("module_name".into(), module.into())));
        self.catalog.set_main_module(main.module.clone());
        self.run_code(&main).or_else(|error| error.caught(Jump::ends_body))?;
        Ok(())
    }

    /// Runs the node definition that matches.
    pub fn evaluate_node(&mut self) -> Result<()> {
        let node = self.node.clone();
        catalog::evaluate_node(self, &node)
    }

    /// Runs a job in the scope that the node's definition left, or in the top scope if there is none.
    pub fn in_node_scope<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        self.within_scope(self.node_scope, job)
    }
}
