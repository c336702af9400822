//! The changes that Ruby code can make to the catalog: attributes, tags and resource defaults.

use kukla_model::{Str, Value};

use super::{Origin, Parameters, Progress, ResourceId, TypeId};
use crate::eval::Evaluator;
use crate::eval::scope::ScopeId;
use crate::values::identical;
use crate::{Result, bridge, values};

impl Evaluator {
    /// Unlike an override, this needs no right to change the resource.
    pub(crate) fn set_attribute(&mut self, reference: &Str, name: &Str, value: Value) -> Result<()> {
        let id = self.resource_to_change(reference)?;
        let progress = &mut self.catalog.resources[id].progress;
        if *progress != Progress::Declared {
            *progress = Progress::Amended;
        }
        let value = crate::values::as_attribute(value)?;
        let place = self.call_place();
        self.catalog.set_value(id, name.clone(), value, Origin::Override, place).map(drop)
    }

    pub(crate) fn add_tags(&mut self, reference: &Str, tags: &Value) -> Result<()> {
        let id = self.resource_to_change(reference)?;
        self.catalog.tag(id, tags)
    }

    fn resource_to_change(&mut self, reference: &Str) -> Result<ResourceId> {
        let reference = Value::from(reference.clone());
        self.find_referenced(&reference)?.ok_or_else(|| self.not_declared(&reference, "Ruby code changes it"))
    }

    pub(crate) fn set_default(&mut self, type_name: &str, name: &Str, value: Value) -> Result<()> {
        let type_id = self.resource_type(type_name)?;
        let place = self.call_place();
        let default = self.attribute(value, Origin::ResourceDefault, place)?;
        self.put_default(type_id, name.clone(), default);
        Ok(())
    }

    /// From now on, Ruby says what the defaults of the running scope are. Returns the scope's number.
    pub(crate) fn let_ruby_compute_defaults(&mut self) -> usize {
        self.catalog.computing_scopes.insert(self.scope);
        self.scope_number()
    }

    /// Only Ruby code can give defaults to a class or a node.
    pub(super) fn add_bodys_defaults(&mut self, type_id: TypeId, parameters: &mut Parameters) -> Result<()> {
        if self.catalog.computing_scopes.is_empty() {
            return Ok(());
        }
        self.add_computed_defaults(self.scope, type_id, parameters)
    }

    /// The defaults of each scope on the way up, until one where Ruby answers for it and all above it.
    #[cold]
    pub(super) fn add_computed_defaults(
        &mut self,
        mut scope: ScopeId,
        type_id: TypeId,
        parameters: &mut Parameters,
    ) -> Result<()> {
        while !self.catalog.computing_scopes.contains(&scope) {
            for (name, default) in self.scopes[scope].defaults.get(&type_id).into_iter().flat_map(Parameters::iter) {
                parameters.insert_new(name, || default.clone());
            }
            let Some(parent) = self.scopes[scope].dynamic_parent else { return Ok(()) };
            scope = parent;
        }
        self.within_scope(scope, |this| {
            let type_name = this.catalog.types[type_id].name.clone();
            let computed = this.deeper(|this| bridge::computed_defaults(this, type_name))?;
            for (name, value) in computed.as_hash().into_iter().flatten() {
                let name = values::text(name);
                let written = this
                    .defaults(scope, type_id)
                    .find_map(|table| table.get(&name).filter(|default| identical(&default.value, value)))
                    .cloned();
                let default =
                    written.map_or_else(|| this.attribute(value.clone(), Origin::ResourceDefault, None), Ok)?;
                parameters.insert_new(&name, || default);
            }
            Ok(())
        })
    }
}
