//! From a node and its facts to its catalog.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use kukla_compiler::classify::{Wanted, classify};
use kukla_compiler::error::Fault;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::message::Message;
use kukla_compiler::node::{Authentication, FactSource, Node, Trusted};
use kukla_compiler::{Compiled, Options, Serialized, StandIns, compile, compile_to_json};
use kukla_model::catalog::{self, Catalog};
use kukla_model::{Hash, Str, Value, allowance, oids};

use crate::deploy::Need;
use crate::fact_reads::FactReads;
use crate::store::Sharing;
use crate::x509::Subject;
use crate::{Master, node_files, refusal};

pub struct Order {
    pub name: Str,
    /// A hash. Without it, the node's last facts are used.
    pub facts: Option<Value>,
    /// Whether facts that came with the order are stored.
    pub keeps_facts: bool,
    /// `Catalog` for the run of an agent, which will fetch its files from the same code.
    pub need: Need,
    /// Where some of the facts may be stale.
    pub reads: Option<Rc<FactReads>>,
    pub trusted: Trusted,
    pub environment: Str,
    pub if_reclassified: Reclassified,
}

/// What to do where the classifier names another environment than the order does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reclassified {
    Follow,
    /// Answer with an empty catalog that names it. The agent then syncs that environment's facts and asks again.
    Redirect,
    Stay,
}

pub enum CatalogAnswer<T> {
    Compiled(T, Sharing),
    Redirected(Box<Catalog>),
    NeedsFreshFacts,
}

impl<T> CatalogAnswer<T> {
    pub fn then<U>(self, next: impl FnOnce(T, Sharing) -> Result<U>) -> Result<CatalogAnswer<U>> {
        match self {
            Self::Compiled(compiled, sharing) => Ok(CatalogAnswer::Compiled(next(compiled, sharing)?, sharing)),
            Self::Redirected(empty) => Ok(CatalogAnswer::Redirected(empty)),
            Self::NeedsFreshFacts => Ok(CatalogAnswer::NeedsFreshFacts),
        }
    }
}

/// A form that a catalog can be compiled to.
pub trait Product: Sized {
    fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> kukla_compiler::Result<Self>;

    fn resource_count(&self) -> usize;
}

impl Product for Compiled {
    fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> kukla_compiler::Result<Self> {
        compile(environment, node, options)
    }

    fn resource_count(&self) -> usize {
        self.catalog.resources.len()
    }
}

impl Product for Serialized {
    fn compile(environment: &Arc<Environment>, node: &Node, options: Options) -> kukla_compiler::Result<Self> {
        compile_to_json(environment, node, options)
    }

    fn resource_count(&self) -> usize {
        self.resource_count
    }
}

impl Master {
    /// Needs a thread of the compile queue.
    pub(crate) fn compile_order<T: Product>(
        &self,
        order: Order,
        messages: Option<&dyn Fn(&Message)>,
    ) -> Result<CatalogAnswer<T>> {
        self.compile_in(order, Options { messages, ..Options::default() })
    }

    pub(crate) fn preview(
        &self,
        order: Order,
        messages: &dyn Fn(&Message),
        stand_ins: &StandIns,
    ) -> Result<CatalogAnswer<Compiled>> {
        let options = Options { messages: Some(messages), stand_ins: Some(stand_ins), ..Options::default() };
        self.compile_in(order, options)
    }

