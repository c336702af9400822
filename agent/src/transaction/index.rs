//! The resources of a run, found by any of their names.

use std::borrow::Cow;

use kukla_model::catalog::{Catalog, Kind, Resource, capitalize_segments, reference, split_reference};
use kukla_model::{Map, Str};

/// A resource's position in the [`Index`]. Declared resources come first, in manifest order.
pub type Id = usize;

pub struct Index<'a> {
    pub catalog: &'a Catalog,
    resources: Vec<Cow<'a, Resource>>,
    /// References by title, by alias and by name variable.
    names: Map<Str, Id>,
    by_type: Map<Str, Vec<Id>>,
    containers: usize,
}

impl<'a> Index<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, resources: Vec::new(), names: Map::default(), by_type: Map::default(), containers: 0 }
    }

    pub fn add(&mut self, resource: Cow<'a, Resource>) -> Id {
        let id = self.resources.len();
        self.names.insert(resource.reference(), id);
        self.by_type.entry(resource.type_name.clone()).or_default().push(id);
        self.containers += usize::from(is_container(&resource));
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

    pub fn has_name(&self, reference: &str) -> bool {
        self.names.contains_key(reference)
    }

    /// Finds a resource by any spelling of a reference to it.
    pub fn find(&self, text: &str) -> Option<Id> {
        self.names.get(text).copied().or_else(|| {
            let (type_name, title) = split_reference(text)?;
            let type_name = capitalize_segments(type_name.trim_start_matches("::"));
            let title = match type_name.as_str() {
                "Class" => capitalize_segments(title.trim_start_matches("::")),
                "File" => crate::disk::normalized(title),
                _ => title.into(),
            };
            self.names.get(&reference(&type_name, &title)).copied()
        })
    }

    /// How many resources there are, apart from containers.
    pub fn primitives(&self) -> usize {
        self.resources.len() - self.containers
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

pub fn is_container(resource: &Resource) -> bool {
    matches!(resource.kind, Kind::Class | Kind::DefinedType)
        || matches!(resource.type_name.as_str(), "Class" | "Stage" | "Node")
        || resource.type_name.contains("::")
}
