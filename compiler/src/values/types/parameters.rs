//! `Type[parameters]` for the data types. References to resources and classes belong to the evaluator.

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::{Hash, Value};

use super::{Bounds, Callable, Member, ObjectType, Size, Tuple, Type};
use crate::values::{Timespan, Timestamp, Uri, VersionRange};
use crate::{Error, Result, bail};

impl Type {
    pub fn parameterize(&self, parameters: &[Value]) -> Result<Self> {
        let flat: Vec<Value> = parameters.iter().flat_map(Value::flattened).cloned().collect();
        let made = match (self, parameters) {
            (Self::Callable(_), _) => callable(parameters)?,
            (Self::Init(..), [target, rest @ ..]) => {
                Self::of(target).map(|ty| Self::Init(ty.clone().boxed(), rest.into()))
            }
            (Self::Struct(_), [Value::Hash(entries)]) => structure(entries),
            (Self::Alias(alias), _) => bail!("the type alias `{}` takes no parameters", alias.name),
            (Self::Unresolved(_), _) => Some(self.clone()),
            (Self::TypeSet, _) => bail!("a TypeSet must be the whole definition of a type alias"),
            _ if flat.is_empty() => None,
            _ => self.with_flat(&flat)?,
        };
        if let Some(made) = &made {
            made.check_size()?;
        }
        made.ok_or_else(|| {
            let given = itertools::join(parameters.iter().map(Value::type_name), ", ");
            Error::new(format!("the type {} takes {}, but was given {given}", self.name(), self.usage()))
        })
    }

    /// `None` where the parameters are of the wrong kind or number.
    fn with_flat(&self, parameters: &[Value]) -> Result<Option<Self>> {
        Ok(match (self, parameters) {
            (Self::Boolean(_), [Value::Bool(value)]) => Some(Self::Boolean(Some(*value))),
            (Self::Integer(_), _) => bounds(parameters, |end| Ok(end.as_int()))?.map(Self::Integer),
            (Self::Float(_), _) => bounds(parameters, |end| Ok(crate::values::number(end)))?.map(Self::Float),
            (Self::Timestamp(_), _) => bounds(parameters, Timestamp::from_bound)?.map(|b| Self::Timestamp(b.into())),
            (Self::Timespan(_), _) => bounds(parameters, Timespan::from_bound)?.map(|b| Self::Timespan(b.into())),
            (Self::String(_) | Self::Literal(_), _) => size(parameters)?.map(Self::String),
            (Self::Collection(_), _) => size(parameters)?.map(Self::Collection),
            (Self::Enum { .. }, [choices @ .., Value::Bool(ignore_case)]) => enumeration(choices, *ignore_case),
            (Self::Enum { .. }, _) => enumeration(parameters, false),
            (Self::Pattern(_), _) => patterns(parameters)?,
            (Self::Regexp(_), [Value::Regex(regex)]) => Some(Self::Regexp(Some(regex.clone()))),
            (Self::Regexp(_), [Value::String(source)]) => Some(Self::Regexp(Some(Regex::new(source)?))),
            (Self::Array(..), [first, rest @ ..]) => match Self::of(first) {
                Some(element) => size(rest)?.map(|size| Self::array(element.clone(), size)),
                None if rest.len() == 1 => size(parameters)?.map(|size| Self::array(Self::Any, size)),
                None => None,
            },
            (Self::Hash(..), [Value::Int(_), Value::Int(_)]) => {
                size(parameters)?.map(|size| Self::hash(Self::Any, Self::Any, size))
            }
            (Self::Hash(..), [key, value, rest @ ..]) => Self::of(key)
                .zip(Self::of(value))
                .zip(size(rest)?)
                .map(|((key, value), size)| Self::hash(key.clone(), value.clone(), size)),
            (Self::Tuple(_), _) => tuple(parameters)?.map(Self::Tuple),
            (Self::Variant(_), _) => types(parameters).map(Self::variant),
            (Self::SemVer(_), _) => version_ranges(parameters)?,
            (Self::Uri(_), [Value::String(text)]) => Some(Self::Uri(Uri::parse(text)?.type_parameters())),
            (Self::Uri(_), [parts @ Value::Hash(entries)]) if entries.keys().all(Uri::is_part) => {
                Some(Self::Uri((!entries.is_empty()).then(|| parts.clone())))
            }
            (Self::Object(None), [definition]) => Some(Self::Object(Some(ObjectType::new(definition)?))),
            (Self::Error(_), [_] | [_, _]) => Some(Self::Error(parameters.into())),
            (Self::Runtime(_), [Value::String(runtime), Value::String(name)]) => {
                Some(Self::Runtime(Some((runtime.clone(), name.clone()))))
            }
            (Self::Optional(_) | Self::NotUndef(_), [Value::String(text)]) => self.around(Self::Literal(text.clone())),
            (_, [inner]) => Self::of(inner).and_then(|inner| self.around(inner.clone())),
            _ => None,
        })
    }

