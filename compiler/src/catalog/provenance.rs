//! Why a resource is in the catalog, and where its values came from.

use std::sync::Arc;

use kukla_model::catalog::Resource;
use kukla_model::{Str, Value};

use super::{Builder, Parameter};
use crate::Result;
use crate::source::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Declaration,
    Title,
    ResourceDefault,
    ParameterDefault,
    Override,
    Collector,
    Arrow,
    Require,
    /// A metaparameter or a stage that its container hands down.
    Container,
    Classifier,
    Export,
    /// A class parameter that was looked up.
    Lookup,
    /// One place in Hiera's data that had the key.
    Data,
    Assignment,
    Fact,
}

#[derive(Debug)]
pub struct Cause {
    pub origin: Origin,
    /// What got the value: `$port`, `Class[Web] port`, a Hiera key or a fact.
    pub subject: Str,
    pub location: Option<Location>,
    pub inputs: Inputs,
}

pub type Inputs = Vec<Arc<Cause>>;

#[derive(Debug)]
pub struct Explanation {
    pub resource: Resource,
    /// A virtual resource that nothing realized is not in the catalog.
    pub is_virtual: bool,
    /// From the node, or the top scope, down to the resource.
    pub declarations: Vec<(Str, Option<Location>)>,
    /// The collectors and `realize` calls that found it.
    pub collectors: Vec<Location>,
    /// One for each of the resource's parameters, in their order.
    pub causes: Vec<Arc<Cause>>,
    /// The other resources, whose secrets may have been copied into this one.
    pub others: Vec<Resource>,
}

impl Builder {
    pub fn start_explaining(&mut self) {
        self.inputs = Some(Default::default());
    }

    /// Records what a parameter's value is made of, or that an arrow adds to it.
    #[inline]
    pub fn note_inputs(&mut self, identity: u32, inputs: impl FnOnce(&Self) -> Inputs) {
        if self.inputs.is_some() {
            let inputs = inputs(self);
            self.inputs.get_or_insert_default().entry(identity).or_default().extend(inputs);
        }
    }

    pub fn parameter_cause(&self, subject: Str, parameter: &Parameter) -> Arc<Cause> {
        let inputs = self.inputs.as_ref().and_then(|inputs| inputs.get(&parameter.identity));
        cause(parameter.origin, subject, self.locate(parameter.place), inputs.cloned().unwrap_or_default())
    }

    /// Explains a resource of the finished catalog, named as in `File[/etc/motd]`.
    pub fn explanation(&self, reference: &str) -> Result<Explanation> {
        let reference = Value::from(unquoted(reference));
        let id = self.find_referenced(&reference)?.ok_or_else(|| self.not_declared(&reference, "was asked about"))?;
        let mut declarations: Vec<_> =
            self.declarers(id).map(|id| (self.name_of(id), self.resources[id].location.clone())).collect();
        declarations.reverse();
        let published = |id| self.published(id, self.resources[id].parameters.clone());
        let (resource, given) = (published(id)?, &self.resources[id].parameters);
        let causes = resource.parameters.keys().map(|name| match given.get(name).or_else(|| given.get("name")) {
            Some(parameter) => self.parameter_cause(name.clone(), parameter),
            None => cause(Origin::Title, name.clone(), None, Inputs::new()),
        });
        Ok(Explanation {
            causes: causes.collect(),
            resource,
            is_virtual: self.resources[id].is_virtual,
            declarations,
            collectors: self.collectors_of(id),
            others: self
                .resources
                .ids()
                .filter(|&other| other != id)
                .filter_map(|other| published(other).ok())
                .collect(),
        })
    }
}

pub fn cause(origin: Origin, subject: Str, location: Option<Location>, inputs: Inputs) -> Arc<Cause> {
    Arc::new(Cause { origin, subject, location, inputs })
}

/// People write `File['/a']` as in a manifest, as well as `File[/a]` as in a log.
fn unquoted(reference: &str) -> Str {
    let Some((type_name, title)) = kukla_model::catalog::split_reference(reference) else { return reference.into() };
    let bare = ['\'', '"'].into_iter().find_map(|quote| title.strip_prefix(quote)?.strip_suffix(quote));
    kukla_model::catalog::reference(type_name, bare.unwrap_or(title))
}
