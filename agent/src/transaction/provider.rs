//! What the engine asks of a resource. A provider reads and writes; the engine compares, decides noop and reports.

use anyhow::Result;
use kukla_model::catalog::Resource;
use kukla_model::{Map, Str, Value};

use super::{Index, System};

/// One validated resource. A type with state has `read` and `write`; the rest are capabilities that a type opts into.
pub trait Provider {
    /// The state of the resource's properties, in the order in which they are to be written. Changes nothing.
    ///
    /// If `ensure` differs, it alone is written. If it is `absent` and agrees, nothing is.
    fn read(&mut self, _system: &System) -> Result<Vec<Property>> {
        Ok(Vec::new())
    }

    /// Brings one property that `read` gave to its desired value.
    fn write(&mut self, property: &Property, _system: &System) -> Result<()> {
        anyhow::bail!("`{}` cannot be changed", property.name)
    }

    /// Stands in for `read` and `write` where only making the change tells whether one was needed.
    fn converge(&mut self, _step: Step, _system: &System) -> Result<Option<Verdict>> {
        Ok(None)
    }

    /// Whether it has `converge`.
    fn converges(&self) -> bool {
        false
    }

    /// Called once after the writes, if any succeeded.
    fn flush(&mut self, _system: &System) -> Result<()> {
        Ok(())
    }

    /// The provider's name, for the report.
    fn name(&self) -> Option<Str> {
        None
    }

    /// What the resource manages, if that is not simply its title. References find it under this name too.
    fn identity(&self) -> Option<Identity> {
        None
    }

    /// Finds the other resources that this one names, such as its filebucket. An error refuses the catalog.
    fn link(&mut self, _catalog: &Index) -> Result<()> {
        Ok(())
    }

    /// Fails while the provider's tools are missing. The resource then waits, in case another one installs them.
    fn check_tools(&mut self, _system: &System) -> Result<()> {
        Ok(())
    }

    /// Autorequires and the like. Edges to resources that the catalog lacks are dropped.
    fn automatic_edges(&self, _catalog: &Index) -> Vec<AutomaticEdge> {
        Vec::new()
    }

    /// Resources to add to the catalog before the run.
    fn generate(&mut self, _catalog: &Index, _system: &System) -> Result<Generated> {
        Ok(Generated::default())
    }

    /// Resources to add when this one's turn comes. They follow it, and what depends on it waits for them too.
    fn expand(&mut self, _catalog: &Index, _system: &System) -> Result<Vec<Child>> {
        Ok(Vec::new())
    }

    /// What the last `read` or `expand` wants changed in other resources of the catalog, before their turn comes.
    fn take_amendments(&mut self) -> Vec<Amendment> {
        Vec::new()
    }

    /// Which events make the engine call `refresh`.
    fn refreshes(&self) -> Refreshes {
        Refreshes::Never
    }

    fn refresh(&mut self, _system: &System) -> Result<()> {
        Ok(())
    }

    /// The current value of every property, managed or not. For `audit` and `kukla resource`.
    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        Ok(self.read(system)?.into_iter().map(|property| (property.name, property.current)).collect())
    }
}

/// How far [`Provider::converge`] may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Find out whether anything would change.
    Test,
    Set,
}

/// What [`Provider::converge`] did, or in a test would have done.
pub enum Verdict {
    Unchanged,
    Changed(Property),
    Skipped(String),
}

/// Why a resource has no provider.
#[derive(Debug)]
pub enum Refusal {
    /// Puppet would refuse it too. The whole catalog is refused.
    Invalid(anyhow::Error),
    /// It needs something that is not here. That resource fails, and the others go on.
    Unsupported(String),
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<Refusal> for anyhow::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(error) => error,
            Refusal::Unsupported(reason) => Self::msg(reason),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Property {
    pub name: Str,
    pub current: Value,
    /// `Undef` where the manifest does not manage it.
    pub desired: Value,
    /// The type's own verdict, where equality is not the test: `ensure => present` accepts any version.
    pub satisfied: Option<bool>,
    /// What to log after the write, where "changed 'a' to 'b'" would not do.
    pub message: Option<String>,
    /// The event's name, where it is not `NAME_changed`.
    pub event: Option<Str>,
    /// A unified diff, shown if the operator asked for diffs.
    pub diff: Option<String>,
    /// Keeps the values, the message and the diff out of logs and reports.
    pub sensitive: bool,
    /// The write makes a pending refresh needless, as starting a service does.
    pub replaces_refresh: bool,
    /// It differs on every run by its nature, so a change is never drift.
    pub always_differs: bool,
}

impl Property {
    pub fn new(name: &str, current: impl Into<Value>, desired: impl Into<Value>) -> Self {
        Self { name: name.into(), current: current.into(), desired: desired.into(), ..Self::default() }
    }

    pub fn satisfied_if(self, satisfied: bool) -> Self {
        Self { satisfied: Some(satisfied), ..self }
    }

    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    pub fn differs(&self) -> bool {
        !self.desired.is_undef() && !self.satisfied.unwrap_or_else(|| self.current == self.desired)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: Str,
    /// Two resources of a type may share a name if this differs, as packages of two providers do.
    pub qualifier: Str,
}

impl From<&str> for Identity {
    fn from(name: &str) -> Self {
        Self { name: name.into(), qualifier: Str::new() }
    }
}

#[derive(Clone, Debug)]
pub struct AutomaticEdge {
    pub relation: Relation,
    /// The other resource, such as `File[/etc]`.
    pub reference: Str,
}

impl AutomaticEdge {
    pub fn require(type_name: &str, title: &str) -> Self {
        Self { relation: Relation::Require, reference: kukla_model::catalog::reference(type_name, title) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    Require,
    Subscribe,
    Before,
    Notify,
}

#[derive(Default)]
pub struct Generated {
    /// One that the catalog already has is ordered, and otherwise left as it is.
    pub resources: Vec<Resource>,
    /// They come before their maker, not after it.
    pub come_first: bool,
}

/// A new value, in rich JSON, for one parameter of another resource.
#[derive(serde::Deserialize)]
pub struct Amendment {
    pub reference: Str,
    pub name: Str,
    pub value: Value,
}

/// A resource that [`Provider::expand`] adds.
pub enum Child {
    New {
        resource: Box<Resource>,
        /// Without one, the resource is validated like any other.
        provider: Option<Box<dyn Provider>>,
        /// The position of an earlier child that it must follow.
        after: Option<usize>,
    },
    /// A resource of the catalog, by reference.
    Existing(Str),
    /// A resource of the catalog, with new parameters.
    Amended(Box<Resource>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub enum Refreshes {
    Never,
    OnEvents,
    /// Also after a change of its own, as a mount is remounted.
    OnEventsAndOwnChanges,
}
