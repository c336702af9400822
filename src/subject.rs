//! The node that an offline command works on: its facts, its classification and its environment.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kukla_agent::plugins::Plugins;
use kukla_compiler::classify::classify;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_model::facts::Facts;
use kukla_model::settings::Settings;

#[derive(clap::Args)]
pub struct NodeOptions {
    /// The node's facts as JSON or YAML, bare or as `{name, values}`; by default, this machine's
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
}

pub struct Subject {
    pub environment: Arc<Environment>,
    pub node: Node,
}

impl NodeOptions {
    pub fn subject(&self, name: &str, settings: Settings) -> Result<Subject> {
        let facts = match &self.facts {
            Some(path) => Facts::read(path)?.values,
            None => kukla_agent::facts::gather(&settings, &Plugins::synced(&settings))?,
        };
        let classification = classify(&settings, name)?;
        let environment =
            Site::once(Arc::new(settings.clone())).environment(classification.environment_for(&settings))?;
        Ok(Subject { environment, node: classification.apply(Node::local(name, facts)) })
    }
}
