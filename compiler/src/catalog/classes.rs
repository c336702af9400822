//! Declaring classes: `include` and its kin, `class { }`, inheritance and stages.

use std::sync::Arc;

use kukla_model::names::{ascii_lower_case, unrooted};
use kukla_model::{Map, Str, Value};

use super::evaluate::evaluate;
use super::types::{CLASS, STAGE};
use super::{
    Builder, Evaluation, MAIN_CLASS, MAIN_OWNER, MAIN_STAGE, Origin, OwnerId, Parameters, Place, Resource, ResourceId,
    SETTINGS, SETTINGS_CLASS, ScopeId, defaults,
};
use crate::issue::{Issue, Sought};
use crate::loader::Kind;
use crate::resolve::{Body, Key, Name};
use crate::source::Location;
use crate::types::Type;
use crate::values::{self, Reference, class_title};
use crate::{Error, Result, bail};

/// A class that is in the catalog.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub resource: ResourceId,
    pub owner: OwnerId,
    pub parent: Option<ResourceId>,
}

/// Far more than any site has, and the end of a class that inherits from itself.
const MAX_ANCESTORS: usize = 100;

/// The scope and the place that declare a class.
#[derive(Clone, Copy)]
struct Declarer<'a> {
    scope: ScopeId,
    location: &'a Location,
}

/// Declares the classes that are not declared yet, and only then runs them.
pub fn include(
    host: &mut impl Evaluation,
    scope: ScopeId,
    names: &[Value],
    location: &Location,
) -> Result<Vec<ResourceId>> {
    let mut resources = Vec::new();
    for name in names.iter().flat_map(Value::flattened) {
        let catalog = host.catalog();
        let name = class_name(name)?;
        let resource = match catalog.known_class(scope, &name)? {
            Some(resource) => resource,
            None => {
                let class = catalog.class_named(scope, &name)?;
                ensure_class(host, &class, Declarer { scope, location }, 0)?.resource
            }
        };
        resources.push(resource);
    }
    for &resource in &resources {
        evaluate(host, resource)?;
    }
    Ok(resources)
}

/// `class { name: ... }`. Returns the class's full name.
pub(super) fn declare_class(
    host: &mut impl Evaluation,
    scope: ScopeId,
    name: &Str,
    parameters: Parameters,
    location: &Location,
) -> Result<Str> {
    let class = host.catalog().class_named(scope, &ascii_lower_case(name))?;
    let resource = add_class(host, &class, Some(parameters), Declarer { scope, location }, 0)?.resource;
    let catalog = host.catalog();
    catalog.resources[resource].owner = catalog.scopes[scope].owner;
    if catalog.class_scope(class.name.key()).is_none() {
        evaluate(host, resource)?;
    }
    Ok(Str::clone(&class.name))
}

/// Declares the classes that a classifier named. They run later, with the defined resources.
pub fn declare_classified(
    host: &mut impl Evaluation,
    scope: ScopeId,
    classes: &Map<Str, Map<Str, Value>>,
    location: &Location,
) -> Result<()> {
    let declarer = Declarer { scope, location };
    let (plain, with_parameters): (Vec<_>, Vec<_>) = classes.iter().partition(|(_, values)| values.is_empty());
    for (name, values) in with_parameters.into_iter().chain(plain) {
        let catalog = host.catalog();
        let class = catalog.class_named(scope, &name.to_ascii_lowercase());
        let class = class.map_err(|error| error.note("the node's classifier names it"))?;
        let mut parameters = Parameters::default();
        for (name, value) in values {
            parameters.insert(name.clone(), catalog.attribute(scope, value.clone(), Origin::Classifier, None)?);
        }
        if !values.is_empty() {
            add_class(host, &class, Some(parameters), declarer, 0)?;
        } else if catalog.class_scope(class.name.key()).is_none() {
            ensure_class(host, &class, declarer, 0)?;
        }
    }
    Ok(())
}

