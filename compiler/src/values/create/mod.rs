//! `new`: makes an instance of a type from other values.

mod collections;
mod init;
mod numbers;

use std::ops::Bound;
use std::sync::Arc;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use kukla_model::Value;
use kukla_model::regex::{self, Regex};
use kukla_model::value::{Deferred, RawText};

pub use init::can_initialize;
pub use numbers::whole;

use super::{Object, Timespan, Timestamp, Uri, Version, VersionRange};
use crate::values::types::Type;
use crate::{Error, Result, bail};

/// Converts by the rules of the type's kind. Whether the result is within the type's ranges is for the caller to check.
pub fn create(ty: &Type, arguments: &[Value]) -> Result<Value> {
    let made = match (ty.resolved(), arguments) {
        (Type::Optional(Some(inner)) | Type::NotUndef(Some(inner)), _) => return create(inner, arguments),
        (Type::Init(Some(target), further), [first]) => return initialize(target, first, further),
        (Type::NotUndef(None), [value]) | (Type::Sensitive(_), [value @ Value::Sensitive(_)]) => Some(value.clone()),
        (Type::Sensitive(_), [value]) => Some(Value::sensitive(value.clone())),
        (Type::String(_) | Type::Literal(_), [value]) => Some(super::format(value, &Value::Default)?.into()),
        (Type::String(_) | Type::Literal(_), [value, formats]) => Some(super::format(value, formats)?.into()),
        (Type::Integer(_), _) => numbers::integer(&positional(arguments, &["from", "radix", "abs"])),
        (Type::Float(_), _) => numbers::float(&positional(arguments, &["from", "abs"])),
        (Type::Numeric, _) => numbers::numeric(&positional(arguments, &["from", "abs"])),
        (Type::Boolean(_), [value]) => numbers::boolean(value),
        (Type::Array(..) | Type::Tuple(_), _) => collections::array(arguments)?,
        (Type::Hash(..) | Type::Struct(_), _) => collections::hash(arguments)?,
        (Type::Regexp(_), _) => regexp(arguments)?,
        (Type::Binary, _) => {
            binary(&positional(arguments, &["value", "format"])).map(|bytes| Value::Binary(bytes.into()))
        }
        (Type::Timestamp(_), _) => {
            timestamp(&positional(arguments, &["string", "format", "timezone"]))?.map(Into::into)
        }
        (Type::Timespan(_), _) => timespan(&positional(arguments, &["string", "format"]))?.map(Into::into),
        (Type::SemVer(_), _) => version(&positional(arguments, &["major", "minor", "patch", "prerelease", "build"]))?,
        (Type::SemVerRange, _) => version_range(&positional(arguments, &["min", "max", "exclude_max"]))?,
        (Type::Uri(_), [Value::String(text)]) if !text.is_empty() => Some(Uri::parse(text)?.into()),
        (Type::Uri(_), [parts @ Value::Hash(all)]) if all.keys().all(Uri::is_part) => {
            Some(Uri::from_parts(parts)?.into())
        }
        (Type::Deferred, _) => deferred(&positional(arguments, &["name", "arguments"])),
        (Type::Error(_), _) => Some(Value::rich(Object::error(arguments)?)),
        (Type::Object(Some(definition)), _) => Some(Value::rich(Object::new(definition, arguments)?)),
        _ => None,
    };
    made.ok_or_else(|| {
        let given = arguments.iter().map(Type::describe).join(", ");
        Error::new(format!("cannot make a value of type {} from ({given})", ty.brief()))
    })
}

/// An array that is no argument by itself is a list of arguments.
fn initialize(target: &Type, first: &Value, further: &[Value]) -> Result<Value> {
    if further.is_empty() && target.is_instance(first) {
        return Ok(first.clone());
    }
    create(target, &[std::slice::from_ref(first), further].concat()).or_else(|error| match first {
        Value::Array(spread) if further.is_empty() => create(target, spread),
        _ => Err(error),
    })
}

/// Puts arguments that were given as one hash in their order. `default` stands for one that was skipped.
fn positional(arguments: &[Value], names: &[&str]) -> Vec<Value> {
    match arguments {
        [named @ Value::Hash(all)] if all.keys().all(|key| key.as_str().is_some_and(|key| names.contains(&key))) => {
            let count = names.iter().rposition(|name| named.get(name).is_some()).map_or(1, |last| last + 1);
            let ordered = names.iter().take(count).map(|name| named.get(name).cloned().unwrap_or(Value::Default));
            if all.is_empty() { arguments.to_vec() } else { ordered.collect() }
        }
        _ => arguments.to_vec(),
    }
}

