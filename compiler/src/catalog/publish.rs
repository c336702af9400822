//! From the builder's tables to a [`Catalog`], or straight to its JSON.

use std::cell::Cell;

use kukla_model::catalog::{self, Catalog, Edge, Kind, ResourceView, Stream};
use kukla_model::names::has_capitals;
use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};

use super::types::{CLASS, Definition, NODE};
use super::{Builder, MAIN_CLASS, MAIN_STAGE, Parameter, Parameters, RELATIONSHIPS, Resource, ResourceId};
use crate::profile::Profile;
use crate::source::Location;
use crate::values::{as_data, with_binaries};
use crate::{Error, Result};

#[derive(Debug)]
pub struct Compiled {
    pub catalog: Catalog,
    /// What the node exports, whether or not it also collects it.
    pub exports: Vec<catalog::Resource>,
    pub profile: Option<Profile>,
}

/// A catalog as it is sent, with what a store needs to know about it.
#[derive(Debug)]
pub struct Serialized {
    pub node: Str,
    pub environment: Str,
    pub json: Vec<u8>,
    pub resource_count: usize,
    /// What the node exports, whether or not it also collects it.
    pub exports: Vec<catalog::Resource>,
}

/// A resource's parameters as its catalog has them.
struct Published {
    values: Vec<(Str, Value)>,
    sensitive: Vec<Str>,
}

impl Compiled {
    pub fn serialized(&self) -> Result<Serialized> {
        let Catalog { name, environment, resources, .. } = &self.catalog;
        Ok(Serialized {
            node: name.clone(),
            environment: environment.clone(),
            json: self.catalog.to_json().map_err(unwritable)?,
            resource_count: resources.len(),
            exports: self.exports.clone(),
        })
    }
}

impl Resource {
    fn published_location(&self) -> Option<&Location> {
        self.location.as_ref().filter(|_| !self.is_included)
    }
}

impl Builder {
    pub fn take_catalog(&mut self) -> Result<Compiled> {
        let exports = self.exports()?;
        let mut resources = Vec::with_capacity(self.resources.len());
        for (id, given) in self.take_parameters() {
            resources.push(self.published(id, given)?);
        }
        let edges = self
            .edges(&self.names())
            .map(|edge| Edge { source: edge.source.clone(), target: edge.target.clone() })
            .collect();
        Ok(Compiled { catalog: Catalog { resources, edges, ..self.empty_catalog()? }, exports, profile: None })
    }

    /// Like [`Self::take_catalog`] and then [`Compiled::serialized`], but each resource is written as it is made.
    pub fn take_json(&mut self) -> Result<Serialized> {
        let (exports, head, names) = (self.exports()?, self.empty_catalog()?, self.names());
        let given = self.take_parameters();
        let resource_count = given.len();
        let failure = Cell::new(None);
        let views = given.into_iter().map_while(|(id, given)| {
            let published = self.publish(id, given).map_err(|error| failure.set(Some(error))).ok()?;
            Some(self.view(id, published))
        });
        let json = head.view(Stream::new(views), Stream::new(self.edges(&names))).to_json(resource_count);
        match failure.take() {
            Some(error) => Err(error),
            None => Ok(Serialized {
                json: json.map_err(unwritable)?,
                node: head.name,
                environment: head.environment,
                resource_count,
                exports,
            }),
        }
    }

    /// An edge to each class from the class or node that first declared it.
    pub fn class_declarations(&self) -> Vec<Edge> {
        let is_class = |id: &ResourceId| [CLASS, NODE].contains(&self.resources[*id].type_id);
        let declaration = |id| {
            let declarer = self.declarers(id).skip(1).find(is_class)?;
            Some(Edge { source: self.name_of(declarer), target: self.name_of(id) })
        };
        self.resources.ids().filter(is_class).filter_map(declaration).collect()
    }

    pub(super) fn published(&self, id: ResourceId, given: Parameters) -> Result<catalog::Resource> {
        Ok(self.view(id, self.publish(id, given)?).into())
    }

    /// All but the resources and the edges.
    fn empty_catalog(&self) -> Result<Catalog> {
        Ok(Catalog {
            tags: self.catalog_tags().collect(),
            name: self.node_name.clone(),
            version: self.environment.catalog_version()?,
            code_id: self.environment.deployed().map(|deployed| deployed.version.clone()),
            catalog_uuid: Some(uuid::Uuid::new_v4().to_string().into()),
            catalog_format: catalog::FORMAT,
            compatibility: (self.environment.dialect() == Dialect::Three).then_some(3),
            holds_secrets: self.holds_secrets,
            environment: self.environment.name().into(),
            classes: self.class_names.iter().cloned().collect(),
            ..Catalog::default()
        })
    }

    fn exports(&self) -> Result<Vec<catalog::Resource>> {
        let exported = self.resources.ids().filter(|&id| self.resources[id].is_exported);
        exported.map(|id| self.published(id, self.resources[id].parameters.clone())).collect()
    }

    /// Of each resource that is in the catalog.
    fn take_parameters(&mut self) -> Vec<(ResourceId, Parameters)> {
        let real = self.resources.ids().zip(self.resources.iter_mut()).filter(|(_, resource)| !resource.is_virtual);
        real.map(|(id, resource)| (id, std::mem::take(&mut resource.parameters))).collect()
    }

