//! The nodes that the offline commands work on, known as the master knows them: facts, certificate and classification.

mod batch;
pub(crate) mod checkout;
mod export;
mod extensions;
mod facts;
mod master_data;
mod page;
mod place;
mod source;
mod subject;
mod systems;
mod trial;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use kukla_agent::plugins::Plugins;
use kukla_compiler::Options;
use kukla_compiler::classify::{Classification, Wanted, classify};
use kukla_compiler::inventory::Inventory;
use kukla_compiler::node::{Authentication, Node, Trusted};
use kukla_master::remote::Connection;
use kukla_master::store::{Assignment, PuppetServer, StandIn, trusted_from};
use kukla_model::facts::Facts;
use kukla_model::settings::Settings;
use kukla_model::{Hash, Str, Value};

pub use batch::{Batch, Warnings};
pub use extensions::missing_extensions;
pub use facts::{KnownNode, Origin, data_files, parse_override};
use master_data::MasterData;
pub use place::code_here;
pub(crate) use place::{Place, require_site, working_folder};
use source::{Need, RunningMaster, Source};
pub use subject::{Subject, lacks_key};
pub use trial::Aim;
use trial::Trial;

/// What a person gives in place of the master's knowledge.
#[derive(Default)]
pub struct Given {
    /// A file of facts, a folder with one for each node, or an export.
    pub facts: Option<PathBuf>,
    /// Single facts, by their dotted names.
    pub overrides: Vec<(String, String)>,
    pub inventory: Option<PathBuf>,
    pub source: Asked,
}

/// Who is asked for what no file gives.
#[derive(Default)]
pub enum Asked {
    /// Its store, or else its Puppet Server.
    #[default]
    ThisMachine,
    Master {
        address: String,
        credential: Option<PathBuf>,
    },
    /// That of this machine's `puppetdb.conf`, even where there is a store.
    PuppetDb,
}

/// Where all that is known about nodes comes from.
pub struct Fleet {
    pub settings: Arc<Settings>,
    given: Given,
    trial: Trial,
    master_data: Arc<MasterData>,
}

pub struct NodeInputs {
    /// Not yet classified.
    node: Node,
    /// The environment that it would ask for.
    asks_for: Str,
    /// Where a master has classified it.
    assignment: Option<Assignment>,
    pub origin: Origin,
}

/// A node as a compile gets it.
pub struct Classified {
    pub node: Node,
    pub environment: Str,
}

impl Fleet {
    pub fn open(settings: Settings, mut given: Given) -> Result<Self> {
        if let Some([facts, inventory]) = given.facts.as_deref().and_then(export::parts_of) {
            given.facts = Some(facts);
            given.inventory.get_or_insert(inventory);
        }
        let stand_in = given.inventory.as_deref().map(StandIn::read).transpose()?.unwrap_or_default();
        let settings = Arc::new(settings);
        let master_data = MasterData::new(settings.clone(), stand_in);
        let master_data = match &given.source {
            Asked::ThisMachine => master_data,
            Asked::Master { address, credential } => {
                let connection = Connection::open(&settings, address, credential.as_deref())?;
                master_data.with_master(RunningMaster::new(connection)?)
            }
            Asked::PuppetDb => master_data.with_source(Arc::new(puppetdb(&settings)?)),
        };
        Ok(Self {
            settings: master_data.fitted(&settings)?,
            given,
            trial: Trial::default(),
            master_data: Arc::new(master_data),
        })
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
        let (name, stand_in) = (known.name.as_str(), &self.master_data.stand_in);
        let record = match known.file {
            None => self.master_data.record(known, Need::Everything)?,
            Some(_) if self.master_data.has_chosen_source() => self.master_data.record(known, Need::AllButFacts)?,
            // Where the store cannot be read, a compile that needs the extensions is told that they are missing.
            Some(_) => self.master_data.record(known, Need::AllButFacts).unwrap_or_default(),
        };
        let sent = record.facts.filter(|_| known.file.is_none());
        let (facts, origin) = match (&known.file, &sent) {
            (Some(path), _) => (Facts::read(path)?.values, Origin::File(path.clone())),
            (None, Some(sent)) => {
                (sent.values.clone(), Origin::Sent { to: self.origin(), time: format!("{:.0}", sent.time) })
            }
            _ if self.master_data.has_chosen_source() => bail!("{} has no facts of {name}", self.origin()),
            _ => (kukla_agent::facts::gather(&self.settings, &Plugins::synced(&self.settings))?, Origin::Machine),
        };
        let mut node = self.node(name, facts::overridden(self.as_sent(name, facts), &self.given.overrides)?);
        let asks_for = match sent {
            Some(sent) if !self.settings.is_flag("environment") => sent.environment,
            _ => self.settings.environment.clone(),
        };
        // Puppet Server and PuppetDB keep `$trusted` among the facts. What a node sent to our store is only its word.
        let saved = node.facts.get("trusted").filter(|it| known.file.is_some() && it.get("extensions").is_some());
        match (stand_in.extensions.get(name).cloned().or(record.extensions), saved) {
            (Some(extensions), _) => node.trusted = certified(name, extensions),
            (None, Some(saved)) => node.trusted = Trusted { certname: name.into(), ..trusted_from(name, saved) },
            (None, None) => {}
        }
        let assignment = stand_in.nodes.get(name).cloned().or(record.assignment);
        if let Some(assignment) = assignment.as_ref().filter(|_| !self.settings.is_flag("trusted_external_command")) {
            node.trusted.external = Some(assignment.external.clone().unwrap_or_default());
        }
        Ok(NodeInputs { node, asks_for, assignment, origin })
    }

