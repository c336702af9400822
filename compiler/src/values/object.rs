//! Instances of `Object` types, and of `Error`, which is one that Puppet defines.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, LazyLock};

use kukla_model::value::{Key, Rich};
use kukla_model::{Hash, Str, Value};

use super::{identical, literal};
use crate::values::types::{Attribute, AttributeKind, ObjectType, Size, Type};
use crate::{Result, bail};

pub struct Object {
    pub definition: Arc<ObjectType>,
    /// The attributes that differ from their defaults.
    given: Value,
    pub instance: Option<Instance>,
}

/// What an object is in Ruby, where its type has an implementation.
pub struct Instance {
    pub handle: Value,
    /// What its own `to_s` gives, if it has one.
    pub text: Option<Str>,
}

static ERROR: LazyLock<Arc<ObjectType>> = LazyLock::new(|| {
    let text = Type::String(Size { from: Some(1), to: None });
    let optional = |name: &str, ty: Type| Attribute {
        name: name.into(),
        ty: Type::Optional(Some(ty.into())),
        default: Some(Value::Undef),
        kind: AttributeKind::Settable,
    };
    let attributes = vec![
        Attribute { name: "msg".into(), ty: text.clone(), default: None, kind: AttributeKind::Settable },
        optional("kind", text.clone()),
        optional("details", Type::hash(text.clone(), Type::Data, Size::OPEN)),
        optional("issue_code", text),
    ];
    Arc::new(ObjectType { name: Some("Error".into()), attributes, ..ObjectType::default() })
});

impl Object {
    /// Takes the attributes in order, or as one hash.
    pub fn new(definition: &Arc<ObjectType>, arguments: &[Value]) -> Result<Self> {
        let by_position = || -> Result<Self> {
            let names: Vec<_> = definition.parameters().map(|attribute| Value::from(attribute.name.clone())).collect();
            if arguments.len() > names.len() {
                bail!("this type has {} attributes, but was given {} arguments", names.len(), arguments.len());
            }
            Self::from_hash(definition, &names.into_iter().zip(arguments.iter().cloned()).collect())
        };
        match arguments {
            [Value::Hash(named)] => Self::from_hash(definition, named).or_else(|error| by_position().or(Err(error))),
            _ => by_position(),
        }
    }

    pub fn error(arguments: &[Value]) -> Result<Self> {
        Self::new(&ERROR, arguments)
    }

    /// An error of Puppet's own, whose details may hold more than data.
    pub fn raised(message: &str, kind: &str, details: Value, issue_code: &str) -> Self {
        let given =
            [("msg", message.into()), ("kind", kind.into()), ("details", details), ("issue_code", issue_code.into())];
        Self { definition: ERROR.clone(), given: Value::hash_of(given), instance: None }
    }

    fn from_hash(definition: &Arc<ObjectType>, named: &Hash) -> Result<Self> {
        let is_known = |key: &Value| definition.parameters().any(|attribute| key.as_str() == Some(&attribute.name));
        if let Some(stray) = named.keys().find(|key| !is_known(key)) {
            bail!("this type has no attribute {}", literal(stray));
        }
        let mut given = Hash::default();
        for Attribute { name, ty, default, .. } in definition.parameters() {
            match named.get(&Key(name)) {
                None if default.is_none() => bail!("the attribute `{name}` needs a value"),
                Some(value) if !ty.is_instance(value) => bail!("the attribute `{name}` {}", ty.mismatch(value)),
                Some(value) if Some(value) != default.as_ref() => given.extend([(name.clone().into(), value.clone())]),
                _ => {}
            }
        }
        Ok(Self { definition: definition.clone(), given: given.into(), instance: None })
    }

    pub fn ty(&self) -> Type {
        if !self.is_error() {
            return Type::Object(Some(self.definition.clone()));
        }
        Type::Error(match ["kind", "issue_code"].map(|name| self.given.get(name).cloned()) {
            [kind, Some(code)] => [kind.unwrap_or(Value::Default), code].into(),
            [None, None] => [Value::Undef, Value::Undef].into(),
            [kind, None] => kind.into_iter().collect(),
        })
    }

    pub fn attribute(&self, name: &str) -> Option<Value> {
        let name = if name == "message" && self.is_error() { "msg" } else { name };
        let default = || self.definition.attributes.iter().find(|attribute| attribute.name == name)?.default.as_ref();
        self.given.get(name).or_else(default).cloned()
    }

    /// Every attribute's name and value.
    pub fn attributes(&self) -> impl Iterator<Item = (Value, Value)> {
        self.definition
            .attributes
            .iter()
            .map(|Attribute { name, .. }| (name.clone().into(), self.attribute(name).into()))
    }

    fn is_error(&self) -> bool {
        Arc::ptr_eq(&self.definition, &ERROR)
    }
}

/// For an object or a `Deferred`: the name of its type, and the hash from which that would make it.
pub(super) fn constructor(value: &Value) -> Option<(&str, Value)> {
    let Value::Deferred(call) = value else {
        return value.as_rich::<Object>().map(|object| (object.type_name(), object.given.clone()));
    };
    let arguments = call.argument_list().map(|list| ("arguments", Value::from(list.to_vec())));
    Some(("Deferred", Value::hash_of([("name", call.name.clone().into())].into_iter().chain(arguments))))
}

impl Rich for Object {
    fn type_name(&self) -> &str {
        self.definition.name.as_deref().unwrap_or("Object")
    }

    fn to_wire(&self) -> Value {
        let given = self.given.as_hash().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone()));
        Value::hash_of([("__ptype".into(), self.type_name().into())].into_iter().chain(given))
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| {
            self.definition == other.definition
                && match &self.definition.equality {
                    Some(names) => {
                        names.iter().all(|name| identical(&self.attribute(name).into(), &other.attribute(name).into()))
                    }
                    None => identical(&self.given, &other.given),
                }
        })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instance.as_ref().and_then(|instance| instance.text.as_ref()) {
            Some(text) => f.write_str(text),
            None => write!(f, "{}({})", self.type_name(), literal(&self.given)),
        }
    }
}
