//! Reading and writing variables.

use kukla_model::names::unrooted;
use kukla_model::{Map, Str, Value};

use super::Evaluator;
use super::bindings::Address;
use super::scope::{ScopeId, TOP};
use crate::source::Span;
use crate::{Error, Result, bail};

/// Defined everywhere, though possibly `undef`.
const ALWAYS_DEFINED: [&str; 2] = ["module_name", "caller_module_name"];
const RESERVED: [&str; 3] = ["facts", "trusted", "server_facts"];

impl Evaluator {
    /// A variable as the running code sees it. The name may be qualified.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.find_variable(name).cloned()
    }

    /// Like `variable`, but an unknown name warns or fails as the settings say.
    pub fn require_variable(&mut self, name: &str) -> Result<Value> {
        let name = &Str::from(name);
        self.read_variable(self.current().variables.address(name), self.call_span)
    }

    pub fn find_variable(&self, name: &str) -> Option<&Value> {
        self.find_from(Some(self.scope), name)
    }

    fn find_from(&self, first: Option<ScopeId>, name: &str) -> Option<&Value> {
        if !is_qualified(name) {
            let found = first.and_then(|first| self.lexical_chain(first).find_map(|id| self.scopes[id].own(name)));
            return found.or_else(|| self.implicit_variable(name));
        }
        match split_qualified(name) {
            None => {
                let name = name.strip_prefix("::")?;
                self.scopes[TOP].variables.get(name).or_else(|| self.implicit_variable(name))
            }
            Some((class, variable)) => {
                let scope = self.catalog.class_scope(class).or_else(|| self.relative_class_scope(name))?;
                self.inheritance_chain(scope).find_map(|scope| self.scopes[scope].own(variable))
            }
        }
    }

    /// A class's scope, then those of the classes that it inherits from.
    fn inheritance_chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.lexical_chain(scope).take_while(|&scope| self.scopes[scope].global != scope)
    }

    pub fn variable_exists(&self, name: &str) -> bool {
        self.find_variable(name).is_some() || ALWAYS_DEFINED.contains(&unrooted(name))
    }

    #[inline]
    pub(super) fn read_variable(&mut self, address: Address, span: Span) -> Result<Value> {
        let scope = self.current();
        match scope.local(address.name).or_else(|| scope.variables.at(address)) {
            Some(value) => Ok(value.clone()),
            None => self.read_outer_variable(address, span),
        }
    }

    fn read_outer_variable(&mut self, address: Address, span: Span) -> Result<Value> {
        let (scope, name) = (self.current(), address.name.as_str());
        if scope.is_binding && scope.variables.is_parameter(address) {
            return Err(unbound_parameter(name).at(self.locate(span)));
        }
        match self.find_from(scope.lexical_parent, name) {
            Some(value) => Ok(value.clone()),
            None => self.unknown_variable(name, span).map(|()| Value::Undef),
        }
    }

    #[cold]
    fn unknown_variable(&mut self, name: &str, span: Span) -> Result<()> {
        if ALWAYS_DEFINED.contains(&name) {
            return Ok(());
        }
        let message = || format!("unknown variable `${name}`");
        let outcome = if self.environment.settings().strict_variables {
            Err(Error::new(message()).at(self.locate(span)))
        } else {
            self.doubt(span, message)
        };
        outcome.map_err(|error| self.explain_unknown(error, name))
    }

    fn explain_unknown(&self, error: Error, name: &str) -> Error {
        let Some((class, _)) = unrooted(name).rsplit_once("::") else {
            return error.suggest(unrooted(name), self.visible_variables().keys());
        };
        match self.catalog.class_scope(class) {
            None => error.note(format!("class `{class}` has not been evaluated yet")),
            Some(scope) => {
                let known = self.inheritance_chain(scope).flat_map(|scope| self.scopes[scope].variables.iter());
                error.suggest(unrooted(name), known.map(|(variable, _)| format!("{class}::{variable}")))
            }
        }
    }

    /// `$0`, `$1`, ...
    pub fn match_group(&self, group: usize) -> Result<Value> {
        let Some(found) = self.lexical_chain(self.scope).find_map(|id| self.scopes[id].locals.last_match.as_ref())
        else {
            return Ok(Value::Undef);
        };
        let range = found.regex.captures_at(&found.text, 0)?.and_then(|groups| groups.get(group).cloned().flatten());
        Ok(range.and_then(|range| found.text.get(range)).into())
    }

    /// Makes a new variable in the running lambda, or else in the scope.
    pub fn set_variable(&mut self, name: &str, value: Value) -> Result<()> {
        self.assign_variable(self.current().variables.address(&name.into()), value)
    }

    pub(super) fn assign_variable(&mut self, address: Address, value: Value) -> Result<()> {
        let name = address.name;
        if RESERVED.contains(&name.as_str()) {
            bail!("`${name}` is reserved and cannot be assigned");
        }
        let is_implicit = self.scope == TOP && self.implicit_variable(name).is_some();
        let scope = self.current_mut();
        if scope.is_binding && scope.locals.innermost.is_none() {
            bail!("`${name}` cannot be assigned in a parameter's default");
        }
        match scope.locals.innermost {
            Some(start) if !scope.locals.variables.iter().skip(start).any(|(local, _)| local == name) => {
                scope.locals.variables.push((name.clone(), value));
            }
            None if is_implicit => bail!("cannot reassign variable `${name}`: it is a fact or a node parameter"),
            None if scope.variables.at(address).is_none() => drop(scope.variables.set(address, value)),
            _ => bail!("cannot reassign variable `${name}`"),
        }
        Ok(())
    }

    /// The scope that has a variable, and its name there. Facts are in no scope.
    pub(super) fn variable_holder<'a>(&self, name: &'a str) -> Option<(ScopeId, &'a str)> {
        let (start, variable) = match split_qualified(name) {
            Some((class, variable)) => (self.catalog.class_scope(class)?, variable),
            None => name.strip_prefix("::").map_or((self.scope, name), |variable| (TOP, variable)),
        };
        Some((self.lexical_chain(start).find(|&scope| self.scopes[scope].own(variable).is_some())?, variable))
    }

    /// Writes back a value that Ruby code changed in place. The change ends with this compile.
    pub fn replace_variable(&mut self, name: &str, value: Value) {
        let (holder, variable) = self.variable_holder(name).unwrap_or((TOP, unrooted(name)));
        let scope = &mut self.scopes[holder];
        if let Some((_, local)) = scope.locals.variables.iter_mut().rev().find(|(local, _)| local == variable) {
            *local = value;
        } else if let Some(old) = scope.variables.set(scope.variables.address(&variable.into()), value.clone()) {
            // A parameter and its variable are one object in Puppet, so the catalog shows the change too.
            let parameters = &mut self.catalog.resources[scope.resource].parameters;
            if let Some(parameter) = parameters.get_mut(variable).filter(|parameter| parameter.value == old) {
                parameter.value = value;
            }
        }
    }

    /// Writes back an argument that a Ruby function changed in place, to the variables that hold that very value.
    pub(crate) fn replace_shared(&mut self, old: &Value, new: &Value) {
        let is_shared = |value: &Value| match (value, old) {
            (Value::Array(a), Value::Array(b)) => std::sync::Arc::ptr_eq(a, b),
            (Value::Hash(a), Value::Hash(b)) => std::sync::Arc::ptr_eq(a, b),
            _ => false,
        };
        for id in self.scopes.ids() {
            let scope = &mut self.scopes[id];
            let locals = scope.locals.variables.iter_mut().map(|(_, value)| value);
            let parameters = self.catalog.resources[scope.resource].parameters.values_mut();
            let held = scope.variables.values_mut().chain(locals).chain(parameters.map(|known| &mut known.value));
            held.filter(|value| is_shared(value)).for_each(|value| *value = new.clone());
        }
    }

    /// The variables of the running scope alone, `undef` ones included.
    pub(crate) fn own_variables(&self) -> Map<Str, Value> {
        let mut own = if self.scope == TOP { self.implicit_variables() } else { Map::default() };
        own.extend(self.current().variables.iter().map(|(name, value)| (name.clone(), value.clone())));
        own.extend(self.current().locals.variables.iter().cloned());
        own
    }

    /// Every unqualified variable in sight that is not `undef`, outermost first.
    pub fn visible_variables(&self) -> Map<Str, Value> {
        let mut visible = self.implicit_variables();
        let chain: Vec<_> = self.lexical_chain(self.scope).collect();
        for scope in chain.into_iter().rev().map(|scope| &self.scopes[scope]) {
            let locals = scope.locals.variables.iter().map(|(name, value)| (name, value));
            visible.extend(scope.variables.iter().chain(locals).map(|(name, value)| (name.clone(), value.clone())));
        }
        visible.retain(|_, value| !value.is_undef());
        visible
    }
}

pub fn unbound_parameter(name: &str) -> Error {
    Error::new(format!("a default reads the parameter `${name}`, which has no value yet"))
        .help("a default can use only the parameters that come before it")
}

fn is_qualified(name: &str) -> bool {
    name.bytes().any(|byte| byte == b':')
}

/// The class and the variable of `::apache::port`.
fn split_qualified(name: &str) -> Option<(&str, &str)> {
    let name = name.strip_prefix("::").unwrap_or(name);
    let (class, variable) = name.split_at_checked(name.bytes().rposition(|byte| byte == b':')? + 1)?;
    Some((class.strip_suffix("::")?, variable))
}
