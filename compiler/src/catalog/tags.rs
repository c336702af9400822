//! Tags. Every resource inherits a dozen or more, so within a compile each is a small number.

use kukla_model::names::{lower_case, segments};
use kukla_model::{Set, Str, Value};
use smallvec::SmallVec;

use super::{Builder, ResourceId};
use crate::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(u32);

#[derive(Clone, Default)]
pub struct Tags {
    list: SmallVec<[Tag; 4]>,
    /// One bit for each, which rules out most others without a search.
    marks: u64,
}

/// The first tags of a container, which a resource has without holding a copy. Tags are only ever added.
#[derive(Clone, Copy)]
pub struct Inherited {
    container: ResourceId,
    count: u32,
}

pub struct Names {
    names: Set<Str>,
    is_valid: fn(&str) -> bool,
}

impl Tag {
    fn mark(self) -> u64 {
        1 << (self.0 % 64)
    }
}

impl Tags {
    #[inline]
    pub fn contains(&self, tag: Tag) -> bool {
        self.marks & tag.mark() != 0 && self.list.contains(&tag)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Tag> {
        self.list.iter().copied()
    }

    #[inline]
    fn add(&mut self, tag: Tag) {
        if !self.contains(tag) {
            self.marks |= tag.mark();
            self.list.push(tag);
        }
    }
}

impl Names {
    pub fn new(is_valid: fn(&str) -> bool) -> Self {
        const USUAL_COUNT: usize = 800;
        Self { names: Set::with_capacity_and_hasher(USUAL_COUNT, Default::default()), is_valid }
    }

    pub fn find(&self, name: &str) -> Option<Tag> {
        self.names.get_index_of(name).map(|index| Tag(index as u32))
    }

    #[inline]
    pub fn text(&self, tag: Tag) -> Option<&Str> {
        self.names.get_index(tag.0 as usize)
    }

    /// Adds a name and, if it is qualified, each of its segments. Returns whether the name can be a tag.
    pub fn add(&mut self, tags: &mut Tags, name: &Str) -> bool {
        if !(self.is_valid)(name) {
            return false;
        }
        let name = lower_case(name);
        tags.add(Tag(self.names.insert_full(name.clone()).0 as u32));
        if segments(&name).nth(1).is_some() {
            let parts = if name.ends_with("::") { name.trim_end_matches("::") } else { &name };
            for segment in segments(parts) {
                tags.add(self.intern(segment));
            }
        }
        true
    }

    pub fn intern(&mut self, name: &str) -> Tag {
        self.find(name).unwrap_or_else(|| Tag(self.names.insert_full(name.into()).0 as u32))
    }
}

impl Builder {
    /// Tags a resource that collectors may have looked at already.
    pub fn tag(&mut self, id: ResourceId, names: &Value) -> Result<()> {
        self.copy_inherited_tags(id);
        let known = self.resources[id].tags.list.len();
        self.tag_new(id, names)?;
        let mut added = self.resources[id].tags.iter().skip(known);
        self.sought.changes += u64::from(added.any(|tag| self.sought.tags.contains(&tag)));
        Ok(())
    }

    /// Tags a resource with a value, or with each item of an array.
    pub(super) fn tag_new(&mut self, id: ResourceId, names: &Value) -> Result<()> {
        let rules = self.rules;
        for name in names.flattened().filter(|name| !name.is_undef() || rules.undef_is_a_value).map(rules.text) {
            if !self.tags.add(&mut self.resources[id].tags, &name) {
                bail!("'{name}' is not a valid tag: tags hold letters, digits, `_`, `:`, `.` and `-`");
            }
        }
        Ok(())
    }

    pub(super) fn inherit_tags(&mut self, heir: ResourceId, container: ResourceId) {
        self.share_tags(heir, container);
        self.copy_inherited_tags(heir);
    }

    /// Inherits without copying, for a resource that contains nothing. Only [`Self::tags_of`] shows the result.
    pub(super) fn share_tags(&mut self, heir: ResourceId, container: ResourceId) {
        if self.resources[heir].inherited_tags.is_some_and(|inherited| inherited.container != container) {
            self.copy_inherited_tags(heir);
        }
        let count = self.resources[container].tags.list.len() as u32;
        self.resources[heir].inherited_tags = Some(Inherited { container, count });
    }

    fn copy_inherited_tags(&mut self, id: ResourceId) {
        let Some(Inherited { container, count }) = self.resources[id].inherited_tags.take() else { return };
        let mut tags = std::mem::take(&mut self.resources[id].tags);
        tags.list.reserve_exact(count as usize);
        for tag in self.resources[container].tags.iter().take(count as usize) {
            tags.add(tag);
        }
        self.resources[id].tags = tags;
    }

    #[inline]
    pub(super) fn tags_of(&self, id: ResourceId) -> impl Iterator<Item = Tag> {
        let resource = &self.resources[id];
        let shared = |from: Inherited| self.resources[from.container].tags.list.get(..from.count as usize);
        let inherited = resource.inherited_tags.and_then(shared).unwrap_or_default().iter().copied();
        resource.tags.iter().chain(inherited.filter(|&tag| !resource.tags.contains(tag)))
    }

    /// Lists a class or a node among the catalog's classes, and so among its tags.
    pub(super) fn add_class_name(&mut self, name: Str) {
        let mut tags = Tags::default();
        self.tags.add(&mut tags, &name);
        self.catalog_tags.extend(tags.iter());
        self.class_names.insert(name);
    }
}
