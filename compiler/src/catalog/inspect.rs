//! What code can ask about the catalog so far: references, their attributes, tags and `defined`.

use kukla_model::catalog::capitalize_segments;
use kukla_model::names::{ascii_lower_case, lower_case, segments, unrooted};
use kukla_model::{Str, Value, schema};

use super::types::{CLASS, NODE};
use super::{Builder, ResourceId, ScopeId};
use crate::resolve::BodyKind;
use crate::types::Type;
use crate::values::Reference;
use crate::{Error, Result, bail};

impl Builder {
    /// `File['a']`, `Resource['file', 'a']`, and `File['a']['mode']`.
    pub fn access_resource_type(&self, type_name: Option<&Str>, title: Option<&Str>, keys: &[Value]) -> Result<Value> {
        let (type_name, keys) = match (type_name, keys) {
            (Some(name), keys) => (name.clone(), keys),
            (None, [first, rest @ ..]) => (resource_type_name(first)?, rest),
            (None, []) => bail!("`Resource[]` needs a type"),
        };
        let with_title = |title| Type::Resource { type_name: Some(type_name.clone()), title };
        if title.is_some() {
            return self.attributes_of(&with_title(title.cloned()), keys);
        }
        if keys.is_empty() {
            return Ok(Value::rich(with_title(None)));
        }
        for_each_key(keys, |key| match key {
            Value::String(title) => Ok(Value::rich(with_title(Some(title.clone())))),
            other => bail!("a title must be a String, not {}", other.type_name()),
        })
    }

    /// `Class['ntp']` and `Class['ntp']['servers']`.
    pub fn access_class_type(&self, name: Option<&Str>, keys: &[Value]) -> Result<Value> {
        if name.is_some() {
            return self.attributes_of(&Type::Class(name.cloned()), keys);
        }
        for_each_key(keys, |key| {
            let Value::String(written) = key else { bail!("a class's name must be a String, not {}", key.type_name()) };
            let written = ascii_lower_case(written);
            let name = written.strip_prefix("::").unwrap_or(&written);
            if !is_name(name) {
                bail!("'{written}' is not a valid name for a class");
            }
            Ok(Value::rich(Type::Class(Some(name.into()))))
        })
    }

    fn attributes_of(&self, target: &Type, names: &[Value]) -> Result<Value> {
        let reference = Value::rich(target.clone());
        let id = self
            .find_referenced(&reference)?
            .ok_or_else(|| self.not_declared(&reference, "this reads its attributes"))?;
        for_each_key(names, |name| {
            let Some(name) = name.as_str().filter(|name| self.has_attribute(id, name)) else {
                bail!("{} has no parameter {name:?}", self.name_of(id));
            };
            let resource = &self.resources[id];
            let default = || self.defaults(resource.scope, resource.type_id).find_map(|table| table.get(name));
            Ok(resource.get(name).or_else(|| default().map(|default| &default.value)).cloned().into())
        })
    }

    fn has_attribute(&self, id: ResourceId, name: &str) -> bool {
        let resource = &self.resources[id];
        self.types[resource.type_id].schema().map_or_else(
            || {
                name == "name"
                    || schema::is_metaparameter(name)
                    || resource.body.as_ref().is_some_and(|body| body.has_parameter(name))
            },
            |schema| self.type_accepts(schema, name),
        )
    }

    /// `Type[titles]` in Puppet 3, where the name of the type or of a class may be relative, or mean nothing yet.
    pub fn relative_reference(&mut self, scope: ScopeId, type_name: &str, titles: &Value) -> Result<Value> {
        let type_name = match self.find_type(scope, type_name)? {
            Some(id) => self.types[id].name.clone(),
            None => capitalize_segments(type_name),
        };
        let mut references = Vec::with_capacity(1);
        for title in titles.flattened().map(self.rules.text) {
            let target = match type_name.as_str() {
                "Class" if !title.is_empty() => Type::Class(self.full_class_name(scope, &title)?.or(Some(title))),
                _ => Type::Resource { type_name: Some(type_name.clone()), title: Some(title) },
            };
            references.extend(Reference::to(&target).map(Value::rich));
        }
        Ok(match <[Value; 1]>::try_from(references) {
            Ok([only]) => only,
            Err(several) => several.into(),
        })
    }

    /// The nearest class on the way up through the scopes that declared one.
    pub fn nearest_class(&self, scope: ScopeId) -> Option<Str> {
        let mut bodies =
            self.declaring_scopes(scope).filter_map(|it| self.resources[self.scopes[it].resource].body.as_ref());
        bodies.find(|body| body.kind == BodyKind::Class).map(|class| Str::clone(&class.name))
    }

