//! Types as values, and in rich JSON, where each is an object of Puppet's `Pcore` model.

use std::any::Any;
use std::hash::{Hash, Hasher};

use kukla_model::Value;
use kukla_model::regex::Regex;
use kukla_model::value::Rich;

use super::{Attribute, AttributeKind, Bounds, Inner, Member, ObjectType, Size, Type};

impl Rich for Type {
    fn type_name(&self) -> &str {
        "Type"
    }

    fn to_wire(&self) -> Value {
        let definition = match self.resolved() {
            Self::Object(Some(definition)) => Some(definition.init_hash()),
            Self::Deferred => Some(deferred().init_hash()),
            _ => None,
        };
        if let Some(definition) = definition {
            return object("Pcore::ObjectType", vec![("_pcore_init_hash", definition)]);
        }
        if let Self::Alias(alias) = self
            && !alias.is_recursive()
        {
            return Value::hash_of([
                ("__ptype", "Pcore::TypeAliasType".into()),
                ("name", alias.name.clone().into()),
                ("type_expr", Value::Undef),
                ("resolved_type", alias.target().cloned().into()),
            ]);
        }
        let class = match self {
            Self::Alias(_) | Self::Data | Self::RichData | Self::RichDataKey => "TypeAlias",
            Self::Resource { .. } => "Resource",
            Self::Object(_) | Self::Error(_) => "Object",
            other => other.name(),
        };
        object(&format!("Pcore::{class}Type"), self.attributes())
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        Hash::hash(self, &mut state);
    }
}

impl Type {
    /// The parameters under their names in the model. Undef marks a default.
    pub fn attributes(&self) -> Vec<(&'static str, Value)> {
        let inner = |inner: &Inner| Value::from(inner.as_deref().cloned());
        let list = |types: &[Self]| Value::array(types.iter().cloned());
        match self {
            Self::Integer(bounds) => ends(bounds),
            Self::Float(bounds) => ends(bounds),
            Self::Timestamp(bounds) => ends(bounds),
            Self::Timespan(bounds) => ends(bounds),
            Self::String(length) => vec![("size_type_or_value", size(length))],
            Self::Literal(text) => vec![("size_type_or_value", text.clone().into())],
            Self::Enum { choices, ignore_case } => {
                vec![
                    ("values", Value::array(choices.iter().cloned())),
                    ("case_insensitive", ignore_case.then_some(true).into()),
                ]
            }
            Self::Pattern(all) => {
                vec![("patterns", Value::array(all.iter().map(|one| Self::Regexp(Some(one.clone())))))]
            }
            Self::Regexp(pattern) => vec![("pattern", pattern.as_ref().map(|pattern| pattern.source()).into())],
            Self::Collection(length) => vec![("size_type", size(length))],
            Self::Array(element, length) => vec![("element_type", inner(element)), ("size_type", size(length))],
            Self::Hash(entry, length) => {
                let (key, value) = super::entry_types(entry);
                let [key, value] = [key, value].map(|ty| inner(&ty.clone().unless_any()));
                vec![("key_type", key), ("value_type", value), ("size_type", size(length))]
            }
            Self::Tuple(tuple) => vec![("types", list(&tuple.types)), ("size_type", size(&tuple.size))],
            Self::Struct(members) => vec![("elements", Value::array(members.iter().map(element)))],
            Self::Variant(members) => vec![("types", list(members))],
            Self::Optional(ty) | Self::NotUndef(ty) | Self::Iterable(ty) | Self::Iterator(ty) | Self::Type(ty) => {
                vec![("type", inner(ty))]
            }
            Self::Init(ty, _) => vec![("type", inner(ty))],
            Self::Callable(Some(callable)) => vec![
                ("param_types", Self::Tuple(callable.parameters.clone()).into()),
                ("block_type", callable.block.clone().into()),
                ("return_type", callable.result.clone().into()),
            ],
            Self::SemVer(ranges) if !ranges.is_empty() => {
                vec![("ranges", Value::array(ranges.iter().cloned().map(Value::rich)))]
            }
            Self::Uri(parts) => vec![("parameters", parts.clone().into())],
            Self::Class(name) => vec![("class_name", name.clone().into())],
            Self::Resource { type_name, title } => {
                vec![("type_name", type_name.clone().into()), ("title", title.clone().into())]
            }
            Self::Alias(_) | Self::Data | Self::RichData | Self::RichDataKey | Self::Error(_) => {
                vec![("name", self.name().into())]
            }
            _ => Vec::new(),
        }
    }
}

fn deferred() -> ObjectType {
    let name = Regex::cached(r"\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\z");
    let attribute =
        |name: &str, ty, default| Attribute { name: name.into(), ty, default, kind: AttributeKind::Settable };
    let attributes = vec![
        attribute("name", Type::Pattern(name.into_iter().collect()), None),
        attribute("arguments", Type::Optional(Type::ARRAY.boxed()), Some(Value::Undef)),
    ];
    ObjectType { name: Some("Deferred".into()), attributes, ..ObjectType::default() }
}

fn object(class: &str, attributes: Vec<(&str, Value)>) -> Value {
    let given = attributes.into_iter().filter(|(_, value)| !value.is_undef());
    Value::hash_of([("__ptype", class.into())].into_iter().chain(given))
}

fn ends<T: Copy + Into<Value>>(bounds: &Bounds<T>) -> Vec<(&'static str, Value)> {
    vec![("from", bounds.from.into()), ("to", bounds.to.into())]
}

fn size(size: &Size) -> Value {
    (!size.is_open()).then_some(Type::Integer(*size)).into()
}

fn element(member: &Member) -> Value {
    let name = Type::Literal(member.name.clone());
    let key = if member.required { name } else { Type::Optional(name.boxed()) };
    let attributes = vec![("key_type", key.into()), ("value_type", member.value.clone().into())];
    Value::rich(kukla_model::value::Tagged(object("Pcore::StructElement", attributes)))
}
