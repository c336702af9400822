//! Resource defaults. They come down through the scopes that declared each other, the nearest first.

use kukla_model::{Str, Value};

use super::{Builder, CLASS, Evaluation, Origin, Parameter, Parameters, ResourceId, ScopeId, TypeId};
use crate::values::{self, identical};
use crate::{Error, Result, bail};

impl Builder {
    /// The type in `Type { ... }`. Where defaults apply last, they are kept for that very name, known or not.
    pub fn type_for_defaults(&mut self, scope: ScopeId, name: &str) -> Result<TypeId> {
        match self.rules.defaults_apply_last {
            true => Ok(self.add_type(name, super::Definition::Unknown)),
            false => self.resource_type(scope, name),
        }
    }

    pub fn set_defaults(&mut self, scope: ScopeId, type_id: TypeId, defaults: Parameters) -> Result<()> {
        if type_id == CLASS && !self.rules.classes_can_be_amended {
            bail!("classes cannot have resource defaults");
        }
        for (name, default) in defaults {
            if let Some(first) = self.scopes[scope].defaults.get(&type_id).and_then(|table| table.get(&name)) {
                let type_name = &self.types[type_id].name;
                let error = Error::new(format!("this scope already has a default for `{name}` of {type_name}"));
                return Err(self.already_set(error, &default, first));
            }
            self.put_default(scope, type_id, name, default);
        }
        Ok(())
    }

    pub fn put_default(&mut self, scope: ScopeId, type_id: TypeId, name: Str, default: Parameter) {
        let table = self.scopes[scope].defaults.entry(type_id).or_default();
        table.insert(name, default);
        let most = &mut self.types[type_id].most_defaults;
        *most = table.len().max(*most);
    }

    /// From now on, Ruby says what the defaults of a scope are.
    pub fn let_ruby_compute_defaults(&mut self, scope: ScopeId) {
        self.computing_scopes.insert(scope);
    }

    pub(super) fn defaults(&self, scope: ScopeId, type_id: TypeId) -> impl Iterator<Item = &Parameters> {
        let has_any = self.types[type_id].most_defaults > 0;
        let scopes = self.declaring_scopes(scope).take_while(move |_| has_any);
        scopes.filter_map(move |scope| self.scopes[scope].defaults.get(&type_id))
    }
}

/// For a resource or a collector's override that is being made.
#[inline]
pub(super) fn add_early(
    host: &mut impl Evaluation,
    scope: ScopeId,
    type_id: TypeId,
    given: &mut Parameters,
) -> Result<()> {
    if host.catalog().rules.defaults_apply_last { Ok(()) } else { add(host, scope, type_id, given) }
}

/// For a resource that is about to run or to be finished.
#[inline]
pub(super) fn add_late(host: &mut impl Evaluation, id: ResourceId) -> Result<()> {
    let catalog = host.catalog();
    if !catalog.rules.defaults_apply_last {
        return Ok(());
    }
    let (scope, type_id) = (catalog.resources[id].scope, catalog.resources[id].type_id);
    let mut defaults = Parameters::default();
    add(host, scope, type_id, &mut defaults)?;
    let catalog = host.catalog();
    for (name, default) in defaults {
        if catalog.resources[id].parameters.insert_new(&name, || default) {
            catalog.note_change(id, &name);
        }
    }
    Ok(())
}

/// The defaults for a type in a scope, before any Ruby code of that scope has its say.
pub fn visible_defaults(host: &mut impl Evaluation, scope: ScopeId, type_name: &str) -> Result<Value> {
    let catalog = host.catalog();
    let mut found = Parameters::default();
    if let Some(type_id) = catalog.find_type(scope, type_name)? {
        found = catalog.scopes[scope].defaults.get(&type_id).cloned().unwrap_or_default();
        if let Some(parent) = catalog.scopes[scope].parent {
            add(host, parent, type_id, &mut found)?;
        }
    }
    Ok(Value::hash_of(found.into_iter().map(|(name, parameter)| (name, parameter.value))))
}

#[inline]
fn add(host: &mut impl Evaluation, scope: ScopeId, type_id: TypeId, given: &mut Parameters) -> Result<()> {
    let catalog = host.catalog();
    if catalog.types[type_id].most_defaults == 0 && catalog.computing_scopes.is_empty() {
        return Ok(());
    }
    let mut next = Some(scope);
    while let Some(scope) = next {
        if catalog.computing_scopes.contains(&scope) {
            return add_computed(host, scope, type_id, given);
        }
        let scope = &catalog.scopes[scope];
        for (name, default) in scope.defaults.get(&type_id).into_iter().flat_map(Parameters::iter) {
            given.insert_new(name, || default.clone());
        }
        next = scope.parent;
    }
    Ok(())
}

/// Ruby answers for a scope and all above it.
#[cold]
fn add_computed(host: &mut impl Evaluation, scope: ScopeId, type_id: TypeId, given: &mut Parameters) -> Result<()> {
    let type_name = host.catalog().types[type_id].name.clone();
    let computed = host.computed_defaults(scope, type_name)?;
    let catalog = host.catalog();
    for (name, value) in computed.as_hash().into_iter().flatten() {
        let name = values::text(name);
        let is_it = |default: &&Parameter| identical(&default.value, value);
        let written = catalog.defaults(scope, type_id).find_map(|table| table.get(&name).filter(is_it)).cloned();
        let default = match written {
            Some(default) => default,
            None => catalog.attribute(scope, value.clone(), Origin::ResourceDefault, None)?,
        };
        given.insert_new(&name, || default);
    }
    Ok(())
}
