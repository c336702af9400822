//! The catalog while it is being built.
//!
//! Classes run when they are declared. Defined resources and collectors wait, and then take turns until neither has
//! anything left to do. Last come the arrows, the late overrides, the inheritance of tags, and the checks.

mod amend;
mod bind;
mod classes;
mod collect;
mod declare;
mod details;
mod finish;
mod index;
mod inspect;
mod json;
mod lazy;
mod nodes;
mod output;
mod place;
mod provenance;
mod relationships;
mod ruby;
mod search;
mod table;
mod tags;
mod types;
mod wire;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kukla_model::schema::TitleValues;
use kukla_model::{Map, Set, Str, Value};

use crate::values::Reference;

pub use provenance::{Cause, Explanation, Origin, Provenance};
pub use types::{Definition, TypeId, find_definition};
pub use wire::Serialized;

use super::arena::{Arena, Id};
use super::name_map::NameMap;
use super::scope::ScopeId;
use crate::source::{Location, Source};
use crate::syntax::ast;
use crate::syntax::slots::Slots;
use place::Place;

pub type ResourceId = Id<Resource>;
pub type OwnerId = Id<Owner>;
pub type Parameters = NameMap<Parameter>;

const MAIN_STAGE: ResourceId = Id::nth(0);
const SETTINGS_CLASS: ResourceId = Id::nth(1);
const MAIN_CLASS: ResourceId = Id::nth(2);
const MAIN_OWNER: OwnerId = Id::nth(0);

/// Room that is not used is never touched, and costs less than growing.
const USUAL_RESOURCES: usize = 2048;

const RELATIONSHIPS: [&str; 4] = ["before", "require", "notify", "subscribe"];

#[derive(Default)]
pub struct Builder {
    pub resources: Arena<Resource>,
    pub types: Arena<types::TypeTable>,
    pub owners: Arena<Owner>,
    pub node_scope: Option<ScopeId>,
    /// By every spelling that has been used.
    type_ids: HashMap<Str, TypeId>,
    /// By name in lower case.
    classes: HashMap<Str, classes::Declared>,
    class_names: Set<Str>,
    tags: tags::Names,
    catalog_tags: Set<tags::Tag>,
    /// Container, then content.
    edges: Vec<(ResourceId, ResourceId)>,
    /// Only a class can be put into one container twice.
    class_edges: HashSet<(ResourceId, ResourceId)>,
    /// What the [`Place`]s point into.
    sources: Vec<Arc<Source>>,
    /// Classes and defined resources that may still have to run, in the order of their declaration.
    waiting: Vec<ResourceId>,
    /// Overrides of resources that were not declared yet, by reference.
    early_overrides: Map<Str, Vec<amend::Override>>,
    collectors: Arena<collect::Collector>,
    arrows: Vec<relationships::Arrow>,
    sought: search::SoughtTags,
    additions: relationships::Additions,
    /// Stays empty. The attributes that only arrows fill share it.
    no_targets: Arc<Vec<Value>>,
    identities: u32,
    /// The scopes whose resource defaults Ruby code computes.
    computing_scopes: Set<ScopeId>,
}

pub struct Resource {
    pub type_id: TypeId,
    pub title: Str,
    /// The title as `create_resources` got it, where that was not text.
    raw_title: Option<Box<Value>>,
    /// What the title says, where that is more than the name variable and is known already.
    title_values: Option<Box<TitleValues>>,
    pub parameters: Parameters,
    tags: tags::Tags,
    heritage: Option<tags::Heritage>,
    location: Option<Location>,
    /// Where it was declared.
    scope: ScopeId,
    owner: OwnerId,
    is_virtual: bool,
    is_exported: bool,
    /// A class that no `class { }` declared. A catalog gives no place for it.
    is_included: bool,
    progress: Progress,
    /// What it runs, if it is a class or a defined resource.
    body: Option<Body>,
    /// The node that exported it, if it came from another.
    exporter: Option<Box<Str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Declared,
    Evaluated,
    /// Evaluated, and overridden afterwards, so its parameters must be checked again.
    Amended,
}

#[derive(Clone)]
pub struct Parameter {
    pub value: Value,
    owner: OwnerId,
    place: Option<Place>,
    origin: Origin,
    /// `+>`
    appends: bool,
    /// Shared by the copies of one evaluated attribute. In Puppet they are one array, to which arrows add.
    identity: u32,
}

