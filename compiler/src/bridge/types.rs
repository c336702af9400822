//! What Ruby code can ask about types and rich values.

use std::sync::Arc;

use kukla_model::{Str, Value};
use kukla_ruby::question::TypeQuestion;

use super::{Compile, decode};
use crate::types::{ObjectType, Type};
use crate::values::{Instance, Object, Reference};
use crate::{Error, Result, bail, values};

pub fn answer(compile: &mut impl Compile, question: TypeQuestion) -> Result<Value> {
    Ok(match question {
        TypeQuestion::Parse { text } => Value::rich(compile.parse_type(&text)?),
        TypeQuestion::Parts { subject } => type_parts(as_type(&subject)?),
        TypeQuestion::Attributes { subject } => type_attributes(as_type(&subject)?),
        TypeQuestion::Assignable { wide, narrow } => as_type(&wide)?.is_assignable_from(as_type(&narrow)?).into(),
        TypeQuestion::Mismatch { expected, value } => {
            let expected = as_type(&expected)?;
            (!expected.is_instance(&value)).then(|| expected.mismatch(&value)).into()
        }
        TypeQuestion::RichData { value } => decode(&value).map_err(|error| Error::new(error.to_string()))?,
        TypeQuestion::Iterate { value } => match values::iterate(&value) {
            Some(items) => bounded(items)?,
            None => bail!("{} cannot be iterated over", value.type_name()),
        },
        TypeQuestion::Reference { type_name, title } => reference(&type_name, title.as_str()),
        TypeQuestion::AttributeNames { type_name } => {
            Value::array(object_type(compile, &type_name)?.parameters().map(|attribute| attribute.name.clone()))
        }
        TypeQuestion::Object { type_name, attributes, instance, text } => {
            let mut object = Object::new(&object_type(compile, &type_name)?, &[attributes])?;
            object.instance = Some(Instance { handle: instance, text: text.as_str().map(Str::from) });
            Value::rich(object)
        }
        TypeQuestion::ObjectParts { subject } => subject.as_rich().map(object_parts).into(),
    })
}

fn object_type(compile: &mut impl Compile, name: &str) -> Result<Arc<ObjectType>> {
    match compile.parse_type(name)?.resolved() {
        Type::Object(Some(definition)) => Ok(Arc::clone(definition)),
        _ => bail!("`{name}` is not an Object type"),
    }
}

fn object_parts(object: &Object) -> Value {
    let instance = object.instance.as_ref().map(|instance| instance.handle.clone());
    Value::array([instance.into(), Value::hash_of(object.attributes())])
}

/// An iterator reaches Ruby as an array.
fn bounded(items: impl Iterator<Item = Value>) -> Result<Value> {
    const MAX_ITEMS: usize = 1_000_000;
    let items: Vec<_> = items.take(MAX_ITEMS + 1).collect();
    if items.len() > MAX_ITEMS {
        bail!("Ruby code cannot iterate over more than {MAX_ITEMS} items");
    }
    Ok(items.into())
}

fn as_type(value: &Value) -> Result<&Type> {
    Type::of(value).ok_or_else(|| Error::new(format!("a type was expected, not {}", value.type_name())))
}

/// What a `Puppet::Resource` is in Puppet code.
fn reference(kind: &Str, title: Option<&str>) -> Value {
    let title = title.filter(|title| !title.is_empty()).map(Str::from);
    let target = match title {
        name if kind == "Class" => Type::Class(name.map(|name| name.to_ascii_lowercase())),
        title => Type::Resource { type_name: Some(kind.clone()), title },
    };
    Reference::to(&target).map_or_else(|| Value::rich(target), Value::rich)
}

fn type_attributes(subject: &Type) -> Value {
    match subject {
        Type::Alias(alias) => Value::hash_of([("resolved_type", alias.target().cloned())]),
        other => Value::hash_of(other.attributes()),
    }
}

/// The `X` of the Ruby class `PXType`, then for a resource its type and its title.
fn type_parts(subject: &Type) -> Value {
    match subject {
        Type::Resource { type_name, title } => {
            Value::array([Some("Resource".into()), type_name.clone(), title.clone()])
        }
        Type::Class(name) => Value::array([Some("Class".into()), None, name.clone()]),
        Type::Alias(_) => Value::array(["TypeAlias"]),
        other => Value::array([other.name()]),
    }
}
