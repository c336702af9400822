//! Capitalised names and their parameters: data types, aliases and resource types.
//!
//! A constant type expression is worked out once and kept in its syntax node for every later compile.

use std::sync::{Arc, OnceLock};

use kukla_model::names::unrooted;
use kukla_model::{Map, Str, Value};

use super::Evaluator;
use crate::loader::Kind;
use crate::syntax::ast::{Access, Expr, ExprKind, TypeAlias, TypeMemo};
use crate::types::{Alias, Type};
use crate::{Error, Result, bail, memo_table};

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
    pub(super) fn eval_type_name(&mut self, name: &str, memo: &TypeMemo) -> Result<Value> {
        if let Some(Some(known)) = memo.get() {
            return Ok(known.clone());
        }
        let Some(found) = self.find_type(name)? else {
            // In an alias or a Ruby function's signature an unknown name is no error, but a type that nothing matches.
            if self.aliases.depth > 0 || self.aliases.local.is_some() {
                return Ok(Value::rich(Type::unresolved(name)));
            }
            return Err(self.unknown_type(name));
        };
        let value = Value::rich(found);
        if self.aliases.depth == 0 {
            memo.get_or_init(|| Some(value.clone()));
        }
        Ok(value)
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
            return self.resolve_alias(lower, &definition).map(Some);
        }
        let type_name = self.find_resource_type(name)?.map(|id| self.catalog.types[id].name.clone());
        Ok(type_name.map(|name| Type::Resource { type_name: Some(name), title: None }))
    }

    /// The type that a text such as `Array[Stdlib::Port]` spells.
    pub fn parse_type(&mut self, text: &str) -> Result<Type> {
        let program =
            crate::syntax::parse(crate::source::Source::new("type", text), kukla_model::settings::Dialect::Seven);
        let found = match program.as_ref().map(|program| (&program.source, program.body.as_slice())) {
            Ok((source, [expr])) if is_constant(expr) => {
                self.within_source(source, |this| this.eval(expr)).map_err(|error| Error::new(&error.message))?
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
        let mut error = self.environment.not_found(Kind::TypeAlias, &name.to_ascii_lowercase());
        error.message = format!("`{name}` is not a data type, a type alias or a resource type");
        let resource_types = kukla_model::schema::builtin_names(self.environment.dialect())
            .map(kukla_model::catalog::capitalize_segments);
        error.suggest(name, Type::builtin_names().map(Str::from).chain(resource_types))
    }

    fn resolve_alias(&mut self, key: Str, definition: &TypeAlias) -> Result<Type> {
        let slot = self.environment.memo::<Aliases>(&key, || Ok(Arc::default()))?;
        if let Some(known) = slot.get().or_else(|| self.aliases.unpublished.get(&key).map(|(alias, _)| alias)) {
            return Ok(known.clone());
        }
        let alias = Alias::new(definition.name.clone());
        let found = Type::Alias(Arc::clone(&alias));
        self.aliases.unpublished.insert(key, (found.clone(), slot));
        self.aliases.depth += 1;
        let outcome = self.within_source(&definition.location.source, |this| this.eval_type(&definition.definition));
        let outcome = outcome.and_then(|target| alias.resolve(target));
        self.aliases.depth -= 1;
        if self.aliases.depth == 0 {
            for (_, (alias, slot)) in self.aliases.unpublished.drain(..).filter(|_| outcome.is_ok()) {
                slot.get_or_init(|| alias);
            }
        }
        outcome.map(|()| found).map_err(|error| error.at(definition.location.clone()))
    }

    fn eval_type(&mut self, expr: &Expr) -> Result<Type> {
        match self.eval(expr)?.as_rich::<Type>() {
            Some(found) => Ok(found.clone()),
            None => bail!("a type was expected here"),
        }
    }

    /// Checks a value against a declared type. The result is what is wrong with it, if anything.
    pub fn type_fault(&mut self, declared: &Expr, value: &Value) -> Result<Option<String>> {
        let check = |expected: &Type| (!expected.is_instance(value)).then(|| expected.mismatch(value));
        match remembered(declared).and_then(Value::as_rich) {
            Some(expected) => Ok(check(expected)),
            None => Ok(check(&self.eval_type(declared)?)),
        }
    }

    pub(super) fn access_type(&mut self, access: &Access, base: &Type, keys: &[Value]) -> Result<Value> {
        let value = match base {
            Type::Resource { type_name, title } => {
                self.access_resource_type(type_name.as_ref(), title.as_ref(), keys)?
            }
            Type::Class(name) => self.access_class_type(name.as_ref(), keys)?,
            _ => Value::rich(base.parameterize(keys)?),
        };
        if self.aliases.depth == 0 {
            let depends_on_scope = matches!(base, Type::Class(_)) && self.environment.is_classic();
            let constant = || is_constant_access(access) && !depends_on_scope;
            access.memo.get_or_init(|| constant().then(|| value.clone()));
        }
        Ok(value)
    }
}

pub fn remembered(expr: &Expr) -> Option<&Value> {
    match &expr.kind {
        ExprKind::TypeName(_, memo) => memo.get()?.as_ref(),
        ExprKind::Access(access) => access.memo.get()?.as_ref(),
        _ => None,
    }
}

pub fn is_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Word(_) | ExprKind::TypeName(..) => true,
        ExprKind::Negate(operand) => is_constant(operand),
        ExprKind::Array(items) => items.iter().all(is_constant),
        ExprKind::Hash(entries) => entries.iter().all(|(key, value)| is_constant(key) && is_constant(value)),
        ExprKind::Access(access) => is_constant_access(access),
        _ => false,
    }
}

/// `File['a']['mode']` reads the catalog, so only access on a bare name can be constant.
fn is_constant_access(access: &Access) -> bool {
    matches!(access.target.kind, ExprKind::TypeName(..)) && access.keys.iter().all(is_constant)
}
