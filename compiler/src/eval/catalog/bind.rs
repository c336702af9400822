//! Giving a class or a defined resource its parameters: those declared, then Hiera's, then the defaults.

use std::sync::atomic::Ordering::Relaxed;

use kukla_model::names::ascii_lower_case;
use kukla_model::{Value, schema};
use smallvec::{SmallVec, smallvec};

use super::{Body, Origin, ResourceId};
use crate::eval::Evaluator;
use crate::eval::bindings::Bindings;
use crate::eval::type_names::remembered;
use crate::syntax::ast::{Expr, ExprKind, Parameter};
use crate::syntax::slots::Slots;
use crate::values::as_attribute;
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
        let slots = body.slots();
        self.current_mut().variables = Bindings::new(slots);
        self.bind_modules(slots);
        if let Body::Class(class) = body {
            self.look_up_parameters(id, &class.name, body.parameters())?;
        }
        let mut supplies = self.bind_given(id, body);
        self.current_mut().is_binding = true;
        let held = self.bind_defaults(id, body, &mut supplies);
        self.current_mut().is_binding = false;
        let held = held?;
        self.check_bound(id, body, &supplies)?;
        self.check_for_strays(id, body, held)
    }

    fn bind_modules(&mut self, slots: &Slots) {
        let module_of = |scope| self.catalog.owners[self.scopes[scope].owner].module.clone();
        let own = module_of(self.scope);
        let caller = self.current().dynamic_parent.map(module_of);
        let ([own_slot, caller_slot, ..], variables) = (slots.implicit, &mut self.current_mut().variables);
        variables.fill(own_slot, own.into());
        variables.fill(caller_slot, caller.into());
    }

    fn look_up_parameters(&mut self, id: ResourceId, class: &str, declared: &[Parameter]) -> Result<()> {
        let mut data = crate::hiera::ClassData::new(class);
        for parameter in declared {
            if data.is_empty() {
                break;
            }
            if !data.may_have(&parameter.name) || self.catalog.resources[id].get(&parameter.name).is_some() {
                continue;
            }
            let (found, inputs) = self.tracked(None, |this| data.look_up(this, &parameter.name))?;
            if let Some(value) = found.filter(|value| !value.is_undef() || parameter.default.is_none()) {
                let identity = self.catalog.set_value(id, parameter.name.clone(), value, Origin::Lookup, None)?;
                self.note_inputs(identity, inputs);
            }
        }
        Ok(())
    }

    /// Every attribute becomes a variable, metaparameters included.
    fn bind_given(&mut self, id: ResourceId, body: &Body) -> Supplies {
        let (resource, variables) = (&self.catalog.resources[id], &mut self.scopes[self.scope].variables);
        let mut supplies: Supplies = smallvec![Supply::Nowhere; body.parameters().len()];
        for (name, given) in resource.parameters.iter() {
            let address = variables.address(name);
            address.slot.and_then(|slot| supplies.get_mut(slot)).into_iter().for_each(|it| *it = Supply::Given);
            variables.set(address, given.value.clone());
        }
        let name = resource.get("name");
        let [title, name] = match body {
            Body::Class(class) => {
                let name = name.map_or_else(|| class.name.clone(), |name| ascii_lower_case(&crate::values::text(name)));
                [class.name.clone().into(), name.into()]
            }
            Body::Define(_) => [resource.title_value(), name.cloned().unwrap_or_else(|| resource.title_value())],
        };
        let [.., title_slot, name_slot] = body.slots().implicit;
        variables.fill(title_slot, title);
        variables.fill(name_slot, name);
        supplies
    }

    /// Returns how many of the declared parameters the resource holds.
    fn bind_defaults(&mut self, id: ResourceId, body: &Body, supplies: &mut Supplies) -> Result<usize> {
        let kinds = &body.slots().defaults;
        let absent =
            kinds.iter().zip(&*supplies).filter(|(kind, supply)| !kind.is_undef && **supply == Supply::Nowhere);
        let parameters = &mut self.catalog.resources[id].parameters;
        parameters.reserve(absent.count());
        let (mut held, mut size) = (0, parameters.len());
        for (slot, ((parameter, kind), supply)) in body.parameters().iter().zip(kinds).zip(supplies).enumerate() {
            let is_given = *supply == Supply::Given;
            held += usize::from(is_given);
            if is_given && !self.current().variables.in_slot(slot).is_some_and(Value::is_undef) {
                continue;
            }
            let value = match &parameter.default {
                _ if kind.is_undef => Value::Undef,
                Some(default) => self.bind_default(id, parameter, default, (!is_given).then_some(&mut size))?,
                None => continue,
            };
            held += usize::from(!is_given && !value.is_undef());
            *supply = Supply::Default;
            self.current_mut().variables.fill(slot, value);
        }
        Ok(held)
    }

    /// `size` is how many parameters the resource has, unless a default's code has given it more. It is passed for
    /// a parameter that was not among them.
    fn bind_default(
        &mut self,
        id: ResourceId,
        parameter: &Parameter,
        default: &Expr,
        size: Option<&mut usize>,
    ) -> Result<Value> {
        let (value, inputs) = self.tracked(Some(default), |this| this.keeping_match(|this| this.eval(default)))?;
        let value = as_attribute(value)?;
        // A catalog leaves `undef` out anyway.
        if value.is_undef() {
            return Ok(value);
        }
        let place = self.provenance.is_some().then(|| self.place(parameter.span)).flatten();
        let owner = self.catalog.resources[id].owner;
        let new = self.catalog.parameter(value.clone(), owner, Origin::ParameterDefault, place);
        self.note_inputs(new.identity, inputs);
        self.catalog.announce(id, &parameter.name, &value)?;
        let parameters = &mut self.catalog.resources[id].parameters;
        match size.filter(|size| **size == parameters.len()) {
            Some(size) => {
                parameters.push(parameter.name.clone(), new);
                *size += 1;
            }
            None => drop(parameters.insert(parameter.name.clone(), new)),
        }
        Ok(value)
    }

    fn check_bound(&mut self, id: ResourceId, body: &Body, supplies: &[Supply]) -> Result<()> {
        let declared = body.parameters().iter().zip(&body.slots().defaults);
        for (slot, ((parameter, kind), &supply)) in declared.zip(supplies).enumerate() {
            if supply == Supply::Default && kind.is_checked.load(Relaxed) {
                continue;
            }
            if supply == Supply::Nowhere || parameter.type_expr.is_some() {
                let value = self.current().variables.in_slot(slot).filter(|_| supply != Supply::Nowhere).cloned();
                self.check_value(id, body, parameter, value)?;
            }
            if supply == Supply::Default
                && matches!(parameter.default, Some(Expr { kind: ExprKind::Literal(_) | ExprKind::Word(_), .. }))
                && parameter.type_expr.as_ref().is_none_or(|expected| remembered(expected).is_some())
            {
                kind.is_checked.store(true, Relaxed);
            }
        }
        Ok(())
    }

    /// Checks a defined resource that never ran, or one that was overridden after it did.
    pub(super) fn check_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        let mut held = 0;
        for parameter in body.parameters() {
            let value = self.catalog.resources[id].parameters.get(&parameter.name).map(|given| given.value.clone());
            held += usize::from(value.is_some());
            self.check_value(id, body, parameter, value)?;
        }
        self.check_for_strays(id, body, held)
    }

    fn check_value(&mut self, id: ResourceId, body: &Body, parameter: &Parameter, value: Option<Value>) -> Result<()> {
        let Some(value) = value else {
            return if parameter.default.is_some() { Ok(()) } else { Err(self.missing_parameter(id, body, parameter)) };
        };
        if let Some(expected) = parameter.type_expr.as_ref().filter(|_| !matches!(value, Value::Deferred(_)))
            && let Some(fault) = self.type_fault(expected, &value)?
        {
            let error = Error::new(format!("parameter `${}` of {} {fault}", parameter.name, self.catalog.name_of(id)));
            let given = self.catalog.resources[id].parameters.get(&parameter.name);
            let error = self.catalog.blame_place(given.and_then(|given| given.place), error);
            return Err(error.related(self.locate(parameter.span), "the parameter is declared here"));
        }
        Ok(())
    }

    /// Checks that a resource which holds so many of its declared parameters has no others.
    fn check_for_strays(&self, id: ResourceId, body: &Body, held: usize) -> Result<()> {
        let (declared, slots) = (body.parameters(), body.slots());
        let names = || declared.iter().map(|parameter| parameter.name.as_str());
        let is_declared = |name: &str| slots.find(name).is_some_and(|slot| slots.is_parameter(slot));
        let is_implied = |name: &str| name == "name" || schema::is_metaparameter(name);
        // Counting spares searching the declared parameters for each attribute.
        let given = &self.catalog.resources[id].parameters;
        if given.len() == held
            || given.len() == held + given.keys().filter(|name| is_implied(name) && !is_declared(name)).count()
        {
            return Ok(());
        }
        self.check_names(id, |name| is_implied(name) || is_declared(name), names)
    }

    fn missing_parameter(&self, id: ResourceId, body: &Body, parameter: &Parameter) -> Error {
        let error =
            Error::new(format!("{} needs a value for its parameter `${}`", self.catalog.name_of(id), parameter.name));
        let given = self.catalog.resources[id].parameters.keys();
        let error = match given.into_iter().find(|name| strsim::osa_distance(name, &parameter.name) <= 2) {
            Some(near) if body.parameters().iter().all(|known| known.name != *near) => {
                error.help(format!("`{near}` is given, which is not one of its parameters"))
            }
            _ => match body {
                Body::Class(class) => {
                    error.help(format!("pass it, or set `{}::{}` in Hiera", class.name, parameter.name))
                }
                Body::Define(_) => error,
            },
        };
        error.related(self.locate(parameter.span), "the parameter is declared here")
    }

    pub(super) fn check_names<'a, I: Iterator<Item = &'a str>>(
        &self,
        id: ResourceId,
        is_valid: impl Fn(&str) -> bool,
        candidates: impl FnOnce() -> I,
    ) -> Result<()> {
        let resource = &self.catalog.resources[id];
        let Some((name, parameter)) = resource.parameters.iter().find(|(name, _)| !is_valid(name)) else {
            return Ok(());
        };
        let error = Error::new(format!("{} has no parameter `{name}`", self.catalog.name_of(id)));
        Err(self.catalog.blame_place(parameter.place, error).suggest(name, candidates()))
    }
}
