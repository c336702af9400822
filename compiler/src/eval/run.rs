//! One compile from start to end.

use std::sync::Arc;

use kukla_model::catalog::{Catalog, Edge, Resource};

use super::arena::Arena;
use super::catalog::Builder;
use super::scope::TOP;
use super::{Evaluator, Explanation, Message, Profile, Serialized};
use crate::Result;
use crate::error::Jump;
use crate::inventory::Inventory;
use crate::loader::Environment;
use crate::node::Node;
use crate::source::{Source, Span};

/// Room that is not used is never touched, and costs less than growing.
const USUAL_SCOPES: usize = 512;

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// Answers for other nodes. It is asked only where `storeconfigs` is on, and by `puppetdb_query`.
    pub inventory: Option<Arc<dyn Inventory>>,
    /// Gets the warnings and notices, also those of a compile that fails. By default they go to the log.
    pub messages: Option<&'a dyn Fn(&Message)>,
    pub profile: bool,
}

#[derive(Debug)]
pub struct Compiled {
    pub catalog: Catalog,
    /// What the node exports, whether or not it also collects it.
    pub exports: Vec<Resource>,
    pub profile: Option<Profile>,
}

/// Compiles a node's catalog. The calling thread needs a stack of [`super::STACK_SIZE`].
pub fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Compiled> {
    with_evaluator(environment, node, &options, Evaluator::compile)
}

/// Like [`compile`] and then [`Catalog::to_json`], but with no [`Catalog`] in between.
pub fn compile_to_json(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<Serialized> {
    with_evaluator(environment, node, &options, |evaluator| {
        evaluator.build_catalog()?;
        evaluator.take_json()
    })
}

/// Compiles, and adds what no catalog holds: an edge to each class from the class or node that first declared it.
pub fn outline(environment: &Arc<Environment>, node: &Node, options: Options) -> Result<(Compiled, Vec<Edge>)> {
    with_evaluator(environment, node, &options, |evaluator| Ok((evaluator.compile()?, evaluator.class_declarations())))
}

/// Compiles, and tells why a resource such as `File[/etc/motd]` is there and where its values came from.
pub fn explain(environment: &Arc<Environment>, node: &Node, reference: &str, options: Options) -> Result<Explanation> {
    with_evaluator(environment, node, &options, |evaluator| {
        evaluator.start_explaining();
        evaluator.build_catalog()?;
        evaluator.explanation(reference)
    })
}

/// Runs a job in the top scope of a compile in which no code has run yet. The job may be started again, if a
/// template turns out to need Ruby.
pub fn with_evaluator<T>(
    environment: &Arc<Environment>,
    node: &Node,
    options: &Options,
    mut job: impl FnMut(&mut Evaluator) -> Result<T>,
) -> Result<T> {
    loop {
        let mut evaluator = Evaluator::new(environment, node, options);
        let result = environment.prefetching(|| evaluator.start().and_then(|()| job(&mut evaluator)));
        // Each restart marks one more template, so this ends.
        if !result.as_ref().is_err_and(|error| matches!(error.jump, Some(Jump::Restart))) {
            evaluator.messages.messages.iter().for_each(options.messages.unwrap_or(&Message::trace));
            return result;
        }
    }
}

impl Evaluator {
    fn new(environment: &Arc<Environment>, node: &Node, options: &Options) -> Self {
        Self {
            environment: Arc::clone(environment),
            node: node.clone(),
            inventory: options.inventory.clone(),
            scopes: Arena::with_capacity(USUAL_SCOPES),
            scope: TOP,
            source: Source::new("", ""),
            call_span: Span::default(),
            catalog: Builder::new(),
            aliases: Default::default(),
            spellings: Default::default(),
            rendered: Default::default(),
            ruby: Default::default(),
            plain: Default::default(),
            scopes_shown: 0,
            budget: Default::default(),
            hiera: Default::default(),
            messages: Default::default(),
            profile: options.profile.then(Profile::default),
            provenance: None,
        }
    }

    fn build_catalog(&mut self) -> Result<()> {
        self.evaluate_site()?;
        self.finish_catalog()
    }

    fn compile(&mut self) -> Result<Compiled> {
        self.build_catalog()?;
        let (catalog, exports) = self.take_catalog()?;
        Ok(Compiled { catalog, exports, profile: self.profile.take() })
    }

    fn start(&mut self) -> Result<()> {
        self.start_catalog()?;
        self.fill_top_scope();
        Ok(())
    }

    /// Runs the code of the main manifests that stands outside any definition.
    pub fn evaluate_main(&mut self) -> Result<()> {
        let environment = Arc::clone(&self.environment);
        for program in environment.main()?.programs.iter() {
            let outcome = self.within_source(&program.source, |this| this.eval_block(&program.body));
            if outcome.map(|_| false).or_else(|error| error.caught(Jump::ends_body).map(|_| true))? {
                break;
            }
        }
        Ok(())
    }

    /// Runs all the code that the node gets: the main manifests, its node definition, and what they declare.
    pub fn evaluate_site(&mut self) -> Result<()> {
        self.evaluate_main()?;
        let scope = self.evaluate_node()?;
        self.within_scope(scope, Self::declare_classified)?;
        self.evaluate_lazily()
    }

    /// Runs a job in the scope that the node's definition left, or in the top scope if there is none.
    pub fn in_node_scope<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        self.within_scope(self.catalog.node_scope.unwrap_or(TOP), job)
    }
}
