//! The keys that a Hiera backend in Ruby is known to lack. Nearly all of its calls are for those.
//!
//! There are two ways to know. A call that found nothing, and read only its arguments and watched files, will find
//! nothing again in any compile. And a backend that only looks its key up in some hashes lacks every other key.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use foldhash::fast::RandomState;
use kukla_model::{Hash, Set, Str, Value};

/// Facts may choose keys and options, so a backend remembers no more than about this many keys.
const MOST_KEYS: usize = 200_000;
/// What a set of options weighs, in keys.
const OPTIONS_WEIGHT: usize = 50;

type Keys = Arc<papaya::HashSet<Str, RandomState>>;

/// For one backend, by its options.
#[derive(Default)]
pub struct Misses {
    by_options: papaya::HashMap<Value, Keys, RandomState>,
    weight: AtomicUsize,
    /// It does more with its key than look it up.
    reads_key: AtomicBool,
}

/// What one compile knows of one location.
pub enum Known {
    Lacks(Keys),
    HasOnly(Set<Value>),
}

impl Known {
    pub fn lacks(&self, key: &Value) -> bool {
        match self {
            Self::Lacks(keys) => key.as_str().is_some_and(|key| keys.pin().contains(key)),
            Self::HasOnly(keys) => !keys.contains(key),
        }
    }
}

impl Misses {
    pub fn known(&self, options: &Value) -> Option<Known> {
        self.by_options.pin().get(options).cloned().map(Known::Lacks)
    }

    /// After a pure call has found nothing. `search` gives the hashes that the backend looks in, if that is all it does.
    pub fn learn(&self, key: &Str, options: &Value, search: impl FnOnce() -> Option<Vec<Arc<Hash>>>) -> Option<Known> {
        if !self.reads_key.load(Relaxed) {
            match search() {
                Some(hashes) => {
                    return Some(Known::HasOnly(hashes.iter().flat_map(|hash| hash.keys().cloned()).collect()));
                }
                None => self.reads_key.store(true, Relaxed),
            }
        }
        if self.weight.fetch_add(1, Relaxed) > MOST_KEYS {
            return self.known(options);
        }
        let new = || {
            self.weight.fetch_add(OPTIONS_WEIGHT, Relaxed);
            Keys::default()
        };
        let keys = Arc::clone(self.by_options.pin().get_or_insert_with(options.clone(), new));
        keys.pin().insert(key.clone());
        Some(Known::Lacks(keys))
    }
}