    /// The classes that have started to run.
    pub fn class_names(&self) -> impl Iterator<Item = &Str> {
        self.class_names.iter()
    }

    /// The tags of a scope's class, node or defined resource.
    pub fn container_tags(&self, scope: ScopeId) -> impl Iterator<Item = Str> {
        self.resources[self.scopes[scope].resource].tags.iter().filter_map(|tag| self.tags.text(tag).cloned())
    }

    pub fn catalog_tags(&self) -> impl Iterator<Item = Str> {
        self.catalog_tags.iter().filter_map(|&tag| self.tags.text(tag).cloned())
    }

    /// Whether the catalog, a scope's container or one of its declarers has a tag.
    pub fn is_tagged(&self, scope: ScopeId, name: &Str) -> bool {
        self.tags.find(&lower_case(name)).is_some_and(|tag| {
            self.catalog_tags.contains(&tag)
                || self.declarers(self.scopes[scope].resource).any(|id| self.resources[id].tags.contains(tag))
        })
    }

    /// Answers `defined` for the name of a class or a type, or for a reference.
    pub fn is_defined(&mut self, scope: ScopeId, subject: &Value) -> Result<bool> {
        let (is_defined, name) = match (subject, subject.as_rich::<Type>()) {
            (Value::String(name), _) => (self.is_name_defined(scope, name)?, Some(name)),
            (_, Some(subject @ Type::Class(name))) => (self.is_type_defined(scope, subject)?, name.as_ref()),
            (_, Some(subject)) => (self.is_type_defined(scope, subject)?, None),
            _ => (false, None),
        };
        if let (false, Some(name)) = (is_defined, name) {
            self.refuse_relative_class(scope, name)?;
        }
        Ok(is_defined)
    }

    pub fn has_resource_type(&mut self, scope: ScopeId, name: &str) -> Result<bool> {
        Ok(self.find_type(scope, name)?.is_some_and(|id| id != CLASS && id != NODE))
    }

    fn is_name_defined(&mut self, scope: ScopeId, name: &str) -> Result<bool> {
        let main_class = if self.rules.names_are_relative { "" } else { "main" };
        Ok(name == main_class || self.has_resource_type(scope, name)? || self.has_class(scope, name)?)
    }

    fn has_class(&mut self, scope: ScopeId, name: &str) -> Result<bool> {
        let is_found = self.full_class_name(scope, name)?.is_some();
        if !is_found && !self.rules.names_are_relative {
            self.environment.refuse_misplaced(name)?;
        }
        Ok(is_found)
    }

    fn is_type_defined(&mut self, scope: ScopeId, subject: &Type) -> Result<bool> {
        match subject {
            Type::Resource { type_name: Some(name), title: None } => self.has_resource_type(scope, name),
            Type::Type(inner) => match inner.as_deref() {
                Some(Type::Class(Some(name))) => self.has_class(scope, name),
                Some(inner) => self.is_type_defined(scope, inner),
                None => Ok(false),
            },
            _ => match Reference::to(subject) {
                Some(reference) => Ok(self.find_named(&reference.type_name, &reference.title)?.is_some()),
                None => Err(Error::new(format!("`{subject}` names no one class, type or resource"))),
            },
        }
    }
}

/// One result for one plain key; an array of results for several keys or an array of them. `undef` keys are dropped.
fn for_each_key(keys: &[Value], mut access: impl FnMut(&Value) -> Result<Value>) -> Result<Value> {
    match keys {
        [Value::Undef] => Ok(Value::Undef),
        [key] if key.as_array().is_none() => access(key),
        _ => {
            let keys = keys.iter().flat_map(Value::flattened).filter(|key| !key.is_undef());
            keys.map(access).collect::<Result<Vec<_>>>().map(Value::from)
        }
    }
}

fn resource_type_name(value: &Value) -> Result<Str> {
    match (value, value.as_rich()) {
        (_, Some(Type::Resource { type_name: Some(name), .. })) => Ok(name.clone()),
        (_, Some(Type::Class(None))) => Ok("Class".into()),
        (Value::String(name), _) if is_name(unrooted(&name.to_ascii_lowercase())) => {
            Ok(capitalize_segments(unrooted(name)))
        }
        _ => bail!("{value:?} is not the name of a resource type"),
    }
}

fn is_name(name: &str) -> bool {
    segments(name).all(|segment| {
        segment.starts_with(|c: char| c.is_ascii_lowercase())
            && segment.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
    })
}
