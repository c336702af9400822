//! Giving a class or a defined resource its parameters: those declared, then Hiera's, then the defaults.

use std::sync::atomic::Ordering::Relaxed;

use kukla_model::names::ascii_lower_case;
use kukla_model::{Value, schema};
use smallvec::{SmallVec, smallvec};

use super::Evaluator;
use crate::catalog::{Origin, ResourceId};
use crate::hiera::ClassData;
use crate::issue::{Issue, ParameterFault};
use crate::resolve::{Body, BodyKind, Expr, Key, Kind, Parameter};
use crate::values;
use crate::{Error, Result};

/// Where a declared parameter's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Nowhere,
    Given,
    Default,
}

type Supplies = SmallVec<[Supply; 64]>;

impl Evaluator {
    /// Runs in the new scope.
    pub(super) fn bind_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        if !self.rules.defaults_bind_in_order {
            return self.bind_defaults_together(id, body);
        }
        let module_of = |scope| Value::from(self.catalog.module_of(scope).cloned().unwrap_or_default());
        let (own, caller) = (module_of(self.scope), self.catalog.scopes[self.scope].parent.map(module_of));
        let ([own_slot, caller_slot, ..], variables) = (body.implicit, &mut self.current_mut().variables);
        variables.fill(own_slot, own);
        variables.fill(caller_slot, caller.into());
        if body.kind == BodyKind::Class {
            self.look_up_parameters(id, body)?;
        }
        let mut supplies = self.bind_given(id, body);
        self.current_mut().is_binding = true;
        let held = self.bind_defaults(id, body, &mut supplies);
        self.current_mut().is_binding = false;
        let held = held?;
        let checked =
            self.check_bound(id, body, &supplies).and_then(|()| self.catalog.check_for_strays(id, body, held));
        checked.map_err(|error| self.with_all_faults(id, body, &supplies, error))
    }

    /// The message tells of the first fault only.
    #[cold]
    fn with_all_faults(&mut self, id: ResourceId, body: &Body, supplies: &[Supply], error: Error) -> Error {
        if error.evaluating.is_some() {
            return error;
        }
        let mut faults = Vec::new();
        for (slot, (parameter, &supply)) in body.parameters.iter().zip(supplies).enumerate() {
            let name = parameter.name.clone();
            match (self.current().variables.in_slot(slot).cloned(), &parameter.type_expr) {
                _ if supply == Supply::Nowhere => faults.push(ParameterFault::Missing(name)),
                (Some(value), Some(declared)) if !matches!(self.parameter_fault(declared, &value), Ok(None)) => {
                    match self.declared_type_for(declared, &value) {
                        Some(expected) => faults.push(ParameterFault::WrongType { name, expected, value }),
                        None => return error.because(None),
                    }
                }
                _ => {}
            }
        }
        let is_known = |name: &str| name == "name" || schema::is_metaparameter(name) || body.has_parameter(name);
        let unknown = self.catalog.resources[id].parameters.keys().filter(|name| !is_known(name)).cloned().collect();
        error.because(Issue::Parameters { resource: Some(self.catalog.name_of(id)), unknown, faults })
    }

    /// Puppet 3's way. An `undef` that is given makes no variable. Hiera and the defaults see the values that are
    /// given, but none of each other's.
    fn bind_defaults_together(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        self.catalog.check_for_strays(id, body, self.count_held(id, body))?;
        let (resource, variables) = (&self.catalog.resources[id], &mut self.scopes[self.scope].variables);
        for (name, given) in resource.parameters.iter().filter(|(_, given)| !given.value.is_undef()) {
            variables.set(name, given.value.clone());
        }
        let modules = [Some(self.scope), self.catalog.scopes[self.scope].parent];
        let [own, caller] = modules.map(|scope| Some(self.catalog.module_of(scope?)?.clone().into()));
        let [title, name] = self.title_and_name(id, body).map(Some);
        let variables = &mut self.scopes[self.scope].variables;
        for (slot, value) in body.implicit.into_iter().zip([own, caller, title, name]) {
            if let (Some(value), None) = (value, variables.in_slot(slot)) {
                variables.fill(slot, value);
            }
        }
        let mut data = (body.kind == BodyKind::Class).then(|| ClassData::new(&body.name));
        let mut found = Vec::new();
        for (slot, parameter) in body.parameters.iter().enumerate() {
            if self.catalog.resources[id].get(&parameter.name).is_some() {
                continue;
            }
            let looked_up = data.as_mut().map_or(Ok(None), |data| self.look_up_parameter(id, data, parameter))?;
            match (looked_up, &parameter.default) {
                (Some(value), _) if !value.is_undef() => found.push((slot, parameter, value)),
                (_, Some(default)) => found.push((slot, parameter, self.bind_default(id, parameter, default)?)),
                _ if self.catalog.resources[id].parameters.contains_key(&parameter.name) => {}
                _ => return Err(self.missing_parameter(id, body, parameter)),
            }
        }
        for (slot, parameter, value) in found {
            if self.current_mut().variables.fill(slot, value).is_some() {
                let error = Error::new(format!("`${}` is always set, so its default cannot be used", parameter.name));
                return Err(error.at(self.locate(parameter.span)));
            }
        }
        Ok(())
    }

    fn look_up_parameters(&mut self, id: ResourceId, class: &Body) -> Result<()> {
        let mut data = ClassData::new(&class.name);
        for parameter in &class.parameters {
            if data.is_empty() {
                break;
            }
            self.look_up_parameter(id, &mut data, parameter)?;
        }
        Ok(())
    }

    /// Gives the resource what Hiera has for a parameter that it lacks.
    #[inline]
    fn look_up_parameter(
        &mut self,
        id: ResourceId,
        data: &mut ClassData,
        parameter: &Parameter,
    ) -> Result<Option<Value>> {
        if !data.may_have(&parameter.name) || self.catalog.resources[id].get(&parameter.name).is_some() {
            return Ok(None);
        }
        let (found, inputs) = self.tracked(None, |this| data.look_up(this, &parameter.name))?;
        if let Some(value) = found.clone().filter(|value| !value.is_undef() || parameter.default.is_none()) {
            let identity = self.catalog.set_value(id, &parameter.name, value, Origin::Lookup, None)?;
            self.catalog.note_inputs(identity, |_| inputs);
        }
        Ok(found)
    }

    /// Every attribute becomes a variable, metaparameters included.
    fn bind_given(&mut self, id: ResourceId, body: &Body) -> Supplies {
        let [title, name] = self.title_and_name(id, body);
        let (resource, variables) = (&self.catalog.resources[id], &mut self.scopes[self.scope].variables);
        let mut supplies: Supplies = smallvec![Supply::Nowhere; body.parameters.len()];
        for (name, given) in resource.parameters.iter() {
            let slot = body.slots.find(Key::new(name));
            if let Some(supply) = slot.and_then(|slot| supplies.get_mut(slot)) {
                *supply = Supply::Given;
            }
            variables.set_at(slot, name, given.value.clone());
        }
        let [.., title_slot, name_slot] = body.implicit;
        variables.fill(title_slot, title);
        variables.fill(name_slot, name);
        supplies
    }

    fn title_and_name(&self, id: ResourceId, body: &Body) -> [Value; 2] {
        let resource = &self.catalog.resources[id];
        let name = resource.get("name");
        if body.kind == BodyKind::Define {
            return [resource.title_value(), name.cloned().unwrap_or_else(|| resource.title_value())];
        }
        let name = name.map_or_else(|| (*body.name).clone(), |name| ascii_lower_case(&values::text(name)));
        [(*body.name).clone().into(), name.into()]
    }

    /// Returns how many of the declared parameters the resource holds.
    fn bind_defaults(&mut self, id: ResourceId, body: &Body, supplies: &mut Supplies) -> Result<usize> {
        let kinds = &body.defaults;
        let absent =
            kinds.iter().zip(&*supplies).filter(|(kind, supply)| !kind.is_undef && **supply == Supply::Nowhere);
        self.catalog.resources[id].parameters.reserve(absent.count());
        let mut held = 0;
        for (slot, ((parameter, kind), supply)) in body.parameters.iter().zip(kinds).zip(supplies).enumerate() {
            let is_given = *supply == Supply::Given;
            held += usize::from(is_given);
            if is_given && !self.current().variables.in_slot(slot).is_some_and(Value::is_undef) {
                continue;
            }
            let value = match &parameter.default {
                _ if kind.is_undef => Value::Undef,
                Some(default) => self.bind_default(id, parameter, default)?,
                None => continue,
            };
            held += usize::from(!is_given && !value.is_undef());
            *supply = Supply::Default;
            self.current_mut().variables.fill(slot, value);
        }
        Ok(held)
    }

    fn bind_default(&mut self, id: ResourceId, parameter: &Parameter, default: &Expr) -> Result<Value> {
        let (value, inputs) = self.tracked(Some(default), |this| this.keeping_match(|this| this.eval(default)))?;
        let value = self.catalog.attribute_value(value)?;
        // A catalog leaves `undef` out anyway.
        if !value.is_undef() {
            let place = self.causes.is_some().then(|| self.place(parameter.span)).flatten();
            let identity =
                self.catalog.set_value(id, &parameter.name, value.clone(), Origin::ParameterDefault, place)?;
            self.catalog.note_inputs(identity, |_| inputs);
        }
        Ok(value)
    }

    fn check_bound(&mut self, id: ResourceId, body: &Body, supplies: &[Supply]) -> Result<()> {
        for (slot, ((parameter, kind), &supply)) in body.parameters.iter().zip(&body.defaults).zip(supplies).enumerate()
        {
            if supply == Supply::Default && kind.is_checked.load(Relaxed) {
                continue;
            }
            if supply == Supply::Nowhere || parameter.type_expr.is_some() {
                let value = self.current().variables.in_slot(slot).filter(|_| supply != Supply::Nowhere).cloned();
                self.check_value(id, body, parameter, value)?;
            }
            if supply == Supply::Default
                && matches!(parameter.default, Some(Expr { kind: Kind::Literal(_), .. }))
                && parameter.type_expr.as_ref().is_none_or(|expected| matches!(expected.kind, Kind::Constant(_)))
                && !crate::trace::has_read_difference()
            {
                kind.is_checked.store(true, Relaxed);
            }
        }
        Ok(())
    }

    /// Checks a defined resource that never ran, or one that was overridden after it did.
    pub(super) fn check_unbound(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        // Puppet 3 misses a parameter only when it binds them.
        for parameter in body.parameters.iter().take(if self.rules.defaults_bind_in_order { usize::MAX } else { 0 }) {
            let value = self.catalog.resources[id].parameters.get(&parameter.name).map(|given| given.value.clone());
            self.check_value(id, body, parameter, value)?;
        }
        self.catalog.check_for_strays(id, body, self.count_held(id, body))
    }

    fn count_held(&self, id: ResourceId, body: &Body) -> usize {
        self.catalog.resources[id].parameters.keys().filter(|name| body.has_parameter(name)).count()
    }

    fn check_value(&mut self, id: ResourceId, body: &Body, parameter: &Parameter, value: Option<Value>) -> Result<()> {
        let Some(value) = value else {
            return if parameter.default.is_some() { Ok(()) } else { Err(self.missing_parameter(id, body, parameter)) };
        };
        if let Some(expected) = &parameter.type_expr
            && let Some(fault) = self.parameter_fault(expected, &value)?
        {
            let error = Error::new(format!("parameter `${}` of {} {fault}", parameter.name, self.catalog.name_of(id)));
            let given = self.catalog.resources[id].parameters.get(&parameter.name);
            let error = self.catalog.blame_place(given.and_then(|given| given.place), error);
            return Err(error.related(self.locate(parameter.span), "the parameter is declared here"));
        }
        Ok(())
    }

    fn missing_parameter(&self, id: ResourceId, body: &Body, parameter: &Parameter) -> Error {
        let (subject, name) = (self.catalog.name_of(id), &parameter.name);
        let error = Error::new(format!("{subject} needs a value for its parameter `${name}`"));
        let near = self.catalog.resources[id].parameters.keys().find(|given| strsim::osa_distance(given, name) <= 2);
        let error = match near {
            Some(near) if !body.has_parameter(near) => {
                error.help(format!("`{near}` is given, which is not one of its parameters"))
            }
            _ if body.kind == BodyKind::Class => {
                error.help(format!("pass it, or set `{}::{name}` in Hiera", body.name))
            }
            _ => error,
        };
        error.related(self.locate(parameter.span), "the parameter is declared here")
    }
}
