//! Resource types by name: built in, from a module's Ruby, or defined in Puppet code.

use std::sync::Arc;

use kukla_model::Str;
use kukla_model::catalog::capitalize_segments;
use kukla_model::names::unrooted;
use kukla_model::schema::{self, Schema};

use super::index::Index;
use super::search::Searches;
use super::tags::Tags;
use super::{Builder, OwnerId, ResourceId};
use crate::eval::Evaluator;
use crate::eval::arena::Id;
use crate::loader::{Environment, Kind};
use crate::syntax::ast;
use crate::{Error, Result};

pub type TypeId = Id<TypeTable>;

pub const CLASS: TypeId = Id::nth(0);
pub const NODE: TypeId = Id::nth(1);
pub const STAGE: TypeId = Id::nth(2);

/// A type, and its resources in this compile.
pub struct TypeTable {
    /// As a catalog spells it.
    pub name: Str,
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
    /// `Class` and `Node`.
    Container,
    Builtin(&'static Schema),
    Custom(Arc<Schema>, Arc<Environment>),
    Defined(Arc<ast::Define>),
}

impl TypeTable {
    pub(super) fn schema(&self) -> Option<&Schema> {
        match &self.definition {
            Definition::Builtin(schema) => Some(schema),
            Definition::Custom(schema, _) => Some(schema),
            Definition::Container | Definition::Defined(_) => None,
        }
    }

    /// The attribute that `name` stands for.
    pub(super) fn name_variable(&self) -> &str {
        self.schema().map_or("name", Schema::namevar)
    }
}

impl Builder {
    pub(super) fn add_type(&mut self, name: &str, definition: Definition, owner: Option<OwnerId>) -> TypeId {
        let name = capitalize_segments(name);
        let mut tags = Tags::default();
        self.tags.add(&mut tags, &name);
        let table = TypeTable {
            name: name.clone(),
            definition,
            owner,
            tags,
            members: Vec::new(),
            index: Index::default(),
            searches: Searches::default(),
            most_defaults: 0,
        };
        let id = self.types.add(table);
        self.type_ids.insert(name, id);
        id
    }
}

impl Evaluator {
    pub(in crate::eval) fn find_resource_type(&mut self, name: &str) -> Result<Option<TypeId>> {
        if let Some(id) = self.find_absolute_type(name)? {
            return Ok(Some(id));
        }
        self.relative_names(name).iter().find_map(|name| self.find_absolute_type(name).transpose()).transpose()
    }

    pub(super) fn resource_type(&mut self, name: &str) -> Result<TypeId> {
        self.find_resource_type(name)?.ok_or_else(|| self.unknown_resource_type(name))
    }

    pub fn unknown_resource_type(&self, name: &str) -> Error {
        let name = unrooted(name).to_ascii_lowercase();
        let mut error = self.environment.not_found(Kind::Define, &name);
        error.message = format!("resource type `{name}` was not found");
        if matches!(self.environment.class(&name), Ok(Some(_))) {
            return error.help(format!("`{name}` is a class: write `include {name}` or `class {{ '{name}': }}`"));
        }
        error.suggest(&name, schema::builtin_names(self.environment.dialect()))
    }

    fn find_absolute_type(&mut self, spelling: &str) -> Result<Option<TypeId>> {
        if let Some(&id) = self.catalog.type_ids.get(spelling) {
            return Ok(Some(id));
        }
        let name = capitalize_segments(unrooted(spelling));
        let id = match self.catalog.type_ids.get(&name) {
            Some(&id) => id,
            None => {
                let Some(definition) = find_definition(&self.environment, &name.to_ascii_lowercase())? else {
                    return Ok(None);
                };
                let owner =
                    if let Definition::Defined(define) = &definition { Some(self.owner_of(define)) } else { None };
                self.catalog.add_type(&name, definition, owner)
            }
        };
        self.catalog.type_ids.insert(spelling.into(), id);
        Ok(Some(id))
    }

    fn owner_of(&mut self, define: &ast::Define) -> OwnerId {
        let namespace = define.name.rsplit_once("::").map_or("", |(namespace, _)| namespace);
        self.catalog.add_owner(namespace.into(), self.module_of(&define.location, &define.memo), None)
    }
}

/// A module's own type comes before one that Puppet's packages only bundle.
pub fn find_definition(environment: &Arc<Environment>, name: &str) -> Result<Option<Definition>> {
    if !name.contains(':') {
        if schema::is_replaceable(name, environment.dialect())
            && let Some(schema) = crate::bridge::type_schema(environment, name)?
        {
            return Ok(Some(Definition::Custom(schema, Arc::clone(environment))));
        }
        if let Some(schema) = schema::builtin(name, environment.dialect()) {
            return Ok(Some(Definition::Builtin(schema)));
        }
    }
    Ok(environment.define(name)?.map(Definition::Defined))
}