fn ensure_class(host: &mut impl Evaluation, class: &Arc<Body>, declarer: Declarer, depth: usize) -> Result<Declared> {
    match host.catalog().classes.get(class.name.key()) {
        Some(&declared) => Ok(declared),
        None => add_class(host, class, None, declarer, depth),
    }
}

/// Adds a class to the catalog after its ancestors, without running any of them.
fn add_class(
    host: &mut impl Evaluation,
    class: &Arc<Body>,
    parameters: Option<Parameters>,
    declarer: Declarer,
    depth: usize,
) -> Result<Declared> {
    let parent = match host.catalog().parent_class(class, depth).map_err(|error| error.at(class.location.clone()))? {
        Some(parent) => Some(ensure_class(host, &parent, declarer, depth + 1)?),
        None => None,
    };
    let is_included = parameters.is_none();
    let mut parameters = parameters.unwrap_or_default();
    defaults::add_early(host, declarer.scope, CLASS, &mut parameters)?;
    let catalog = host.catalog();
    let owner = catalog.add_owner(Str::clone(&class.name), class.module.clone(), parent.map(|parent| parent.owner));
    let resource = catalog.insert(Resource {
        is_included,
        parameters,
        location: Some(declarer.location.clone()).filter(|location| !location.source.text.is_empty()),
        body: Some(Arc::clone(class)),
        ..Resource::new(CLASS, class_title(&class.name), declarer.scope, owner)
    })?;
    catalog.catalog_tags.extend(catalog.resources[resource].tags.iter());
    catalog.waiting.push(resource);
    let declared = Declared { resource, owner, parent: parent.map(|parent| parent.resource) };
    catalog.classes.insert(class.name.clone(), declared);
    Ok(declared)
}

impl Builder {
    /// By the class's full name in lower case.
    #[inline]
    pub fn class_scope(&self, name: Key) -> Option<ScopeId> {
        self.class_scopes.get(name).copied()
    }

    /// The full name of the class that a name means in a scope, if there is such a class.
    pub fn full_class_name(&self, scope: ScopeId, name: &str) -> Result<Option<Str>> {
        let namespaces = self.namespaces(scope);
        let found = self.loaded.borrow_mut().class_syntax(&namespaces, name)?.map(|class| class.name.clone());
        Ok(found.or_else(|| unrooted(name).eq_ignore_ascii_case("settings").then(|| "settings".into())))
    }

    /// Puts classes inside a scope's container.
    pub fn contain(&mut self, scope: ScopeId, classes: &[ResourceId]) {
        for &class in classes {
            self.add_class_edge(self.scopes[scope].resource, class);
        }
    }

    /// Makes a scope's container come after some classes.
    pub fn require(&mut self, scope: ScopeId, classes: &[ResourceId], place: Option<Place>) -> Result<()> {
        let container = self.scopes[scope].resource;
        let earlier = self.held(container, "require").into_iter().flat_map(Value::flattened);
        let added = classes.iter().filter_map(|&class| Reference::to(&self.class_type(class))).map(Value::rich);
        let all = Value::array(earlier.filter(|value| self.counts(value)).cloned().chain(added));
        self.set_value(container, &"require".into(), all, Origin::Require, place)?;
        Ok(())
    }

    pub fn class_type(&self, class: ResourceId) -> Type {
        let resource = &self.resources[class];
        Type::Class(Some(
            resource.body.as_ref().map_or_else(|| resource.title.to_ascii_lowercase(), |it| Str::clone(&it.name)),
        ))
    }

