//! Interned names. Each is hashed once, however many scopes are searched for it.

use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use kukla_model::Str;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Name(Arc<Interned>);

struct Interned {
    hash: u64,
    text: Str,
}

/// What a name is looked up by, whether it is interned or comes from a template or a function.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    hash: u64,
    pub text: &'a str,
}

/// The names in one environment's code.
#[derive(Default)]
pub struct Names(Mutex<NameTable<()>>);

#[derive(Clone)]
pub struct NameTable<V>(HashTable<(Name, V)>);

impl Name {
    #[inline]
    pub fn key(&self) -> Key<'_> {
        Key { hash: self.0.hash, text: &self.0.text }
    }
}

impl Deref for Name {
    type Target = Str;

    #[inline]
    fn deref(&self) -> &Str {
        &self.0.text
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self)
    }
}

impl From<Key<'_>> for Name {
    fn from(key: Key) -> Self {
        Self(Arc::new(Interned { hash: key.hash, text: key.text.into() }))
    }
}

impl<'a> Key<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { hash: FixedState::default().hash_one(text), text }
    }
}

impl Names {
    pub fn intern(&self, text: &str) -> Name {
        let key = Key::new(text);
        let mut table = self.0.lock();
        if let Some((known, ())) = table.entry(key) {
            return known.clone();
        }
        let name = Name::from(key);
        table.insert(name.clone(), ());
        name
    }
}

impl<V> NameTable<V> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<&V> {
        self.entry(key).map(|(_, value)| value)
    }

    pub fn insert(&mut self, name: Name, value: V) {
        let key = name.key();
        let entry = self.0.entry(key.hash, |(known, _)| **known == key.text, |(known, _)| known.0.hash);
        entry.insert((name, value));
    }

    #[inline]
    fn entry(&self, key: Key) -> Option<&(Name, V)> {
        self.0.find(key.hash, |(known, _)| std::ptr::eq(known.as_str(), key.text) || **known == key.text)
    }
}

impl<V> Default for NameTable<V> {
    fn default() -> Self {
        Self(HashTable::new())
    }
}