fn regexp(arguments: &[Value]) -> Result<Option<Value>> {
    Ok(Some(Value::Regex(match arguments {
        [Value::String(source)] | [Value::String(source), Value::Bool(false)] => Regex::cached(source)?,
        [Value::String(text), Value::Bool(true)] => Regex::cached(&regex::escape(text))?,
        _ => return Ok(None),
    })))
}

fn binary(arguments: &[Value]) -> Option<Vec<u8>> {
    let lenient = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let decode = |text: &str, config| GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text).ok();
    match arguments {
        [Value::Array(bytes)] => bytes.iter().map(|byte| u8::try_from(byte.as_int()?).ok()).collect(),
        [raw @ Value::Rich(_), Value::String(format)] if format == "%r" => {
            Some(raw.as_rich::<RawText>()?.bytes.to_vec())
        }
        [Value::String(text)] => BASE64_STANDARD.decode(text).ok(),
        [Value::String(text), Value::String(format)] => match format.as_str() {
            "%B" => BASE64_STANDARD.decode(text).ok(),
            "%u" => decode(&text.replace("-", "+").replace("_", "/"), lenient),
            "%b" => {
                let mut digits =
                    text.split('=').next()?.replace(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/', "");
                digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
                decode(&digits, lenient.with_decode_allow_trailing_bits(true))
            }
            "%s" | "%r" => Some(text.as_bytes().to_vec()),
            _ => None,
        },
        _ => None,
    }
}

fn timestamp(arguments: &[Value]) -> Result<Option<Timestamp>> {
    match arguments {
        [] => Ok(Some(Timestamp::now())),
        [one @ (Value::Int(_) | Value::Float(_) | Value::String(_))] => Timestamp::from_bound(one),
        [Value::String(text), formats] => Timestamp::parse(text, formats, None).map(Some),
        [Value::String(text), formats, Value::String(zone)] => Timestamp::parse(text, formats, Some(zone)).map(Some),
        _ => Ok(None),
    }
}

fn timespan(arguments: &[Value]) -> Result<Option<Timespan>> {
    let names = Timespan::FIELDS.map(|(name, _)| name);
    let is_field = |(key, value): (&Value, &Value)| match (key.as_str(), value) {
        (Some(key), Value::Int(_)) => names.contains(&key),
        (key, value) => key == Some("negative") && value.as_bool().is_some(),
    };
    match arguments {
        [Value::Hash(fields)] if !fields.iter().all(is_field) => Ok(None),
        [one] => Timespan::from_bound(one),
        [Value::String(text), formats] => Timespan::parse(text, formats).map(Some),
        _ if (4..=names.len()).contains(&arguments.len()) => {
            timespan(&[Value::hash_of(names.into_iter().zip(arguments.iter().cloned()))])
        }
        _ => Ok(None),
    }
}

fn version(arguments: &[Value]) -> Result<Option<Value>> {
    let text = match arguments {
        [Value::String(text)] => text.to_string(),
        [Value::Int(major), Value::Int(minor), Value::Int(patch), qualifiers @ ..] if qualifiers.len() <= 2 => {
            let mut text = format!("{major}.{minor}.{patch}");
            for (mark, qualifier) in ["-", "+"].into_iter().zip(qualifiers) {
                match qualifier {
                    Value::String(qualifier) => text.extend([mark, qualifier]),
                    Value::Default => {}
                    _ => return Ok(None),
                }
            }
            text
        }
        _ => return Ok(None),
    };
    Ok(Some(Version::parse(&text)?.into()))
}

fn version_range(arguments: &[Value]) -> Result<Option<Value>> {
    let (min, max, excludes_max) = match arguments {
        [Value::String(text)] if !text.is_empty() => return Ok(Some(VersionRange::parse(text)?.into())),
        [min] => (min, &Value::Default, false),
        [min, max] => (min, max, false),
        [min, max, Value::Bool(excludes_max)] => (min, max, *excludes_max),
        _ => return Ok(None),
    };
    if [min, max].into_iter().any(|end| *end != Value::Default && end.as_rich::<Version>().is_none()) {
        bail!("each end of a SemVerRange is a SemVer or `default`");
    }
    let upper = max.as_rich().map_or(Bound::Unbounded, if excludes_max { Bound::Excluded } else { Bound::Included });
    Ok(Some(VersionRange::between(min.as_rich(), upper).into()))
}

fn deferred(arguments: &[Value]) -> Option<Value> {
    let (name, arguments) = match arguments {
        [Value::String(name)] | [Value::String(name), Value::Undef] => (name, None),
        [Value::String(name), Value::Array(arguments)] => (name, Some(arguments.to_vec())),
        _ => return None,
    };
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    };
    let is_name = name.strip_prefix('$').unwrap_or(name).split("::").all(is_word);
    is_name.then(|| Value::Deferred(Arc::new(Deferred::new(name.clone(), arguments))))
}
