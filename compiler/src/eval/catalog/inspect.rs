//! What code can ask about the catalog so far: references, their attributes, tags and `defined`.

use kukla_model::catalog::capitalize_segments;
use kukla_model::names::{ascii_lower_case, lower_case, segments, unrooted};
use kukla_model::{Str, Value, schema};

use super::types::{CLASS, NODE};
use super::{Reference, ResourceId};
use crate::eval::Evaluator;
use crate::types::Type;
use crate::{Error, Result, bail};

impl Evaluator {
    /// `File['a']`, `Resource['file', 'a']`, and `File['a']['mode']`.
    pub(in crate::eval) fn access_resource_type(
        &mut self,
        type_name: Option<&Str>,
        title: Option<&Str>,
        keys: &[Value],
    ) -> Result<Value> {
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
    pub(in crate::eval) fn access_class_type(&mut self, name: Option<&Str>, keys: &[Value]) -> Result<Value> {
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
            let relative = if self.environment.is_classic() { self.find_class(&written)? } else { None };
            Ok(Value::rich(Type::Class(Some(relative.map_or_else(|| name.into(), |class| class.name.clone())))))
        })
    }

    fn attributes_of(&mut self, target: &Type, names: &[Value]) -> Result<Value> {
        let reference = Value::rich(target.clone());
        let id = self
            .find_referenced(&reference)?
            .ok_or_else(|| self.not_declared(&reference, "this reads its attributes"))?;
        for_each_key(names, |name| {
            let Some(name) = name.as_str().filter(|name| self.has_attribute(id, name)) else {
                bail!("{} has no parameter {name:?}", self.catalog.name_of(id));
            };
            let resource = &self.catalog.resources[id];
            let default = || self.defaults(resource.scope, resource.type_id).find_map(|table| table.get(name));
            Ok(resource.get(name).or_else(|| default().map(|default| &default.value)).cloned().into())
        })
    }

    fn has_attribute(&self, id: ResourceId, name: &str) -> bool {
        let resource = &self.catalog.resources[id];
        let declared = resource.body.iter().flat_map(|body| body.parameters());
        self.catalog.types[resource.type_id].schema().map_or_else(
            || name == "name" || schema::is_metaparameter(name) || declared.into_iter().any(|known| known.name == name),
            |schema| schema.accepts(name),
        )
    }

    /// The attributes so far of what a reference, or a text such as `File[/a]`, stands for, if it is declared.
    pub fn declared_attributes(
        &mut self,
        reference: &Value,
    ) -> Result<Option<impl Iterator<Item = (&Str, &Value)> + use<'_>>> {
        let parameters = self.find_referenced(reference)?.map(|id| &self.catalog.resources[id].parameters);
        Ok(parameters.map(|parameters| parameters.iter().map(|(name, parameter)| (name, &parameter.value))))
    }

    /// Whether a reference stands for the class, node or defined resource whose code is running.
    pub fn is_running(&mut self, reference: &Value) -> Result<bool> {
        Ok(self.find_referenced(reference)? == Some(self.current().resource))
    }

    /// The class, node or defined resource whose code is running, such as `Class[Ntp]`.
    pub fn container_name(&self) -> Str {
        self.catalog.name_of(self.current().resource)
    }

    /// The nearest class on the way up through the scopes that declared the running code.
    pub fn current_class(&self) -> Option<Str> {
        let mut containers = self.dynamic_chain(self.scope).map(|scope| &self.catalog.resources[scope.resource]);
        containers.find_map(|resource| match &resource.body {
            Some(super::Body::Class(class)) => Some(class.name.clone()),
            _ => None,
        })
    }

    /// The classes that have started to run.
    pub fn class_names(&self) -> impl Iterator<Item = &Str> {
        self.catalog.class_names.iter()
    }

    /// The tags of the running class, node or defined resource.
    pub fn container_tags(&self) -> impl Iterator<Item = Str> {
        self.catalog.resources[self.current().resource].tags.iter().map(|tag| self.catalog.tags.name(tag))
    }

    pub fn catalog_tags(&self) -> impl Iterator<Item = Str> {
        self.catalog.catalog_tags.iter().map(|&tag| self.catalog.tags.name(tag))
    }

    pub(crate) fn tag_container(&mut self, tags: &Value) -> Result<()> {
        self.catalog.tag(self.current().resource, tags)
    }

    /// Whether the catalog, the running container or one of its declarers has a tag.
    pub(crate) fn is_tagged(&self, name: &Str) -> bool {
        self.catalog.tags.find(&lower_case(name)).is_some_and(|tag| {
            self.catalog.catalog_tags.contains(&tag)
                || self.declarers(self.current().resource).any(|id| self.catalog.resources[id].tags.contains(tag))
        })
    }

    /// Answers `defined` for one argument.
    pub fn is_defined(&mut self, subject: &Value) -> Result<bool> {
        let Value::String(name) = subject else {
            return subject.as_rich().map_or(Ok(false), |subject| self.is_type_defined(subject));
        };
        Ok(match name.strip_prefix('$') {
            Some(variable) => self.variable_exists(variable),
            None if matches!(name.as_str(), "main" | "settings") => true,
            None if !is_name(unrooted(&name.to_ascii_lowercase())) => false,
            None => self.has_resource_type(name)? || self.find_class(&name.to_ascii_lowercase())?.is_some(),
        })
    }

    pub(crate) fn has_resource_type(&mut self, name: &str) -> Result<bool> {
        Ok(self.find_resource_type(name)?.is_some_and(|id| id != CLASS && id != NODE))
    }

    fn is_type_defined(&mut self, subject: &Type) -> Result<bool> {
        match subject {
            Type::Resource { type_name: Some(name), title: None } => self.has_resource_type(name),
            Type::Type(inner) => match inner.as_deref() {
                Some(Type::Class(Some(name))) => Ok(self.find_class(name)?.is_some()),
                Some(inner) => self.is_type_defined(inner),
                None => Ok(false),
            },
            _ => match Reference::to(subject) {
                Some(reference) => Ok(self.find_resource(&reference)?.is_some()),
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
