//! Which keys of a data file differ in the environment's counterpart. A compile that seeks none of them is unaffected.

use std::path::Path;
use std::sync::Arc;

use kukla_model::{Hash, Set, Str, Value};

use super::file::{Data, Format, cached};
use crate::loader::Environment;
use crate::trace;
use crate::{Result, memo_table};

memo_table!(Compared: (Format, Str) => Option<Arc<Data>>);

/// A file for lookups by key. One that only the counterpart has is an empty one here, whose keys all differ.
pub fn by_key(environment: &Environment, path: &str, format: Format) -> Result<Option<Arc<Data>>> {
    let Some(counterpart) = environment.counterpart() else { return cached(environment, path, format) };
    environment.memo::<Compared>(&(format, Str::from(path)), || {
        let (own, differs) = trace::apart(|| cached(environment, path, format));
        let other = counterpart.path_of(Path::new(path)).filter(|_| differs);
        let other = other.and_then(|path| cached(&counterpart.environment, path.to_str()?, format).ok());
        match (own.clone().ok().and_then(|it| hash_of(it, format)), other.and_then(|it| hash_of(it, format))) {
            (Some(own), Some(other)) => Ok(Some(Arc::new(own.differing_in(differing_keys(&own, &other))))),
            _ => {
                trace::note_if(differs);
                own
            }
        }
    })
}

fn hash_of(file: Option<Arc<Data>>, format: Format) -> Option<Arc<Data>> {
    let empty = || Arc::new(Data::new(Hash::default().into(), None, &[]));
    Some(file.unwrap_or_else(empty)).filter(|data| data.is_hash(format))
}

fn differing_keys(own: &Data, other: &Data) -> Set<Str> {
    let is_same = |key: &Str| own.entry(key).zip(other.entry(key)).is_some_and(|(a, b)| is_same(&a.value, &b.value));
    own.keys().chain(other.keys()).filter(|key| !is_same(key)).cloned().collect()
}

/// Equal hashes may differ in their order, which code can see.
fn is_same(own: &Value, other: &Value) -> bool {
    fn has_same_order(own: &Value, other: &Value) -> bool {
        match (own, other) {
            (Value::Array(own), Value::Array(other)) => own.iter().zip(other.iter()).all(|(a, b)| has_same_order(a, b)),
            (Value::Hash(own), Value::Hash(other)) => {
                own.iter().zip(other.iter()).all(|(a, b)| is_same(a.0, b.0) && has_same_order(a.1, b.1))
            }
            (Value::Rich(_), _) => format!("{own:?}") == format!("{other:?}"),
            _ => true,
        }
    }
    own == other && has_same_order(own, other)
}
