//! A map from a name and a type to a shared value, read without locks.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kukla_model::Str;

use crate::Result;

/// Facts choose some keys, such as Hiera's paths. Past this many bytes of keys, the environment is loaded afresh.
const MAX_WEIGHT: usize = 64 << 20;
/// Roughly what an entry and its watch cost beside the key.
const ENTRY_WEIGHT: usize = 256;

#[derive(Default)]
pub(super) struct Cache {
    entries: papaya::HashMap<(TypeId, Str), Arc<dyn Any + Send + Sync>, foldhash::fast::RandomState>,
    weight: AtomicUsize,
}

#[derive(Hash)]
struct Key<'a>(TypeId, &'a str);

impl papaya::Equivalent<(TypeId, Str)> for Key<'_> {
    fn equivalent(&self, (kind, name): &(TypeId, Str)) -> bool {
        self.0 == *kind && self.1 == name.as_str()
    }
}

impl Cache {
    /// No lock is held while `make` runs, so it may use the cache. If two threads race, both get the first value.
    pub fn get<T: Send + Sync + 'static>(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let kind = TypeId::of::<T>();
        let known = self.entries.pin().get(&Key(kind, key)).cloned();
        let entry = match known {
            Some(entry) => entry,
            None => self.insert(kind, key, Arc::new(make()?)),
        };
        Ok(entry.downcast().expect("the type is part of the key"))
    }

    fn insert(&self, kind: TypeId, key: &str, value: Arc<dyn Any + Send + Sync>) -> Arc<dyn Any + Send + Sync> {
        self.weight.fetch_add(ENTRY_WEIGHT + 3 * key.len(), Ordering::Relaxed);
        self.entries.pin().get_or_insert((kind, key.into()), value).clone()
    }

    pub fn values<T: Send + Sync + 'static>(&self) -> Vec<Arc<T>> {
        let entries = self.entries.pin();
        let wanted = entries.iter().filter(|((kind, _), _)| *kind == TypeId::of::<T>());
        wanted.filter_map(|(_, entry)| Arc::clone(entry).downcast().ok()).collect()
    }

    pub fn is_full(&self) -> bool {
        self.weight.load(Ordering::Relaxed) > MAX_WEIGHT
    }
}
