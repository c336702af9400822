//! From the evaluator's tables to a [`Catalog`].

use kukla_model::catalog::{self, Catalog, Edge, Kind};
use kukla_model::names::has_capitals;
use kukla_model::{Str, Value};

use super::types::{CLASS, Definition, NODE};
use super::{Builder, MAIN_CLASS, MAIN_STAGE, Parameter, RELATIONSHIPS, Resource, ResourceId};
use crate::Result;
use crate::eval::Evaluator;
use crate::eval::name_map::NameMap;
use crate::source::Location;
use crate::values::as_data;

/// A resource's parameters as its catalog has them.
pub struct FinalParameters {
    pub values: Vec<(Str, Value)>,
    pub sensitive: Vec<Str>,
}

impl Resource {
    pub(super) fn published_location(&self) -> Option<&Location> {
        self.location.as_ref().filter(|_| !self.is_included)
    }

    /// Whether it goes to the catalog, to the exports or to both.
    pub(super) fn is_published(&self) -> bool {
        !self.is_virtual || self.is_exported
    }
}

impl Builder {
    pub(super) fn kind_of(&self, resource: &Resource) -> Kind {
        match self.types[resource.type_id].definition {
            Definition::Container if resource.type_id == CLASS && resource.published_location().is_some() => {
                Kind::Class
            }
            Definition::Container => Kind::Unknown,
            Definition::Defined(_) => Kind::DefinedType,
            Definition::Builtin(_) | Definition::Custom(..) => Kind::CompilableType,
        }
    }
}

impl Evaluator {
    /// The catalog, and the resources that the node exports.
    pub(in crate::eval) fn take_catalog(&mut self) -> Result<(Catalog, Vec<catalog::Resource>)> {
        let mut resources = Vec::with_capacity(self.catalog.resources.len());
        let mut exports = Vec::new();
        for id in self.catalog.resources.ids() {
            if self.catalog.resources[id].is_published() {
                let resource = self.take_resource(id)?;
                exports.extend(resource.exported.then(|| resource.clone()));
                resources.extend((!self.catalog.resources[id].is_virtual).then_some(resource));
            }
        }
        let built = &self.catalog;
        let names: Vec<_> =
            built.resources.ids().map(|id| (!built.resources[id].is_virtual).then(|| built.name_of(id))).collect();
        let name = |id: ResourceId| names.get(id.index())?.clone();
        let edges = built
            .edges
            .iter()
            .filter_map(|&(source, target)| Some(Edge { source: name(source)?, target: name(target)? }));
        Ok((Catalog { resources, edges: edges.collect(), ..self.empty_catalog()? }, exports))
    }

    /// All but the resources and the edges.
    pub(super) fn empty_catalog(&self) -> Result<Catalog> {
        Ok(Catalog {
            tags: self.catalog_tags().collect(),
            name: self.node.name.clone(),
            version: self.environment.catalog_version()?,
            code_id: None,
            catalog_uuid: Some(uuid::Uuid::new_v4().to_string().into()),
            catalog_format: catalog::FORMAT,
            environment: self.environment.name().into(),
            resources: Vec::new(),
            edges: Vec::new(),
            classes: self.class_names().cloned().collect(),
        })
    }

    pub(in crate::eval) fn class_declarations(&self) -> Vec<Edge> {
        let built = &self.catalog;
        let is_class = |id: &ResourceId| [CLASS, NODE].contains(&built.resources[*id].type_id);
        let declaration = |id| {
            let declarer = self.declarers(id).skip(1).find(is_class)?;
            Some(Edge { source: built.name_of(declarer), target: built.name_of(id) })
        };
        built.resources.ids().filter(is_class).filter_map(declaration).collect()
    }

    pub(super) fn take_resource(&mut self, id: ResourceId) -> Result<catalog::Resource> {
        let FinalParameters { values, sensitive } = self.take_parameters(id)?;
        let resource = &self.catalog.resources[id];
        let location = resource.published_location();
        Ok(catalog::Resource {
            type_name: self.catalog.types[resource.type_id].name.clone(),
            title: resource.title.clone(),
            tags: self.catalog.tags_of(id).map(|tag| self.catalog.tags.name(tag)).collect(),
            file: location.map(|location| location.source.path.clone()),
            line: location.map(|location| location.line()),
            exported: resource.is_exported,
            kind: self.catalog.kind_of(resource),
            parameters: values.into_iter().collect(),
            sensitive_parameters: sensitive,
        })
    }

    pub(super) fn take_parameters(&mut self, id: ResourceId) -> Result<FinalParameters> {
        let given = std::mem::take(&mut self.catalog.resources[id].parameters);
        self.final_parameters(id, given).map_err(|error| self.with_ancestry(id, error))
    }

    fn final_parameters(&self, id: ResourceId, given: NameMap<Parameter>) -> Result<FinalParameters> {
        let resource = &self.catalog.resources[id];
        let table = &self.catalog.types[resource.type_id];
        let (mut values, mut sensitive) = (Vec::with_capacity(given.len()), Vec::new());
        let name_variable = table.name_variable();
        let is_just_the_title = |name: &str, value: &Value| name == name_variable && *value == resource.title_value();
        let from_title = match &resource.title_values {
            None => self.catalog.title_values(resource.type_id, &resource.title)?,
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
        Ok(FinalParameters { values, sensitive })
    }

    #[inline]
    fn final_value(&self, type_name: &Str, name: &str, parameter: Parameter) -> Result<Value> {
        match parameter.value {
            Value::Sensitive(secret) => Ok(Value::clone(&secret)),
            Value::Int(mode) if name == "mode" && type_name == "File" && self.environment.is_classic() => {
                self.indirect_mode(mode).map_err(|error| self.catalog.blame_place(parameter.place, error))
            }
            value @ Value::Array(_) if RELATIONSHIPS.contains(&name) => {
                let added = self.catalog.additions.get(&parameter.identity).map_or(&[][..], |added| added);
                let mut targets = Vec::with_capacity(value.as_array().map_or(0, <[_]>::len) + added.len());
                for target in value.flattened().filter(|target| !target.is_undef()) {
                    targets.push(as_data(target.clone())?);
                }
                targets.extend_from_slice(added);
                Ok(targets.into())
            }
            value @ (Value::Array(_) | Value::Hash(_) | Value::Rich(_)) => as_data(value),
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
