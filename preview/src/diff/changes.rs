//! The differences between two catalogs of one node, ready to be shown.

use itertools::Itertools;
use kukla_agent::transaction::is_container;
use kukla_compiler::{Compiled, values};
use kukla_model::catalog::{Catalog, Resource, split_reference};
use kukla_model::schema::is_metaparameter;
use kukla_model::{Map, Set, Str, Value};
use serde::Serialize;

use super::normalizer::Normalizer;
use super::patch::Patch;
use super::side::Built;
use super::{dialects, refresh, served};
use crate::redaction::HIDDEN;
use crate::structure::is_set;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// What an agent acts on.
    Effects,
    /// Also tags, and the parameters of classes and defined resources.
    Everything,
}

/// What counts as a change.
#[derive(Clone, Copy)]
pub struct Scope {
    pub depth: Depth,
    /// One catalog is Puppet 3's and the other is not, so what differs only in its form is none.
    pub crosses_dialects: bool,
    /// A catalog in a file does not say what its node exports.
    pub has_exports: bool,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Changes {
    pub resources: Vec<ResourceChange>,
    /// The services that would restart, and the commands and mounts that would be refreshed.
    pub refreshed: Vec<String>,
    /// The first resource that has moved ahead of another. An agent follows that order where no relationship decides.
    pub reordered: Option<String>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct ResourceChange {
    /// With `@@` before it if the node exports it.
    pub resource: String,
    pub change: Verb,
    pub parameters: Vec<ParameterChange>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Added,
    Removed,
    Changed,
}

/// A name in brackets is of something that is not a parameter.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum ParameterChange {
    Value { name: String, old: Option<String>, new: Option<String> },
    Text { name: String, patch: Patch },
}

/// A catalog's resources and exports, by whether they are exports, their type and their title.
struct Listing<'a> {
    resources: Map<(bool, &'a str, &'a str), &'a Resource>,
    containers: Map<&'a str, Vec<&'a str>>,
}

struct Comparer<'a> {
    listings: [Listing<'a>; 2],
    builds: [&'a Built; 2],
    normalizer: &'a Normalizer<'a>,
    scope: Scope,
}

impl Changes {
    pub fn between(
        compiled: [&Compiled; 2],
        builds: [&Built; 2],
        normalizer: &Normalizer,
        scope: Scope,
    ) -> Option<Self> {
        let listings =
            compiled.map(|it| Listing::new(&it.catalog, if scope.has_exports { &it.exports } else { &[] }, scope));
        let comparer = Comparer { listings, builds, normalizer, scope };
        let [old, new] = &comparer.listings;
        let (mut resources, mut touched) = (Vec::new(), Vec::new());
        let removed = old.resources.iter().filter(|(key, _)| !new.resources.contains_key(*key));
        for (key @ &(is_export, ..), &resource) in new.resources.iter().chain(removed) {
            let (change, parameters) = match (old.resources.get(key), new.resources.get(key)) {
                (Some(before), Some(after)) => (Verb::Changed, comparer.changed(before, after)),
                (None, _) => (Verb::Added, comparer.parameters(None, resource)),
                (_, None) => (Verb::Removed, Vec::new()),
            };
            if change == Verb::Changed && parameters.is_empty() {
                continue;
            }
            if !is_export && (change != Verb::Changed || parameters.iter().any(ParameterChange::is_of_state)) {
                touched.push((resource, change));
            }
            let mark = if is_export { "@@" } else { "" };
            let resource = format!("{mark}{}", normalizer.reference(resource));
            resources.push(ResourceChange { resource, change, parameters });
        }
        let reordered = first_moved(old, new).map(|resource| normalizer.reference(resource));
        (!resources.is_empty() || reordered.is_some()).then(|| {
            let refreshed = refresh::refreshed(&compiled[1].catalog, &touched);
            Self { resources, refreshed: refreshed.into_iter().map(|it| normalizer.reference(it)).collect(), reordered }
        })
    }

    /// Whether the same parameters change in as many resources, whatever their titles and values.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|changes| {
            let resources = changes.resources.iter();
            let shape = resources.map(|it| (it.change, it.parameters.iter().map(ParameterChange::name).collect_vec()));
            (shape.collect_vec(), changes.refreshed.len(), changes.reordered.is_some())
        });
        ours == theirs
    }
}

fn first_moved<'a>(old: &Listing, new: &Listing<'a>) -> Option<&'a Resource> {
    let applied = new.resources.iter().filter(|((is_export, ..), resource)| !is_export && !is_container(resource));
    let places = applied.filter_map(|(key, &resource)| Some((old.resources.get_index_of(key)?, resource)));
    places.tuple_windows().find(|(first, second)| first.0 > second.0).map(|(first, _)| first.1)
}

impl<'a> Listing<'a> {
    fn new(catalog: &'a Catalog, exports: &'a [Resource], scope: Scope) -> Self {
        // Only Puppet 3 has a resource for each parent node, and the titles of the others differ.
        let is_compared = |type_name: &str| !scope.crosses_dialects || type_name != "Node";
        let all = catalog.resources.iter().map(|it| (false, it)).chain(exports.iter().map(|it| (true, it)));
        let all = all.filter(|(_, resource)| is_compared(&resource.type_name));
        let resources = all.map(|(is_export, it)| ((is_export, it.type_name.as_str(), it.title.as_str()), it));
        let mut containers = Map::<_, Vec<_>>::default();
        for edge in catalog.edges.iter().filter(|edge| split_reference(&edge.source).is_none_or(|it| is_compared(it.0)))
        {
            containers.entry(edge.target.as_str()).or_default().push(edge.source.as_str());
        }
        Self { resources: resources.collect(), containers }
    }
}

