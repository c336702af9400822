//! What a compile knows about its node.

use kukla_model::{Hash, Map, Str, Value};

use crate::Result;

/// Facts that are gathered only when code reads them, or whose reading is noted. It takes the place of
/// [`Node::facts`] for all but the host's names.
pub trait FactSource {
    /// A hash that is right about this fact, and may be wrong about any other.
    fn with(&self, name: &str) -> &Value;

    fn all(&self) -> &Value;

    /// Fails once a fact was asked for that cannot be had. The compile then ends.
    fn check(&self) -> Result<()>;
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: Str,
    /// A hash.
    pub facts: Value,
    pub trusted: Trusted,
    /// The classes that a classifier gave the node, each with its parameters.
    pub classes: Map<Str, Map<Str, Value>>,
    /// The top-scope variables that a classifier gave the node.
    pub parameters: Map<Str, Value>,
    /// `servername`, `serverip` and `serverip6`, where a master compiles. The compiler adds `serverversion`.
    pub server_facts: Map<Str, Value>,
}

impl Node {
    /// A node that showed no certificate, and is taken at its word.
    pub fn local(name: &str, facts: Value) -> Self {
        let trusted = Trusted { certname: name.into(), ..Trusted::default() };
        Self { name: name.into(), facts, trusted, ..Self::default() }
    }
}

/// The source of `$trusted`.
#[derive(Clone, Debug, Default)]
pub struct Trusted {
    pub authenticated: Authentication,
    pub certname: Str,
    /// By short name where the OID has one.
    pub extensions: Hash,
    /// The answer of `trusted_external_command`, once that has been run.
    pub external: Option<Value>,
}

impl Trusted {
    /// The hash that code sees.
    pub fn to_value(&self) -> Value {
        let (hostname, domain) = match self.certname.split_once('.') {
            Some((hostname, domain)) => (hostname, Some(domain)),
            None => (self.certname.as_str(), None),
        };
        let authenticated = if self.authenticated == Authentication::Remote { "remote" } else { "local" };
        Value::hash_of([
            ("authenticated", Value::from(authenticated)),
            ("certname", self.certname.clone().into()),
            ("extensions", self.extensions.clone().into()),
            ("hostname", hostname.into()),
            ("domain", domain.into()),
            ("external", self.external.clone().filter(Value::is_truthy).unwrap_or_else(|| Hash::default().into())),
        ])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Authentication {
    #[default]
    Local,
    Remote,
}