    fn compile_in<T: Product>(&self, order: Order, options: Options) -> Result<CatalogAnswer<T>> {
        let Order { name, facts, keeps_facts, need, reads, mut trusted, environment: asked, if_reclassified } = order;
        let wanted = match if_reclassified {
            Reclassified::Follow | Reclassified::Redirect => Wanted::Preferred(&asked),
            Reclassified::Stay => Wanted::Required(&asked),
        };
        let patience = self.config.settings.deployment_timeout;
        if keeps_facts && let Some(facts) = &facts {
            node_files::write_facts(&self.config.settings, &name, facts);
        }
        let classification = classify(&self.config.settings, &name, wanted)?;
        let environment = classification.environment.clone();
        let served = self.code.serve(&environment, &name, need)?;
        // Ruby code may keep a stand-in for a node's compile, or a real secret for a preview.
        let site = if options.stand_ins.is_some() { Arc::new(served.site.afresh()) } else { served.site.clone() };
        if environment != asked && if_reclassified == Reclassified::Redirect {
            site.with_environment(&environment, patience, |_| ())?;
            let empty = Catalog { name, environment, catalog_format: catalog::FORMAT, ..Catalog::default() };
            return Ok(CatalogAnswer::Redirected(empty.into()));
        }
        trusted.complete(&self.config.settings)?;
        let facts = match facts {
            Some(facts) if keeps_facts => {
                self.store.note_facts(&name, &environment, &facts, &trusted).map(|()| facts)?
            }
            Some(facts) => facts,
            None => self.store.last_facts(&name)?.unwrap_or_else(|| Hash::default().into()),
        };
        let server_facts = self.server_facts.clone();
        let node = classification.apply(Node { name, facts, trusted, server_facts, ..Node::default() });
        if keeps_facts {
            node_files::write_node(&self.config.settings, &node, &environment);
        }
        let options = Options { inventory: self.store.inventory(), facts: reads.clone().map(|it| it as _), ..options };
        let start = Instant::now();
        let compile = |loaded: &Arc<Environment>| T::compile(loaded, &node, options.clone());
        let compiled = site.with_environment(&environment, patience, compile)?;
        if let Some(reads) = &reads {
            // This very compile may have been the first to query facts.
            if !self.takes_stale_facts() {
                reads.all();
            }
            if reads.has_read_stale() {
                return Ok(CatalogAnswer::NeedsFreshFacts);
            }
        }
        self.metrics.compile_failures.inc_by(compiled.is_err().into());
        if compiled.is_err() && keeps_facts && !served.is_trial {
            self.store.learn_exports(&node.name, |inventory| {
                let options = Options { inventory: Some(inventory), ..options.clone() };
                served
                    .site
                    .with_environment(&environment, patience, |it| compile_to_json(it, &node, options.clone()))?
            })?;
        }
        let compiled = compiled?;
        // The code may have rescued the error.
        allowance::check()?;
        let time = start.elapsed();
        self.code.note_catalog(&environment, &node.name, &served)?;
        self.metrics.compile_seconds.observe(time.as_secs_f64());
        let (resources, ms) = (compiled.resource_count(), time.as_micros() as f64 / 1000.0);
        tracing::info!(node = %node.name, %environment, resources, ms, "compiled a catalog");
        Ok(CatalogAnswer::Compiled(compiled, if served.is_trial { Sharing::Withheld } else { Sharing::Shared }))
    }

    /// `$trusted`, from the caller's certificate alone.
    pub(crate) fn trusted(&self, caller: &Subject) -> Trusted {
        caller.trusted(&self.config.oids)
    }

    /// One that does not exist is a 404, on which an agent falls back to its default environment.
    pub(crate) fn in_environment<T>(
        &self,
        site: &Site,
        name: &str,
        patience: Duration,
        work: impl FnMut(&Arc<Environment>) -> Result<T>,
    ) -> Result<T> {
        site.with_environment(name, patience, work).map_err(|error| match self.code.environment_names() {
            Ok(names) if !matches!(error.fault, Fault::Deploying) && !names.iter().any(|known| known == name) => {
                refusal!(NOT_FOUND, "Could not find environment '{name}'")
            }
            _ => error.into(),
        })?
    }
}

impl Subject {
    pub(crate) fn trusted(&self, names: &oids::Names) -> Trusted {
        let named = self.extensions.iter().map(|it| (names.name(&it.oid).into(), it.text().into()));
        Trusted {
            authenticated: Authentication::Remote,
            certname: self.name.clone(),
            extensions: named.collect(),
            external: None,
        }
    }
}
