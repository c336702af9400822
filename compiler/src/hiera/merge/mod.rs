//! How the values that several levels hold for a key become one.

mod deep;
#[cfg(test)]
mod tests;

use std::fmt;

use kukla_model::{Set, Value};

pub use deep::Deep;

use crate::{Error, Result, bail};

#[derive(Clone, Debug, Default)]
pub enum Merge {
    #[default]
    First,
    Unique,
    Hash,
    Deep(Box<Deep>),
}

impl Merge {
    /// Reads a strategy's name, or a hash of its name and options.
    pub fn parse(value: &Value) -> Result<Self> {
        let Some(name) = value.get("strategy").unwrap_or(value).as_str() else {
            bail!("a merge is the name of a strategy, or a hash with that name under `strategy`");
        };
        let mut options = value.as_hash().into_iter().flatten().filter(|(key, _)| key.as_str() != Some("strategy"));
        let merge = match name {
            "first" | "default" => Self::First,
            "unique" => Self::Unique,
            "hash" => Self::Hash,
            "deep" | "unconstrained_deep" | "reverse_deep" => {
                return Ok(Self::Deep(Deep::parse(name, options)?.into()));
            }
            _ => {
                let error = Error::new(format!("unknown merge strategy `{name}`"));
                return Err(error.help("the strategies are first, unique, hash and deep"));
            }
        };
        match options.next() {
            Some((option, _)) => bail!("the merge strategy `{name}` takes no option {option:?}"),
            None => Ok(merge),
        }
    }

    /// Merges what `find` gives for each place, highest priority first.
    ///
    /// Puppet merges the locations of a level, then the levels of a layer, then the layers, and treats a lone place
    /// differently from one hit among several. The grouping shows in the result, so callers keep to it.
    pub fn fold<T>(
        &self,
        places: impl ExactSizeIterator<Item = T>,
        mut find: impl FnMut(T) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let is_alone = places.len() == 1;
        let mut merged = None;
        for place in places {
            let Some(value) = find(place)? else { continue };
            merged = Some(match (self, merged, value) {
                (Self::First, _, value) => return Ok(Some(value)),
                (_, Some(higher), lower) => self.pair(&higher, &lower)?,
                (Self::Unique, None, Value::Array(items)) if is_alone => union(items.iter()).into(),
                (Self::Unique, None, value) if !is_alone => Value::array(value.flattened().cloned()),
                (_, None, value) => value,
            });
        }
        Ok(merged)
    }

    fn pair(&self, higher: &Value, lower: &Value) -> Result<Value> {
        if let Some(unfit) = [higher, lower].into_iter().find(|value| !self.accepts(value)) {
            let wanted = if matches!(self, Self::Hash) { "Hash[String, Data]" } else { "Scalar or Array[Data]" };
            bail!("a `{self}` merge expects a {wanted} at every level, got {}", unfit.type_name());
        }
        Ok(match self {
            Self::First => higher.clone(),
            Self::Unique => union(higher.flattened().chain(lower.flattened())).into(),
            Self::Hash => {
                let entries = [lower, higher].into_iter().filter_map(Value::as_hash).flatten();
                Value::hash_of(entries.map(|(key, value)| (key.clone(), value.clone())))
            }
            Self::Deep(deep) => deep.merge(higher, lower)?,
        })
    }

    fn accepts(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Hash, Value::Hash(_)) | (Self::Unique, Value::Array(_)) => is_data(value),
            (Self::Hash, _) | (Self::Unique, Value::Undef | Value::Hash(_) | Value::Sensitive(_)) => false,
            _ => true,
        }
    }
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "first",
            Self::Unique => "unique",
            Self::Hash => "hash",
            Self::Deep(_) => "deep",
        })
    }
}

fn union<'a>(items: impl Iterator<Item = &'a Value>) -> Vec<Value> {
    items.collect::<Set<_>>().into_iter().cloned().collect()
}

fn is_data(value: &Value) -> bool {
    match value {
        Value::Undef | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => true,
        Value::Array(items) => items.iter().all(is_data),
        Value::Hash(entries) => entries.iter().all(|(key, value)| key.as_str().is_some() && is_data(value)),
        _ => false,
    }
}
