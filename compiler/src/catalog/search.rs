//! Which resources a collector's search matches.
//!
//! Testing every resource for every collector in every round is quadratic, and two things avoid it. A search looks
//! only at the resources that are new to it, unless something that is searched for has changed. And among many
//! resources, the candidates for `attribute == text` come from an index.

use foldhash::{HashMap, HashSet};
use kukla_model::names::lower_case;
use kukla_model::{Str, Value};

use super::tags::Tag;
use super::{Builder, Resource, ResourceId, TypeId};
use crate::inventory::Filter;

/// Up to this many resources, looking at each is quicker than an index.
const SMALL: usize = 64;

/// One collector's search, and how far it has come.
pub struct Search {
    pub type_id: TypeId,
    test: Option<Test>,
    progress: Progress,
}

enum Test {
    Tagged(Vec<Tag>),
    Equal(Str, Value),
    NotEqual(Str, Value),
    And(Box<[Test; 2]>),
    Or(Box<[Test; 2]>),
}

/// How many of a type's resources have been seen, and after how many changes.
#[derive(Clone, Copy, Default)]
struct Progress {
    seen: usize,
    changes: u64,
}

/// What the searches in one type have in common.
#[derive(Default)]
pub struct Searches {
    /// With how often each has been set on a resource after its declaration.
    attributes: HashMap<Str, u64>,
    by_tag: Index<Tag>,
    by_attribute: HashMap<Str, Index<Option<Str>>>,
}

/// Positions among a type's resources. Text is in lower case, and `None` stands for a pattern, which may match any.
struct Index<K> {
    positions: HashMap<K, Vec<usize>>,
    progress: Progress,
}

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self { positions: HashMap::default(), progress: Progress::default() }
    }
}

impl Progress {
    /// Moves to the end, and gives the positions that must be looked at to get there.
    fn advance(&mut self, seen: usize, changes: u64) -> std::ops::Range<usize> {
        let before = std::mem::replace(self, Self { seen, changes });
        (if before.changes == changes { before.seen } else { 0 })..seen
    }
}

impl<K: Eq + std::hash::Hash> Index<K> {
    fn update<I: Iterator<Item = K>>(&mut self, members: &[ResourceId], changes: u64, keys: impl Fn(ResourceId) -> I) {
        let start = self.progress.advance(members.len(), changes).start;
        if start == 0 {
            self.positions.clear();
        }
        for (position, &id) in members.iter().enumerate().skip(start) {
            for key in keys(id) {
                let positions = self.positions.entry(key).or_default();
                positions.extend((positions.last() != Some(&position)).then_some(position));
            }
        }
    }

    fn find(&self, keys: impl IntoIterator<Item = K>) -> Vec<usize> {
        keys.into_iter().filter_map(|key| self.positions.get(&key)).flatten().copied().collect()
    }
}

/// The tags that any collector looks for, and how often one was added to a resource after its declaration.
#[derive(Default)]
pub struct SoughtTags {
    pub tags: HashSet<Tag>,
    pub changes: u64,
}

impl Builder {
    pub(super) fn new_search(&mut self, type_id: TypeId, filter: Option<&Filter>) -> Search {
        Search { type_id, test: filter.map(|filter| self.test_for(type_id, filter)), progress: Progress::default() }
    }

    fn test_for(&mut self, type_id: TypeId, filter: &Filter) -> Test {
        if let Filter::Equal(name, _) | Filter::NotEqual(name, _) = filter {
            self.types[type_id].searches.attributes.entry(name.clone()).or_default();
        }
        match filter {
            Filter::And(left, right) => Test::And([left, right].map(|side| self.test_for(type_id, side)).into()),
            Filter::Or(left, right) => Test::Or([left, right].map(|side| self.test_for(type_id, side)).into()),
            Filter::NotEqual(name, value) => Test::NotEqual(name.clone(), value.clone()),
            Filter::Equal(name, value) if name != "tag" => Test::Equal(name.clone(), value.clone()),
            Filter::Equal(_, tags) => {
                let tags = tags.flattened().map(|tag| self.tags.intern(&lower_case(&(self.rules.text)(tag))));
                let tags: Vec<_> = tags.collect();
                // The indexes hold only the tags that were sought when they were built.
                let before = self.sought.tags.len();
                self.sought.tags.extend(&tags);
                self.sought.changes += u64::from(self.sought.tags.len() > before);
                Test::Tagged(tags)
            }
        }
    }

    /// Called when an attribute is set on a resource that is already declared.
    pub(super) fn note_change(&mut self, id: ResourceId, attribute: &str) {
        let searched = &mut self.types[self.resources[id].type_id].searches.attributes;
        if let Some(changes) = searched.get_mut(attribute) {
            *changes += 1;
        }
    }