    fn around(&self, inner: Self) -> Option<Self> {
        Some(match self {
            Self::Optional(_) => Self::Optional(inner.boxed()),
            Self::NotUndef(_) => Self::NotUndef(inner.unless_any()),
            Self::Sensitive(_) => Self::Sensitive(inner.generalized().unless_any()),
            Self::Iterable(_) => Self::Iterable(inner.boxed()),
            Self::Iterator(_) => Self::Iterator(inner.boxed()),
            Self::Type(_) => Self::Type(inner.boxed()),
            _ => return None,
        })
    }

    fn usage(&self) -> &'static str {
        match self {
            Self::Boolean(_) => "true or false",
            Self::Integer(_) | Self::Float(_) | Self::Timestamp(_) | Self::Timespan(_) => "a minimum and a maximum",
            Self::String(_) | Self::Literal(_) | Self::Collection(_) => "a minimum and a maximum size",
            Self::Enum { .. } => "strings",
            Self::Pattern(_) | Self::Regexp(_) => "regular expressions",
            Self::Array(..) => "a type and then a size",
            Self::Hash(..) => "a key type, a value type and then a size",
            Self::Tuple(_) | Self::Callable(_) => "types and then a size",
            Self::Struct(_) => "a hash from names to types",
            Self::Variant(_) => "types",
            Self::SemVer(_) => "version ranges",
            Self::Uri(_) => "a URI or a hash of its parts",
            Self::Error(_) => "a kind and an issue code",
            Self::Runtime(_) => "the names of a runtime and of a class",
            Self::Object(None) => "a hash",
            Self::Init(..) => "a type and then arguments",
            _ if self.around(Self::Any).is_some() => "one type",
            _ => "no parameters",
        }
    }
}

fn bounds<T: Copy + PartialOrd>(
    ends: &[Value],
    read: impl Fn(&Value) -> Result<Option<T>>,
) -> Result<Option<Bounds<T>>> {
    let end = |index: usize| match ends.get(index) {
        None | Some(Value::Default) => Ok(Some(None)),
        Some(value) => read(value).map(|end| end.map(Some)),
    };
    match (end(0)?, end(1)?) {
        (Some(from), Some(to)) if ends.len() <= 2 => Bounds::new(from, to).map(Some),
        _ => Ok(None),
    }
}

fn size(ends: &[Value]) -> Result<Option<Size>> {
    match ends {
        [] => Ok(Some(Size::OPEN)),
        [only] if let Some(Type::Integer(range)) = Type::of(only) => Ok(Some(range.non_negative())),
        _ => Ok(bounds(ends, |end| Ok(end.as_int()))?.map(Size::non_negative)),
    }
}

fn types(values: &[Value]) -> Option<Vec<Type>> {
    values.iter().map(|value| Type::of(value).cloned()).collect()
}