impl Comparer<'_> {
    fn changed(&self, old: &Resource, new: &Resource) -> Vec<ParameterChange> {
        let mut changes = self.parameters(Some(old), new);
        let reference = new.reference();
        let [before, after] = self.listings.each_ref().map(|it| it.containers.get(reference.as_str()));
        changes.extend(self.members("(contained in)", [before, after].map(|it| it.map_or(&[][..], Vec::as_slice))));
        changes.extend(self.members("(sensitive)", [&old.sensitive_parameters[..], &new.sensitive_parameters[..]]));
        if self.scope.depth == Depth::Everything {
            changes.extend(self.members("(tags)", [&old.tags[..], &new.tags[..]]));
        }
        for file in served::changed([old, new], self.builds).iter() {
            let name = self.normalizer.text(&format!("(file {})", file.name));
            let is_hidden = [old, new].iter().any(|it| is_set(it, "show_diff", false));
            changes.push(match file.contents.each_ref().map(|bytes| str::from_utf8(bytes.as_deref().unwrap_or(&[]))) {
                [Ok(old), Ok(new)] if !is_hidden && old != new => {
                    ParameterChange::of_text(name, &self.normalizer.text(old), &self.normalizer.text(new))
                }
                _ => {
                    let [old, new] = file.contents.each_ref().map(|it| Some(format!("{} bytes", it.as_ref()?.len())));
                    ParameterChange::Value { name, old, new }
                }
            });
        }
        changes
    }

    fn parameters(&self, old: Option<&Resource>, new: &Resource) -> Vec<ParameterChange> {
        let is_wanted =
            |name: &&Str| self.scope.depth == Depth::Everything || !is_container(new) || is_metaparameter(name);
        let removed = old.iter().flat_map(|old| old.parameters.keys()).filter(|it| !new.parameters.contains_key(*it));
        let differs = |name: &&Str| match (old.and_then(|old| old.parameters.get(*name)), new.parameters.get(*name)) {
            (Some(before), Some(after)) => !self.is_same(new, name, before, after),
            (old, new) => old.or(new).is_some_and(|value| !value.is_undef()),
        };
        let names = new.parameters.keys().chain(removed).filter(is_wanted).filter(differs);
        names.map(|name| self.parameter(name, [old, Some(new)])).collect()
    }

    fn is_same(&self, resource: &Resource, name: &str, old: &Value, new: &Value) -> bool {
        self.normalizer.is_same(old, new) || self.scope.crosses_dialects && dialects::is_same(resource, name, old, new)
    }

    /// What is secret on one side is hidden on both.
    fn parameter(&self, name: &str, resources: [Option<&Resource>; 2]) -> ParameterChange {
        let redactor = self.normalizer.redactor();
        let sides =
            resources.map(|it| Some(redactor.parameter(it.filter(|it| it.parameters.contains_key(name))?, name)));
        let stand_in = sides.iter().flatten().find_map(|side| side.as_ref().err().copied());
        let shown = sides.map(|side| side.map(Result::unwrap_or_default));
        let texts = shown.each_ref().map(|value| value.as_ref().map_or(Some(""), Value::as_str));
        if let (None, [Some(old), Some(new)]) = (stand_in, texts)
            && (old.contains('\n') || new.contains('\n'))
        {
            return ParameterChange::of_text(name.into(), &self.normalizer.general(old), &self.normalizer.general(new));
        }
        let literal = |value| stand_in.map_or_else(|| self.normalizer.general(&values::literal(&value)), String::from);
        let [old, new] = shown.map(|value| value.map(literal));
        ParameterChange::Value { name: name.into(), old, new }
    }

    /// What only the one and only the other of two sets has.
    fn members<T: AsRef<str> + PartialEq>(&self, name: &str, [old, new]: [&[T]; 2]) -> Option<ParameterChange> {
        if old == new {
            return None;
        }
        let [before, after] = [old, new].map(|list| list.iter().map(T::as_ref).collect::<Set<&str>>());
        let [old, new] = [before.difference(&after), after.difference(&before)]
            .map(|only| Some(only.sorted().join(", ")).filter(|it| !it.is_empty()).map(|it| self.normalizer.text(&it)));
        (old.is_some() || new.is_some()).then(|| ParameterChange::Value { name: name.into(), old, new })
    }
}

impl ParameterChange {
    /// The texts are known to differ, so where they look the same, the difference is in a secret.
    fn of_text(name: String, old: &str, new: &str) -> Self {
        if old == new {
            return Self::Value { name, old: Some(HIDDEN.into()), new: Some(HIDDEN.into()) };
        }
        Self::Text { name, patch: Patch::new(old, new) }
    }

    pub(crate) fn name(&self) -> &str {
        let (Self::Value { name, .. } | Self::Text { name, .. }) = self;
        name
    }

    /// Whether it may make an agent change the system, and not only do things in another order.
    pub(crate) fn is_of_state(&self) -> bool {
        let name = self.name();
        name.starts_with("(file ") || !name.starts_with('(') && !is_metaparameter(name)
    }
}
