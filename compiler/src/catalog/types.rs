//! Resource types by name: built in, from a module's Ruby, or defined in Puppet code.

use std::sync::Arc;

use kukla_model::Str;
use kukla_model::catalog::capitalize_segments;
use kukla_model::names::{split_last, unrooted};
use kukla_model::schema::{self, Schema, TitleValues};
use smallvec::SmallVec;

use super::index::Index;
use super::search::Searches;
use super::tags::Tags;
use super::{Builder, OwnerId, ResourceId, ScopeId};
use crate::arena::Id;
use crate::issue::{Issue, Sought};
use crate::loader::{Environment, Kind};
use crate::resolve::Body;
use crate::{Error, Result};

pub type TypeId = Id<TypeTable>;

pub const CLASS: TypeId = Id::nth(0);
pub const NODE: TypeId = Id::nth(1);
pub const STAGE: TypeId = Id::nth(2);

/// How to ask Ruby about modules' types.
#[derive(Clone, Copy)]
pub struct CustomTypes {
    pub schema: fn(&Environment, &str) -> Result<Option<Arc<Schema>>>,
    pub parse_title: fn(&Environment, &Schema, &Str) -> Result<TitleValues>,
    /// Takes the names of a type and of an attribute.
    pub is_added_by_provider: fn(&Environment, &str, &str) -> bool,
}

/// A type, and its resources in this compile.
pub struct TypeTable {
    /// As a catalog spells it.
    pub(super) name: Str,
    pub(super) definition: Definition,
    /// Of a defined type's code.
    pub(super) owner: Option<OwnerId>,
    pub(super) tags: Tags,
    pub(super) members: Vec<ResourceId>,
    pub(super) index: Index,
    pub(super) searches: Searches,
    /// The most defaults that any one scope has for it.
    pub(super) most_defaults: usize,
}

#[derive(Clone)]
pub enum Definition {
    /// So far only resource defaults name it.
    Unknown,
    /// `Class` and `Node`.
    Container,
    Builtin(&'static Schema),
    Custom(Arc<Schema>),
    Defined(Arc<Body>),
}

impl TypeTable {
    pub(super) fn schema(&self) -> Option<&Schema> {
        match &self.definition {
            Definition::Builtin(schema) => Some(schema),
            Definition::Custom(schema) => Some(schema),
            Definition::Unknown | Definition::Container | Definition::Defined(_) => None,
        }
    }

    /// The attribute that `name` stands for.
    pub(super) fn name_variable(&self) -> &str {
        self.schema().map_or("name", Schema::namevar)
    }
}

impl Builder {
    pub(super) fn type_accepts(&self, schema: &Schema, attribute: &str) -> bool {
        schema.accepts(attribute)
            || (self.custom_types.is_added_by_provider)(&self.environment, &schema.name, attribute)
    }

    /// As a catalog spells it.
    pub fn type_name(&self, type_id: TypeId) -> &Str {
        &self.types[type_id].name
    }

    #[inline]
    pub fn resource_type(&mut self, scope: ScopeId, name: &str) -> Result<TypeId> {
        self.find_type(scope, name)?.ok_or_else(|| self.unknown_resource_type(name))
    }

    /// The type that a name means in a scope.
    #[inline]
    pub fn find_type(&mut self, scope: ScopeId, name: &str) -> Result<Option<TypeId>> {
        match self.type_ids.get(name) {
            Some(&id) if self.means_the_same_everywhere(id) => Ok(Some(id)),
            _ => self.load_type(scope, name),
        }
    }

    fn load_type(&mut self, scope: ScopeId, spelling: &str) -> Result<Option<TypeId>> {
        let name = Str::from(unrooted(spelling)).to_ascii_lowercase();
        let id = if let Some(id) = self.known_type(&name).filter(|&id| self.means_the_same_everywhere(id)) {
            id
        } else if let Some(native) = native_type(&self.environment, self.custom_types, &name)? {
            self.add_type(&name, native)
        } else if let Some(define) = self.find_define(scope, spelling)? {
            self.add_type(&define.name.clone(), Definition::Defined(define))
        } else {
            return Ok(None);
        };
        if self.means_the_same_everywhere(id) {
            self.type_ids.insert(spelling.into(), id);
        }
        Ok(Some(id))
    }

    fn find_define(&self, scope: ScopeId, name: &str) -> Result<Option<Arc<Body>>> {
        self.loaded.borrow_mut().define(&self.namespaces(scope), name)
    }

    #[inline]
    fn means_the_same_everywhere(&self, id: TypeId) -> bool {
        !self.rules.names_are_relative
            || !matches!(self.types[id].definition, Definition::Unknown | Definition::Defined(_))
    }

    /// By its full name, without loading anything. No other type can have resources yet.
    pub(super) fn known_type(&self, name: &str) -> Option<TypeId> {
        self.type_ids.get(name).or_else(|| self.type_ids.get(&capitalize_segments(unrooted(name)))).copied()
    }

    /// Gives the type its table, or its definition if it had none.
    pub(super) fn add_type(&mut self, name: &str, definition: Definition) -> TypeId {
        let name = capitalize_segments(name);
        let id = self.type_ids.get(&name).copied().unwrap_or_else(|| {
            let mut tags = Tags::default();
            self.tags.add(&mut tags, &name);
            let id = self.types.add(TypeTable {
                name: name.clone(),
                definition: Definition::Unknown,
                owner: None,
                tags,
                members: Vec::new(),
                index: Index::default(),
                searches: Searches::default(),
                most_defaults: 0,
            });
            self.type_ids.insert(name, id);
            id
        });
        if matches!(self.types[id].definition, Definition::Unknown) {
            if let Definition::Defined(define) = &definition {
                let namespace = split_last(&define.name).map_or("", |(namespace, _)| namespace);
                self.types[id].owner = Some(self.add_owner(namespace.into(), define.module.clone(), None));
            }
            self.types[id].definition = definition;
        }
        id
    }

    /// Where relative names are looked for.
    pub(super) fn namespaces(&self, scope: ScopeId) -> SmallVec<[Str; 1]> {
        let scope = &self.scopes[scope];
        let own = Some(&self.owners[scope.owner].namespace).filter(|own| !own.is_empty());
        own.into_iter().chain(&scope.searched).cloned().collect()
    }

    /// Puppet 3's `search`.
    pub fn search_namespace(&mut self, scope: ScopeId, namespace: &str) {
        self.scopes[scope].searched.push(Str::from(namespace).to_ascii_lowercase());
    }

    pub fn unknown_resource_type(&self, name: &str) -> Error {
        let name = unrooted(name).to_ascii_lowercase();
        let issue = Issue::NotFound(Sought::ResourceType, name.as_str().into());
        let mut error = self.environment.not_found(Kind::Define, &name).because(issue);
        error.message = format!("resource type `{name}` was not found");
        if matches!(self.environment.class(&name), Ok(Some(_))) {
            return error.help(format!("`{name}` is a class: write `include {name}` or `class {{ '{name}': }}`"));
        }
        error.suggest(&name, schema::builtin_names(self.environment.dialect()))
    }
}

/// A type that is not written in Puppet code. A module's own comes before one that Puppet's packages only bundle.
pub fn native_type(environment: &Environment, custom: CustomTypes, name: &str) -> Result<Option<Definition>> {
    if name.contains(':') {
        return Ok(None);
    }
    if schema::is_replaceable(name, environment.dialect())
        && let Some(schema) = (custom.schema)(environment, name)?
    {
        return Ok(Some(Definition::Custom(schema)));
    }
    Ok(schema::builtin(name, environment.dialect()).map(Definition::Builtin))
}
