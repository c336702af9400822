//! The nodes that the offline commands work on, known as the master knows them: facts, certificate and classification.

mod batch;
mod facts;
mod master_data;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_compiler::Options;
use kukla_compiler::classify::{Wanted, classify};
use kukla_compiler::inventory::Inventory;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::{Authentication, Node};
use kukla_master::store::StandIn;
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};

pub use batch::{Batch, Warnings};
pub use facts::{KnownNode, Origin, data_files, parse_override};
use master_data::MasterData;
pub use master_data::missing_extensions;

/// What a person gives in place of the master's knowledge.
pub struct Given {
    /// A file of facts, or a folder with one for each node.
    pub facts: Option<PathBuf>,
    /// Single facts, by their dotted names.
    pub overrides: Vec<(String, String)>,
    pub inventory: Option<PathBuf>,
}

/// Where all that is known about nodes comes from.
pub struct Fleet {
    pub settings: Arc<Settings>,
    given: Given,
    master_data: Arc<MasterData>,
}

pub struct NodeInputs {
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

impl Fleet {
    pub fn open(settings: Settings, given: Given) -> Result<Self> {
        let stand_in = given.inventory.as_deref().map(StandIn::read).transpose()?.unwrap_or_default();
        let settings = Arc::new(settings);
        let master_data = Arc::new(MasterData::new(settings.clone(), stand_in));
        Ok(Self { settings: master_data.fitted(&settings)?, given, master_data })
    }

    /// Runs a job on one node, and says on standard error what is known of the node and what is not.
    pub fn work_on<T>(
        &self,
        name: &str,
        job: impl FnOnce(&Arc<Environment>, &Node, Options) -> Result<T>,
    ) -> Result<T> {
        let inputs = self.inputs(&self.find(name)?)?;
        tracing::info!("facts are from {}", inputs.origin);
        let Classified { node, environment } = inputs.classified(&self.settings)?;
        let environment = Site::once(self.settings.clone()).environment(&environment)?;
        tracing::info!("{}", environment.describe_dialect());
        let outcome = job(&environment, &node, self.options());
        if let Some(warning) = missing_extensions(&[environment], usize::from(!inputs.has_certificate())) {
            tracing::warn!("{warning}");
        }
        outcome
    }

    /// The facts that flags give for a node, if they give any.
    pub fn given_facts(&self, name: &str) -> Result<Option<Value>> {
        if self.given.facts.is_none() {
            anyhow::ensure!(self.given.overrides.is_empty(), "`--fact` needs `--facts` when a master is asked");
            return Ok(None);
        }
        let inputs = self.inputs(&self.find(name)?)?;
        tracing::info!("facts are from {}", inputs.origin);
        Ok(Some(inputs.node.facts))
    }

    pub fn inputs(&self, known: &KnownNode) -> Result<NodeInputs> {
        let name = known.name.as_str();
        let stored = match known.file {
            None => self.master_data.stored_facts(name)?,
            Some(_) if self.master_data.stand_in.extensions(name).is_some() => None,
            // Only the extensions are wanted, and a compile that needs them is told that they are missing.
            Some(_) => self.master_data.stored_facts(name).unwrap_or_default(),
        };
        let (facts, origin) = facts::load(known, stored.as_ref(), &self.settings)?;
        let mut node = Node::local(name, facts::overridden(facts, &self.given.overrides)?);
        let mut asks_for = self.settings.environment.clone();
        if let Some(stored) = stored {
            node.trusted = stored.trusted;
            node.server_facts = self.master_data.server_facts().clone();
            if known.file.is_none() && !self.settings.is_flag("environment") {
                asks_for = stored.environment;
            }
        }
        if let Some(extensions) = self.master_data.stand_in.extensions(name) {
            node.trusted.authenticated = Authentication::Remote;
            node.trusted.extensions = extensions.clone();
        }
        Ok(NodeInputs { node, asks_for, origin })
    }

    pub fn options<'a>(&self) -> Options<'a> {
        Options { inventory: Some(self.master_data.clone() as Arc<dyn Inventory>), ..Options::default() }
    }

    /// The settings as they would be with more flags, which may lead to another `puppet.conf`.
    pub fn settings_with(&self, flags: &[(&str, String)]) -> Result<Arc<Settings>> {
        let mut settings = Settings::clone(&self.master_data.settings);
        for (name, value) in flags {
            settings = settings.with(name, value)?.reloaded()?;
        }
        for warning in settings.warnings().iter().filter(|it| !self.settings.warnings().contains(it)) {
            tracing::warn!("{warning}");
        }
        self.master_data.fitted(&Arc::new(settings))
    }

    /// Where the facts of all known nodes are.
    fn origin(&self) -> String {
        match &self.given.facts {
            None => "the master's store".into(),
            Some(folder) if folder.is_dir() => format!("the folder {}", folder.display()),
            Some(file) => file.display().to_string(),
        }
    }

    /// Each node whose facts are known, by name.
    fn known(&self) -> Result<Vec<KnownNode>> {
        if let Some(path) = &self.given.facts {
            return facts::known_in(path);
        }
        let store =
            self.master_data.store()?.context("there is no store here, so name a folder of facts with `--facts`")?;
        let with_facts = store.nodes()?.into_iter().filter(|node| node.facts.is_some());
        Ok(with_facts.map(|node| KnownNode { name: node.name, file: None }).collect())
    }

    fn find(&self, name: &str) -> Result<KnownNode> {
        match &self.given.facts {
            Some(folder) if folder.is_dir() => {
                let found = self.known()?.into_iter().find(|known| known.name == name);
                found.with_context(|| format!("{} has no {name}.json or {name}.yaml", folder.display()))
            }
            file => Ok(KnownNode { name: name.into(), file: file.clone() }),
        }
    }
}

impl NodeInputs {
    pub fn classified(&self, settings: &Settings) -> Result<Classified> {
        let asked = &self.asks_for;
        let wanted = if settings.is_flag("environment") { Wanted::Required(asked) } else { Wanted::Preferred(asked) };
        let classification = classify(settings, &self.node.name, wanted)?;
        let environment = classification.environment.clone();
        Ok(Classified { node: classification.apply(self.node.clone()), environment })
    }

    pub fn has_certificate(&self) -> bool {
        self.node.trusted.authenticated == Authentication::Remote
    }
}
