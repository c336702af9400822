//! The resources of a run, found by any of their names.

use std::borrow::Cow;

use kukla_model::catalog::{Catalog, Resource, reference, split_reference};
use kukla_model::{Map, Str};

/// A resource's position in the [`Index`]. Declared resources come first, in manifest order.
pub type Id = usize;

pub struct Index<'a> {
    pub catalog: &'a Catalog,
    resources: Vec<Cow<'a, Resource>>,
    /// References by title, by alias and by name variable.
    names: Map<Str, Id>,
    by_type: Map<Str, Vec<Id>>,
}

impl<'a> Index<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, resources: Vec::new(), names: Map::default(), by_type: Map::default() }
    }

    pub fn add(&mut self, resource: Cow<'a, Resource>) -> Id {
        let id = self.resources.len();
        self.names.insert(resource.reference(), id);
        self.by_type.entry(resource.type_name.clone()).or_default().push(id);
        self.resources.push(resource);
        id
    }

    /// Gives a resource one more name. Returns the resource that has the name from now on: the first to ask.
    pub fn alias(&mut self, id: Id, name: &str) -> Id {
        *self.names.entry(reference(&self.resources[id].type_name, name)).or_insert(id)
    }

    pub fn replace(&mut self, id: Id, resource: Resource) {
        self.resources[id] = Cow::Owned(resource);
    }

    pub fn find(&self, reference: &str) -> Option<Id> {
        let exact = |reference: &str| self.names.get(reference).copied();
        exact(reference).or_else(|| match split_reference(reference)? {
            ("File", path) if path.ends_with('/') => exact(&format!("File[{}]", path.trim_end_matches('/'))),
            _ => None,
        })
    }

    pub fn get(&self, type_name: &str, name: &str) -> Option<&Resource> {
        self.find(&reference(type_name, name)).map(|id| &self[id])
    }

    pub fn of_type(&self, type_name: &str) -> impl Iterator<Item = &Resource> {
        self.by_type.get(type_name).into_iter().flatten().map(|&id| &self[id])
    }
}

impl std::ops::Index<Id> for Index<'_> {
    type Output = Resource;

    fn index(&self, id: Id) -> &Resource {
        &self.resources[id]
    }
}
