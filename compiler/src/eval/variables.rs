//! Reading variables.

use kukla_model::names::{split_last, unrooted};
use kukla_model::{Map, Str, Value};

use super::Evaluator;
use crate::catalog::{ScopeId, TOP};
use crate::issue::{Issue, Sought};
use crate::resolve::{Key, Variable};
use crate::source::Span;
use crate::{Error, Result};

/// Defined everywhere, though possibly `undef`.
const ALWAYS_DEFINED: [&str; 2] = ["module_name", "caller_module_name"];

impl Evaluator {
    #[inline]
    pub(super) fn read_variable(&mut self, variable: &Variable, span: Span) -> Result<Value> {
        let scope = self.current();
        let found = match variable {
            _ if scope.locals.frame().is_unresolved => None,
            Variable::Local(position, _) => scope.locals.at(*position as usize),
            Variable::Own(slot, _) => scope.variables.in_slot(*slot as usize),
            _ => None,
        };
        match found {
            Some(value) => Ok(value.clone()),
            None => self.search_for(variable, span),
        }
    }

    fn search_for(&mut self, variable: &Variable, span: Span) -> Result<Value> {
        let found = match variable {
            Variable::Local(_, name) | Variable::Own(_, name) | Variable::Outer(name) => {
                let scope = self.current();
                if scope.is_binding && scope.own(name.key()).is_none() && scope.variables.is_parameter(name.key()) {
                    return Err(unbound_parameter(name).at(self.locate(span)));
                }
                self.find_from(self.scope, name.key())
            }
            Variable::Top(name) => self.find_at_top(name.key()),
            Variable::Qualified(name) => {
                let class = self.scope_of_class(name.class.key(), &name.written)?;
                class.and_then(|class| self.find_in_class(class, name.variable.key()))
            }
        };
        match found {
            Some(value) => Ok(value.clone()),
            None => self.unknown_variable(&variable.written(), span),
        }
    }

