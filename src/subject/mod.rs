//! The nodes that the offline commands work on, known as the master knows them: facts, certificate and classification.

mod batch;
mod facts;
mod outside;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_compiler::Options;
use kukla_compiler::classify::classify;
use kukla_compiler::inventory::Inventory;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::{Authentication, Node};
use kukla_master::store::StandIn;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};

pub use batch::{Batch, Warnings};
pub use facts::{Known, Origin, data_files};
use outside::Outside;
pub use outside::missing_extensions;

#[derive(Clone, clap::Args)]
pub struct NodeOptions {
    /// Facts as JSON or YAML, bare or as `{name, values}`, or a folder of such files named after their nodes; by
    /// default, the master's store, then this machine
    #[arg(long, value_name = "PATH")]
    facts: Option<PathBuf>,
    /// Set a fact; dots dig into it, as in os.family=RedHat
    #[arg(long = "fact", value_name = "NAME=VALUE", value_parser = facts::parse_override)]
    overrides: Vec<(String, String)>,
    /// Certificate extensions, exported resources and query results, in place of the store's
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
}

/// Where all that is known about nodes comes from.
pub struct Fleet {
    pub settings: Arc<Settings>,
    options: NodeOptions,
    outside: Arc<Outside>,
}

pub struct Subject {
    /// Not yet classified.
    node: Node,
    /// The environment that it would ask for.
    asks_for: Str,
    pub origin: Origin,
}

/// A node as a compile gets it.
pub struct Classified {
    pub node: Node,
    pub environment: Str,
}

impl NodeOptions {
    pub fn open(self, settings: Settings) -> Result<Fleet> {
        let stand_in = self.inventory.as_deref().map(StandIn::read).transpose()?.unwrap_or_default();
        let settings = Arc::new(settings);
        let outside = Arc::new(Outside::new(settings.clone(), stand_in));
        Ok(Fleet { settings: outside.fitted(&settings)?, options: self, outside })
    }
}

impl Fleet {
    /// Runs a job on one node, and says on standard error what is known of the node and what is not.
    pub fn work_on<T>(
        &self,
        name: &str,
        job: impl FnOnce(&Arc<Environment>, &Node, Options) -> Result<T>,
    ) -> Result<T> {
        let subject = self.subject(&self.find(name)?)?;
        tracing::info!("facts are from {}", subject.origin);
        let Classified { node, environment } = subject.classified(&self.settings)?;
        let environment = Site::once(self.settings.clone()).environment(&environment)?;
        let outcome = job(&environment, &node, self.options());
        if let Some(warning) = missing_extensions(&[environment], usize::from(!subject.has_certificate())) {
            tracing::warn!("{warning}");
        }
        outcome
    }

    /// The facts that flags give for a node, if they give any.
    pub fn given_facts(&self, name: &str) -> Result<Option<Value>> {
        if self.options.facts.is_none() {
            anyhow::ensure!(self.options.overrides.is_empty(), "`--fact` needs `--facts` when a master is asked");
            return Ok(None);
        }
        let subject = self.subject(&self.find(name)?)?;
        tracing::info!("facts are from {}", subject.origin);
        Ok(Some(subject.node.facts))
    }

    pub fn subject(&self, known: &Known) -> Result<Subject> {
        let name = known.name.as_str();
        let stored = match known.file {
            None => self.outside.stored_facts(name)?,
            Some(_) if self.outside.stand_in.extensions(name).is_some() => None,
            // Only the extensions are wanted, and a compile that needs them is told that they are missing.
            Some(_) => self.outside.stored_facts(name).unwrap_or_default(),
        };
        let (facts, origin) = facts::load(known, stored.as_ref(), &self.settings)?;
        let mut node = Node::local(name, facts::overridden(facts, &self.options.overrides)?);
        let mut asks_for = self.settings.environment.clone();
        if let Some(stored) = stored {
            node.trusted = stored.trusted;
            node.server_facts = self.outside.server_facts().clone();
            if known.file.is_none() && !self.settings.is_flag("environment") {
                asks_for = stored.environment;
            }
        }
        if let Some(extensions) = self.outside.stand_in.extensions(name) {
            node.trusted.authenticated = Authentication::Remote;
            node.trusted.extensions = extensions.clone();
        }
        Ok(Subject { node, asks_for, origin })
    }

    pub fn options<'a>(&self) -> Options<'a> {
        Options { inventory: Some(self.outside.clone() as Arc<dyn Inventory>), ..Options::default() }
    }

    /// Another site's settings, changed as this one's were to suit `--inventory`.
    pub fn fitted(&self, settings: Settings) -> Result<Arc<Settings>> {
        self.outside.fitted(&Arc::new(settings))
    }

    /// Where the facts of all known nodes are.
    fn origin(&self) -> String {
        match &self.options.facts {
            None => "the master's store".into(),
            Some(folder) if folder.is_dir() => format!("the folder {}", folder.display()),
            Some(file) => file.display().to_string(),
        }
    }

    /// Each node whose facts are known, by name.
    fn known(&self) -> Result<Vec<Known>> {
        if let Some(path) = &self.options.facts {
            return facts::known_in(path);
        }
        let store =
            self.outside.store()?.context("there is no store here, so name a folder of facts with `--facts`")?;
        let with_facts = store.nodes()?.into_iter().filter(|node| node.facts.is_some());
        Ok(with_facts.map(|node| Known { name: node.name, file: None }).collect())
    }

    fn find(&self, name: &str) -> Result<Known> {
        match &self.options.facts {
            Some(folder) if folder.is_dir() => {
                let found = self.known()?.into_iter().find(|known| known.name == name);
                found.with_context(|| format!("{} has no {name}.json or {name}.yaml", folder.display()))
            }
            file => Ok(Known { name: name.into(), file: file.clone() }),
        }
    }
}

impl Subject {
    pub fn classified(&self, settings: &Settings) -> Result<Classified> {
        let classification = classify(settings, &self.node.name)?;
        let environment = classification.environment_for(settings, &self.asks_for).into();
        Ok(Classified { node: classification.apply(self.node.clone()), environment })
    }

    pub fn has_certificate(&self) -> bool {
        self.node.trusted.authenticated == Authentication::Remote
    }
}
