//! A map from names to values, in the order of insertion: above all, a resource's attributes.
//!
//! A compile makes thousands, nearly all small, and mostly asks them for names that they lack. So a small one is only
//! a list, and one word of marks rules out most absent names without touching it.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use kukla_model::Str;

/// Up to this many names, a scan is quicker than a hash table.
const MAX_SCANNED: usize = 32;

#[derive(Clone)]
pub struct NameMap<V> {
    entries: Vec<(Str, V)>,
    marks: u64,
    index: Option<Box<Index>>,
}

#[derive(Clone)]
struct Index {
    positions: HashTable<u32>,
    hasher: RandomState,
}

/// For a literal name this is worked out when kukla is built.
#[inline]
fn mark(name: &str) -> u64 {
    let bytes = name.as_bytes();
    let [first, last] = [bytes.first(), bytes.last()].map(|byte| usize::from(byte.copied().unwrap_or_default()));
    1 << ((bytes.len() * 11 + first * 5 + last) % 64)
}

impl<V> NameMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), marks: 0, index: None }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn reserve(&mut self, more: usize) {
        self.entries.reserve_exact(more);
    }

    #[inline]
    pub fn contains_key(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    #[inline]
    pub fn get(&self, name: &str) -> Option<&V> {
        self.entries.get(self.position(name)?).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut V> {
        let position = self.position(name)?;
        self.entries.get_mut(position).map(|(_, value)| value)
    }

    /// A name that is there already keeps its place, and gives up its old value.
    #[inline]
    pub fn insert(&mut self, name: Str, value: V) -> Option<V> {
        if let Some(old) = self.get_mut(&name) {
            return Some(std::mem::replace(old, value));
        }
        self.index_if_large();
        self.push(name, value);
        None
    }

    /// Leaves a name that is there already as it is, and returns whether this one was new.
    #[inline]
    pub fn insert_new(&mut self, name: &Str, value: impl FnOnce() -> V) -> bool {
        let is_new = !self.contains_key(name);
        if is_new {
            self.index_if_large();
            self.push(name.clone(), value());
        }
        is_new
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Str, &V)> {
        self.entries.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.entries.iter().map(|(name, _)| name)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        if self.marks & mark(name) == 0 { None } else { self.search(name) }
    }

    fn search(&self, name: &str) -> Option<usize> {
        let Some(index) = &self.index else { return self.entries.iter().position(|(known, _)| known == name) };
        let is_it = |&position: &u32| self.entries[position as usize].0 == name;
        index.positions.find(index.hasher.hash_one(name), is_it).map(|&position| position as usize)
    }

    /// For a name that the caller knows to be new. That needs no search, and so no index.
    #[inline]
    pub fn push(&mut self, name: Str, value: V) {
        debug_assert!(!self.contains_key(&name));
        self.marks |= mark(&name);
        self.entries.push((name, value));
        if let Some(index) = &mut self.index {
            index.add(&self.entries, self.entries.len() - 1);
        }
    }

    #[inline]
    fn index_if_large(&mut self) {
        if self.entries.len() >= MAX_SCANNED && self.index.is_none() {
            self.build_index();
        }
    }

    fn build_index(&mut self) {
        let positions = HashTable::with_capacity(self.entries.capacity());
        let index = self.index.insert(Box::new(Index { positions, hasher: RandomState::default() }));
        for position in 0..self.entries.len() {
            index.add(&self.entries, position);
        }
    }
}

impl Index {
    fn add<V>(&mut self, entries: &[(Str, V)], position: usize) {
        let hash = |&position: &u32| self.hasher.hash_one(entries[position as usize].0.as_str());
        self.positions.insert_unique(hash(&(position as u32)), position as u32, hash);
    }
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<V> IntoIterator for NameMap<V> {
    type Item = (Str, V);
    type IntoIter = std::vec::IntoIter<(Str, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<V> Extend<(Str, V)> for NameMap<V> {
    fn extend<I: IntoIterator<Item = (Str, V)>>(&mut self, entries: I) {
        for (name, value) in entries {
            self.insert(name, value);
        }
    }
}

impl<V> FromIterator<(Str, V)> for NameMap<V> {
    fn from_iter<I: IntoIterator<Item = (Str, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}

#[cfg(test)]
mod tests {
    use kukla_model::Map;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_agrees_with_an_ordered_hash_map(names in prop::collection::vec("[a-cé]{0,4}", 0..90), room in 0..60usize) {
            let (mut ours, mut theirs) = (NameMap::with_capacity(room), Map::<Str, usize>::default());
            for (value, name) in names.iter().enumerate() {
                prop_assert_eq!(ours.get(name), theirs.get(name.as_str()));
                prop_assert_eq!(ours.insert(name.into(), value), theirs.insert(name.into(), value));
            }
            prop_assert!(ours.into_iter().eq(theirs));
        }
    }
}