    /// A variable as the running code sees it. The name may be qualified.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.find_variable(name).cloned()
    }

    /// Like `variable`, but an unknown name warns or fails as the settings say.
    pub fn require_variable(&mut self, name: &str) -> Result<Value> {
        self.variable(name).map_or_else(|| self.unknown_variable(name, self.call_span), Ok)
    }

    pub fn find_variable(&self, name: &str) -> Option<&Value> {
        if !name.contains(':') {
            return self.find_from(self.scope, Key::new(name));
        }
        let Some((class, variable)) = split_qualified(name) else {
            return self.find_at_top(Key::new(name.strip_prefix("::")?));
        };
        let class = self.scope_of_class(Key::new(class), name).ok()??;
        self.find_in_class(class, Key::new(variable))
    }

    pub fn variable_exists(&self, name: &str) -> bool {
        self.find_variable(name).is_some() || ALWAYS_DEFINED.contains(&unrooted(name))
    }

    /// What a template's `@name` is.
    pub fn template_variable(&self, name: &str) -> Option<&Value> {
        let key = Key::new(name);
        self.template_chain().find_map(|scope| self.scopes[scope].own(key)).or_else(|| self.implicit_variable(name))
    }

    /// Every variable that a template has as `@name`, outermost first. Those that are `undef` are left out.
    pub fn visible_variables(&self) -> Map<Str, Value> {
        let mut visible = self.implicit_variables();
        let chain: Vec<_> = self.template_chain().collect();
        for scope in chain.into_iter().rev().map(|scope| &self.scopes[scope]) {
            let own = scope.variables.iter().chain(scope.locals.iter());
            visible.extend(own.map(|(name, value)| (name.clone(), value.clone())));
        }
        visible.retain(|_, value| !value.is_undef());
        visible
    }

    /// The variables of the running scope alone, `undef` ones included.
    pub(crate) fn own_variables(&self) -> Map<Str, Value> {
        let mut own = if self.scope == TOP { self.implicit_variables() } else { Map::default() };
        let scope = self.current();
        own.extend(
            scope.variables.iter().chain(scope.locals.iter()).map(|(name, value)| (name.clone(), value.clone())),
        );
        own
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

    /// The scope that has a variable, and its name there. Facts are in no scope.
    pub(super) fn variable_holder<'a>(&self, name: &'a str) -> Option<(ScopeId, &'a str)> {
        let (start, variable) = match split_qualified(name) {
            Some((class, variable)) => (self.scope_of_class(Key::new(class), name).ok()??, variable),
            None => name.strip_prefix("::").map_or((self.scope, name), |variable| (TOP, variable)),
        };
        let holder = self.lexical_chain(start).find(|&scope| self.scopes[scope].own(Key::new(variable)).is_some())?;
        Some((holder, variable))
    }

    pub(super) fn template_chain(&self) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(self.scope), |&scope| match self.rules.templates_have_dynamic_scope {
            true => self.catalog.scopes[scope].parent,
            false => self.scopes[scope].lexical_parent,
        })
    }

    #[inline]
    fn find_from(&self, first: ScopeId, key: Key) -> Option<&Value> {
        self.lexical_chain(first)
            .find_map(|scope| self.scopes[scope].own(key))
            .or_else(|| self.implicit_variable(key.text))
    }

    fn find_at_top(&self, key: Key) -> Option<&Value> {
        self.scopes[TOP].variables.get(key).or_else(|| self.implicit_variable(key.text))
    }

    #[inline]
    fn find_in_class(&self, class: ScopeId, key: Key) -> Option<&Value> {
        if self.rules.qualified_names_see_outer_scopes {
            return self.find_from(class, key);
        }
        self.inheritance_chain(class).find_map(|scope| self.scopes[scope].own(key))
    }

    /// The scope of the class in a qualified variable's name, once that has started to run.
    #[inline]
    fn scope_of_class(&self, class: Key, variable: &str) -> Result<Option<ScopeId>> {
        if !self.rules.names_are_relative {
            return Ok(self.catalog.class_scope(class));
        }
        let written = split_last(variable).map_or(class.text, |(class, _)| class);
        let name = self.catalog.full_class_name(self.scope, written)?;
        Ok(name.and_then(|name| self.catalog.class_scope(Key::new(&name))))
    }

    /// A class's scope, then those of the classes that it inherits from.
    fn inheritance_chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.lexical_chain(scope).take_while(|&scope| self.scopes[scope].global != scope)
    }

    #[cold]
    fn unknown_variable(&mut self, name: &str, span: Span) -> Result<Value> {
        if ALWAYS_DEFINED.contains(&name) {
            return Ok(Value::Undef);
        }
        if let Some((class, _)) = split_last(name).filter(|(class, _)| !class.is_empty()) {
            self.catalog.refuse_relative_class(self.scope, class).map_err(|error| error.at(self.locate(span)))?;
        }
        let message = || format!("unknown variable `${name}`");
        let outcome = if self.environment.settings().strict_variables {
            Err(Error::new(message()).at(self.locate(span)))
        } else if self.rules.has_reserved_variables {
            self.doubt(span, message)
        } else {
            Ok(())
        };
        outcome.map(|()| Value::Undef).map_err(|error| self.explain_unknown(error, name))
    }

    fn explain_unknown(&self, error: Error, name: &str) -> Error {
        let error = error.because(Issue::NotFound(Sought::Variable, name.into()));
        let Some((class, _)) = split_qualified(name) else {
            return error.suggest(unrooted(name), self.visible_variables().keys());
        };
        match self.catalog.class_scope(Key::new(class)) {
            None => error.note(format!("class `{class}` has not been evaluated yet")),
            Some(scope) => {
                let known = self.inheritance_chain(scope).flat_map(|scope| self.scopes[scope].variables.iter());
                error.suggest(unrooted(name), known.map(|(variable, _)| format!("{class}::{variable}")))
            }
        }
    }
}

pub fn unbound_parameter(name: &str) -> Error {
    Error::new(format!("a default reads the parameter `${name}`, which has no value yet"))
        .help("a default can use only the parameters that come before it")
}

/// The class and the variable of `::apache::port`.
fn split_qualified(name: &str) -> Option<(&str, &str)> {
    split_last(name.strip_prefix("::").unwrap_or(name))
}
