//! Named types. An alias exists before its definition is known, so that the definition can refer to it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use kukla_model::{Set, Str};

use super::Type;
use crate::{Result, bail};

pub struct Alias {
    pub name: Str,
    target: OnceLock<Type>,
}

impl Alias {
    pub fn new(name: impl Into<Str>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), target: OnceLock::new() })
    }

    pub(super) fn of(name: &str, target: Type) -> Arc<Self> {
        Arc::new(Self { name: name.into(), target: target.into() })
    }

    /// Gives the alias its meaning. An `Object` type takes the alias's name.
    pub fn resolve(&self, definition: Type) -> Result<()> {
        let Some(definition) = self.without_loops(&definition) else {
            bail!("the type alias `{}` refers only to itself", self.name);
        };
        self.target.get_or_init(|| match definition {
            Type::Object(Some(object)) if object.name.is_none() => Type::Object(Some(object.named(&self.name))),
            other => other.normalized(),
        });
        Ok(())
    }

    /// The definition, unless it is still being evaluated.
    pub fn target(&self) -> Option<&Type> {
        self.target.get()
    }

    /// Whether the definition, at any depth, comes back to this alias.
    pub(super) fn is_recursive(&self) -> bool {
        let mut pending = Vec::from_iter(self.target());
        let mut seen = Set::default();
        while let Some(ty) = pending.pop() {
            match ty {
                Type::Alias(alias) if seen.insert(&alias.name) => pending.extend(alias.target()),
                other => pending.extend(other.parts()),
            }
        }
        seen.contains(&self.name)
    }

    /// Drops the ways in which `ty` comes back to this alias without entering a collection. They add no instance,
    /// and without them every check ends, because each recursion then descends into the value.
    fn without_loops(&self, ty: &Type) -> Option<Type> {
        if !self.is_reached_by(ty) {
            return Some(ty.clone());
        }
        match ty {
            Type::Alias(alias) => self.without_loops(alias.target()?),
            Type::Variant(members) => {
                let rest: Vec<_> = members.iter().filter_map(|member| self.without_loops(member)).collect();
                (!rest.is_empty()).then(|| Type::variant(rest))
            }
            Type::Optional(Some(inner)) => {
                Some(self.without_loops(inner).map_or(Type::Undef, |inner| Type::Optional(inner.boxed())))
            }
            Type::NotUndef(Some(inner)) => Some(Type::NotUndef(self.without_loops(inner)?.boxed())),
            _ => None,
        }
    }

    fn is_reached_by(&self, ty: &Type) -> bool {
        match ty {
            Type::Alias(alias) => {
                std::ptr::eq(&**alias, self) || alias.target().is_some_and(|target| self.is_reached_by(target))
            }
            Type::Variant(members) => members.iter().any(|member| self.is_reached_by(member)),
            Type::Optional(Some(inner)) | Type::NotUndef(Some(inner)) | Type::Init(Some(inner), _) => {
                self.is_reached_by(inner)
            }
            _ => false,
        }
    }
}

impl PartialEq for Alias {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Alias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
