//! A resource while its catalog is being built, and setting its parameters.

use std::sync::Arc;

use kukla_model::schema::TitleValues;
use kukla_model::{Str, Value};

use super::{Builder, Origin, OwnerId, Place, ScopeId, TypeId, tags};
use crate::arena::Id;
use crate::name_map::NameMap;
use crate::resolve::Body;
use crate::source::Location;
use crate::values::as_attribute;
use crate::{Error, Result};

pub type ResourceId = Id<Resource>;
pub type Parameters = NameMap<Parameter>;

pub struct Resource {
    pub type_id: TypeId,
    pub title: Str,
    /// The title as it was given, where that was not text.
    pub(super) raw_title: Option<Box<Value>>,
    /// What the title says, where that is more than the name variable and is known already.
    pub(super) title_values: Option<Box<TitleValues>>,
    pub parameters: Parameters,
    pub(super) tags: tags::Tags,
    pub(super) inherited_tags: Option<tags::Inherited>,
    pub(super) location: Option<Location>,
    /// Where it was declared.
    pub(super) scope: ScopeId,
    pub(super) owner: OwnerId,
    pub(super) is_virtual: bool,
    pub(super) is_exported: bool,
    /// A class that no `class { }` declared. A catalog gives no place for it.
    pub(super) is_included: bool,
    pub(super) progress: Progress,
    /// What it runs, if it is a class or a defined resource.
    pub(super) body: Option<Arc<Body>>,
    /// The node that exported it, if it came from another.
    pub(super) exporter: Option<Box<Str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Declared,
    Evaluated,
    /// Evaluated, and overridden afterwards, so its parameters must be checked again.
    Amended,
}

#[derive(Clone)]
pub struct Parameter {
    pub value: Value,
    pub(super) owner: OwnerId,
    pub place: Option<Place>,
    pub(super) origin: Origin,
    /// `+>`
    pub appends: bool,
    /// Shared by the copies of one evaluated attribute. In Puppet they are one array, to which arrows add.
    pub identity: u32,
}

impl Resource {
    pub(super) fn new(type_id: TypeId, title: Str, scope: ScopeId, owner: OwnerId) -> Self {
        Self {
            type_id,
            title,
            raw_title: None,
            title_values: None,
            parameters: Parameters::default(),
            tags: tags::Tags::default(),
            inherited_tags: None,
            location: None,
            scope,
            owner,
            is_virtual: false,
            is_exported: false,
            is_included: false,
            progress: Progress::Declared,
            body: None,
            exporter: None,
        }
    }

    pub fn title_value(&self) -> Value {
        self.raw_title.as_deref().cloned().unwrap_or_else(|| self.title.clone().into())
    }

    /// A parameter's value, unless it is unset or `undef`.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.parameters.get(name).map(|parameter| &parameter.value).filter(|value| !value.is_undef())
    }
}

impl Builder {
    /// An attribute that the code of a scope gives.
    #[inline]
    pub fn attribute(
        &mut self,
        scope: ScopeId,
        value: Value,
        origin: Origin,
        place: Option<Place>,
    ) -> Result<Parameter> {
        Ok(self.parameter(self.attribute_value(value)?, self.scopes[scope].owner, origin, place))
    }

    /// A value that code gives, as an attribute or a parameter holds it.
    #[inline]
    pub fn attribute_value(&self, value: Value) -> Result<Value> {
        as_attribute(if self.rules.attributes_share_values { value } else { value.into_unshared() })
    }

    #[inline]
    pub(super) fn parameter(
        &mut self,
        value: Value,
        owner: OwnerId,
        origin: Origin,
        place: Option<Place>,
    ) -> Parameter {
        self.identities += 1;
        Parameter { value, owner, origin, place, appends: false, identity: self.identities }
    }

    /// A parameter's value, if the dialect counts it as set.
    #[inline]
    pub(super) fn held(&self, id: ResourceId, name: &str) -> Option<&Value> {
        let value = &self.resources[id].parameters.get(name)?.value;
        self.counts(value).then_some(value)
    }

    #[inline]
    pub(super) fn counts(&self, value: &Value) -> bool {
        !value.is_undef() || self.rules.undef_is_a_value
    }

    /// Sets a parameter with the rank of the resource's own declaration, and returns its identity.
    #[inline]
    pub fn set_value(
        &mut self,
        id: ResourceId,
        name: &Str,
        value: Value,
        origin: Origin,
        place: Option<Place>,
    ) -> Result<u32> {
        let parameter = self.parameter(value, self.resources[id].owner, origin, place);
        self.set_parameter(id, name, parameter).map(|()| self.identities)
    }

    #[inline]
    pub(super) fn set_parameter(&mut self, id: ResourceId, name: &Str, parameter: Parameter) -> Result<()> {
        if name == "tag" {
            self.tag(id, &parameter.value)?;
        }
        self.note_change(id, name);
        self.resources[id].parameters.insert(name.clone(), parameter);
        Ok(())
    }

    /// `File[/etc/motd]`
    pub fn name_of(&self, id: ResourceId) -> Str {
        let resource = &self.resources[id];
        kukla_model::catalog::reference(&self.types[resource.type_id].name, &resource.title)
    }

    /// A resource, the container whose code declared it, that one's declarer, and so on up to `Class[main]`.
    pub(super) fn declarers(&self, id: ResourceId) -> impl Iterator<Item = ResourceId> {
        let declarer =
            |&id: &ResourceId| Some(self.scopes[self.resources[id].scope].resource).filter(|&outer| outer != id);
        std::iter::successors(Some(id), declarer)
    }

    /// Adds the chain of declarations that led to a failure. It is built where the failure first passes, since a
    /// defined resource runs long after its declarers have returned.
    pub(super) fn with_ancestry(&self, id: ResourceId, error: Error) -> Error {
        let mut error = error.maybe_at(self.resources[id].location.as_ref());
        if std::mem::replace(&mut error.has_ancestry, true) {
            return error;
        }
        for declarer in self.declarers(id) {
            if let Some(location) = &self.resources[declarer].location {
                error = error.through(|| format!("in {}, declared at {location}", self.name_of(declarer)));
            }
        }
        error
    }

    /// The value of every attribute, default and waiting override.
    pub fn values_mut(&mut self) -> Vec<&mut Value> {
        let mut tables: Vec<_> = self.resources.iter_mut().map(|resource| &mut resource.parameters).collect();
        tables.extend(self.scopes.iter_mut().flat_map(|scope| scope.defaults.values_mut()));
        tables.extend(self.early_overrides.values_mut().flatten().map(|change| &mut change.parameters));
        tables.extend(self.collectors.iter_mut().filter_map(|it| Some(&mut it.change.as_mut()?.parameters)));
        tables.into_iter().flat_map(NameMap::values_mut).map(|parameter| &mut parameter.value).collect()
    }
}
