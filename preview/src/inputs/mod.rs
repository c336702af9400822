//! The nodes that the offline commands work on, known as the master knows them: facts, certificate and classification.

mod batch;
mod checkout;
mod facts;
mod master_data;
mod place;
mod subject;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_compiler::Options;
use kukla_compiler::classify::{Wanted, classify};
use kukla_compiler::inventory::Inventory;
use kukla_compiler::node::{Authentication, Node, Trusted};
use kukla_master::store::{StandIn, trusted_from};
use kukla_model::settings::Settings;
use kukla_model::{Str, Value};

pub use batch::{Batch, Warnings};
pub use facts::{KnownNode, Origin, data_files, parse_override};
use master_data::MasterData;
pub use master_data::missing_extensions;
pub(crate) use place::{Place, require_site, working_folder};
pub use subject::{Subject, lacks_key};

/// What a person gives in place of the master's knowledge.
#[derive(Default)]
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
        let stored = if known.file.is_none() { self.master_data.stored_facts(name)? } else { None };
        let (facts, origin) = facts::load(known, stored.as_ref(), &self.settings)?;
        let mut node = self.node(name, facts::overridden(facts, &self.given.overrides)?);
        let asks_for = match stored {
            Some(stored) if !self.settings.is_flag("environment") => stored.environment,
            _ => self.settings.environment.clone(),
        };
        // Puppet Server and PuppetDB keep `$trusted` among the facts. What a node sent to our store is only its word.
        let saved = node.facts.get("trusted").filter(|it| known.file.is_some() && it.get("extensions").is_some());
        let saved = saved.map(|it| Trusted { certname: name.into(), ..trusted_from(name, it) });
        if let Some(extensions) = self.master_data.stand_in.extensions(name) {
            node.trusted.authenticated = Authentication::Remote;
            node.trusted.extensions = extensions.clone();
        } else if let Some(trusted) = self.master_data.trusted(name).unwrap_or_default().or(saved) {
            // Where the store cannot be read, a compile that needs the extensions is told that they are missing.
            node.trusted = trusted;
        }
        Ok(NodeInputs { node, asks_for, origin })
    }

    /// A machine that has told its facts itself, with all else that the master would know of it.
    pub fn machine(&self, name: &str, facts: Value) -> Result<Node> {
        let node = self.node(name, facts);
        Ok(Node { trusted: self.master_data.trusted(name)?.unwrap_or(node.trusted), ..node })
    }

    fn node(&self, name: &str, facts: Value) -> Node {
        Node { server_facts: self.master_data.server_facts().clone(), ..Node::local(name, facts) }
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
