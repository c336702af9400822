//! Values as JSON. Writing gives Puppet's rich JSON. Reading gives plain data, which [`Value::revived`] enriches.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, Serialize, SerializeMap, Serializer};

use super::{Deferred, Hash, Tagged, Value};
use crate::allowance::check_memory;
use crate::regex::Regex;

const TYPE_KEY: &str = "__ptype";
const VALUE_KEY: &str = "__pvalue";

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A shared part is written each time that it appears.
        check_memory().map_err(ser::Error::custom)?;
        match self {
            Self::Undef => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Hash(entries) if entries.keys().all(|key| key.as_str().is_some_and(|key| key != TYPE_KEY)) => {
                serializer.collect_map(entries.iter())
            }
            Self::Hash(entries) => {
                let flat: Vec<_> = entries.iter().flat_map(|(key, value)| [key, value]).collect();
                tagged(serializer, "Hash", &flat)
            }
            Self::Default => serializer.collect_map([(TYPE_KEY, "Default")]),
            Self::Regex(regex) => tagged(serializer, "Regexp", regex.source()),
            Self::Binary(bytes) => tagged(serializer, "Binary", &BASE64_STANDARD.encode(&**bytes)),
            Self::Sensitive(inner) => tagged(serializer, "Sensitive", inner),
            Self::Deferred(call) => {
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry(TYPE_KEY, "Deferred")?;
                map.serialize_entry("name", &call.name)?;
                if let Some(arguments) = call.argument_list() {
                    map.serialize_entry("arguments", arguments)?;
                }
                map.end()
            }
            Self::Rich(_) if let Some(number) = self.as_huge_int() => serializer.serialize_u64(number),
            Self::Rich(value) => match value.to_wire() {
                Self::Hash(entries) => serializer.collect_map(entries.iter()),
                other => other.serialize(serializer),
            },
        }
    }
}

fn tagged<S: Serializer>(serializer: S, kind: &str, value: &(impl Serialize + ?Sized)) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(2))?;
    map.serialize_entry(TYPE_KEY, kind)?;
    map.serialize_entry(VALUE_KEY, value)?;
    map.end()
}

impl Value {
    /// Turns the `__ptype` hashes of rich JSON back into the values that they stand for.
    pub fn revived(self) -> Value {
        match self {
            Self::Array(items) => Self::array(Arc::unwrap_or_clone(items).into_iter().map(Self::revived)),
            Self::Hash(entries) => {
                let hash =
                    Self::hash_of(Arc::unwrap_or_clone(entries).into_iter().map(|(key, value)| (key, value.revived())));
                match hash.get(TYPE_KEY) {
                    Some(kind) => revive_known(kind, &hash).unwrap_or_else(|| Self::rich(Tagged(hash))),
                    None => hash,
                }
            }
            other => other,
        }
    }
}

fn revive_known(kind: &Value, hash: &Value) -> Option<Value> {
    let inner = hash.get(VALUE_KEY);
    Some(match kind.as_str()? {
        "Default" => Value::Default,
        "Sensitive" => Value::sensitive(inner?.clone()),
        "Regexp" => Regex::new(inner?.as_str()?).ok()?.into(),
        "Binary" => Value::Binary(Arc::new(BASE64_STANDARD.decode(inner?.as_str()?).ok()?)),
        "Hash" => Value::hash_of(inner?.as_array()?.as_chunks().0.iter().map(|[k, v]| (k.clone(), v.clone()))),
        "Deferred" => Value::Deferred(Arc::new(Deferred::new(
            hash.get("name")?.as_str()?.into(),
            hash.get("arguments").and_then(Value::as_array).map(Vec::from),
        ))),
        _ => return None,
    })
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        check_memory().map_err(de::Error::custom)?;
        deserializer.deserialize_any(PlainData)
    }
}

struct PlainData;

impl<'de> Visitor<'de> for PlainData {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Undef)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        Ok(Value::unsigned(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element()? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut hash = Hash::default();
        while let Some((key, value)) = entries.next_entry()? {
            hash.insert(key, value);
        }
        Ok(hash.into())
    }
}
