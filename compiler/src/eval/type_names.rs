//! Capitalised names and their parameters: data types, aliases and resource types.

use std::sync::{Arc, OnceLock};

use kukla_model::names::unrooted;
use kukla_model::settings::Dialect;
use kukla_model::{Map, Str, Value};

use super::Evaluator;
use crate::issue::{Checked, Issue, Sought};
use crate::loader::Kind;
use crate::resolve::{self, Constant, Expr, Names, Resolver, is_constant};
use crate::syntax::ast::{self, TypeAlias};
use crate::trace::Traced;
use crate::types::{Alias, ObjectType, Type};
use crate::{Error, Result, bridge, memo_table};

type Slot = OnceLock<Type>;

memo_table!(Aliases: Str => Arc<Slot>);

/// Aliases may refer to each other, so other threads see none of them until the outermost is complete.
#[derive(Default)]
pub struct Resolving {
    depth: usize,
    unpublished: Map<Str, (Type, Arc<Slot>)>,
    /// A Ruby function's `local_types`, while its signatures are read.
    local: Option<Map<Str, Type>>,
}

impl Evaluator {
    pub(super) fn eval_type_name(&mut self, name: &str) -> Result<Value> {
        match self.find_type(name)? {
            Some(found) => Ok(Value::rich(found)),
            // In an alias or a Ruby function's signature an unknown name is no error, but a type that nothing matches.
            None if self.aliases.depth > 0 || self.aliases.local.is_some() => Ok(Value::rich(Type::unresolved(name))),
            None => Err(self.unknown_type(name)),
        }
    }

