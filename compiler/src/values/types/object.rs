//! `Object` types: named attributes, with defaults, constants and one parent.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::{Str, Value};

use super::Type;
use crate::values::{literal, quoted};
use crate::{Result, bail};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectType {
    pub name: Option<Str>,
    pub parent: Option<Arc<ObjectType>>,
    /// The parent's attributes come first.
    pub attributes: Vec<Attribute>,
    /// The attributes that `==` compares, unless it compares all.
    pub equality: Option<Vec<Str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: Str,
    pub ty: Type,
    pub default: Option<Value>,
    pub is_constant: bool,
}

impl ObjectType {
    pub(super) fn new(definition: &Value) -> Result<Arc<Self>> {
        let Some(entries) = definition.as_hash() else { bail!("an Object type is defined by a hash") };
        let mut object = match definition.get("parent").map(|parent| Type::of(parent).map(Type::resolved)) {
            None | Some(Some(Type::Object(None))) => Self::default(),
            Some(Some(Type::Object(Some(parent)))) => {
                Self { name: None, parent: Some(parent.clone()), ..(**parent).clone() }
            }
            Some(_) => bail!("the parent of an Object type must be an Object type that the site defines"),
        };
        for (key, value) in entries {
            match (key.as_str(), value) {
                (Some("parent"), _) | (Some("equality_include_type"), Value::Bool(true)) => {}
                (Some("name"), Value::String(name)) => object.name = Some(name.clone()),
                (Some("attributes"), Value::Hash(all)) => {
                    for (name, details) in all.iter() {
                        object.add(name, details)?;
                    }
                }
                (Some("constants"), Value::Hash(all)) => {
                    for (name, value) in all.iter() {
                        object.add(name, &constant(value))?;
                    }
                }
                (Some("equality"), names) => {
                    object.equality = Some(names.flattened().map(crate::values::text).collect());
                }
                _ => bail!("{} in the definition of an Object type is not supported", literal(key)),
            }
        }
        Ok(Arc::new(object))
    }

    pub(super) fn named(&self, name: &Str) -> Arc<Self> {
        Arc::new(Self { name: Some(name.clone()), ..self.clone() })
    }

    /// This type, then its ancestors.
    pub(super) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |object| object.parent.as_deref())
    }

    /// The attributes that `new` takes, in the order in which it takes them: those without a default first.
    pub fn parameters(&self) -> impl Iterator<Item = &Attribute> {
        let settable = self.attributes.iter().filter(|attribute| !attribute.is_constant);
        settable.sorted_by_key(|attribute| attribute.default.is_some())
    }

    fn add(&mut self, name: &Value, details: &Value) -> Result<()> {
        let attribute = Attribute::new(name, details)?;
        let overrides = details.get("override").is_some_and(Value::is_truthy);
        match self.attributes.iter_mut().find(|inherited| inherited.name == attribute.name) {
            Some(inherited) if overrides && inherited.ty.is_assignable_from(&attribute.ty) => *inherited = attribute,
            None if !overrides => self.attributes.push(attribute),
            _ => bail!("`{}` can replace only an inherited attribute, with `override => true`", attribute.name),
        }
        Ok(())
    }

    /// The constants and the other attributes that are not inherited.
    fn own(&self) -> (Vec<&Attribute>, Vec<&Attribute>) {
        let inherited = self.parent.as_ref().map_or(&[][..], |parent| &parent.attributes);
        let own = self.attributes.iter().filter(|attribute| !inherited.contains(attribute));
        own.partition(|attribute| attribute.is_constant)
    }

    /// The hash from which an agent makes this type again.
    pub(super) fn init_hash(&self) -> Value {
        let (constants, attributes) = self.own();
        let section = |all: Vec<&Attribute>| {
            (!all.is_empty()).then(|| Value::hash_of(all.iter().map(|one| (one.name.clone(), one.init_value()))))
        };
        let parts = [
            ("name", self.name.clone().map(Value::from)),
            ("parent", self.parent.clone().map(|parent| Type::Object(Some(parent)).into())),
            ("attributes", section(attributes)),
            ("constants", section(constants)),
            ("equality", self.equality.clone().map(Value::array)),
        ];
        Value::hash_of(parts.into_iter().filter_map(|(key, part)| Some((key, part?))))
    }

    pub(super) fn definition(&self) -> String {
        let (constants, attributes) = self.own();
        let section = |title: &str, all: Vec<&Attribute>| {
            (!all.is_empty()).then(|| format!("{title} => {{{}}}", all.iter().map(|one| one.definition()).join(", ")))
        };
        let parts = [
            self.name.as_ref().map(|name| format!("name => {}", quoted(name))),
            self.parent.as_ref().map(|parent| format!("parent => {}", parent.name.as_deref().unwrap_or("Object"))),
            section("attributes", attributes),
            section("constants", constants),
            self.equality
                .as_ref()
                .map(|names| format!("equality => {}", literal(&Value::array(names.iter().cloned())))),
        ];
        format!("Object[{{{}}}]", parts.into_iter().flatten().join(", "))
    }
}

impl Attribute {
    fn new(name: &Value, details: &Value) -> Result<Self> {
        let (Value::String(name), Some(ty)) = (name, Type::of(details.get("type").unwrap_or(details))) else {
            bail!("the attribute {} needs a type", literal(name));
        };
        let (default, is_constant) = match (details.get("kind").and_then(Value::as_str), details.get("value")) {
            (None, None) if matches!(ty, Type::Optional(_)) => (Some(Value::Undef), false),
            (None, value) => (value.cloned(), false),
            (Some("constant"), Some(value)) => (Some(value.clone()), true),
            (Some("given_or_derived"), None) => (Some(Value::Undef), false),
            (Some(kind), _) => bail!("the attribute `{name}` cannot be of the kind `{kind}`"),
        };
        if let Some(value) = details.get("value").filter(|value| !ty.is_instance(value)) {
            bail!("the attribute `{name}` {}", ty.mismatch(value));
        }
        Ok(Self { name: name.clone(), ty: ty.clone(), default, is_constant })
    }

    fn init_value(&self) -> Value {
        match &self.default {
            Some(value) if self.is_constant => value.clone(),
            Some(value) => Value::hash_of([("type", self.ty.clone().into()), ("value", value.clone())]),
            None => self.ty.clone().into(),
        }
    }

    fn definition(&self) -> String {
        let name = quoted(&self.name);
        let ty = self.ty.brief();
        match &self.default {
            Some(value) if self.is_constant => format!("{name} => {}", literal(value)),
            Some(value) => format!("{name} => {{type => {ty}, value => {}}}", literal(value)),
            None => format!("{name} => {ty}"),
        }
    }
}

fn constant(value: &Value) -> Value {
    let ty = Type::infer_reduced(value).generalized();
    Value::hash_of([("type", ty.into()), ("kind", "constant".into()), ("value", value.clone())])
}