    fn changes(&self, type_id: TypeId, test: &Test) -> u64 {
        match test {
            Test::Tagged(_) => self.sought.changes,
            Test::Equal(name, _) | Test::NotEqual(name, _) => {
                self.types[type_id].searches.attributes.get(name).copied().unwrap_or_default()
            }
            Test::And(sides) | Test::Or(sides) => sides.iter().map(|side| self.changes(type_id, side)).sum(),
        }
    }

    /// The matches, in the order of the catalog. Those that it gave before may come again.
    pub(super) fn search(&mut self, search: &mut Search) -> Vec<ResourceId> {
        let (type_id, test) = (search.type_id, search.test.as_ref());
        let changes = test.map_or(0, |test| self.changes(type_id, test));
        let unseen = search.progress.advance(self.types[type_id].members.len(), changes);
        let narrowed = test.filter(|_| unseen.len() > SMALL).and_then(|test| self.candidates(type_id, test));
        let members = &self.types[type_id].members;
        let passes = |id: &ResourceId| test.is_none_or(|test| self.passes(*id, test));
        let Some(mut positions) = narrowed else {
            return members.get(unseen).unwrap_or_default().iter().copied().filter(passes).collect();
        };
        positions.retain(|position| unseen.contains(position));
        positions.sort_unstable();
        positions.into_iter().filter_map(|position| members.get(position).copied()).filter(passes).collect()
    }

    fn passes(&self, id: ResourceId, test: &Test) -> bool {
        let (resource, equal) = (&self.resources[id], self.rules.collector_equal);
        let is_absent =
            |name: &str| self.rules.undef_is_a_value && name != "title" && !resource.parameters.contains_key(name);
        match test {
            Test::And(sides) => sides.iter().all(|side| self.passes(id, side)),
            Test::Or(sides) => sides.iter().any(|side| self.passes(id, side)),
            Test::Tagged(tags) => {
                self.declarers(id).any(|id| tags.iter().any(|&tag| self.resources[id].tags.contains(tag)))
            }
            Test::NotEqual(name, wanted) => is_absent(name) || !equal(&attribute(resource, name), wanted),
            Test::Equal(name, wanted) => match attribute(resource, name) {
                Value::Array(items) => items.iter().any(|item| equal(item, wanted) || is_pattern_for(item, wanted)),
                value => equal(&value, wanted) && !is_absent(name),
            },
        }
    }

    /// The positions of a superset of the matches, if the test is one that an index can narrow.
    fn candidates(&mut self, type_id: TypeId, test: &Test) -> Option<Vec<usize>> {
        let changes = self.changes(type_id, test);
        match test {
            Test::And(sides) => sides.iter().filter_map(|side| self.candidates(type_id, side)).min_by_key(Vec::len),
            Test::Or(sides) => sides
                .iter()
                .map(|side| self.candidates(type_id, side))
                .collect::<Option<Vec<_>>>()
                .map(|sides| sides.concat()),
            Test::Tagged(tags) => {
                let mut index = std::mem::take(&mut self.types[type_id].searches.by_tag);
                // A resource has not inherited its containers' tags yet, but is found by them.
                index.update(&self.types[type_id].members, changes, |id| {
                    let tags = self.declarers(id).flat_map(|id| self.resources[id].tags.iter());
                    tags.filter(|tag| self.sought.tags.contains(tag))
                });
                let found = index.find(tags.iter().copied());
                self.types[type_id].searches.by_tag = index;
                Some(found)
            }
            Test::Equal(name, Value::String(text)) => {
                let (resources, table) = (&self.resources, &mut self.types[type_id]);
                let index = table.searches.by_attribute.entry(name.clone()).or_default();
                index.update(&table.members, changes, |id| index_keys(&attribute(&resources[id], name)).into_iter());
                Some(index.find([Some(lower_case(text)), None]))
            }
            Test::Equal(..) | Test::NotEqual(..) => None,
        }
    }
}

fn attribute(resource: &Resource, name: &str) -> Value {
    if name == "title" { resource.title_value() } else { resource.get(name).cloned().unwrap_or_default() }
}

fn index_keys(value: &Value) -> Vec<Option<Str>> {
    let keys = value.flattened().filter_map(|item| match item {
        Value::String(text) => Some(Some(lower_case(text))),
        Value::Regex(_) | Value::Default => Some(None),
        _ => None,
    });
    keys.collect()
}

/// As with `in`, an array's item may be a pattern for the text that is searched for.
fn is_pattern_for(item: &Value, wanted: &Value) -> bool {
    match (item, wanted) {
        (Value::Regex(regex), Value::String(text)) => regex.is_match(text).unwrap_or(false),
        (Value::Default, Value::String(_)) => true,
        _ => false,
    }
}
