//! All that one compile of a spec depends on, as `scenario.rb` writes it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use kukla_compiler::node::{Authentication, FactSource, Node, Trusted};
use kukla_model::{Map, Str, Value};
use serde::Deserialize;

/// Values for kukla's settings, by name.
pub type Choices = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct Scenario {
    /// The whole main manifest.
    pub code: String,
    pub settings: Choices,
    /// The file that asks, where it matters what each file's compiles read.
    pub spec: Option<PathBuf>,
    pub facts: Value,
    pub node: Str,
    parameters: Map<Str, Value>,
    extensions: Value,
    external: Value,
    has_server_facts: bool,
}

/// A spec's facts reach the code as they are, where an agent's would lose their nulls.
struct ExactFacts(Value);

impl Scenario {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    pub fn node(&self) -> Node {
        let trusted = Trusted {
            authenticated: Authentication::Remote,
            certname: self.node.clone(),
            extensions: self.extensions.as_hash().cloned().unwrap_or_default(),
            external: Some(self.external.clone()),
        };
        let networking = |fact| self.facts.get("networking")?.get(fact).filter(|_| self.has_server_facts).cloned();
        let server_facts = [("servername", "fqdn"), ("serverip", "ip")].into_iter();
        Node {
            trusted,
            parameters: self.parameters.clone(),
            server_facts: server_facts.filter_map(|(name, fact)| Some((name.into(), networking(fact)?))).collect(),
            ..Node::local(&self.node, self.facts.clone())
        }
    }

    pub fn fact_source(&self) -> Option<Rc<dyn FactSource>> {
        has_null(&self.facts).then(|| Rc::new(ExactFacts(self.facts.clone())) as _)
    }
}

fn has_null(value: &Value) -> bool {
    kukla_agent::transaction::deferred::holds(value, Value::is_undef)
}

impl FactSource for ExactFacts {
    fn with(&self, _: &str) -> &Value {
        &self.0
    }

    fn all(&self) -> &Value {
        &self.0
    }

    fn check(&self) -> kukla_compiler::Result<()> {
        Ok(())
    }
}
