//! The resources of one type by every name that they are known by.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use kukla_model::value::Key;
use kukla_model::{Map, Value};

use super::{Resource, ResourceId};
use crate::arena::Arena;

#[derive(Default)]
pub struct Index {
    /// Each has the hash of its title, which the resource holds.
    titles: HashTable<(u32, ResourceId)>,
    hasher: RandomState,
    /// Aliases, and values of the key attribute (an array, where there are several).
    others: Map<Value, ResourceId>,
}

impl Index {
    pub fn find(&self, name: &Value, resources: &Arena<Resource>) -> Option<ResourceId> {
        name.as_str().map_or_else(|| self.others.get(name).copied(), |text| self.find_text(text, resources))
    }

    pub fn find_text(&self, name: &str, resources: &Arena<Resource>) -> Option<ResourceId> {
        self.find_hashed(name, self.hash(name), resources)
    }

    /// The error is the resource that has that name already.
    pub fn add_title(&mut self, id: ResourceId, resources: &Arena<Resource>) -> Result<(), ResourceId> {
        let title = &resources[id].title;
        let hash = self.hash(title);
        self.find_hashed(title, hash, resources).map_or(Ok(()), Err)?;
        self.titles.insert_unique(widened(hash), (hash, id), |&(hash, _)| widened(hash));
        Ok(())
    }

    /// The error is as for [`Self::add_title`].
    pub fn add_other(&mut self, name: &Value, id: ResourceId, resources: &Arena<Resource>) -> Result<(), ResourceId> {
        self.find(name, resources).filter(|&first| first != id).map_or(Ok(()), Err)?;
        self.others.insert(name.clone(), id);
        Ok(())
    }

    fn find_hashed(&self, name: &str, hash: u32, resources: &Arena<Resource>) -> Option<ResourceId> {
        let is_it = |&(known, id): &(u32, ResourceId)| known == hash && resources[id].title == name;
        self.titles.find(widened(hash), is_it).map(|&(_, id)| id).or_else(|| self.others.get(&Key(name)).copied())
    }

    fn hash(&self, title: &str) -> u32 {
        self.hasher.hash_one(title) as u32
    }
}

/// The table uses bits from both ends.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
