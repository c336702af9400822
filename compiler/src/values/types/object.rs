//! `Object` types: named attributes, with defaults, constants, functions and one parent.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::{Map, Str, Value};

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
    /// Each has a `Callable` type, or a `Variant` of several.
    pub functions: Map<Str, Type>,
    /// The Ruby file that gives instances their functions and derived attributes.
    pub implementation: Option<Str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: Str,
    pub ty: Type,
    pub default: Option<Value>,
    pub kind: AttributeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeKind {
    Settable,
    Constant,
    /// The implementation works it out.
    Derived,
}

impl ObjectType {
    pub(super) fn new(definition: &Value) -> Result<Arc<Self>> {
        let Some(entries) = definition.as_hash() else { bail!("an Object type is defined by a hash") };
        let mut object = match definition.get("parent").map(|parent| Type::of(parent).map(Type::resolved)) {
            None | Some(Some(Type::Object(None))) => Self::default(),
            Some(Some(Type::Object(Some(parent)))) => {
                Self { name: None, parent: Some(parent.clone()), implementation: None, ..(**parent).clone() }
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
                (Some("functions"), Value::Hash(all)) => {
                    for (name, details) in all.iter() {
                        let (Value::String(name), Some(ty)) = (name, declared_type(details)) else {
                            bail!("the function {} needs a type", literal(name));
                        };
                        object.functions.insert(name.clone(), ty.clone());
                    }
                }
                (Some("equality"), names) => {
                    object.equality = Some(names.flattened().map(crate::values::text).collect());
                }
                _ => {
                    return Err(crate::Error::unsupported(format!(
                        "{} in the definition of an Object type is not supported",
                        literal(key)
                    )));
                }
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
        let settable = self.attributes.iter().filter(|attribute| attribute.kind == AttributeKind::Settable);
        settable.sorted_by_key(|attribute| attribute.default.is_some())
    }

    /// Whether a name is that of a function or of a derived attribute.
    pub fn has_method(&self, name: &str) -> bool {
        self.functions.contains_key(name)
            || self
                .attributes
                .iter()
                .any(|attribute| attribute.kind == AttributeKind::Derived && attribute.name == name)
    }

    pub fn takes(&self, method: &str, arguments: &[Value]) -> bool {
        self.functions.get(method).map_or(arguments.is_empty(), |signature| fits(signature, arguments))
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
        own.partition(|attribute| attribute.kind == AttributeKind::Constant)
    }

    fn own_functions(&self) -> Option<Value> {
        let inherited = |name: &Str| self.parent.as_ref()?.functions.get(name);
        let own: Vec<_> = self.functions.iter().filter(|(name, ty)| inherited(name) != Some(*ty)).collect();
        (!own.is_empty()).then(|| Value::hash_of(own.into_iter().map(|(name, ty)| (name.clone(), ty.clone()))))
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
            ("functions", self.own_functions()),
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
            self.own_functions().map(|functions| format!("functions => {}", literal(&functions))),
            self.equality
                .as_ref()
                .map(|names| format!("equality => {}", literal(&Value::array(names.iter().cloned())))),
        ];
        format!("Object[{{{}}}]", parts.into_iter().flatten().join(", "))
    }
}

impl Attribute {
    fn new(name: &Value, details: &Value) -> Result<Self> {
        let (Value::String(name), Some(ty)) = (name, declared_type(details)) else {
            bail!("the attribute {} needs a type", literal(name));
        };
        let (default, kind) = match (details.get("kind").and_then(Value::as_str), details.get("value")) {
            (None, None) if matches!(ty, Type::Optional(_)) => (Some(Value::Undef), AttributeKind::Settable),
            (None, value) => (value.cloned(), AttributeKind::Settable),
            (Some("constant"), Some(value)) => (Some(value.clone()), AttributeKind::Constant),
            (Some("derived"), None) => (None, AttributeKind::Derived),
            (Some("given_or_derived"), None) => (Some(Value::Undef), AttributeKind::Settable),
            (Some(kind), _) => bail!("the attribute `{name}` cannot be of the kind `{kind}`"),
        };
        if let Some(value) = details.get("value").filter(|value| !ty.is_instance(value)) {
            bail!("the attribute `{name}` {}", ty.mismatch(value));
        }
        Ok(Self { name: name.clone(), ty: ty.clone(), default, kind })
    }

    fn init_value(&self) -> Value {
        match &self.default {
            Some(value) if self.kind == AttributeKind::Constant => value.clone(),
            Some(value) => Value::hash_of([("type", self.ty.clone().into()), ("value", value.clone())]),
            None if self.kind == AttributeKind::Derived => {
                Value::hash_of([("type", Value::from(self.ty.clone())), ("kind", "derived".into())])
            }
            None => self.ty.clone().into(),
        }
    }

    fn definition(&self) -> String {
        let name = quoted(&self.name);
        let ty = self.ty.brief();
        match &self.default {
            Some(value) if self.kind == AttributeKind::Constant => format!("{name} => {}", literal(value)),
            Some(value) => format!("{name} => {{type => {ty}, value => {}}}", literal(value)),
            None if self.kind == AttributeKind::Derived => format!("{name} => {{type => {ty}, kind => derived}}"),
            None => format!("{name} => {ty}"),
        }
    }
}

fn declared_type(details: &Value) -> Option<&Type> {
    Type::of(details.get("type").unwrap_or(details))
}

fn fits(signature: &Type, arguments: &[Value]) -> bool {
    match signature.resolved() {
        Type::Variant(signatures) => signatures.iter().any(|signature| fits(signature, arguments)),
        Type::Callable(Some(callable)) if callable.parameters.types.is_empty() => arguments.is_empty(),
        Type::Callable(Some(callable)) => {
            Type::Tuple(callable.parameters.clone()).is_instance(&arguments.to_vec().into())
        }
        _ => true,
    }
}

fn constant(value: &Value) -> Value {
    let ty = Type::infer_reduced(value).generalized();
    Value::hash_of([("type", ty.into()), ("kind", "constant".into()), ("value", value.clone())])
}