fn enumeration(choices: &[Value], ignore_case: bool) -> Option<Type> {
    let choices: Vec<_> = choices.iter().map(|choice| choice.as_str().map(Into::into)).collect::<Option<_>>()?;
    (!choices.is_empty()).then(|| Type::enumeration(choices, ignore_case))
}

fn patterns(parameters: &[Value]) -> Result<Option<Type>> {
    let mut patterns = Vec::new();
    for parameter in parameters {
        match (parameter, Type::of(parameter)) {
            (Value::Regex(regex), _) | (_, Some(Type::Regexp(Some(regex)))) => patterns.push(regex.clone()),
            (Value::String(source), _) => patterns.push(Regex::new(source)?),
            (_, Some(Type::Regexp(None))) => patterns.push(Regex::new("")?),
            (_, Some(Type::Pattern(more))) => patterns.extend_from_slice(more),
            _ => return Ok(None),
        }
    }
    Ok(Some(Type::pattern(patterns.into_iter())))
}

fn tuple(parameters: &[Value]) -> Result<Option<Tuple>> {
    let (leading, ends) = parameters.split_at(parameters.iter().take_while(|value| Type::of(value).is_some()).count());
    Ok(types(leading).zip(size(ends)?).map(|(types, size)| Tuple { types: types.into(), size }))
}

fn structure(entries: &Hash) -> Option<Type> {
    let members = entries.iter().map(|(key, value)| {
        // Puppet takes a string here for the name of a Ruby class, and any other value for its own type.
        let value = match (value, Type::of(value)) {
            (_, Some(ty)) => ty.clone(),
            (Value::String(class), _) => Type::Runtime(Some(("ruby".into(), class.clone()))),
            (other, None) => Type::infer_reduced(other).generalized(),
        };
        let (name, required) = match (key, Type::of(key)) {
            (Value::String(name), _) if !name.is_empty() => (std::slice::from_ref(name), !value.accepts_undef()),
            (_, Some(Type::Optional(Some(name)))) => (name.exact_strings()?, false),
            (_, Some(Type::NotUndef(Some(name)))) => (name.exact_strings()?, true),
            (_, name) => (name?.exact_strings()?, true),
        };
        if let [name] = name { Some(Member { name: name.clone(), required, value }) } else { None }
    });
    members.collect::<Option<_>>().map(Type::Struct)
}

fn callable(parameters: &[Value]) -> Result<Option<Type>> {
    let (parameters, result) = match parameters {
        [Value::Array(parameters), result] => (&***parameters, Type::of(result).filter(|ty| **ty != Type::Any)),
        _ => (parameters, None),
    };
    let (parameters, block) = match parameters {
        [rest @ .., last] if Type::of(last).is_some_and(is_callable) => (rest, Type::of(last)),
        _ => (parameters, None),
    };
    Ok(tuple(parameters)?.map(|mut parameters| {
        if parameters.types.is_empty() && !parameters.size.is_open() && parameters.size != Size::EMPTY {
            parameters.types = [Type::Unit].into();
        }
        Type::Callable(Some(Arc::new(Callable { parameters, block: block.cloned(), result: result.cloned() })))
    }))
}

fn is_callable(ty: &Type) -> bool {
    match ty.resolved() {
        Type::Optional(Some(inner)) => is_callable(inner),
        Type::Variant(members) => members.iter().all(is_callable),
        other => matches!(other, Type::Callable(_)),
    }
}

fn version_ranges(parameters: &[Value]) -> Result<Option<Type>> {
    let ranges = parameters.iter().map(|parameter| match parameter {
        Value::String(text) => VersionRange::parse(text).map(Some),
        other => Ok(other.as_rich::<VersionRange>().cloned()),
    });
    Ok(ranges.collect::<Result<Option<_>>>()?.map(|ranges| Type::SemVer(VersionRange::merged(ranges).into())))
}