    #[inline]
    pub(super) fn eval_constant<'a>(&mut self, constant: &'a Constant) -> Result<&'a Value> {
        if let Some(known) = constant.value.get() {
            return Ok(known.get());
        }
        let value = Traced::make(|| self.eval(&constant.expr))?;
        Ok(constant.value.get_or_init(|| value).get())
    }

    /// Evaluates an expression that is part of no class or function, in the running source.
    pub fn eval_syntax(&mut self, expr: &ast::Expr) -> Result<Value> {
        // Types have the same syntax in every dialect that has them, and built-in functions use them in all.
        let resolved = Resolver::new(Dialect::Seven, &Names::default()).standalone(expr);
        self.eval(&resolved)
    }

    /// The data type, alias or resource type of a name.
    pub fn find_type(&mut self, name: &str) -> Result<Option<Type>> {
        let relative = name.strip_prefix("::").unwrap_or(name);
        if let Some(builtin) = Type::builtin(relative) {
            return Ok(Some(builtin));
        }
        let lower = Str::from(relative).to_ascii_lowercase();
        if let Some(local) = self.aliases.local.as_ref().and_then(|local| local.get(&lower))
            && self.aliases.depth == 0
        {
            return Ok(Some(local.clone()));
        }
        if let Some(definition) = self.environment.type_alias(&lower)? {
            return self.resolve_alias(lower, &definition, None).map(Some);
        }
        if let Some(id) = self.catalog.find_type(self.scope, name)? {
            return Ok(Some(Type::Resource { type_name: Some(self.catalog.type_name(id).clone()), title: None }));
        }
        let in_ruby = bridge::data_type(&self.environment, &lower)?;
        in_ruby.map(|found| self.resolve_alias(lower, &found.alias, found.implementation)).transpose()
    }

    /// The type that a text such as `Array[Stdlib::Port]` spells.
    pub fn parse_type(&mut self, text: &str) -> Result<Type> {
        let program =
            crate::syntax::parse(crate::source::Source::new("type", text), kukla_model::settings::Dialect::Seven);
        let found = match program.as_ref().map(|program| (&program.source, program.body.as_slice())) {
            Ok((source, [expr])) if is_constant(expr) => {
                self.within_source(source, |this| this.eval_syntax(expr)).map_err(|error| Error::new(&error.message))?
            }
            _ => Value::Undef,
        };
        found.as_rich().cloned().ok_or_else(|| Error::new(format!("'{text}' does not spell a type")))
    }

    /// Runs with more aliases, each given as its name and the text of its type.
    pub(crate) fn with_local_types<'a, T>(
        &mut self,
        definitions: impl Iterator<Item = (&'a str, &'a str)>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let aliases: Vec<_> = definitions.map(|(name, text)| (name.trim(), Alias::new(name.trim()), text)).collect();
        let named =
            aliases.iter().map(|(name, alias, _)| (Str::from(*name).to_lowercase(), Type::Alias(alias.clone())));
        let outer = self.aliases.local.replace(named.collect());
        let resolved = aliases.iter().try_for_each(|(_, alias, text)| alias.resolve(self.parse_type(text)?));
        let result = resolved.and_then(|()| run(self));
        self.aliases.local = outer;
        result
    }

    pub fn unknown_type(&self, name: &str) -> Error {
        let name = unrooted(name);
        let issue = Issue::NotFound(Sought::ResourceType, name.into());
        let mut error = self.environment.not_found(Kind::TypeAlias, &name.to_ascii_lowercase()).because(issue);
        error.message = format!("`{name}` is not a data type, a type alias or a resource type");
        let resource_types = kukla_model::schema::builtin_names(self.environment.dialect())
            .map(kukla_model::catalog::capitalize_segments);
        error.suggest(name, Type::builtin_names().map(Str::from).chain(resource_types))
    }

    fn resolve_alias(&mut self, key: Str, definition: &TypeAlias, implementation: Option<Str>) -> Result<Type> {
        if !definition.members.is_empty() {
            let name = &definition.name;
            return Err(Error::unsupported(format!(
                "`{name}` is a TypeSet, which cannot be a value; name one of its types"
            )));
        }
        let slot = self.environment.memo::<Aliases>(&key, || Ok(Arc::default()))?;
        if let Some(known) = slot.get().or_else(|| self.aliases.unpublished.get(&key).map(|(alias, _)| alias)) {
            return Ok(known.clone());
        }
        let alias = Alias::new(definition.name.clone());
        let found = Type::Alias(Arc::clone(&alias));
        self.aliases.unpublished.insert(key, (found.clone(), slot));
        self.aliases.depth += 1;
        let evaluate = |this: &mut Self| this.eval_syntax(&definition.definition);
        let outcome =
            Arc::clone(&self.environment).sharing(|| self.within_source(&definition.location.source, evaluate));
        let outcome = outcome.and_then(|target| match as_type(&target)? {
            Type::Object(Some(object)) if implementation.is_some() => {
                alias.resolve(Type::Object(Some(Arc::new(ObjectType { implementation, ..ObjectType::clone(object) }))))
            }
            other => alias.resolve(other.clone()),
        });
        self.aliases.depth -= 1;
        if self.aliases.depth == 0 {
            for (_, (alias, slot)) in self.aliases.unpublished.drain(..).filter(|_| outcome.is_ok()) {
                slot.get_or_init(|| alias);
            }
        }
        outcome.map(|()| found).map_err(|error| error.at(definition.location.clone()))
    }

    /// Checks a value against a declared type. The result is what is wrong with it, if anything.
    #[inline]
    pub(super) fn type_fault(&mut self, declared: &Expr, value: &Value) -> Result<Option<String>> {
        match &declared.kind {
            resolve::Kind::Constant(constant) => mismatch(self.eval_constant(constant)?, value),
            _ => mismatch(&self.eval(declared)?, value),
        }
    }

    /// The type that a value has failed to be of. A `Deferred` one has not been judged by itself.
    pub(super) fn declared_type_for(&mut self, declared: &Expr, value: &Value) -> Option<Type> {
        Type::of(&self.eval(declared).ok()?).filter(|_| !matches!(value, Value::Deferred(_))).cloned()
    }

    #[cold]
    pub(super) fn wrong_type(&mut self, message: String, checked: Checked, declared: &Expr, value: &Value) -> Error {
        let expected = self.declared_type_for(declared, value);
        Error::new(message).because(expected.map(|expected| Issue::WrongType {
            checked,
            expected,
            value: value.clone(),
        }))
    }

    /// Like [`Self::type_fault`], for a parameter that is passed by name.
    pub(super) fn named_type_fault(&mut self, declared: &Expr, value: &Value) -> Result<Option<String>> {
        let Some(fault) = self.type_fault(declared, value)? else { return Ok(None) };
        Ok((!as_type(&self.eval(declared)?)?.tolerates(value)).then_some(fault))
    }
}

/// What is wrong with a value that should be of a type, if anything.
pub fn mismatch(expected: &Value, value: &Value) -> Result<Option<String>> {
    let expected = as_type(expected)?;
    Ok((!expected.is_instance(value)).then(|| expected.mismatch(value)))
}

fn as_type(value: &Value) -> Result<&Type> {
    value.as_rich().ok_or_else(|| Error::new("a type was expected here"))
}
