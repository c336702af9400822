//! From declarations to a catalog.
//!
//! Classes run when they are declared. Defined resources and collectors wait, and then take turns until neither has
//! anything left to do. Last come the arrows, the late overrides, the inheritance of tags, and the checks.
//!
//! The [`Builder`] holds the tables and never runs code. Steps that may run some are functions of an [`Evaluation`].

mod classes;
mod collect;
mod declare;
mod defaults;
mod details;
mod evaluate;
mod finish;
mod index;
mod inspect;
mod nodes;
mod overrides;
mod place;
mod provenance;
mod publish;
mod relationships;
mod resource;
mod search;
mod table;
mod tags;
mod types;

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kukla_model::regex::Regex;
use kukla_model::{Map, Set, Str, Value};

pub use classes::{declare_classified, include};
pub use collect::Collection;
pub use declare::{Declaration, Titles, declare};
pub use defaults::visible_defaults;
pub use evaluate::evaluate_lazily;
pub use finish::finish;
pub use nodes::evaluate_node;
pub use overrides::{Override, override_resources};
pub use place::Place;
pub use provenance::{Cause, Explanation, Inputs, Origin, cause};
pub use publish::{Compiled, Serialized};
pub use resource::{Parameter, Parameters, Resource, ResourceId};
pub use types::{CLASS, CustomTypes, Definition, TypeId, native_type};

use crate::Result;
use crate::arena::{Arena, Id};
use crate::inventory::Inventory;
use crate::loader::{Environment, Loaded};
use crate::message::Log;
use crate::resolve::{Body, NameTable, Rules};
use crate::source::Source;
use resource::Progress;

pub type ScopeId = Id<Scope>;
pub type OwnerId = Id<Owner>;

pub const TOP: ScopeId = Id::nth(0);
pub const SETTINGS: ScopeId = Id::nth(1);

const MAIN_STAGE: ResourceId = Id::nth(0);
const SETTINGS_CLASS: ResourceId = Id::nth(1);
const MAIN_CLASS: ResourceId = Id::nth(2);
const MAIN_OWNER: OwnerId = Id::nth(0);

/// Room that is not used is never touched, and costs less than growing.
const USUAL_RESOURCES: usize = 2048;
pub const USUAL_SCOPES: usize = 512;

const RELATIONSHIPS: [&str; 4] = ["before", "require", "notify", "subscribe"];

/// What building a catalog needs of the evaluator.
pub trait Evaluation {
    fn catalog(&mut self) -> &mut Builder;

    fn log(&mut self) -> &mut Log;

    /// Runs a class or a defined resource in the scope that has just been opened for it.
    fn run(&mut self, scope: ScopeId, inherited: Option<ScopeId>, body: &Body) -> Result<()>;

    /// Runs a node definition likewise. `matched` is its regex and what that matched.
    fn run_node(&mut self, scope: ScopeId, body: &Body, matched: Option<(Regex, Str)>) -> Result<()>;

    /// Checks the values of a defined resource that never ran, or that was overridden after it did.
    fn check_parameters(&mut self, id: ResourceId, body: &Body) -> Result<()>;

    /// The resource defaults of a scope whose `lookupdefaults` Ruby code has replaced.
    fn computed_defaults(&mut self, scope: ScopeId, type_name: Str) -> Result<Value>;
}

pub struct Builder {
    environment: Arc<Environment>,
    rules: &'static Rules,
    node_name: Str,
    inventory: Option<Arc<dyn Inventory>>,
    custom_types: CustomTypes,
    /// Even reading a variable may autoload.
    loaded: RefCell<Loaded>,
    /// Whether the compile decrypted anything.
    pub holds_secrets: bool,
    pub resources: Arena<Resource>,
    pub scopes: Arena<Scope>,
    types: Arena<types::TypeTable>,
    owners: Arena<Owner>,
    /// By the name in a catalog, and by every other spelling that means the same in all scopes.
    type_ids: HashMap<Str, TypeId>,
    /// By name in lower case.
    classes: NameTable<classes::Declared>,
    /// Of the classes that have started to run. In Puppet 3 a node's name is among them.
    class_scopes: NameTable<ScopeId>,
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
    early_overrides: Map<Str, Vec<Override>>,
    collectors: Arena<collect::Collector>,
    arrows: relationships::Arrows,
    sought: search::SoughtTags,
    identities: u32,
    /// The scopes whose resource defaults Ruby code computes.
    computing_scopes: Set<ScopeId>,
    /// While a compile is being explained: the causes of each parameter, by its identity.
    inputs: Option<HashMap<u32, Inputs>>,
}

