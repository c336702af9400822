//! What the layers above keep for the life of an environment, each in tables of its own, read without locks.

use std::any::{Any, TypeId};
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::fast::{FixedState, RandomState};
use kukla_model::allowance;
use papaya::Equivalent;

use crate::Result;
use crate::trace::Traced;

/// Facts choose some keys, such as Hiera's paths. Past this many bytes of keys, the environment is loaded afresh.
const MAX_WEIGHT: usize = 64 << 20;
/// Roughly what an entry and its watch cost beside the key.
const ENTRY_WEIGHT: usize = 256;
const CHAINS: usize = 64;

/// Names a table of which each environment has one. [`memo_table!`](crate::memo_table) declares one.
pub trait MemoTable: 'static {
    type Key: Hash + Eq + Send + Sync;
    /// Cloned for each reader, so anything large is in an `Arc`.
    type Value: Clone + Send + Sync;
}

/// Declares a [`MemoTable`], as in `memo_table!(Templates: Str => Arc<Template>)`.
#[macro_export]
macro_rules! memo_table {
    ($(#[$doc:meta])* $visibility:vis $name:ident: $key:ty => $value:ty) => {
        $(#[$doc])*
        $visibility struct $name;

        impl $crate::loader::MemoTable for $name {
            type Key = $key;
            type Value = $value;
        }
    };
}

/// A key, or what a key is borrowed as: `str` for `Str`, `Path` for `PathBuf`.
pub trait MemoKey<K>: Hash + Equivalent<K> + ToOwned<Owned: Into<K>> {}

impl<K, Q: Hash + Equivalent<K> + ToOwned<Owned: Into<K>> + ?Sized> MemoKey<K> for Q {}

pub(super) struct Cache {
    /// Parts are only ever added, so a reference to one lasts as long as the cache.
    chains: [Link; CHAINS],
    weight: AtomicUsize,
}

type Link = OnceLock<Box<Part>>;

struct Part {
    value: Box<dyn Any + Send + Sync>,
    next: Link,
}

struct Entries<T: MemoTable>(papaya::HashMap<T::Key, Traced<T::Value>, RandomState>);

impl Cache {
    pub fn new() -> Self {
        Self { chains: [const { Link::new() }; CHAINS], weight: AtomicUsize::new(0) }
    }

    /// No lock is held while `make` runs, so it may use the cache. If two threads race, both get the first value.
    pub fn memo<T: MemoTable>(
        &self,
        key: &(impl MemoKey<T::Key> + ?Sized),
        make: impl FnOnce() -> Result<T::Value>,
    ) -> Result<T::Value> {
        if let Some(known) = self.known::<T>(key) {
            return Ok(known);
        }
        let value = Traced::make(make)?;
        // The value may hold the failure of a request that was stopped, which is no fault of the environment's.
        if allowance::stopped().is_some() {
            return Ok(value.get().clone());
        }
        let mut length = Length(0);
        key.hash(&mut length);
        self.weight.fetch_add(ENTRY_WEIGHT + 3 * length.0, Ordering::Relaxed);
        Ok(self.entries::<T>().0.pin().get_or_insert(key.to_owned().into(), value).get().clone())
    }

    pub fn known<T: MemoTable>(&self, key: &(impl MemoKey<T::Key> + ?Sized)) -> Option<T::Value> {
        self.entries::<T>().0.pin().get(key).map(|kept| kept.get().clone())
    }

    pub fn values<T: MemoTable>(&self) -> Vec<T::Value> {
        self.entries::<T>().0.pin().values().map(|kept| kept.get().clone()).collect()
    }

    pub fn keys<T: MemoTable<Key: Clone>>(&self) -> Vec<T::Key> {
        self.entries::<T>().0.pin().keys().cloned().collect()
    }

    /// `make` must not use the cache.
    pub fn part<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let mut link = &self.chains[FixedState::default().hash_one(TypeId::of::<T>()) as usize % CHAINS];
        loop {
            let part = link.get_or_init(|| Box::new(Part { value: Box::new(make()), next: Link::new() }));
            match part.value.downcast_ref() {
                Some(value) => return value,
                None => link = &part.next,
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.weight.load(Ordering::Relaxed) > MAX_WEIGHT
    }

    fn entries<T: MemoTable>(&self) -> &Entries<T> {
        self.part(|| Entries(papaya::HashMap::default()))
    }
}

/// Weighs a key of any type by the bytes that it gives to be hashed.
struct Length(usize);

impl Hasher for Length {
    fn write(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.0 as u64
    }
}
