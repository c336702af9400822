//! Tags. Every resource inherits a dozen or more, so within a compile each is a small number.

use kukla_model::{Set, Str, Value};

use super::{Builder, ResourceId};
use crate::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(u32);

#[derive(Clone, Default)]
pub struct Tags(Vec<Tag>);

#[derive(Default)]
pub struct Names(Set<Str>);

impl Tags {
    /// A copy with room for what a resource usually inherits.
    pub fn with_room(&self) -> Self {
        let mut tags = Vec::with_capacity(32);
        tags.extend_from_slice(&self.0);
        Self(tags)
    }

    pub fn contains(&self, tag: Tag) -> bool {
        self.0.contains(&tag)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Tag> {
        self.0.iter().copied()
    }

    fn add(&mut self, tag: Tag) {
        if !self.contains(tag) {
            self.0.push(tag);
        }
    }

    pub fn merge(&mut self, other: &Tags) {
        let own = self.0.len();
        for tag in other.iter() {
            if !self.0.get(..own).is_some_and(|known| known.contains(&tag)) {
                self.0.push(tag);
            }
        }
    }
}

impl Names {
    pub fn find(&self, name: &str) -> Option<Tag> {
        self.0.get_index_of(name).map(|index| Tag(index as u32))
    }

    pub fn name(&self, tag: Tag) -> Str {
        self.0.get_index(tag.0 as usize).cloned().unwrap_or_default()
    }

    /// Adds a name and, if it is qualified, each of its segments. Returns whether the name can be a tag.
    pub fn add(&mut self, tags: &mut Tags, name: &Str) -> bool {
        if !is_valid(name) {
            return false;
        }
        let name = lower_case(name);
        tags.add(self.intern(&name));
        if name.as_bytes().contains(&b':') && name.contains("::") {
            name.trim_end_matches("::").split("::").for_each(|segment| tags.add(self.intern(segment)));
        }
        true
    }

    pub fn intern(&mut self, name: &str) -> Tag {
        self.find(name).unwrap_or_else(|| Tag(self.0.insert_full(name.into()).0 as u32))
    }
}

pub fn lower_case(name: &Str) -> Str {
    if name.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii()) {
        name.to_lowercase()
    } else {
        name.clone()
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
        let known = self.resources[id].tags.0.len();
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
        if heir != container {
            let mut tags = std::mem::take(&mut self.resources[heir].tags);
            tags.merge(&self.resources[container].tags);
            self.resources[heir].tags = tags;
        }
    }

    /// Lists a class or a node among the catalog's classes, and so among its tags.
    pub(super) fn add_class_name(&mut self, name: Str) {
        let mut tags = Tags::default();
        self.tags.add(&mut tags, &name);
        self.catalog_tags.extend(tags.iter());
        self.class_names.insert(name);
    }
}
