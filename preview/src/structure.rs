//! How a catalog's resources contain, order and refresh each other.

use std::borrow::Cow;

use kukla_agent::transaction::{Id, Index, is_container};
pub use kukla_model::catalog::is_set;
use kukla_model::catalog::{Catalog, Edge, Resource};
use kukla_model::{Value, schema};

/// Each metaparameter, whether its own resource comes first, and whether it carries refreshes.
const RELATIONS: [(&str, bool, bool); 4] =
    [("before", true, false), ("notify", true, true), ("require", false, false), ("subscribe", false, true)];

/// An `Id` is a position in the catalog's resources.
pub struct Structure<'a> {
    pub index: Index<'a>,
    /// Only a class has more than one.
    pub containers: Vec<Vec<Id>>,
    pub contents: Vec<Vec<Id>>,
}

#[derive(Clone, Copy)]
pub struct Relationship {
    pub first: Id,
    pub second: Id,
    pub refreshes: bool,
}

/// The resources to show. An empty list lets all pass.
pub struct Selection {
    pub types: Vec<String>,
    pub classes: Vec<String>,
    pub tagged: Vec<String>,
}

impl<'a> Structure<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let mut index = Index::new(catalog);
        for resource in &catalog.resources {
            index.add(Cow::Borrowed(resource));
        }
        for (id, resource) in catalog.resources.iter().enumerate() {
            let key = schema::of(resource).map_or("name", |schema| schema.namevar());
            for name in texts(resource, key).chain(texts(resource, "alias")) {
                index.alias(id, name);
            }
        }
        let none = vec![Vec::new(); catalog.resources.len()];
        let mut structure = Self { index, containers: none.clone(), contents: none };
        for (container, content) in structure.resolve(&catalog.edges) {
            structure.containers[content].push(container);
            structure.contents[container].push(content);
        }
        structure
    }

    pub fn resources(&self) -> impl Iterator<Item = (Id, &'a Resource)> + use<'a> {
        self.index.catalog.resources.iter().enumerate()
    }

    pub fn resolve(&self, edges: &[Edge]) -> Vec<(Id, Id)> {
        let ends = |edge: &Edge| Some((self.index.find(&edge.source)?, self.index.find(&edge.target)?));
        edges.iter().filter_map(ends).collect()
    }

    /// Those that code declares. An agent adds automatic ones, such as from a folder to its files.
    pub fn relationships(&self) -> Vec<Relationship> {
        let mut relationships = Vec::new();
        for (id, resource) in self.resources() {
            for (name, is_first, refreshes) in RELATIONS {
                for other in texts(resource, name).filter_map(|reference| self.index.find(reference)) {
                    let (first, second) = if is_first { (id, other) } else { (other, id) };
                    relationships.push(Relationship { first, second, refreshes });
                }
            }
        }
        relationships
    }

    pub fn is_class(&self, id: Id) -> bool {
        matches!(self.index[id].type_name.as_str(), "Class" | "Node")
    }

    pub fn is_container(&self, id: Id) -> bool {
        is_container(&self.index[id]) || !self.contents[id].is_empty()
    }

    /// The resource itself if it is a class or a node, or else the nearest one that contains it.
    pub fn class_of(&self, id: Id) -> Option<Id> {
        let outward = std::iter::successors(Some(id), |&id| self.containers[id].first().copied());
        outward.take(self.containers.len()).find(|&id| self.is_class(id))
    }
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.types.is_empty() && self.classes.is_empty() && self.tagged.is_empty()
    }

    /// A resource must pass each kind of filter that is given, by any of its values.
    pub fn has(&self, structure: &Structure, id: Id) -> bool {
        let passes = |wanted: &[String], test: &dyn Fn(&str) -> bool| {
            wanted.is_empty() || wanted.iter().any(|name| test(&name.trim_start_matches("::").to_lowercase()))
        };
        let resource = &structure.index[id];
        let is_within = |name: &str| {
            let class = structure.class_of(id).map(|class| structure.index[class].title.to_lowercase());
            class.is_some_and(|class| class == name || class.starts_with(&format!("{name}::")))
        };
        passes(&self.types, &|name| resource.type_name.eq_ignore_ascii_case(name))
            && passes(&self.tagged, &|name| resource.tags.iter().any(|tag| tag == name))
            && passes(&self.classes, &is_within)
    }
}

/// The strings in a parameter, which may be one or an array.
pub fn texts<'a>(resource: &'a Resource, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    resource.parameters.get(name).into_iter().flat_map(Value::flattened).filter_map(Value::as_str)
}

/// What every catalog has.
pub fn is_scaffolding(resource: &Resource) -> bool {
    matches!((&*resource.type_name, &*resource.title), ("Stage" | "Class", "main" | "Main") | ("Class", "Settings"))
}
