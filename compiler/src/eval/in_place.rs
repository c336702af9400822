//! Changes in place, by Ruby code or by Puppet 3's `$hash[key] = value`.
//!
//! Values here are immutable, so a change makes a new one, which then takes the old one's place wherever that is held.

use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::Value;
use kukla_model::names::unrooted;

use super::Evaluator;
use crate::catalog::TOP;
use crate::resolve::{Expr, Key, Kind, Variable};

impl Evaluator {
    /// Writes back a value that Ruby code changed. The change ends with this compile.
    pub fn replace_variable(&mut self, name: &str, value: Value) {
        let (holder, variable) = self.variable_holder(name).unwrap_or((TOP, unrooted(name)));
        let scope = &mut self.scopes[holder];
        let old = match scope.locals.get_mut(variable) {
            Some(local) => return *local = value,
            None => scope.variables.set(&variable.into(), value.clone()),
        };
        let Some(old) = old else { return };
        // A parameter and its variable are one object in Puppet, so the catalog shows the change too.
        let container = self.catalog.scopes[holder].resource;
        if let Some(parameter) = self.catalog.resources[container].parameters.get_mut(variable)
            && parameter.value == old
        {
            parameter.value = value.clone();
        }
        if self.rules.attributes_share_values {
            self.replace_shared(&old, &value);
        }
    }

    /// The same for a template's `@name`, which may belong to a scope that the running code does not see.
    pub(super) fn replace_template_variable(&mut self, name: &str, value: Value) {
        let holder = self.template_chain().find(|&scope| self.scopes[scope].own(Key::new(name)).is_some());
        self.within_scope(holder.unwrap_or(TOP), |this| this.replace_variable(name, value));
    }

    /// Writes back an argument that a Ruby function changed. A string has no address to be found by, so it waits
    /// for [`Self::replace_strings`].
    pub(super) fn replace_argument(&mut self, old: &Value, new: &Value) {
        match old {
            Value::String(_) if self.rules.attributes_share_values => {
                self.changed_strings.push([old.clone(), new.clone()]);
            }
            _ => self.replace_shared(old, new),
        }
    }

    /// After a call, changes the variables that were its arguments and whose strings it changed.
    #[cold]
    pub(super) fn replace_strings(&mut self, arguments: &[Expr]) {
        for [old, new] in std::mem::take(&mut self.changed_strings) {
            for argument in arguments {
                if let Some(name) = passed_variable(argument).map(Variable::written)
                    && self.find_variable(&name) == Some(&old)
                {
                    self.replace_variable(&name, new.clone());
                }
            }
        }
    }

    /// Puts a changed array or hash in the place of the very one that it was made from.
    pub(crate) fn replace_shared(&mut self, old: &Value, new: &Value) {
        let Some(address) = address(old) else { return };
        let mut replacing = Replacing(HashMap::from_iter([(address, (old.clone(), Some(new.clone())))]));
        let implicit = self.node.parameters.values_mut();
        for held in self.scopes.values_mut().chain(implicit).chain(self.catalog.shared_values()) {
            if let Some(changed) = replacing.changed(held) {
                *held = changed;
            }
        }
    }
}

/// The resolver may have wrapped it, to turn `undef` into `''`.
fn passed_variable(argument: &Expr) -> Option<&Variable> {
    match &argument.kind {
        Kind::Variable(variable) => Some(variable),
        Kind::Unary(_, operand) => passed_variable(operand),
        _ => None,
    }
}

/// By address, each array and hash that has been seen, and what takes its place. So what was shared stays shared.
struct Replacing(HashMap<usize, (Value, Option<Value>)>);

impl Replacing {
    fn changed(&mut self, value: &Value) -> Option<Value> {
        let address = address(value)?;
        if let Some((_, known)) = self.0.get(&address) {
            return known.clone();
        }
        let parts: Vec<&Value> = match value {
            Value::Hash(entries) => entries.values().collect(),
            other => other.as_array()?.iter().collect(),
        };
        let changes: Vec<_> = parts.iter().map(|part| self.changed(part)).collect();
        let changed = changes.iter().any(Option::is_some).then(|| {
            let parts = parts.into_iter().zip(changes).map(|(part, change)| change.unwrap_or_else(|| part.clone()));
            match value {
                Value::Hash(entries) => Value::hash_of(entries.keys().cloned().zip(parts)),
                _ => Value::array(parts),
            }
        });
        self.0.insert(address, (value.clone(), changed.clone()));
        changed
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(Arc::as_ptr(items).addr()),
        Value::Hash(entries) => Some(Arc::as_ptr(entries).addr()),
        _ => None,
    }
}