/// The top scope, or that of a node, a class or a defined resource. The evaluator keeps its variables.
pub struct Scope {
    /// The scope that declared it, or that it inherits from. Resource defaults come down this way.
    pub parent: Option<ScopeId>,
    /// What contains the resources that are declared here.
    pub resource: ResourceId,
    owner: OwnerId,
    defaults: HashMap<TypeId, Parameters>,
    /// The namespaces that Puppet 3's `search` has added.
    searched: Vec<Str>,
}

/// The class, defined type or node whose code set something. It decides who may override that.
pub struct Owner {
    namespace: Str,
    module: Option<Str>,
    parent: Option<OwnerId>,
    /// Set once one of its collectors has overridden anything.
    overrides_all: bool,
}

impl Builder {
    /// A catalog with the main stage, the classes `settings` and `main`, and their scopes.
    pub fn new(
        environment: &Arc<Environment>,
        node: &crate::node::Node,
        inventory: Option<Arc<dyn Inventory>>,
        custom_types: CustomTypes,
    ) -> Result<Self> {
        let rules = environment.rules();
        let mut builder = Self {
            environment: Arc::clone(environment),
            rules,
            holds_secrets: false,
            node_name: node.name.clone(),
            inventory,
            custom_types,
            loaded: Loaded::new(environment).into(),
            resources: Arena::with_capacity(USUAL_RESOURCES),
            scopes: Arena::with_capacity(USUAL_SCOPES),
            types: Arena::default(),
            owners: Arena::default(),
            type_ids: HashMap::default(),
            classes: NameTable::default(),
            class_scopes: NameTable::default(),
            class_names: Set::default(),
            tags: tags::Names::new(rules.is_tag),
            catalog_tags: Set::default(),
            edges: Vec::with_capacity(USUAL_RESOURCES),
            class_edges: HashSet::default(),
            sources: Vec::new(),
            waiting: Vec::new(),
            early_overrides: Map::default(),
            collectors: Arena::default(),
            arrows: relationships::Arrows::default(),
            sought: search::SoughtTags::default(),
            identities: 0,
            computing_scopes: Set::default(),
            inputs: None,
        };
        builder.start(node).map(|()| builder)
    }

    /// Adds types, resources and scopes in the order that their constant ids rely on.
    fn start(&mut self, node: &crate::node::Node) -> Result<()> {
        self.add_owner(Str::new(), None, None);
        self.add_scope(None, MAIN_CLASS, MAIN_OWNER);
        self.add_scope(None, SETTINGS_CLASS, MAIN_OWNER);
        self.add_type("Class", Definition::Container);
        self.add_type("Node", Definition::Container);
        self.resource_type(TOP, "stage")?;
        for (type_id, title) in [(types::STAGE, "main"), (CLASS, "Settings"), (CLASS, "main")] {
            self.insert(Resource::new(type_id, title.into(), TOP, MAIN_OWNER))?;
        }
        for class in [SETTINGS_CLASS, MAIN_CLASS] {
            self.resources[class].progress = Progress::Evaluated;
            self.add_class_edge(MAIN_STAGE, class);
        }
        for name in node.classes.keys() {
            self.add_class_name(name.clone());
        }
        self.register_settings_class();
        Ok(())
    }

    pub fn inventory(&self) -> Option<&dyn Inventory> {
        self.inventory.as_deref()
    }

    /// The module of a scope's class or defined type.
    pub fn module_of(&self, scope: ScopeId) -> Option<&Str> {
        self.owners[self.scopes[scope].owner].module.as_ref()
    }

    pub fn set_main_module(&mut self, module: Option<Str>) {
        self.owners[MAIN_OWNER].module = module;
    }

    /// A scope, the one that declared it, and so on up to the top.
    pub fn declaring_scopes(&self, from: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(from), |&scope| self.scopes[scope].parent)
    }

    /// Counts what may yet lead back to a scope whose code has run.
    pub fn pending(&self) -> usize {
        self.waiting.len() + self.collectors.len()
    }

    fn add_scope(&mut self, parent: Option<ScopeId>, resource: ResourceId, owner: OwnerId) -> ScopeId {
        self.scopes.add(Scope { parent, resource, owner, defaults: HashMap::default(), searched: Vec::new() })
    }

    fn add_owner(&mut self, namespace: Str, module: Option<Str>, parent: Option<OwnerId>) -> OwnerId {
        self.owners.add(Owner { namespace, module, parent, overrides_all: false })
    }

    fn add_class_edge(&mut self, container: ResourceId, class: ResourceId) {
        if self.class_edges.insert((container, class)) {
            self.edges.push((container, class));
        }
    }
}
