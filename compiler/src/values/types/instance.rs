//! Whether a value is an instance of a type. Every typed parameter comes through here, so nothing allocates.

use kukla_model::regex::Regex;
use kukla_model::value::{Key, RawText};
use kukla_model::{Hash, Str, Value};

use super::{Member, Type, entry_types, or_any};
use crate::values::{self, Object, Sequence, Timespan, Timestamp, Uri, Version, VersionRange};

impl Type {
    pub fn is_instance(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Any | Self::Unit, _)
            | (Self::Undef | Self::Optional(_), Value::Undef)
            | (Self::Default, Value::Default)
            | (Self::Numeric, Value::Int(_) | Value::Float(_))
            | (Self::RichDataKey, Value::Int(_) | Value::Float(_) | Value::String(_))
            | (Self::Binary, Value::Binary(_))
            | (Self::Deferred | Self::Object(None), Value::Deferred(_)) => true,
            (Self::Boolean(wanted), Value::Bool(value)) => wanted.is_none_or(|wanted| wanted == *value),
            (Self::Integer(bounds), Value::Int(value)) => bounds.contains(*value),
            (Self::Float(bounds), Value::Float(value)) => bounds.contains(*value),
            (Self::String(size), Value::String(text)) => size.is_open() || size.allows(text.chars().count()),
            (Self::Literal(wanted), Value::String(text)) => wanted == text,
            (Self::Enum { choices, ignore_case }, Value::String(text)) => is_choice(choices, *ignore_case, text),
            (Self::Pattern(patterns), Value::String(text)) => matches_any(patterns, text),
            (Self::Regexp(wanted), Value::Regex(regex)) => wanted.as_ref().is_none_or(|wanted| wanted == regex),
            (Self::Collection(size), Value::Array(items)) => size.allows(items.len()),
            (Self::Collection(size), Value::Hash(entries)) => size.allows(entries.len()),
            (Self::Array(element, size), Value::Array(items)) => {
                size.allows(items.len())
                    && element.as_ref().is_none_or(|element| items.iter().all(|item| element.is_instance(item)))
            }
            (Self::Hash(entry, size), Value::Hash(entries)) => {
                let (key, value) = entry_types(entry);
                size.allows(entries.len())
                    && (entry.is_none() || entries.iter().all(|(k, v)| key.is_instance(k) && value.is_instance(v)))
            }
            (Self::Tuple(tuple), Value::Array(items)) => {
                tuple.length().allows(items.len())
                    && items.iter().enumerate().all(|(index, item)| tuple.at(index).is_instance(item))
            }
            (Self::Struct(members), Value::Hash(entries)) => fits_struct(members, entries, Self::is_instance),
            (Self::Variant(members), _) => members.iter().any(|member| member.is_instance(value)),
            (Self::Optional(Some(inner)), _) => inner.is_instance(value),
            (Self::NotUndef(inner), _) => !value.is_undef() && or_any(inner).is_instance(value),
            (Self::Alias(alias), _) => alias.target().is_some_and(|target| target.is_instance(value)),
            (Self::Sensitive(inner), Value::Sensitive(secret)) => or_any(inner).is_instance(secret),
            (Self::ScalarData, _) => is_scalar_data(value),
            (Self::Scalar, _) => is_scalar(value),
            (Self::Data, _) => is_data(value),
            (Self::RichData | Self::Init(None, _), _) => is_rich_data(value),
            (Self::Init(Some(target), further), _) => values::can_initialize(target, value, further),
            (Self::Iterable(element), _) if *or_any(element) == Self::Any => values::is_iterable(value),
            (Self::Iterable(_), _) => self.is_assignable_from(&Self::infer_reduced(value)),
            (_, Value::Rich(_)) => self.is_rich_instance(value).unwrap_or(false),
            _ => false,
        }
    }

    /// Whether a class, a defined type or a template takes a value that is no instance. Puppet lets one pass if it
    /// cannot word the mismatch: for a bare `Optional`, and for the size of a collection of anything.
    pub fn tolerates(&self, value: &Value) -> bool {
        let fits = |ty: &Self, value: &Value| ty.is_instance(value) || ty.tolerates(value);
        match (self.resolved(), value) {
            (Self::Optional(None), _) | (Self::Collection(_), Value::Array(_) | Value::Hash(_)) => true,
            (Self::Optional(Some(inner)), _) => inner.tolerates(value),
            (Self::Variant(members), _) => members.iter().any(|member| member.tolerates(value)),
            (Self::Array(element, size), Value::Array(items)) if !items.is_empty() => element
                .as_ref()
                .is_none_or(|element| size.allows(items.len()) && items.iter().all(|item| fits(element, item))),
            (Self::Tuple(tuple), Value::Array(items)) => {
                tuple.length().allows(items.len())
                    && items.iter().enumerate().all(|(index, item)| fits(tuple.at(index), item))
            }
            (Self::Hash(entry, size), Value::Hash(entries)) if !entries.is_empty() => {
                let (key, value) = entry_types(entry);
                let is_name = |key: &Value| key.as_str().is_some_and(|name| !name.is_empty());
                size.allows(entries.len())
                    && entries.iter().all(|(k, v)| is_name(k) && key.is_instance(k) && fits(value, v))
            }
            (Self::Struct(members), Value::Hash(entries)) => fits_struct(members, entries, fits),
            _ => false,
        }
    }

    /// `None` where the value is of another kind altogether.
    fn is_rich_instance(&self, value: &Value) -> Option<bool> {
        Some(match self {
            Self::Type(inner) => {
                let ty = Self::of(value)?;
                inner.as_ref().is_none_or(|inner| inner.is_assignable_from(ty))
            }
            Self::Iterator(element) => {
                let sequence = value.as_rich::<Sequence>()?;
                element.as_ref().is_none_or(|element| element.is_assignable_from(&sequence.element_type()))
            }
            Self::Integer(bounds) => value.as_huge_int().is_some() && bounds.to.is_none(),
            Self::Numeric => value.as_huge_int().is_some(),
            Self::String(size) => size.allows(value.as_rich::<RawText>()?.length()),
            Self::Timestamp(bounds) => bounds.contains(*value.as_rich()?),
            Self::Timespan(bounds) => bounds.contains(*value.as_rich()?),
            Self::SemVer(ranges) => {
                let version = value.as_rich::<Version>()?;
                ranges.is_empty() || ranges.iter().any(|range| range.includes(version))
            }
            Self::SemVerRange => value.as_rich::<VersionRange>().is_some(),
            Self::Runtime(Some((_, class))) => value.type_name() == class.as_str(),
            Self::Uri(parts) => {
                let uri = value.as_rich::<Uri>()?;
                let mut parts = parts.iter().filter_map(Value::as_hash).flatten();
                parts.all(|(name, wanted)| part_matches(wanted, &name.as_str().and_then(|name| uri.part(name)).into()))
            }
            Self::Object(None) => Self::of(value).is_some() || value.as_rich::<Object>().is_some(),
            Self::Object(Some(_)) | Self::Error(_) => self.is_assignable_from(&value.as_rich::<Object>()?.ty()),
            _ => false,
        })
    }
}