    /// A class runs in its own stage, else in that of the class that declared it.
    pub fn place_in_stage(&mut self, class: ResourceId) -> Result<()> {
        let own = self.resources[class].get("stage");
        let has_own = own.is_some();
        let declarer = &self.resources[self.scopes[self.resources[class].scope].resource];
        let stage = match own.or_else(|| declarer.get("stage")).map(values::text) {
            Some(name) => self.find(STAGE, &name)?.ok_or_else(|| {
                Error::new(format!("stage '{name}' is not declared"))
                    .help(format!("declare it first: `stage {{ '{name}': }}`"))
            })?,
            None => MAIN_STAGE,
        };
        if stage != MAIN_STAGE && !has_own {
            self.set_value(
                class,
                &"stage".into(),
                self.resources[stage].title.clone().into(),
                Origin::Container,
                None,
            )?;
        }
        self.add_class_edge(stage, class);
        Ok(())
    }

    pub(super) fn register_settings_class(&mut self) {
        let name = Name::from(Key::new("settings"));
        self.classes.insert(name.clone(), Declared { resource: SETTINGS_CLASS, owner: MAIN_OWNER, parent: None });
        self.add_class_name(Str::clone(&name));
        self.class_scopes.insert(name, SETTINGS);
    }

    /// What `include` need not declare. In Puppet 3 that is also the main class, and a class named like the node.
    fn known_class(&mut self, scope: ScopeId, name: &str) -> Result<Option<ResourceId>> {
        if !self.rules.names_are_relative {
            if name.is_empty() {
                bail!("a class name cannot be empty");
            }
            return Ok(self.classes.get(Key::new(unrooted(name))).map(|class| class.resource));
        }
        if name.is_empty() {
            return Ok(Some(MAIN_CLASS));
        }
        let running = self.full_class_name(scope, name)?.and_then(|name| self.class_scope(Key::new(&name)));
        Ok(running.map(|scope| self.scopes[scope].resource))
    }

    fn class_named(&mut self, scope: ScopeId, name: &str) -> Result<Arc<Body>> {
        let namespaces = self.namespaces(scope);
        match self.loaded.get_mut().class(&namespaces, name)? {
            Some(class) => Ok(class),
            None => {
                self.refuse_relative_class(scope, name)?;
                let issue = Issue::NotFound(Sought::Class, unrooted(name).into());
                Err(self.environment.not_found(Kind::Class, unrooted(name)).because(issue))
            }
        }
    }

    fn parent_class(&mut self, class: &Body, depth: usize) -> Result<Option<Arc<Body>>> {
        let Some(name) = &class.parent else { return Ok(None) };
        if depth == MAX_ANCESTORS {
            bail!("class `{}` inherits from itself", class.name);
        }
        self.loaded.get_mut().class(std::slice::from_ref(&class.name), name)?.map(Some).ok_or_else(|| {
            let error = self.environment.not_found(Kind::Class, unrooted(name));
            error.note(format!("class `{}` inherits from it", class.name))
        })
    }

    /// A classic site may have been written for Puppet 3. Where a name that means nothing would mean a class there,
    /// carrying on would give another catalog than its author expects.
    pub fn refuse_relative_class(&self, scope: ScopeId, name: &str) -> Result<()> {
        if self.rules.names_are_relative || !self.environment.is_classic() {
            return Ok(());
        }
        for candidate in crate::loader::candidates(&self.namespaces(scope), name) {
            if self.environment.class(&candidate)?.is_some() || self.environment.define(&candidate)?.is_some() {
                if candidate.eq_ignore_ascii_case(unrooted(name)) {
                    break;
                }
                let error =
                    Error::new(format!("`{name}` means `{candidate}` only in Puppet 3, where names are relative"));
                return Err(error.help(format!("write `{candidate}`, or set `compatibility = 3`")));
            }
        }
        Ok(())
    }
}

fn class_name(value: &Value) -> Result<Str> {
    match (value, value.as_rich()) {
        (Value::String(name), _) | (_, Some(Type::Class(Some(name)))) => Ok(ascii_lower_case(name)),
        (_, Some(Type::Resource { type_name: Some(kind), title: Some(name) })) if kind == "Class" => {
            Ok(ascii_lower_case(name))
        }
        _ => bail!("{value:?} is not the name of a class"),
    }
}
