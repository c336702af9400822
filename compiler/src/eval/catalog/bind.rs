//! Giving a class or a defined resource its parameters: those declared, then Hiera's, then the defaults.

use kukla_model::{Value, schema};

use super::reference::as_attribute;
use super::{Body, Origin, ResourceId};
use crate::eval::Evaluator;
use crate::eval::name_map::NameMap;
use crate::syntax::ast::{Expr, ExprKind, Parameter};
use crate::{Error, Result};

/// Beside its parameters, a body has `$title` and its kin, and assigns a few more.
const USUAL_VARIABLES: usize = 8;

impl Evaluator {
    /// Runs in the new scope.
    pub(super) fn bind_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        let declared = body.parameters();
        self.current_mut().variables = NameMap::with_capacity(declared.len() + USUAL_VARIABLES);
        self.bind_modules();
        if let Body::Class(class) = body {
            self.look_up_parameters(id, &class.name, declared)?;
        }
        self.bind_given(id, body);
        self.current_mut().binding = Some(body.clone());
        let outcome = self.bind_defaults(id, declared);
        self.current_mut().binding = None;
        let (values, known) = outcome?;
        self.check_values(id, body, values, known)
    }

    fn bind_modules(&mut self) {
        let module_of = |scope| self.catalog.owners[self.scopes[scope].owner].module.clone();
        let own = module_of(self.scope);
        let caller = self.current().dynamic_parent.map(module_of);
        let variables = &mut self.current_mut().variables;
        variables.insert("module_name".into(), own.into());
        variables.insert("caller_module_name".into(), caller.into());
    }

    fn look_up_parameters(&mut self, id: ResourceId, class: &str, declared: &[Parameter]) -> Result<()> {
        let mut data = crate::hiera::ClassData::new(class);
        for parameter in declared {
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
    fn bind_given(&mut self, id: ResourceId, body: &Body) {
        let resource = &self.catalog.resources[id];
        let mut title = resource.title_value();
        let mut name = resource.get("name").unwrap_or(&title).clone();
        if matches!(body, Body::Class(_)) {
            [title, name] = [title, name].map(|value| crate::values::text(&value).to_ascii_lowercase().into());
        }
        let variables = &mut self.scopes[self.scope].variables;
        variables.extend(resource.parameters.iter().map(|(name, given)| (name.clone(), given.value.clone())));
        variables.extend([("title".into(), title), ("name".into(), name)]);
    }

    /// Gives the value of each declared parameter, where it has one, and how many of them the resource holds.
    fn bind_defaults(&mut self, id: ResourceId, declared: &[Parameter]) -> Result<(Vec<Option<Value>>, usize)> {
        let mut known = 0;
        let mut values = Vec::with_capacity(declared.len());
        let is_kept = |default: &&Expr| !matches!(default.kind, ExprKind::Literal(Value::Undef));
        let defaults = declared.iter().filter_map(|parameter| parameter.default.as_ref()).filter(is_kept);
        self.catalog.resources[id].parameters.reserve(defaults.count());
        for parameter in declared {
            let given = self.catalog.resources[id].parameters.get(&parameter.name).map(|given| given.value.clone());
            let was_given = given.is_some();
            values.push(match &parameter.default {
                Some(default) if given.as_ref().is_none_or(Value::is_undef) => {
                    Some(self.bind_default(id, parameter, default)?)
                }
                _ => given,
            });
            known += usize::from(was_given || matches!(values.last(), Some(Some(value)) if !value.is_undef()));
        }
        Ok((values, known))
    }

    fn bind_default(&mut self, id: ResourceId, parameter: &Parameter, default: &Expr) -> Result<Value> {
        let (value, inputs) = self.tracked(Some(default), |this| this.keeping_match(|this| this.eval(default)))?;
        let value = as_attribute(value)?;
        self.current_mut().variables.insert(parameter.name.clone(), value.clone());
        // Most defaults are `undef`, which a catalog leaves out anyway.
        if !value.is_undef() {
            let place = self.provenance.is_some().then(|| self.place(parameter.span)).flatten();
            let identity =
                self.catalog.set_value(id, parameter.name.clone(), value.clone(), Origin::ParameterDefault, place)?;
            self.note_inputs(identity, inputs);
        }
        Ok(value)
    }

    /// Checks a defined resource that never ran, or one that was overridden after it did.
    pub(super) fn check_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()> {
        let given = &self.catalog.resources[id].parameters;
        let values = body.parameters().iter().map(|parameter| Some(given.get(&parameter.name)?.value.clone()));
        let values: Vec<_> = values.collect();
        let known = values.iter().flatten().count();
        self.check_values(id, body, values, known)
    }

    /// Checks that a class or a defined resource has the parameters that it needs, of the right types, and no others.
    fn check_values(&mut self, id: ResourceId, body: &Body, values: Vec<Option<Value>>, known: usize) -> Result<()> {
        let declared = body.parameters();
        for (parameter, value) in declared.iter().zip(values) {
            let Some(value) = value else {
                if parameter.default.is_none() {
                    return Err(self.missing_parameter(id, body, parameter));
                }
                continue;
            };
            if let Some(expected) = parameter.type_expr.as_ref().filter(|_| !matches!(value, Value::Deferred(_)))
                && let Some(fault) = self.type_fault(expected, &value)?
            {
                let error =
                    Error::new(format!("parameter `${}` of {} {fault}", parameter.name, self.catalog.name_of(id)));
                let given = self.catalog.resources[id].parameters.get(&parameter.name);
                let error = self.catalog.blame_place(given.and_then(|given| given.place), error);
                return Err(error.related(self.locate(parameter.span), "the parameter is declared here"));
            }
        }
        let names = || declared.iter().map(|parameter| parameter.name.as_str());
        let is_declared = |name: &str| names().any(|known| known == name);
        let is_implied = |name: &str| name == "name" || schema::is_metaparameter(name);
        // Counting spares searching the declared parameters for each attribute.
        let given = &self.catalog.resources[id].parameters;
        if given.len() == known
            || given.len() == known + given.keys().filter(|name| is_implied(name) && !is_declared(name)).count()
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