pub(super) fn is_choice(choices: &[Str], ignore_case: bool, text: &str) -> bool {
    choices.iter().any(|choice| if ignore_case { choice.eq_ignore_ascii_case(text) } else { choice == text })
}

/// A pattern that gives up on a text, at its limit of backtracking, has not matched it.
pub(super) fn matches_any(patterns: &[Regex], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.is_match(text).unwrap_or(false))
}

/// Whether a part of a URI or an error fits a parameter of its type, in the way that a `case` would match it.
pub(super) fn part_matches(wanted: &Value, part: &Value) -> bool {
    match (wanted, part) {
        (Value::Default, _) => true,
        (Value::String(wanted), Value::String(text)) => wanted.eq_ignore_ascii_case(text),
        (Value::Regex(pattern), Value::String(text)) => matches_any(std::slice::from_ref(pattern), text),
        _ => match (Type::of(wanted), Type::of(part)) {
            (Some(wanted), Some(part)) => wanted.is_assignable_from(part),
            (Some(wanted), None) => wanted.is_instance(part),
            (None, _) => wanted == part,
        },
    }
}

fn fits_struct(members: &[Member], entries: &Hash, fits: impl Fn(&Type, &Value) -> bool) -> bool {
    let mut present = 0;
    let all_fit = members.iter().all(|member| match entries.get(&Key(&member.name)) {
        Some(value) => {
            present += 1;
            fits(&member.value, value)
        }
        None => !member.required,
    });
    all_fit && present == entries.len()
}

fn is_scalar_data(value: &Value) -> bool {
    match value {
        Value::String(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_) => true,
        Value::Rich(_) => value.as_huge_int().is_some() || value.as_rich::<RawText>().is_some(),
        _ => false,
    }
}

fn is_scalar(value: &Value) -> bool {
    is_scalar_data(value)
        || matches!(value, Value::Regex(_))
        || value.as_rich::<Timestamp>().is_some()
        || value.as_rich::<Timespan>().is_some()
        || value.as_rich::<Version>().is_some()
        || value.as_rich::<VersionRange>().is_some()
}

fn is_data(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_data),
        Value::Hash(entries) => entries.iter().all(|(key, value)| key.as_str().is_some() && is_data(value)),
        _ => value.is_undef() || is_scalar_data(value),
    }
}

fn is_rich_data(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_rich_data),
        Value::Hash(entries) => {
            entries.iter().all(|(key, value)| Type::RichDataKey.is_instance(key) && is_rich_data(value))
        }
        _ => value.as_rich::<Sequence>().is_none(),
    }
}
