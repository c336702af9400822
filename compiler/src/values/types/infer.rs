//! The type of a value, at the three levels of detail that `type()` offers.

use std::sync::Arc;

use kukla_model::value::RawText;
use kukla_model::{Hash, Value};

use super::{Bounds, Callable, Inner, Member, Size, Tuple, Type, entry_types, or_any};
use crate::values::{Object, Sequence, Timespan, Timestamp, Uri, Version, VersionRange};

impl Type {
    /// The most detailed type: a `Tuple` for an array, and a `Struct` for a hash with names as keys.
    pub fn infer(value: &Value) -> Self {
        match value {
            Value::Array(items) if !items.is_empty() => Self::tuple(items.iter().map(Self::infer)),
            Value::Hash(entries) if !entries.is_empty() => infer_struct(entries).unwrap_or_else(|| {
                let keys = Self::variant(entries.keys().map(Self::infer));
                Self::hash(keys, Self::variant(entries.values().map(Self::infer)), Size::of(entries.len()))
            }),
            _ => match value.as_rich::<Version>() {
                Some(version) => Self::SemVer([VersionRange::exactly(version)].into()),
                None => Self::infer_reduced(value),
            },
        }
    }

    /// A type in which the items of each collection have one type in common.
    pub fn infer_reduced(value: &Value) -> Self {
        match value {
            Value::Undef => Self::Undef,
            Value::Default => Self::Default,
            Value::Bool(value) => Self::Boolean(Some(*value)),
            Value::Int(value) => Self::Integer(Bounds::exactly(*value)),
            Value::Float(value) => Self::Float(Bounds::exactly(*value)),
            Value::String(text) => Self::Literal(text.clone()),
            Value::Regex(regex) => Self::Regexp(Some(regex.clone())),
            Value::Binary(_) => Self::Binary,
            Value::Deferred(_) => Self::Deferred,
            Value::Sensitive(secret) => Self::Sensitive(Self::infer_reduced(secret).generalized().unless_any()),
            Value::Array(items) => Self::array(common_of(items.iter()), Size::of(items.len())),
            Value::Hash(entries) => {
                Self::hash(common_of(entries.keys()), common_of(entries.values()), Size::of(entries.len()))
            }
            Value::Rich(rich) => {
                infer_rich(value).unwrap_or_else(|| Self::Runtime(Some(("ruby".into(), rich.type_name().into()))))
            }
        }
    }

    /// The same type without ranges, sizes and particular strings.
    pub fn generalized(&self) -> Self {
        let inner = |inner: &Inner| inner.as_ref().and_then(|inner| inner.generalized().boxed());
        let tuple = |tuple: &Tuple| Tuple { types: tuple.types.iter().map(Self::generalized).collect(), ..*tuple };
        match self {
            Self::Boolean(_) => Self::Boolean(None),
            Self::Integer(_) => Self::INTEGER,
            Self::Float(_) => Self::FLOAT,
            Self::String(_) | Self::Literal(_) => Self::STRING,
            Self::Enum { choices, .. } => {
                let sizes = choices.iter().map(|choice| Size::of(choice.chars().count()));
                Self::String(sizes.reduce(|a, b| a.hull(&b)).unwrap_or(Size::OPEN))
            }
            Self::Collection(_) => Self::Collection(Size::OPEN),
            Self::Array(element, _) => Self::Array(inner(element), Size::OPEN),
            Self::Hash(entry, size) if *size != Size::EMPTY => {
                let (key, value) = entry_types(entry);
                Self::hash(key.generalized(), value.generalized(), Size::OPEN)
            }
            Self::Tuple(types) => Self::Tuple(tuple(types)),
            Self::Struct(members) => Self::Struct(
                members.iter().map(|member| Member { value: member.value.generalized(), ..member.clone() }).collect(),
            ),
            Self::Variant(members) => Self::variant(members.iter().map(Self::generalized)),
            Self::Optional(ty) => Self::Optional(inner(ty)),
            Self::NotUndef(ty) => Self::NotUndef(inner(ty)),
            Self::Iterable(ty) => Self::Iterable(inner(ty)),
            Self::Iterator(ty) => Self::Iterator(inner(ty)),
            Self::Type(ty) => Self::Type(inner(ty)),
            Self::Callable(Some(callable)) => Self::Callable(Some(Arc::new(Callable {
                parameters: tuple(&callable.parameters),
                block: callable.block.as_ref().map(Self::generalized),
                result: callable.result.as_ref().map(Self::generalized),
            }))),
            Self::Timestamp(_) => Self::Timestamp(Arc::new(Bounds::OPEN)),
            Self::Timespan(_) => Self::Timespan(Arc::new(Bounds::OPEN)),
            Self::Uri(_) => Self::Uri(None),
            Self::Error(_) => Self::Error(Arc::default()),
            other => other.clone(),
        }
    }
}