    /// A virtual resource has none.
    fn names(&self) -> Vec<Option<Str>> {
        self.resources.ids().map(|id| (!self.resources[id].is_virtual).then(|| self.name_of(id))).collect()
    }

    fn edges<'a>(&'a self, names: &'a [Option<Str>]) -> impl Iterator<Item = Edge<&'a Str>> {
        let name = |id: ResourceId| names.get(id.index())?.as_ref();
        self.edges
            .iter()
            .filter_map(move |&(source, target)| Some(Edge { source: name(source)?, target: name(target)? }))
    }

    fn view(
        &self,
        id: ResourceId,
        published: Published,
    ) -> ResourceView<'_, impl Iterator<Item = &Str>, Vec<(Str, Value)>> {
        let resource = &self.resources[id];
        let table = &self.types[resource.type_id];
        let location = resource.published_location();
        ResourceView {
            type_name: &table.name,
            title: &resource.title,
            tags: Stream::new(self.tags_of(id).filter_map(|tag| self.tags.text(tag))),
            file: location.map(|location| &location.source.path),
            line: location.map(Location::line),
            exported: resource.is_exported,
            kind: match table.definition {
                Definition::Container if resource.type_id == CLASS && location.is_some() => Kind::Class,
                Definition::Container | Definition::Unknown => Kind::Unknown,
                Definition::Defined(_) => Kind::DefinedType,
                Definition::Builtin(_) | Definition::Custom(_) => Kind::CompilableType,
            },
            parameters: Some(published.values).filter(|values| !values.is_empty()).map(Stream::new),
            sensitive_parameters: published.sensitive,
        }
    }

    fn publish(&self, id: ResourceId, given: Parameters) -> Result<Published> {
        self.final_parameters(id, given).map_err(|error| self.with_ancestry(id, error))
    }

    fn final_parameters(&self, id: ResourceId, given: Parameters) -> Result<Published> {
        let resource = &self.resources[id];
        let table = &self.types[resource.type_id];
        let (mut values, mut sensitive) = (Vec::with_capacity(given.len()), Vec::new());
        let name_variable = table.name_variable();
        let is_just_the_title = |name: &str, value: &Value| name == name_variable && *value == resource.title_value();
        let from_title = match &resource.title_values {
            None => self.title_values(resource.type_id, &resource.title)?,
            known => known.clone(),
        };
        match from_title {
            Some(all) => values.extend(all.into_iter().filter(|(name, value)| !is_just_the_title(name, value))),
            None if resource.raw_title.is_some() => values.push((name_variable.into(), resource.title.clone().into())),
            None => {}
        }
        // The given names differ from each other, so most resources need no search for repeats.
        let mut may_repeat = !values.is_empty();
        let may_have_capitals = !matches!(table.definition, Definition::Builtin(_));
        for (mut name, parameter) in given.into_iter().filter(|(_, parameter)| !parameter.value.is_undef()) {
            if matches!(parameter.value, Value::Sensitive(_)) {
                sensitive.push(name.clone());
            }
            let value = self.final_value(&table.name, &name, parameter)?;
            if name == "name" && name_variable != "name" {
                (name, may_repeat) = (name_variable.into(), true);
            }
            if is_just_the_title(&name, &value) {
                values.retain(|(known, _)| *known != name);
            } else if !value.is_undef() {
                if may_have_capitals && has_capitals(&name) {
                    (name, may_repeat) = (name.to_ascii_lowercase(), true);
                }
                if may_repeat { put(&mut values, name, value) } else { values.push((name, value)) }
            }
        }
        if id == MAIN_STAGE || id == MAIN_CLASS {
            put(&mut values, "name".into(), "main".into());
        }
        Ok(Published { values, sensitive })
    }

    #[inline]
    fn final_value(&self, type_name: &Str, name: &str, parameter: Parameter) -> Result<Value> {
        match parameter.value {
            Value::Sensitive(secret) => Ok(with_binaries(Value::clone(&secret))),
            // In Puppet 3 it would be the digits as written, and a classic site may have been written for that.
            Value::Int(_)
                if name == "mode"
                    && type_name == "File"
                    && self.environment.is_classic()
                    && !self.rules.names_are_relative =>
            {
                let error =
                    Error::new("a file's mode must be a string").help("put it in quotes, or set `compatibility = 3`");
                Err(self.blame_place(parameter.place, error))
            }
            value @ Value::Array(_) if RELATIONSHIPS.contains(&name) => {
                let added = self.arrows.added_to(parameter.identity);
                let mut targets = Vec::with_capacity(value.as_array().map_or(0, <[_]>::len) + added.len());
                for target in value.flattened().filter(|target| self.counts(target)) {
                    targets.push(if target.is_undef() {
                        (self.rules.text)(target).into()
                    } else {
                        as_data(target.clone())?
                    });
                }
                targets.extend_from_slice(added);
                Ok(targets.into())
            }
            value @ (Value::Array(_) | Value::Hash(_) | Value::Rich(_)) => as_data(value).map(self.rules.published),
            scalar => Ok(scalar),
        }
    }
}

fn put(values: &mut Vec<(Str, Value)>, name: Str, value: Value) {
    match values.iter_mut().find(|(known, _)| *known == name) {
        Some((_, old)) => *old = value,
        None => values.push((name, value)),
    }
}

#[cold]
fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::new(format!("the catalog cannot be written as JSON: {error}"))
}
