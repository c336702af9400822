//! From the evaluator's tables to the catalog that crosses the wire.

use kukla_model::catalog::{self, Catalog, Edge, Kind};
use kukla_model::{Map, Str, Value};

use super::reference::as_data;
use super::types::{CLASS, Definition, NODE};
use super::{MAIN_CLASS, MAIN_STAGE, Parameter, RELATIONSHIPS, ResourceId};
use crate::Result;
use crate::eval::Evaluator;

impl Evaluator {
    /// The catalog, and the resources that the node exports.
    pub(in crate::eval) fn take_catalog(&mut self) -> Result<(Catalog, Vec<catalog::Resource>)> {
        let mut resources = Vec::with_capacity(self.catalog.resources.len());
        let mut exports = Vec::new();
        for id in self.catalog.resources.ids() {
            let (is_virtual, is_exported) =
                (self.catalog.resources[id].is_virtual, self.catalog.resources[id].is_exported);
            if is_virtual && !is_exported {
                continue;
            }
            let resource = self.take_resource(id).map_err(|error| self.with_ancestry(id, error))?;
            if is_exported {
                exports.push(resource.clone());
            }
            if !is_virtual {
                resources.push(resource);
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
        let catalog = Catalog {
            tags: built.catalog_tags.iter().map(|&tag| built.tags.name(tag)).collect(),
            name: self.node.name.clone(),
            version: self.catalog_version()?,
            code_id: None,
            catalog_uuid: Some(uuid::Uuid::new_v4().to_string().into()),
            catalog_format: catalog::FORMAT,
            environment: self.environment.name().into(),
            resources,
            edges: edges.collect(),
            classes: built.class_names.iter().cloned().collect(),
        };
        Ok((catalog, exports))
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
        let given = std::mem::take(&mut self.catalog.resources[id].parameters);
        let resource = &self.catalog.resources[id];
        let table = &self.catalog.types[resource.type_id];
        let location = resource.location.as_ref().filter(|_| !resource.is_included);
        let mut parameters = Map::with_capacity_and_hasher(given.len(), Default::default());
        let mut sensitive_parameters = Vec::new();
        let title = resource.title_value();
        let is_just_the_title = |name: &str, value: &Value| name == table.name_variable() && *value == title;
        if resource.raw_title.is_some() && table.schema().is_none() {
            parameters.insert("name".into(), resource.title.clone().into());
        }
        for (name, value) in self.catalog.title_parameters(resource.type_id, &resource.title)? {
            if !is_just_the_title(&name, &value) {
                parameters.insert(name, value);
            }
        }
        for (name, parameter) in given.into_iter().filter(|(_, parameter)| !parameter.value.is_undef()) {
            if matches!(parameter.value, Value::Sensitive(_)) {
                sensitive_parameters.push(name.clone());
            }
            let value = self.final_value(&table.name, &name, parameter)?;
            let name = if name == "name" { table.name_variable().into() } else { name };
            if is_just_the_title(&name, &value) {
                parameters.shift_remove(&name);
            } else if !value.is_undef() {
                let is_lower_case = !name.bytes().any(|byte| byte.is_ascii_uppercase());
                parameters.insert(if is_lower_case { name } else { name.to_ascii_lowercase() }, value);
            }
        }
        if id == MAIN_STAGE || id == MAIN_CLASS {
            parameters.insert("name".into(), "main".into());
        }
        Ok(catalog::Resource {
            type_name: table.name.clone(),
            title: resource.title.clone(),
            tags: resource.tags.iter().map(|tag| self.catalog.tags.name(tag)).collect(),
            file: location.map(|location| location.source.path.clone()),
            line: location.map(|location| location.line()),
            exported: resource.is_exported,
            kind: match table.definition {
                Definition::Container if resource.type_id == CLASS && location.is_some() => Kind::Class,
                Definition::Container => Kind::Unknown,
                Definition::Defined(_) => Kind::DefinedType,
                Definition::Builtin(_) | Definition::Custom(..) => Kind::CompilableType,
            },
            parameters,
            sensitive_parameters,
        })
    }

    fn final_value(&self, type_name: &Str, name: &str, parameter: Parameter) -> Result<Value> {
        match parameter.value {
            Value::Sensitive(secret) => Ok(Value::clone(&secret)),
            Value::Int(mode) if name == "mode" && type_name == "File" && self.environment.is_classic() => {
                self.indirect_mode(mode).map_err(|error| error.maybe_at(parameter.location.as_ref()))
            }
            value @ Value::Array(_) if RELATIONSHIPS.contains(&name) => {
                let added = self.catalog.additions.get(&parameter.identity).into_iter().flatten();
                let given = value.flattened().filter(|target| !target.is_undef()).cloned().map(as_data);
                given.chain(added.cloned().map(Ok)).collect::<Result<Vec<_>>>().map(Value::from)
            }
            value @ (Value::Array(_) | Value::Hash(_) | Value::Rich(_)) => as_data(value),
            scalar => Ok(scalar),
        }
    }
}
