//! The catalog so far as plain values, for Ruby code that looks into it.

use kukla_model::{Str, Value};

use super::{Body, Parameters, ResourceId};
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
        let kind = match resource.body {
            Some(Body::Define(_)) => "definition",
            _ if resource.type_id == super::types::NODE => "node",
            _ => "hostclass",
        };
        let name = self.catalog.owners[self.current().owner].name.clone();
        Value::array([kind.into(), name, self.module_name().cloned().unwrap_or_default()])
    }

    /// The resource defaults that apply to a type here.
    pub(crate) fn visible_defaults(&mut self, type_name: &str) -> Result<Value> {
        let mut found = Parameters::default();
        if let Some(type_id) = self.find_resource_type(type_name)? {
            self.add_defaults(self.scope, type_id, &mut found);
        }
        Ok(Value::hash_of(found.into_iter().map(|(name, parameter)| (name, parameter.value))))
    }

    fn details(&self, id: ResourceId) -> Value {
        let resource = &self.catalog.resources[id];
        let table = &self.catalog.types[resource.type_id];
        let parameters =
            resource.parameters.keys().filter_map(|name| Some((name.clone(), resource.get(name)?.clone())));
        let location = resource.location.as_ref();
        Value::hash_of([
            ("type", table.name.clone().into()),
            ("title", resource.title.clone().into()),
            ("namevar", table.schema().map_or("name", |schema| schema.namevar()).into()),
            ("parameters", Value::hash_of(parameters)),
            ("tags", Value::array(resource.tags.iter().map(|tag| self.catalog.tags.name(tag)))),
            ("file", location.map(|location| location.source.path.clone()).into()),
            ("line", location.map(|location| location.line()).into()),
            ("exported", resource.is_exported.into()),
            ("virtual", resource.is_virtual.into()),
        ])
    }
}
