//! The catalog so far as plain values, for Ruby code that looks into it.

use kukla_model::{Map, Str, Value};

use super::resource::Progress;
use super::types::NODE;
use super::{Builder, ResourceId, ScopeId};
use crate::Result;
use crate::resolve::BodyKind;

impl Builder {
    /// The type and title of every resource so far, virtual ones included.
    pub fn resource_names(&self) -> impl Iterator<Item = [Str; 2]> {
        self.resources.iter().map(|resource| [self.types[resource.type_id].name.clone(), resource.title.clone()])
    }

    /// The resource that a text such as `File[/a]` stands for, or `undef`.
    pub fn resource_details(&self, reference: &Str) -> Result<Value> {
        Ok(self.find_referenced(&reference.clone().into())?.map(|id| self.details(id)).into())
    }

    /// A scope's class, node or defined resource.
    pub fn container_details(&self, scope: ScopeId) -> Value {
        self.details(self.scopes[scope].resource)
    }

    /// The kind, name and module of the definition whose code runs in a scope.
    pub fn source_details(&self, scope: ScopeId) -> Value {
        let resource = &self.resources[self.scopes[scope].resource];
        let (kind, name) = match &resource.body {
            Some(body) if body.kind == BodyKind::Define => ("definition", &*body.name),
            _ if resource.type_id == NODE => ("node", &resource.title),
            _ => ("hostclass", &self.owners[self.scopes[scope].owner].namespace),
        };
        Value::array([kind.into(), name.clone(), self.module_of(scope).cloned().unwrap_or_default()])
    }

    /// The module, file, line and parameters of a class or a defined type, or `undef`.
    pub fn definition_details(&mut self, kind: &str, name: &str) -> Result<Value> {
        let body = match kind {
            "hostclass" => self.loaded.get_mut().class(&[], name)?,
            "definition" => self.loaded.get_mut().define(&[], name)?,
            _ => None,
        };
        let details = body.map(|body| {
            let parameters = body.parameters.iter().map(|known| (known.name.clone(), known.default.is_some()));
            Value::hash_of([
                ("module_name", body.module.clone().unwrap_or_default().into()),
                ("file", body.location.source.path.clone().into()),
                ("line", body.location.line().into()),
                ("has_default", Value::hash_of(parameters)),
            ])
        });
        Ok(details.into())
    }

    fn details(&self, id: ResourceId) -> Value {
        let resource = &self.resources[id];
        let table = &self.types[resource.type_id];
        let parameters = resource.parameters.iter().map(|(name, parameter)| (name.clone(), parameter.value.clone()));
        let mut parameters: Map<Str, Value> = parameters.collect();
        let bound = resource.body.iter().filter(|_| resource.progress != Progress::Declared);
        for declared in bound.flat_map(|body| &body.parameters) {
            parameters.entry(declared.name.clone()).or_default();
        }
        let location = resource.location.as_ref();
        Value::hash_of([
            ("type", table.name.clone().into()),
            ("title", resource.title.clone().into()),
            ("namevar", table.schema().map_or("name", |schema| schema.namevar()).into()),
            ("parameters", Value::hash_of(parameters)),
            ("tags", Value::array(self.tags_of(id).filter_map(|tag| self.tags.text(tag).cloned()))),
            ("file", location.map(|location| location.source.path.clone()).into()),
            ("line", location.map(|location| location.line()).into()),
            ("exported", resource.is_exported.into()),
            ("virtual", resource.is_virtual.into()),
        ])
    }
}