/// The class, defined type or node whose code set something. It decides who may override that.
pub struct Owner {
    /// The namespace of its code.
    pub name: Str,
    pub module: Str,
    parent: Option<OwnerId>,
    /// Set once one of its collectors has overridden anything.
    overrides_all: bool,
}

#[derive(Clone)]
pub enum Body {
    Class(Arc<ast::Class>),
    Define(Arc<ast::Define>),
}

impl Body {
    pub fn parameters(&self) -> &[ast::Parameter] {
        match self {
            Self::Class(class) => &class.parameters,
            Self::Define(define) => &define.parameters,
        }
    }

    fn slots(&self) -> &Arc<Slots> {
        let memo = match self {
            Self::Class(class) => &class.memo,
            Self::Define(define) => &define.memo,
        };
        memo.slots.get_or_init(|| Slots::new(self.parameters(), self.code().0).into())
    }

    fn code(&self) -> (&ast::Block, &Location) {
        match self {
            Self::Class(class) => (&class.body, &class.location),
            Self::Define(define) => (&define.body, &define.location),
        }
    }
}

impl Resource {
    fn new(type_id: TypeId, title: Str, scope: ScopeId, owner: OwnerId) -> Self {
        Self {
            type_id,
            title,
            raw_title: None,
            title_values: None,
            parameters: Parameters::default(),
            tags: tags::Tags::default(),
            heritage: None,
            location: None,
            scope,
            owner,
            is_virtual: false,
            is_exported: false,
            is_included: false,
            progress: Progress::Declared,
            body: None,
            exporter: None,
        }
    }

    fn title_value(&self) -> Value {
        self.raw_title.as_deref().cloned().unwrap_or_else(|| self.title.clone().into())
    }

    /// A parameter's value, unless it is unset or `undef`.
    #[inline]
    fn get(&self, name: &str) -> Option<&Value> {
        self.parameters.get(name).map(|parameter| &parameter.value).filter(|value| !value.is_undef())
    }
}

impl Builder {
    pub fn new() -> Self {
        let (resources, edges) = (Arena::with_capacity(USUAL_RESOURCES), Vec::with_capacity(USUAL_RESOURCES));
        Self { resources, edges, ..Self::default() }
    }

    #[inline]
    fn parameter(&mut self, value: Value, owner: OwnerId, origin: Origin, place: Option<Place>) -> Parameter {
        self.identities += 1;
        Parameter { value, owner, origin, place, appends: false, identity: self.identities }
    }

    fn set_parameter(&mut self, id: ResourceId, name: Str, parameter: Parameter) -> crate::Result<()> {
        self.announce(id, &name, &parameter.value)?;
        self.resources[id].parameters.insert(name, parameter);
        Ok(())
    }

    /// What must go with setting a parameter of a resource that is declared already.
    #[inline]
    fn announce(&mut self, id: ResourceId, name: &str, value: &Value) -> crate::Result<()> {
        if name == "tag" {
            self.tag(id, value)?;
        }
        self.note_change(id, name);
        Ok(())
    }

    /// Sets a parameter with the rank of the resource's own declaration, and returns its identity.
    fn set_value(
        &mut self,
        id: ResourceId,
        name: Str,
        value: Value,
        origin: Origin,
        place: Option<Place>,
    ) -> crate::Result<u32> {
        let parameter = self.parameter(value, self.resources[id].owner, origin, place);
        self.set_parameter(id, name, parameter).map(|()| self.identities)
    }

    fn add_owner(&mut self, name: Str, module: Option<Str>, parent: Option<OwnerId>) -> OwnerId {
        self.owners.add(Owner { name, module: module.unwrap_or_default(), parent, overrides_all: false })
    }

    fn add_class_edge(&mut self, container: ResourceId, class: ResourceId) {
        if self.class_edges.insert((container, class)) {
            self.edges.push((container, class));
        }
    }

    /// `File[/etc/motd]`
    fn name_of(&self, id: ResourceId) -> Str {
        let resource = &self.resources[id];
        kukla_model::catalog::reference(&self.types[resource.type_id].name, &resource.title)
    }

    /// Blames a resource's declaration for an error that names no place yet.
    fn blame(&self, id: ResourceId, error: crate::Error) -> crate::Error {
        error.maybe_at(self.resources[id].location.as_ref())
    }
}
