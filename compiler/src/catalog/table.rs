//! Adding resources to the catalog and finding them again, by title, alias or key attributes.

use kukla_model::catalog::split_reference;
use kukla_model::schema::TitleValues;
use kukla_model::{Str, Value};

use super::types::{CLASS, Definition, STAGE};
use super::{Builder, MAIN_CLASS, MAIN_STAGE, Parameters, Resource, ResourceId, TypeId};
use crate::issue::Issue;
use crate::types::Type;
use crate::values::{Reference, class_title};
use crate::{Error, Result, bail};

const MAX_RESOURCES: usize = 500_000;

impl Builder {
    /// Adds a resource with its automatic tags, and refuses a duplicate.
    #[inline]
    pub(super) fn insert(&mut self, mut resource: Resource) -> Result<ResourceId> {
        if self.resources.len() == MAX_RESOURCES {
            bail!("the catalog has more than {MAX_RESOURCES} resources");
        }
        let type_id = resource.type_id;
        let given_tags = resource.parameters.get("tag").map(|given| given.value.clone());
        resource.tags = self.types[type_id].tags.clone();
        if resource.raw_title.is_none()
            && ![MAIN_STAGE, MAIN_CLASS].map(ResourceId::index).contains(&self.resources.len())
        {
            self.tags.add(&mut resource.tags, &resource.title);
        }
        let id = self.resources.add(resource);
        self.types[type_id].members.push(id);
        given_tags.map_or(Ok(()), |tags| self.tag_new(id, &tags))?;
        self.index(id)?;
        Ok(id)
    }

    fn index(&mut self, id: ResourceId) -> Result<()> {
        let resource = &self.resources[id];
        let (type_id, only_name) = (resource.type_id, self.rules.only_name_is_an_alias);
        let aliases = resource.get("alias").filter(|_| !only_name).cloned();
        let has_key = !only_name || resource.get("name").is_some_and(|name| *name != resource.title_value());
        let mut key = None;
        if has_key && self.types[type_id].schema().is_none_or(|schema| schema.isomorphic) {
            let from_title = self.title_values(type_id, &resource.title)?;
            key =
                self.key(type_id, &resource.title, from_title.as_deref().filter(|_| !only_name), &resource.parameters);
            self.resources[id].title_values = from_title;
        }
        if let Err(first) = self.types[type_id].index.add_title(id, &self.resources) {
            return Err(self.duplicate(id, first, &self.resources[id].title.clone().into()));
        }
        for name in aliases.iter().flat_map(Value::flattened).chain(&key).filter(|name| !name.is_undef()) {
            let added = self.types[type_id].index.add_other(name, id, &self.resources);
            added.map_err(|first| self.duplicate(id, first, name))?;
        }
        Ok(())
    }

    fn duplicate(&self, id: ResourceId, first: ResourceId, name: &Value) -> Error {
        let (this, other) = (self.name_of(id), self.name_of(first));
        if this != other {
            let message = format!("{this} and {other} are the same resource: both are known as {name:?}");
            return self.duplicate_of(first, message);
        }
        let error = self.duplicate_of(first, format!("{this} is declared twice"));
        let [first, second] =
            [first, id].map(|id| &self.resources[id]).map(|it| it.location.clone().filter(|_| !it.is_included));
        error.because(Issue::Duplicate { resource: this, first, second })
    }

    pub(super) fn duplicate_of(&self, first: ResourceId, message: String) -> Error {
        let mut error = Error::new(message);
        if self.resources[first].type_id == CLASS {
            error = error.help("`class { ... }` must come before any `include` of that class, and only once");
        }
        if let Some(node) = &self.resources[first].exporter {
            error = error.note(format!("the first was exported by {node}"));
        }
        match &self.resources[first].location {
            Some(location) => error.related(location.clone(), "first declared here"),
            None => error,
        }
    }

