//! Which resources a collector's search matches.
//!
//! Testing every resource for every collector is quadratic, so in a large type the candidates for `attribute == text`
//! come from an index. It is built on first need in each round, and dropped when an override changes that attribute.

use foldhash::HashMap;
use kukla_model::{Str, Value};

use super::collect::CollectorId;
use super::tags::{Tag, lower_case};
use super::{Builder, Resource, ResourceId, TypeId};
use crate::eval::Evaluator;
use crate::eval::compare::equal;
use crate::inventory::Filter;

/// Up to this many resources, looking at each is quicker than an index.
const SMALL: usize = 64;

/// By type and attribute.
pub type Index = HashMap<(TypeId, Str), Postings>;

#[derive(Default)]
pub struct Postings {
    /// By text in lower case.
    by_text: HashMap<Str, Vec<ResourceId>>,
    /// Those whose value is a pattern, which may match any text.
    always: Vec<ResourceId>,
}

impl Builder {
    /// Called when an override sets an attribute.
    pub(super) fn note_change(&mut self, id: ResourceId, attribute: &Str) {
        let type_id = self.resources[id].type_id;
        if attribute == "tag" {
            // Resources of other types see their container's tags.
            self.search_index.retain(|(_, name), _| name != "tag");
        } else {
            self.search_index.remove(&(type_id, attribute.clone()));
        }
    }
}

impl Evaluator {
    /// The matches that a collector does not have yet, in the order of the catalog.
    pub(super) fn search(
        &mut self,
        collector: CollectorId,
        type_id: TypeId,
        filter: Option<&Filter>,
    ) -> Vec<ResourceId> {
        let is_large = self.catalog.types[type_id].members.len() > SMALL;
        let mut narrowed = filter.filter(|_| is_large).and_then(|filter| self.candidates(type_id, filter));
        if let Some(candidates) = &mut narrowed {
            candidates.sort_unstable_by_key(|id| id.index());
        }
        let known = &self.catalog.collectors[collector].collected;
        let candidates = narrowed.as_ref().unwrap_or(&self.catalog.types[type_id].members).iter().copied();
        candidates.filter(|id| !known.contains(id) && filter.is_none_or(|filter| self.passes(*id, filter))).collect()
    }

    fn passes(&self, id: ResourceId, filter: &Filter) -> bool {
        let resource = &self.catalog.resources[id];
        match filter {
            Filter::And(left, right) => self.passes(id, left) && self.passes(id, right),
            Filter::Or(left, right) => self.passes(id, left) || self.passes(id, right),
            Filter::NotEqual(name, wanted) => !equal(&attribute(resource, name), wanted),
            Filter::Equal(name, wanted) if name == "tag" => wanted.flattened().any(|tag| {
                let tag = self.catalog.tags.find(&lower_case(&crate::values::text(tag)));
                tag.is_some_and(|tag| self.tags_in_reach(id).any(|known| known == tag))
            }),
            Filter::Equal(name, wanted) => match attribute(resource, name) {
                Value::Array(items) => items.iter().any(|item| equal(item, wanted) || is_pattern_for(item, wanted)),
                value => equal(&value, wanted),
            },
        }
    }

    /// A resource's own tags, and those of its containers, which it has not inherited yet.
    fn tags_in_reach(&self, id: ResourceId) -> impl Iterator<Item = Tag> {
        self.declarers(id).flat_map(|id| self.catalog.resources[id].tags.iter())
    }

    /// A resource, the container whose code declared it, that one's declarer, and so on up to `Class[main]`.
    pub(super) fn declarers(&self, id: ResourceId) -> impl Iterator<Item = ResourceId> {
        let declarer = |&id: &ResourceId| {
            Some(self.scopes[self.catalog.resources[id].scope].resource).filter(|&outer| outer != id)
        };
        std::iter::successors(Some(id), declarer)
    }

    /// A superset of the matches, if the search is one that an index can narrow.
    fn candidates(&mut self, type_id: TypeId, filter: &Filter) -> Option<Vec<ResourceId>> {
        match filter {
            Filter::And(left, right) => {
                [left, right].into_iter().filter_map(|side| self.candidates(type_id, side)).min_by_key(Vec::len)
            }
            Filter::Or(left, right) => {
                Some([self.candidates(type_id, left)?, self.candidates(type_id, right)?].concat())
            }
            Filter::Equal(name, Value::String(text)) => {
                let key = (type_id, name.clone());
                if !self.catalog.search_index.contains_key(&key) {
                    self.catalog.search_index.insert(key.clone(), self.postings(type_id, name));
                }
                let postings = self.catalog.search_index.get(&key)?;
                Some(
                    postings
                        .by_text
                        .get(&lower_case(text))
                        .into_iter()
                        .flatten()
                        .chain(&postings.always)
                        .copied()
                        .collect(),
                )
            }
            _ => None,
        }
    }

    fn postings(&self, type_id: TypeId, name: &str) -> Postings {
        let mut postings = Postings::default();
        for &id in &self.catalog.types[type_id].members {
            if name == "tag" {
                for tag in self.tags_in_reach(id) {
                    let members = postings.by_text.entry(self.catalog.tags.name(tag)).or_default();
                    members.extend((members.last() != Some(&id)).then_some(id));
                }
                continue;
            }
            for value in attribute(&self.catalog.resources[id], name).flattened() {
                match value {
                    Value::String(text) => postings.by_text.entry(lower_case(text)).or_default().push(id),
                    Value::Regex(_) | Value::Default => postings.always.push(id),
                    _ => {}
                }
            }
        }
        postings
    }
}

fn attribute(resource: &Resource, name: &str) -> Value {
    if name == "title" { resource.title.clone().into() } else { resource.get(name).cloned().unwrap_or_default() }
}

/// As with `in`, an array's item may be a pattern for the text that is searched for.
fn is_pattern_for(item: &Value, wanted: &Value) -> bool {
    match (item, wanted) {
        (Value::Regex(regex), Value::String(text)) => regex.is_match(text).unwrap_or(false),
        (Value::Default, Value::String(_)) => true,
        _ => false,
    }
}
