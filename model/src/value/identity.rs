//! Which arrays and hashes are one object in Puppet.
//!
//! Ruby code can tell: `to_yaml` writes an object that occurs twice as an alias, and a change in place shows wherever
//! the object is held. So an address stands for an object, and a value is copied exactly where Puppet copies it.

use std::sync::Arc;

use super::{Hash, Value};
use crate::Map;

impl Value {
    /// The identity of an array or a hash, for as long as it is held.
    #[inline]
    pub fn address(&self) -> Option<usize> {
        match self {
            Self::Array(items) => Some(Arc::as_ptr(items).addr()),
            Self::Hash(entries) => Some(Arc::as_ptr(entries).addr()),
            _ => None,
        }
    }

    /// Equality that looks into no array or hash.
    pub fn is_same_object(&self, other: &Self) -> bool {
        self.address().map_or_else(|| self == other, |address| other.address() == Some(address))
    }

    /// An equal value whose arrays and hashes are all new, and occur once each.
    pub fn unshared(&self) -> Self {
        self.clone().into_unshared()
    }

    /// The same, but what nothing else holds is as good as new.
    #[inline]
    pub fn into_unshared(mut self) -> Self {
        if self.address().is_some() {
            self.unshare();
        }
        self
    }

    fn unshare(&mut self) {
        for part in self.own_parts().filter(|part| part.address().is_some()) {
            part.unshare();
        }
    }

    /// An equal value whose arrays and hashes are all new, and repeat where this one's do.
    pub fn duplicate(&self) -> Self {
        self.duplicate_among(&mut Map::default())
    }

    fn duplicate_among(&self, copies: &mut Map<usize, Self>) -> Self {
        let Some(address) = self.address() else { return self.clone() };
        if let Some(copy) = copies.get(&address) {
            return copy.clone();
        }
        let mut copy = self.clone();
        for part in copy.own_parts().filter(|part| part.address().is_some()) {
            *part = part.duplicate_among(copies);
        }
        copies.insert(address, copy.clone());
        copy
    }

    /// An array's items or a hash's values.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.as_array().into_iter().flatten().chain(self.as_hash().into_iter().flat_map(Hash::values))
    }

    /// The same, to change. If anything else holds this value, it becomes a new one first.
    pub fn own_parts(&mut self) -> impl Iterator<Item = &mut Self> {
        let (items, entries) = match self {
            Self::Array(items) => (&mut Arc::make_mut(items)[..], None),
            Self::Hash(entries) => (&mut [][..], Some(Arc::make_mut(entries))),
            _ => (&mut [][..], None),
        };
        items.iter_mut().chain(entries.into_iter().flat_map(Hash::values_mut))
    }

    /// Whether this is an array or a hash that something else holds too.
    pub fn is_shared(&self) -> bool {
        match self {
            Self::Array(items) => Arc::strong_count(items) > 1,
            Self::Hash(entries) => Arc::strong_count(entries) > 1,
            _ => false,
        }
    }
}