    /// What identifies a resource on its node, where that is not just its title.
    fn key(&self, type_id: TypeId, title: &Str, from_title: Option<&TitleValues>, given: &Parameters) -> Option<Value> {
        let table = &self.types[type_id];
        let given = |name: &str| given.get(name).map(|parameter| &parameter.value).filter(|value| !value.is_undef());
        let find = |name: &str| {
            given(name).or_else(|| from_title?.iter().find(|(key, _)| key == name).map(|(_, value)| value)).cloned()
        };
        let name = || match from_title {
            None => given(table.name_variable())
                .or_else(|| given("name").filter(|_| self.rules.only_name_is_an_alias))
                .cloned(),
            Some(_) => find(table.name_variable()).or_else(|| find("name")),
        };
        let key = match table.schema().map(|schema| &schema.key_attributes[..]) {
            Some([]) => return None,
            None | Some([_]) => name()?,
            Some(keys) => Value::array(keys.iter().map(|key| match key.as_str() {
                "name" => name().unwrap_or_else(|| title.clone().into()),
                other => find(other).into(),
            })),
        };
        (key.as_str() != Some(title) && key.flattened().any(Value::is_truthy)).then_some(key)
    }

    /// The attributes that a title gives values to. `None` where it is the name variable and no more, as most are.
    pub(super) fn title_values(&self, type_id: TypeId, title: &Str) -> Result<Option<Box<TitleValues>>> {
        let values = match &self.types[type_id].definition {
            Definition::Builtin(schema) if !schema.is_just_a_name(title) => {
                schema.parse_title(title).map_err(|error| Error::new(error.to_string()))?
            }
            Definition::Custom(schema) if !schema.is_just_a_name(title) => {
                (self.custom_types.parse_title)(&self.environment, schema, title)?
            }
            _ => return Ok(None),
        };
        Ok(Some(values.into()))
    }

    pub(super) fn find(&self, type_id: TypeId, title: &Str) -> Result<Option<ResourceId>> {
        let index = &self.types[type_id].index;
        if type_id == CLASS {
            return Ok(index.find_text(&class_title(title), &self.resources));
        }
        match index.find_text(title, &self.resources) {
            Some(id) => Ok(Some(id)),
            None => {
                let from_title = self.title_values(type_id, title)?;
                let key = self.key(type_id, title, from_title.as_deref(), &Parameters::default());
                Ok(key.and_then(|key| index.find(&key, &self.resources)))
            }
        }
    }

    /// Adds a resource that is not a class to the catalog, inside the container of the scope that declared it.
    #[inline]
    pub(super) fn add_contained(&mut self, resource: Resource) -> Result<ResourceId> {
        let (type_id, container) = (resource.type_id, self.scopes[resource.scope].resource);
        let (has_stage, has_body) = (resource.get("stage").is_some_and(Value::is_truthy), resource.body.is_some());
        let id = self.insert(resource)?;
        if has_stage {
            bail!("{} cannot have a `stage`: only classes can", self.name_of(id));
        }
        if type_id != STAGE {
            self.edges.push((container, id));
        }
        if has_body {
            self.waiting.push(id);
        }
        Ok(id)
    }

    pub(super) fn find_named(&self, type_name: &str, title: &Str) -> Result<Option<ResourceId>> {
        self.known_type(type_name).map_or(Ok(None), |type_id| self.find(type_id, title))
    }

    /// Finds what a reference, or a text such as `File[/etc/motd]`, stands for.
    pub fn find_referenced(&self, value: &Value) -> Result<Option<ResourceId>> {
        if let Some(reference) = value.as_rich::<Reference>() {
            return self.find_named(&reference.type_name, &reference.title);
        }
        if let Some(reference) = value.as_rich::<Type>().and_then(Reference::to) {
            return self.find_named(&reference.type_name, &reference.title);
        }
        match value.as_str().and_then(split_reference) {
            Some((type_name, title)) => self.find_named(type_name, &title.into()),
            None => Err(Error::new(format!("{value:?} is not a reference to a resource"))
                .help("write it with its type, as in `Package['name']`")),
        }
    }

    /// The error for a reference to nothing, with the nearest resource of that type.
    pub fn not_declared(&self, reference: &Value, context: &str) -> Error {
        let text = reference_text(reference);
        let error = Error::new(format!("{text} is not in the catalog, but {context}"));
        match split_reference(&text).and_then(|(name, title)| Some((self.known_type(name)?, title))) {
            Some((type_id, name)) if type_id == CLASS => {
                error.help(format!("a reference does not declare it: `include {}`", name.to_lowercase()))
            }
            Some((type_id, title)) => {
                let members = self.types[type_id].members.iter();
                error.suggest(title, members.map(|&id| &self.resources[id].title))
            }
            None => error,
        }
    }
}

pub(super) fn reference_text(reference: &Value) -> Str {
    reference.as_rich().and_then(Reference::to).map_or_else(|| crate::values::text(reference), |it| it.text())
}
