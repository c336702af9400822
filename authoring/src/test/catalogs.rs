//! The catalogs that one Ruby process has asked for, and what it can learn of them.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Context;
use kukla_agent::transaction::deferred::{is_pending, is_sensitive};
use kukla_compiler::eval::Evaluator;
use kukla_compiler::loader::Environment;
use kukla_compiler::{CUSTOM_TYPES, Compiled, Error, Result, functions};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::schema::{self, Schema, TitleValues};
use kukla_model::{Map, Str, Value};

/// Ruby knows this, and compiles an older one again.
pub const MAX_KEPT: usize = 32;

#[derive(Default)]
pub struct Catalogs {
    kept: VecDeque<Kept>,
    dropped: usize,
}

pub struct Kept {
    pub catalog: Catalog,
    pub environment: Arc<Environment>,
    pub facts: Value,
}

impl Catalogs {
    /// Gives its number.
    pub fn add(&mut self, kept: Kept) -> usize {
        self.kept.push_back(kept);
        if self.kept.len() > MAX_KEPT {
            self.kept.pop_front();
            self.dropped += 1;
        }
        self.dropped + self.kept.len() - 1
    }

    pub fn get(&self, id: i64) -> anyhow::Result<&Kept> {
        let place = usize::try_from(id).ok().and_then(|id| id.checked_sub(self.dropped));
        place.and_then(|place| self.kept.get(place)).context("a catalog was asked for that is no longer kept")
    }
}

/// Runs all the code, and then the calls that it has deferred, as rspec-puppet does.
pub fn compile(evaluator: &mut Evaluator) -> Result<Compiled> {
    let mut compiled = kukla_compiler::build(evaluator)?;
    for resource in compiled.catalog.resources.iter_mut().chain(&mut compiled.exports) {
        require_type(evaluator.environment(), resource)?;
        if !is_pending(resource) {
            continue;
        }
        for (name, value) in &mut resource.parameters {
            let resolved = functions::resolve_deferred(evaluator, value)?;
            if is_sensitive(&resolved) {
                resource.sensitive_parameters.push(name.clone());
            }
            *value = resolved.unwrapped().clone();
        }
    }
    Ok(compiled)
}

/// kukla has the types that Puppet's packages bundle, but under rspec-puppet a suite must bring them.
fn require_type(environment: &Environment, resource: &Resource) -> Result<()> {
    let name = resource.type_name.to_ascii_lowercase();
    let is_bundled = schema::builtin(&name, environment.dialect()).is_some() && !schema::is_core(&name);
    if is_bundled && environment.ruby_type(&name).is_none() {
        let error = Error::new(format!("Unknown resource type: '{name}'"));
        return Err(error.help("add the module that has it to the fixtures, such as `cron_core` for `cron`"));
    }
    Ok(())
}

impl Kept {
    /// By its title or an alias, or by what a title such as `/etc/` comes to.
    pub fn find(&self, type_name: &str, title: &Str) -> Option<&Resource> {
        let by_name = |name: &str| {
            let is_alias = |alias: &Value| alias.as_str() == Some(name);
            let has_alias =
                |it: &&Resource| it.parameters.get("alias").is_some_and(|all| all.flattened().any(is_alias));
            self.of_type(type_name).find(|it| it.title == name).or_else(|| self.of_type(type_name).find(has_alias))
        };
        by_name(title).or_else(|| {
            let schema = self.schema(&self.of_type(type_name).next()?.type_name)?;
            let [(_, name)] = &self.title_values(&schema, title)[..] else { return None };
            by_name(name.as_str().filter(|_| schema.key_attributes.len() == 1)?)
        })
    }

    /// By the value of its name variable.
    pub fn named(&self, type_name: &str, name: &str) -> Option<&Resource> {
        let schema = self.schema(type_name)?;
        self.of_type(type_name).find(|resource| {
            self.parameters(resource, Some(&schema)).get(schema.namevar()).and_then(Value::as_str) == Some(name)
        })
    }

    /// At any depth.
    pub fn containers(&self, reference: &Str) -> Vec<Str> {
        let mut found = vec![reference.clone()];
        let mut next = 0;
        while let Some(inner) = found.get(next).cloned() {
            for edge in self.catalog.edges.iter().filter(|edge| edge.target == inner) {
                if !found.contains(&edge.source) {
                    found.push(edge.source.clone());
                }
            }
            next += 1;
        }
        found.split_off(1)
    }

    /// What the specs of a module, or of a whole site, are expected to look for.
    pub fn coverable(&self, module: Option<&str>) -> impl Iterator<Item = Str> {
        let folder = module.and_then(|name| self.environment.module(name)).map(|module| module.path.join("manifests"));
        let is_covered = move |resource: &&Resource| {
            let Some(module) = module else { return true };
            let is_of_module = |name: &str| name.split("::").next().is_some_and(|it| it.eq_ignore_ascii_case(module));
            let is_inside = |file: &str| folder.as_ref().is_some_and(|it| std::path::Path::new(file).starts_with(it));
            (resource.type_name != "Class" || is_of_module(&resource.title)) && file(resource).is_none_or(is_inside)
        };
        self.catalog.resources.iter().filter(is_covered).map(Resource::reference)
    }

    /// For `resource.rb`.
    pub fn describe(&self, resource: &Resource) -> Value {
        let schema = self.schema(&resource.type_name);
        let keys = schema.as_ref().map(|schema| ("keys", Value::array(schema.key_attributes.iter().cloned())));
        let details = [
            ("type", resource.type_name.clone().into()),
            ("title", resource.title.clone().into()),
            ("file", file(resource).into()),
            ("line", resource.line.map(i64::from).into()),
            ("tags", Value::array(resource.tags.iter().cloned())),
            ("exported", resource.exported.into()),
            ("parameters", Value::hash_of(self.parameters(resource, schema.as_deref()))),
            ("sensitive", Value::array(resource.sensitive_parameters.iter().cloned())),
        ];
        Value::hash_of(details.into_iter().chain(keys))
    }

    /// With those that only repeat the title, which a catalog leaves out.
    fn parameters(&self, resource: &Resource, schema: Option<&Schema>) -> Map<Str, Value> {
        let mut parameters: Map<Str, Value> = match schema {
            Some(schema) => self.title_values(schema, &resource.title).into_iter().collect(),
            None => Map::from_iter([("name".into(), resource.title.clone().into())]),
        };
        parameters.extend(resource.parameters.clone());
        parameters
    }

    fn title_values(&self, schema: &Schema, title: &Str) -> TitleValues {
        (CUSTOM_TYPES.parse_title)(&self.environment, schema, title).unwrap_or_default()
    }

    /// Of a type that is written in Ruby.
    fn schema(&self, type_name: &str) -> Option<Arc<Schema>> {
        let name = type_name.to_ascii_lowercase();
        let builtin = || schema::builtin(&name, self.environment.dialect()).map(|schema| Arc::new(schema.clone()));
        (CUSTOM_TYPES.schema)(&self.environment, &name).ok().flatten().or_else(builtin)
    }

    fn of_type(&self, type_name: &str) -> impl Iterator<Item = &Resource> {
        self.catalog.resources.iter().filter(move |resource| resource.type_name == type_name)
    }
}

/// What an example's own code declares is from no file.
fn file(resource: &Resource) -> Option<&str> {
    resource.file.as_deref().filter(|file| !file.is_empty())
}
