//! Resource defaults, and overrides of resources that are declared elsewhere.

use kukla_model::{Str, Value};

use super::types::CLASS;
use super::{Builder, Origin, OwnerId, Parameter, Parameters, Progress, Reference, ResourceId, TypeId};
use crate::eval::Evaluator;
use crate::eval::scope::ScopeId;
use crate::source::{Location, Span};
use crate::syntax::ast::Amendment;
use crate::types::Type;
use crate::values::identical;
use crate::{Error, Result, bail};

#[derive(Clone)]
pub struct Override {
    pub parameters: Parameters,
    pub owner: OwnerId,
    pub location: Location,
}

impl Builder {
    /// Whether code may change what other code set: it inherits from it, or it has a collector that overrides.
    fn outranks(&self, owner: OwnerId, other: OwnerId) -> bool {
        let mut lineage = std::iter::successors(Some(owner), |&owner| self.owners[owner].parent);
        lineage.any(|owner| self.owners[owner].overrides_all || self.owners[owner].parent == Some(other))
    }

    fn already_set(&self, error: Error, new: &Parameter, old: &Parameter) -> Error {
        let error = self.blame_place(new.place, error);
        match self.location_of(old) {
            Some(location) => error.related(location, "first set here"),
            None => error,
        }
    }
}

impl Evaluator {
    pub(in crate::eval) fn eval_defaults(&mut self, defaults: &Amendment) -> Result<Value> {
        let type_id = self.declared_type(&defaults.target)?;
        if type_id == CLASS {
            bail!("classes cannot have resource defaults");
        }
        let type_name = self.catalog.types[type_id].name.clone();
        for (name, parameter) in self.eval_attributes(type_id, &defaults.attributes, Origin::ResourceDefault)? {
            if let Some(first) = self.current().defaults.get(&type_id).and_then(|table| table.get(&name)) {
                let error = Error::new(format!("this scope already has a default for `{name}` of {type_name}"));
                return Err(self.catalog.already_set(error, &parameter, first));
            }
            self.put_default(type_id, name, parameter);
        }
        Ok(Value::rich(Type::Resource { type_name: Some(type_name), title: None }))
    }

    pub(super) fn put_default(&mut self, type_id: TypeId, name: Str, default: Parameter) {
        let table = self.scopes[self.scope].defaults.entry(type_id).or_default();
        table.insert(name, default);
        let most = &mut self.catalog.types[type_id].most_defaults;
        *most = table.len().max(*most);
    }

    /// The defaults for a type, those of the nearest scope first.
    pub(super) fn defaults(&self, scope: ScopeId, type_id: TypeId) -> impl Iterator<Item = &Parameters> {
        let has_any = self.catalog.types[type_id].most_defaults > 0;
        self.dynamic_chain(scope).take_while(move |_| has_any).filter_map(move |scope| scope.defaults.get(&type_id))
    }

    pub(super) fn add_defaults(&mut self, scope: ScopeId, type_id: TypeId, parameters: &mut Parameters) -> Result<()> {
        if !self.catalog.computing_scopes.is_empty() {
            return self.add_computed_defaults(scope, type_id, parameters);
        }
        for (name, default) in self.defaults(scope, type_id).flat_map(Parameters::iter) {
            parameters.insert_new(name, || default.clone());
        }
        Ok(())
    }

    pub(in crate::eval) fn eval_override(&mut self, amendment: &Amendment, span: Span) -> Result<Value> {
        let targets = self.eval(&amendment.target)?;
        if let Some(Type::Resource { title: None, .. }) = targets.as_rich() {
            return self.eval_defaults(amendment);
        }
        let references = targets.flattened().map(|target| match target.as_rich().and_then(Reference::to) {
            Some(reference) if reference.type_name != "Class" => Ok(reference),
            _ => bail!("only resources can be overridden, not {target:?}"),
        });
        let references = references.collect::<Result<Vec<_>>>()?;
        let type_id = references.first().map_or(Ok(CLASS), |first| self.resource_type(&first.type_name))?;
        let parameters = self.eval_attributes(type_id, &amendment.attributes, Origin::Override)?;
        let change = Override { parameters, owner: self.current().owner, location: self.locate(span) };
        for reference in references {
            match self.find_resource(&reference)? {
                Some(id) => self.apply_override(id, &change)?,
                None => self.catalog.early_overrides.entry(reference.text()).or_default().push(change.clone()),
            }
        }
        Ok(targets)
    }

    pub(super) fn apply_override(&mut self, id: ResourceId, change: &Override) -> Result<()> {
        let resource = &mut self.catalog.resources[id];
        let (owner, has_run) = (resource.owner, resource.progress != Progress::Declared);
        if has_run {
            resource.progress = Progress::Amended;
        }
        if owner != change.owner && !self.catalog.outranks(change.owner, owner) {
            let error = Error::new(format!("{} cannot be overridden here", self.catalog.name_of(id)));
            return Err(error
                .at(change.location.clone())
                .help("inherit from the class that declares it, or use a collector"));
        }
        if has_run {
            let name = self.catalog.name_of(id);
            self.doubt_at(change.location.clone(), || {
                format!("{name} has already run, so its body does not see this override")
            })?;
        }
        change.parameters.iter().try_for_each(|(name, parameter)| self.override_parameter(id, name, parameter))
    }

    fn override_parameter(&mut self, id: ResourceId, name: &Str, new: &Parameter) -> Result<()> {
        let resource = &self.catalog.resources[id];
        let mut new = new.clone();
        if let Some(old) = resource.parameters.get(name) {
            let is_default = |value: &Value| {
                let mut defaults = self.defaults(resource.scope, resource.type_id).filter_map(|table| table.get(name));
                defaults.any(|default| identical(value, &default.value))
            };
            if is_default(&new.value) {
                return Ok(());
            }
            let is_allowed =
                self.catalog.outranks(new.owner, old.owner) || new.owner == old.owner && is_default(&old.value);
            if !is_allowed {
                let error = Error::new(format!("`{name}` of {} is already set", self.catalog.name_of(id)));
                return Err(self
                    .catalog
                    .already_set(error, &new, old)
                    .help("only a subclass or a collector can change it"));
            }
            if new.appends {
                let both = Value::array(old.value.flattened().chain(new.value.flattened()).cloned());
                let parts = [old.clone(), new.clone()];
                new = self.catalog.parameter(both, new.owner, new.origin, new.place);
                self.note_parts(new.identity, |this| {
                    parts.iter().map(|part| this.parameter_cause(name.clone(), part)).collect()
                });
            }
        }
        let place = new.place;
        self.catalog.set_parameter(id, name.clone(), new).map_err(|error| self.catalog.blame_place(place, error))
    }
}