    /// A machine that has told its facts itself, with all else that the master would know of it.
    pub fn machine(&self, name: &str, facts: Value) -> Result<Node> {
        let node = self.node(name, facts);
        let extensions = self.master_data.record(&KnownNode::new(name.into(), None), Need::AllButFacts)?.extensions;
        Ok(Node { trusted: extensions.map_or(node.trusted, |it| certified(name, it)), ..node })
    }

    /// Why results may differ from the master's, or may not hold for its whole fleet.
    pub fn caveats(&self) -> Vec<String> {
        let source = self.master_data.source().ok().flatten().filter(|_| self.given.facts.is_none());
        [self.master_data.caveats(), source.map(Source::caveats).unwrap_or_default()].concat()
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
        self.master_data.fitted(&settings)
    }

    /// Where the facts of all known nodes are.
    fn origin(&self) -> String {
        match &self.given.facts {
            None if !self.trial.systems.is_empty() => "FacterDB".into(),
            None => self.master_data.source().ok().flatten().map(Source::name).unwrap_or_default(),
            Some(folder) if folder.is_dir() => format!("the folder {}", folder.display()),
            Some(file) => file.display().to_string(),
        }
    }

    /// Each node whose facts are known, by name.
    fn known(&self) -> Result<Vec<KnownNode>> {
        if !self.trial.systems.is_empty() {
            let systems = self.trial.systems.iter().cloned();
            return Ok(systems.map(|(name, file)| KnownNode::new(name, Some(file))).collect());
        }
        if let Some(path) = &self.given.facts {
            return facts::known_in(path);
        }
        let none = "there is no store here, so name a master with `--master`, or a folder of facts with `--facts`";
        let names = self.master_data.source()?.context(none)?.nodes()?;
        Ok(names.into_iter().map(|name| KnownNode::new(name, None)).collect())
    }

    fn find(&self, name: &str) -> Result<KnownNode> {
        let system = self.trial.systems.first().map(|(_, file)| file.clone());
        match &system.or_else(|| self.given.facts.clone()) {
            Some(folder) if folder.is_dir() => {
                let found = self.known()?.into_iter().find(|known| known.name == name);
                found.with_context(|| format!("{} has no {name}.json or {name}.yaml", folder.display()))
            }
            file => Ok(KnownNode::new(name.into(), file.clone())),
        }
    }
}

impl NodeInputs {
    pub fn classified(&self, settings: &Settings) -> Result<Classified> {
        let classification = self.classify(settings)?;
        let environment = classification.environment.clone();
        Ok(Classified { node: classification.apply(self.node.clone()), environment })
    }

    /// The master's answer stands, unless a flag names a classifier.
    fn classify(&self, settings: &Settings) -> Result<Classification> {
        let (asked, is_required) = (&self.asks_for, settings.is_flag("environment"));
        let Some(assignment) = self.assignment.clone().filter(|_| !settings.is_flag("external_nodes")) else {
            let wanted = if is_required { Wanted::Required(asked) } else { Wanted::Preferred(asked) };
            return Ok(classify(settings, &self.node.name, wanted)?);
        };
        let Assignment { environment, classes, parameters, error, .. } = assignment;
        let environment = environment.filter(|_| !is_required).unwrap_or_else(|| asked.clone());
        error.map_or(Ok(Classification { environment, classes, parameters }), |error| Err(anyhow!(error)))
    }

    pub fn has_certificate(&self) -> bool {
        self.node.trusted.authenticated == Authentication::Remote
    }
}

fn certified(name: &str, extensions: Hash) -> Trusted {
    Trusted { authenticated: Authentication::Remote, certname: name.into(), extensions, external: None }
}

pub(crate) fn puppetdb(settings: &Arc<Settings>) -> Result<PuppetServer> {
    let none = || format!("{} has no puppetdb.conf; run this on the Puppet Server", settings.confdir.display());
    PuppetServer::find(settings)?.filter(PuppetServer::has_puppetdb).with_context(none)
}
