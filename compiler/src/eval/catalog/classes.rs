//! Declaring classes: `include` and its kin, `class { }`, inheritance and stages.

use std::sync::Arc;

use kukla_model::names::{ascii_lower_case, unrooted};
use kukla_model::{Str, Value};

use super::types::{CLASS, STAGE};
use super::{
    Body, Builder, MAIN_STAGE, Origin, OwnerId, Parameters, Progress, Reference, Resource, ResourceId, SETTINGS_CLASS,
};
use crate::eval::scope::ScopeId;
use crate::eval::{Evaluator, classic};
use crate::loader::Kind;
use crate::source::Location;
use crate::syntax::ast::{BodyMemo, Class};
use crate::types::Type;
use crate::values::class_title;
use crate::{Error, Result, bail};

/// A class that is in the catalog.
#[derive(Clone, Copy)]
pub struct Declared {
    pub resource: ResourceId,
    pub owner: OwnerId,
    pub parent: Option<ResourceId>,
    /// Set when it starts to run.
    pub scope: Option<ScopeId>,
}

/// Far more than any site has, and the end of a class that inherits from itself.
const MAX_ANCESTORS: usize = 100;

impl Builder {
    pub fn class_scope(&self, name: &str) -> Option<ScopeId> {
        self.classes.get(name)?.scope
    }

    /// In lower case.
    pub(super) fn class_name(&self, class: ResourceId) -> Str {
        match &self.resources[class] {
            Resource { body: Some(Body::Class(class)), .. } => class.name.clone(),
            other => other.title.to_ascii_lowercase(),
        }
    }
}

impl Evaluator {
    /// Declares the classes that are not declared yet, and only then runs them.
    pub(crate) fn include(&mut self, names: &[Value]) -> Result<Vec<ResourceId>> {
        let location = self.call_site();
        let mut resources = Vec::new();
        for name in names.iter().flat_map(Value::flattened) {
            let name = class_name(name)?;
            let known = self.catalog.classes.get(unrooted(&name)).map(|class| class.resource);
            resources.push(match known {
                Some(resource) => resource,
                None => self.ensure_class(&self.class_named(&name)?, &location, 0)?.resource,
            });
        }
        resources.iter().try_for_each(|&resource| self.evaluate(resource))?;
        Ok(resources)
    }

    /// Puts classes inside the running one.
    pub(crate) fn contain(&mut self, classes: &[ResourceId]) {
        let container = self.current().resource;
        classes.iter().for_each(|&class| self.catalog.add_class_edge(container, class));
    }

    /// Makes the running class or defined resource come after some classes.
    pub(crate) fn require(&mut self, classes: &[ResourceId]) -> Result<()> {
        let container = self.current().resource;
        let earlier = self.catalog.resources[container].get("require").into_iter().flat_map(Value::flattened);
        let added = classes.iter().filter_map(|&class| Reference::to(&self.class_type(class))).map(Value::rich);
        let all = Value::array(earlier.filter(|value| !value.is_undef()).cloned().chain(added));
        let place = self.call_place();
        self.catalog.set_value(container, "require".into(), all, Origin::Require, place).map(drop)
    }

    pub(crate) fn class_type(&self, class: ResourceId) -> Type {
        Type::Class(Some(self.catalog.class_name(class)))
    }

    /// `class { name: ... }`. Returns the class's full name.
    pub(super) fn declare_class(&mut self, name: &Str, parameters: Parameters, location: &Location) -> Result<Str> {
        let class = self.class_named(&ascii_lower_case(name))?;
        let declared = self.add_class(&class, Some(parameters), location, 0)?;
        self.catalog.resources[declared.resource].owner = self.current().owner;
        self.evaluate(declared.resource)?;
        Ok(class.name.clone())
    }

    /// Declares the classes that a classifier named. They run later, with the defined resources.
    pub(in crate::eval) fn declare_classified(&mut self) -> Result<()> {
        let (plain, with_parameters): (Vec<_>, Vec<_>) =
            self.node.classes.clone().into_iter().partition(|(_, parameters)| parameters.is_empty());
        let location = self.call_site();
        for (name, values) in with_parameters.into_iter().chain(plain) {
            let class = self
                .class_named(&name.to_ascii_lowercase())
                .map_err(|error| error.note("the node's classifier names it"))?;
            if values.is_empty() {
                self.ensure_class(&class, &location, 0)?;
            } else {
                let parameters = values
                    .into_iter()
                    .map(|(name, value)| Ok((name, self.attribute(value, Origin::Classifier, None)?)));
                let parameters = parameters.collect::<Result<_>>()?;
                self.add_class(&class, Some(parameters), &location, 0)?;
            }
        }
        Ok(())
    }

    pub(super) fn find_class(&self, name: &str) -> Result<Option<Arc<Class>>> {
        self.first_class(name, || self.relative_names(name))
    }

