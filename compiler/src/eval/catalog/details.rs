//! The catalog so far as plain values, for Ruby code that looks into it.

use kukla_model::{Map, Str, Value};

use super::{Body, Parameters, Progress, ResourceId};
use crate::Result;
use crate::eval::Evaluator;

impl Evaluator {
    /// The type and title of every resource so far, virtual ones included.
    pub(crate) fn resource_names(&self) -> impl Iterator<Item = [Str; 2]> {
        let resources = self.catalog.resources.ids().map(|id| &self.catalog.resources[id]);
        resources.map(|resource| [self.catalog.types[resource.type_id].name.clone(), resource.title.clone()])
    }

    /// The resource that a text such as `File[/a]` stands for, or `undef`.
    pub(crate) fn resource_details(&mut self, reference: &Str) -> Result<Value> {
        Ok(self.find_referenced(&reference.clone().into())?.map(|id| self.details(id)).into())
    }

    /// The class, node or defined resource whose code is running.
    pub(crate) fn container_details(&self) -> Value {
        self.details(self.current().resource)
    }

    /// The kind, name and module of the definition whose code is running.
    pub(crate) fn source_details(&self) -> Value {
        let resource = &self.catalog.resources[self.current().resource];
        let owner = &self.catalog.owners[self.current().owner].name;
        let (kind, name) = match &resource.body {
            Some(Body::Define(define)) => ("definition", &define.name),
            _ if resource.type_id == super::types::NODE => ("node", &resource.title),
            _ => ("hostclass", owner),
        };
        Value::array([kind.into(), name.clone(), self.module_name().cloned().unwrap_or_default()])
    }

    /// The module, file, line and parameters of a class or a defined type, or `undef`.
    pub(crate) fn definition_details(&self, kind: &str, name: &str) -> Result<Value> {
        let body = match kind {
            "hostclass" => self.environment.class(name)?.map(Body::Class),
            "definition" => self.environment.define(name)?.map(Body::Define),
            _ => None,
        };
        let details = body.map(|body| {
            let (_, location) = body.code();
            let parameters = body.parameters().iter().map(|known| (known.name.clone(), known.default.is_some()));
            Value::hash_of([
                ("module_name", self.environment.module_of(location.source.path.as_str()).unwrap_or_default().into()),
                ("file", location.source.path.clone().into()),
                ("line", location.line().into()),
                ("has_default", Value::hash_of(parameters)),
            ])
        });
        Ok(details.into())
    }

    /// The resource defaults that apply to a type here, before any Ruby code of this scope's has its say.
    pub(crate) fn visible_defaults(&mut self, type_name: &str) -> Result<Value> {
        let mut found = Parameters::default();
        if let Some(type_id) = self.find_resource_type(type_name)? {
            found = self.current().defaults.get(&type_id).cloned().unwrap_or_default();
            if let Some(parent) = self.current().dynamic_parent {
                self.add_defaults(parent, type_id, &mut found)?;
            }
        }
        Ok(Value::hash_of(found.into_iter().map(|(name, parameter)| (name, parameter.value))))
    }

    fn details(&self, id: ResourceId) -> Value {
        let resource = &self.catalog.resources[id];
        let table = &self.catalog.types[resource.type_id];
        let parameters = resource.parameters.iter().map(|(name, parameter)| (name.clone(), parameter.value.clone()));
        let mut parameters: Map<Str, Value> = parameters.collect();
        let bound = resource.body.iter().filter(|_| resource.progress != Progress::Declared);
        bound.flat_map(Body::parameters).for_each(|declared| _ = parameters.entry(declared.name.clone()).or_default());
        let location = resource.location.as_ref();
        Value::hash_of([
            ("type", table.name.clone().into()),
            ("title", resource.title.clone().into()),
            ("namevar", table.schema().map_or("name", |schema| schema.namevar()).into()),
            ("parameters", Value::hash_of(parameters)),
            ("tags", Value::array(self.catalog.tags_of(id).map(|tag| self.catalog.tags.name(tag)))),
            ("file", location.map(|location| location.source.path.clone()).into()),
            ("line", location.map(|location| location.line()).into()),
            ("exported", resource.is_exported.into()),
            ("virtual", resource.is_virtual.into()),
        ])
    }
}
