//! The steps between the last line of code and the finished catalog.

use std::collections::VecDeque;

use kukla_model::{Str, Value, schema};

use super::resource::Progress;
use super::table::reference_text;
use super::{Builder, Evaluation, MAIN_CLASS, Origin, Parameter, RELATIONSHIPS, ResourceId, SETTINGS_CLASS};
use super::{defaults, overrides};
use crate::issue::Issue;
use crate::resolve::Body;
use crate::{Error, Result};

pub fn finish(host: &mut impl Evaluation) -> Result<()> {
    host.catalog().apply_arrows()?;
    for id in host.catalog().resources.ids().filter(|id| id.index() > SETTINGS_CLASS.index()) {
        finish_resource(host, id).map_err(|error| host.catalog().with_ancestry(id, error))?;
    }
    let catalog = host.catalog();
    catalog.hand_down_metaparameters()?;
    if let Some((reference, changes)) = catalog.early_overrides.first() {
        let error = catalog.not_declared(&reference.clone().into(), "this overrides it");
        return Err(error.maybe_at(changes.first().map(|change| &change.location)));
    }
    catalog.check_realized()?;
    if catalog.rules.checks_relationships {
        catalog.resources.ids().try_for_each(|id| catalog.check_relationships(id))?;
    }
    Ok(())
}

fn finish_resource(host: &mut impl Evaluation, id: ResourceId) -> Result<()> {
    let catalog = host.catalog();
    if !catalog.early_overrides.is_empty() {
        let name = catalog.name_of(id);
        for change in catalog.early_overrides.swap_remove(&name).unwrap_or_default() {
            overrides::apply(host, id, &change)?;
        }
    }
    let progress = host.catalog().resources[id].progress;
    if progress == Progress::Evaluated {
        return Ok(());
    }
    if progress == Progress::Declared {
        defaults::add_late(host, id)?;
    }
    if let Some(body) = host.catalog().resources[id].body.clone() {
        host.check_parameters(id, &body)?;
    }
    let catalog = host.catalog();
    let resource = &catalog.resources[id];
    if let Some(schema) = catalog.types[resource.type_id].schema() {
        let candidates = || schema.attributes().map(Str::as_str).chain(schema::METAPARAMETERS);
        catalog.check_names(id, |name| catalog.type_accepts(schema, name), candidates)?;
    }
    if progress == Progress::Declared {
        catalog.share_tags(id, catalog.scopes[resource.scope].resource);
    }
    Ok(())
}

impl Builder {
    /// Checks that a class or a defined resource, which holds so many of its parameters, has no others.
    pub fn check_for_strays(&self, id: ResourceId, body: &Body, held: usize) -> Result<()> {
        let is_implied = |name: &str| name == "name" || schema::is_metaparameter(name);
        // Counting spares searching the declared parameters for each attribute.
        let given = &self.resources[id].parameters;
        if given.len() == held
            || given.len() == held + given.keys().filter(|name| is_implied(name) && !body.has_parameter(name)).count()
        {
            return Ok(());
        }
        let names = || body.parameters.iter().map(|parameter| parameter.name.as_str());
        self.check_names(id, |name| is_implied(name) || body.has_parameter(name), names)
    }

    fn check_names<'a, I: Iterator<Item = &'a str>>(
        &self,
        id: ResourceId,
        is_valid: impl Fn(&str) -> bool,
        candidates: impl FnOnce() -> I,
    ) -> Result<()> {
        let Some((name, parameter)) = self.resources[id].parameters.iter().find(|(name, _)| !is_valid(name)) else {
            return Ok(());
        };
        let error = Error::new(format!("{} has no parameter `{name}`", self.name_of(id)));
        let resource = &self.resources[id];
        let error = error.because(resource.body.is_none().then(|| Issue::UnknownAttribute {
            resource: self.name_of(id),
            name: name.clone(),
            declared: resource.location.clone(),
        }));
        Err(self.blame_place(parameter.place, error).suggest(name, candidates()))
    }

    /// What `Class[main]` contains, at any depth, inherits its containers' tags and metaparameters. Other classes
    /// hang from a stage, so theirs do not.
    fn hand_down_metaparameters(&mut self) -> Result<()> {
        let mut contents = Contents::new(&self.edges, self.resources.len());
        let mut queue = VecDeque::from([MAIN_CLASS]);
        while let Some(container) = queue.pop_front() {
            let contents = contents.take(container);
            if contents.is_empty() {
                continue;
            }
            let inheritable = schema::METAPARAMETERS.into_iter().filter(|name| !RELATIONSHIPS.contains(name));
            let values: Vec<_> =
                inheritable.filter_map(|name| Some((name, self.held(container, name)?.clone()))).collect();
            for &content in &contents {
                for (name, value) in &values {
                    if self.held(content, name).is_none() {
                        self.set_value(content, &(*name).into(), value.clone(), Origin::Container, None)?;
                    }
                }
                match self.resources[content].progress {
                    Progress::Declared => self.share_tags(content, container),
                    _ => self.inherit_tags(content, container),
                }
            }
            queue.extend(contents);
        }
        Ok(())
    }

    #[inline]
    fn check_relationships(&self, id: ResourceId) -> Result<()> {
        for name in RELATIONSHIPS {
            let resource = &self.resources[id];
            let has_targets = |given: &&Parameter| given.value.as_array().is_none_or(|targets| !targets.is_empty());
            let Some(parameter) =
                resource.parameters.get(name).filter(|given| !resource.is_virtual && has_targets(given))
            else {
                continue;
            };
            for target in parameter.value.unwrapped().flattened().filter(|target| !target.is_undef()) {
                let error = match self.find_referenced(target) {
                    Ok(Some(_)) => continue,
                    _ if matches!(parameter.value, Value::Sensitive(_)) => {
                        Error::new(format!("the Sensitive value of `{name}` refers to no resource"))
                    }
                    Ok(None) => self
                        .not_declared(target, &format!("`{name}` of {} refers to it", self.name_of(id)))
                        .because(Issue::Unrelated { reference: reference_text(target), metaparameter: name }),
                    Err(error) => error,
                };
                return Err(self.with_ancestry(id, self.blame_place(parameter.place, error)));
            }
        }
        Ok(())
    }
}

/// What each container holds, as lists that are linked through one vector.
struct Contents {
    first: Vec<Option<u32>>,
    links: Vec<(ResourceId, Option<u32>)>,
}

impl Contents {
    fn new(edges: &[(ResourceId, ResourceId)], resources: usize) -> Self {
        let mut first = vec![None; resources];
        let links = edges.iter().rev().zip(0..).map(|(&(container, content), link)| {
            (content, first.get_mut(container.index()).and_then(|first| first.replace(link)))
        });
        Self { links: links.collect(), first }
    }

    /// In the order of the edges, and only the first time.
    fn take(&mut self, container: ResourceId) -> Vec<ResourceId> {
        let follow = |link: Option<u32>| self.links.get(link? as usize).copied();
        let first = follow(self.first.get_mut(container.index()).and_then(Option::take));
        std::iter::successors(first, |&(_, next)| follow(next)).map(|(content, _)| content).collect()
    }
}