fn infer_struct(entries: &Hash) -> Option<Type> {
    let members = entries.iter().map(|(key, value)| {
        let name = key.as_str().filter(|name| !name.is_empty())?;
        Some(Member { name: name.into(), required: true, value: Type::infer(value) })
    });
    members.collect::<Option<_>>().map(Type::Struct)
}

fn infer_rich(value: &Value) -> Option<Type> {
    None.or_else(|| Some(Type::Type(Type::of(value)?.clone().boxed())))
        .or_else(|| Some(Type::Timestamp(Arc::new(Bounds::exactly(*value.as_rich::<Timestamp>()?)))))
        .or_else(|| Some(Type::Timespan(Arc::new(Bounds::exactly(*value.as_rich::<Timespan>()?)))))
        .or_else(|| value.as_rich::<Version>().map(|_| Type::SemVer(Arc::default())))
        .or_else(|| value.as_rich::<VersionRange>().map(|_| Type::SemVerRange))
        .or_else(|| value.as_rich::<Uri>().map(|uri| Type::Uri(uri.type_parameters())))
        .or_else(|| value.as_huge_int().map(|_| Type::INTEGER))
        .or_else(|| value.as_rich::<RawText>().map(|_| Type::STRING))
        .or_else(|| value.as_rich::<Object>().map(Object::ty))
        .or_else(|| value.as_rich::<Sequence>().map(|sequence| Type::Iterator(sequence.element_type().boxed())))
}

fn common_of<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Type {
    // Joining strings one at a time would sort the growing `Enum` again for each.
    let strings = values.clone().map(|value| value.as_str().map(Into::into)).collect::<Option<Vec<_>>>();
    match strings.map(|strings| Type::enumeration(strings, false)) {
        Some(Type::Enum { choices, ignore_case }) if choices.len() > 1 => Type::Enum { choices, ignore_case },
        _ => values.map(Type::infer_reduced).reduce(|a, b| common(&a, &b)).unwrap_or(Type::Unit),
    }
}

/// A narrow type that covers both, except that `Undef` is passed over, as in Puppet.
fn common(a: &Type, b: &Type) -> Type {
    match (a, b) {
        (Type::Undef, other) | (other, Type::Undef) | (Type::Unit, other) | (other, Type::Unit) => other.clone(),
        _ if a.is_assignable_from(b) => a.clone(),
        _ if b.is_assignable_from(a) => b.clone(),
        (Type::Array(a, _), Type::Array(b, _)) => Type::array(common(or_any(a), or_any(b)), Size::OPEN),
        (Type::Hash(a, _), Type::Hash(b, _)) => {
            let a = entry_types(a);
            let b = entry_types(b);
            Type::hash(common(a.0, b.0), common(a.1, b.1), Size::OPEN)
        }
        (Type::Class(_), Type::Class(_)) => Type::Class(None),
        (Type::Resource { type_name: a, .. }, Type::Resource { type_name: b, .. }) => {
            Type::Resource { type_name: a.clone().filter(|_| a == b), title: None }
        }
        (Type::Integer(a), Type::Integer(b)) => Type::Integer(a.hull(b)),
        (Type::Float(a), Type::Float(b)) => Type::Float(a.hull(b)),
        (Type::String(a), Type::String(b)) => Type::String(a.hull(b)),
        (Type::String(_), Type::Literal(_)) | (Type::Literal(_), Type::String(_)) => Type::STRING,
        (Type::Literal(_) | Type::Enum { .. }, Type::Literal(_) | Type::Enum { .. }) => {
            Type::enumeration([a, b].into_iter().filter_map(Type::exact_strings).flatten().cloned(), false)
        }
        (Type::Pattern(a), Type::Pattern(b)) => Type::pattern(a.iter().chain(&**b).cloned()),
        (Type::Variant(_), Type::Variant(_)) => Type::variant([a.clone(), b.clone()]),
        (Type::Regexp(_), Type::Regexp(_)) => Type::Regexp(None),
        (Type::Callable(_), Type::Callable(_)) => Type::Callable(None),
        (Type::Type(a), Type::Type(b)) => Type::Type(common(or_any(a), or_any(b)).boxed()),
        _ => [Type::Numeric, Type::ScalarData, Type::Scalar, Type::Data, Type::RichData]
            .into_iter()
            .find(|wide| wide.is_assignable_from(a) && wide.is_assignable_from(b))
            .unwrap_or(Type::Any),
    }
}
