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
pub struct Heritage {
    container: ResourceId,
    count: u32,
}

pub struct Names(Set<Str>);

impl Default for Names {
    fn default() -> Self {
        const USUAL_COUNT: usize = 800;
        Self(Set::with_capacity_and_hasher(USUAL_COUNT, Default::default()))
    }
}

impl Tag {
    pub fn index(self) -> usize {
        self.0 as usize
    }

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
    pub fn find(&self, name: &str) -> Option<Tag> {
        self.0.get_index_of(name).map(|index| Tag(index as u32))
    }

    pub fn name(&self, tag: Tag) -> Str {
        self.0.get_index(tag.index()).cloned().unwrap_or_default()
    }

    /// In the order of their indexes.
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Str> {
        self.0.iter()
    }

    /// Adds a name and, if it is qualified, each of its segments. Returns whether the name can be a tag.
    pub fn add(&mut self, tags: &mut Tags, name: &Str) -> bool {
        if !is_valid(name) {
            return false;
        }
        let name = lower_case(name);
        tags.add(Tag(self.0.insert_full(name.clone()).0 as u32));
        if segments(&name).nth(1).is_some() {
            let parts = if name.ends_with("::") { name.trim_end_matches("::") } else { &name };
            segments(parts).for_each(|segment| tags.add(self.intern(segment)));
        }
        true
    }

    pub fn intern(&mut self, name: &str) -> Tag {
        self.find(name).unwrap_or_else(|| Tag(self.0.insert_full(name.into()).0 as u32))
    }
}

fn is_valid(name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && c.is_alphanumeric();
    let name = name.strip_suffix('\n').unwrap_or(name);
    name.starts_with(is_word) && name.chars().all(|c| is_word(c) || matches!(c, ':' | '.' | '-'))
}

impl Builder {
    /// Tags a resource that collectors may have looked at already.
    pub(super) fn tag(&mut self, id: ResourceId, names: &Value) -> Result<()> {
        self.copy_heritage(id);
        let known = self.resources[id].tags.list.len();
        self.tag_new(id, names)?;
        let mut added = self.resources[id].tags.iter().skip(known);
        self.sought.changes += u64::from(added.any(|tag| self.sought.tags.contains(&tag)));
        Ok(())
    }

    /// Tags a resource with a value, or with each item of an array.
    pub(super) fn tag_new(&mut self, id: ResourceId, names: &Value) -> Result<()> {
        for name in names.flattened().filter(|name| !name.is_undef()).map(crate::values::text) {
            if !self.tags.add(&mut self.resources[id].tags, &name) {
                bail!("'{name}' is not a valid tag: tags hold letters, digits, `_`, `:`, `.` and `-`");
            }
        }
        Ok(())
    }

    pub(super) fn inherit_tags(&mut self, heir: ResourceId, container: ResourceId) {
        self.share_tags(heir, container);
        self.copy_heritage(heir);
    }

    /// Inherits without copying, for a resource that contains nothing. Only [`Self::tags_of`] shows the result.
    pub(super) fn share_tags(&mut self, heir: ResourceId, container: ResourceId) {
        if self.resources[heir].heritage.is_some_and(|heritage| heritage.container != container) {
            self.copy_heritage(heir);
        }
        let count = self.resources[container].tags.list.len() as u32;
        self.resources[heir].heritage = Some(Heritage { container, count });
    }

    fn copy_heritage(&mut self, id: ResourceId) {
        let Some(Heritage { container, count }) = self.resources[id].heritage.take() else { return };
        let mut tags = std::mem::take(&mut self.resources[id].tags);
        tags.list.reserve_exact(count as usize);
        self.resources[container].tags.iter().take(count as usize).for_each(|tag| tags.add(tag));
        self.resources[id].tags = tags;
    }

    /// The container whose every tag follows the resource's own, if no tag is in both.
    #[inline]
    pub(super) fn sole_benefactor(&self, id: ResourceId) -> Option<ResourceId> {
        let Heritage { container, count } = self.resources[id].heritage?;
        let inherited = &self.resources[container].tags;
        let is_apart = self.resources[id].tags.iter().all(|tag| !inherited.contains(tag));
        (is_apart && inherited.list.len() == count as usize).then_some(container)
    }

    #[inline]
    pub(super) fn tags_of(&self, id: ResourceId) -> impl Iterator<Item = Tag> {
        let resource = &self.resources[id];
        let shared = |heritage: Heritage| self.resources[heritage.container].tags.list.get(..heritage.count as usize);
        let inherited = resource.heritage.and_then(shared).unwrap_or_default().iter().copied();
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