    fn first_class(&self, name: &str, relative: impl FnOnce() -> Vec<Str>) -> Result<Option<Arc<Class>>> {
        match self.environment.class(unrooted(name))? {
            Some(class) => Ok(Some(class)),
            None => relative().iter().find_map(|name| self.environment.class(name).transpose()).transpose(),
        }
    }

    fn class_named(&self, name: &str) -> Result<Arc<Class>> {
        self.find_class(name)?.ok_or_else(|| self.environment.not_found(Kind::Class, unrooted(name)))
    }

    fn ensure_class(&mut self, class: &Arc<Class>, location: &Location, depth: usize) -> Result<Declared> {
        match self.catalog.classes.get(&class.name) {
            Some(&declared) => Ok(declared),
            None => self.add_class(class, None, location, depth),
        }
    }

    /// Adds a class to the catalog after its ancestors, without running any of them.
    fn add_class(
        &mut self,
        class: &Arc<Class>,
        parameters: Option<Parameters>,
        location: &Location,
        depth: usize,
    ) -> Result<Declared> {
        let parent = match self.parent_class(class, depth).map_err(|error| error.at(class.location.clone()))? {
            Some(parent) => Some(self.ensure_class(&parent, location, depth + 1)?),
            None => None,
        };
        let owner = self.catalog.add_owner(
            class.name.clone(),
            self.module_of(&class.location, &class.memo),
            parent.map(|p| p.owner),
        );
        let (is_included, mut parameters) = (parameters.is_none(), parameters.unwrap_or_default());
        self.add_bodys_defaults(CLASS, &mut parameters)?;
        let resource = self.catalog.insert(Resource {
            is_included,
            parameters,
            location: Some(location.clone()).filter(|location| !location.source.text.is_empty()),
            body: Some(Body::Class(Arc::clone(class))),
            ..Resource::new(CLASS, class_title(&class.name), self.scope, owner)
        })?;
        self.catalog.catalog_tags.extend(self.catalog.resources[resource].tags.iter());
        self.catalog.waiting.push(resource);
        let declared = Declared { resource, owner, parent: parent.map(|parent| parent.resource), scope: None };
        self.catalog.classes.insert(class.name.clone(), declared);
        Ok(declared)
    }

    fn parent_class(&self, class: &Class, depth: usize) -> Result<Option<Arc<Class>>> {
        let Some(name) = &class.parent else { return Ok(None) };
        if depth == MAX_ANCESTORS {
            bail!("class `{}` inherits from itself", class.name);
        }
        let is_relative = self.environment.is_classic() && !name.starts_with("::");
        let parent =
            self.first_class(name, || if is_relative { classic::names_within(&class.name, name) } else { Vec::new() })?;
        parent.map(Some).ok_or_else(|| {
            let error = self.environment.not_found(Kind::Class, unrooted(name));
            error.note(format!("class `{}` inherits from it", class.name))
        })
    }

    /// A class runs in its own stage, else in that of the class that declared it.
    pub(super) fn place_in_stage(&mut self, class: ResourceId) -> Result<()> {
        let resources = &self.catalog.resources;
        let declarer = &resources[self.scopes[resources[class].scope].resource];
        let named = resources[class].get("stage").or_else(|| declarer.get("stage")).map(crate::values::text);
        let stage = match &named {
            Some(name) => self.catalog.find(STAGE, name)?.ok_or_else(|| {
                Error::new(format!("stage '{name}' is not declared"))
                    .help(format!("declare it first: `stage {{ '{name}': }}`"))
            })?,
            None => MAIN_STAGE,
        };
        if stage != MAIN_STAGE && self.catalog.resources[class].get("stage").is_none() {
            self.catalog.set_value(
                class,
                "stage".into(),
                self.catalog.resources[stage].title.clone().into(),
                Origin::Container,
                None,
            )?;
        }
        self.catalog.add_class_edge(stage, class);
        Ok(())
    }

    pub(super) fn register_settings_class(&mut self, owner: OwnerId, scope: ScopeId) {
        self.catalog.resources[SETTINGS_CLASS].progress = Progress::Evaluated;
        self.catalog
            .classes
            .insert("settings".into(), Declared { resource: SETTINGS_CLASS, owner, parent: None, scope: Some(scope) });
        self.catalog.add_class_name("settings".into());
    }

    pub(super) fn module_of(&self, definition: &Location, memo: &BodyMemo) -> Option<Str> {
        memo.module.get_or_init(|| self.environment.module_of(definition.source.path.as_str())).clone()
    }
}

fn class_name(value: &Value) -> Result<Str> {
    match (value, value.as_rich()) {
        (Value::String(name), _) if name.is_empty() => bail!("a class name cannot be empty"),
        (Value::String(name), _) | (_, Some(Type::Class(Some(name)))) => Ok(ascii_lower_case(name)),
        (_, Some(Type::Resource { type_name: Some(kind), title: Some(name) })) if kind == "Class" => {
            Ok(ascii_lower_case(name))
        }
        _ => bail!("{value:?} is not the name of a class"),
    }
}
