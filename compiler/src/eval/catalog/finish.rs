//! The steps between the last line of code and the finished catalog.

use std::collections::VecDeque;

use kukla_model::{Str, Value, schema};

use super::{MAIN_CLASS, Origin, Parameter, Progress, RELATIONSHIPS, ResourceId, SETTINGS_CLASS};
use crate::eval::Evaluator;
use crate::{Error, Result};

impl Evaluator {
    pub(in crate::eval) fn finish_catalog(&mut self) -> Result<()> {
        self.apply_arrows()?;
        for id in self.catalog.resources.ids().filter(|id| id.index() > SETTINGS_CLASS.index()) {
            self.finish_resource(id).map_err(|error| self.with_ancestry(id, error))?;
        }
        self.hand_down_metaparameters()?;
        if let Some((reference, changes)) = self.catalog.early_overrides.first() {
            let error = self.not_declared(&reference.clone().into(), "this overrides it");
            return Err(error.maybe_at(changes.first().map(|change| &change.location)));
        }
        self.check_realized()?;
        self.catalog.resources.ids().try_for_each(|id| self.check_relationships(id))
    }

    fn finish_resource(&mut self, id: ResourceId) -> Result<()> {
        if !self.catalog.early_overrides.is_empty() {
            let changes = self.catalog.early_overrides.swap_remove(&self.catalog.name_of(id));
            changes.into_iter().flatten().try_for_each(|change| self.apply_override(id, &change))?;
        }
        let resource = &self.catalog.resources[id];
        let (progress, type_id, container) =
            (resource.progress, resource.type_id, self.scopes[resource.scope].resource);
        if let Some(body) = resource.body.as_ref().filter(|_| progress != Progress::Evaluated).cloned() {
            self.within_source(&body.code().1.source, |this| this.check_parameters(id, &body))?;
        }
        if let Some(schema) = self.catalog.types[type_id].schema() {
            let candidates = || schema.attributes().map(Str::as_str).chain(schema::METAPARAMETERS);
            self.check_names(id, |name| schema.accepts(name), candidates)?;
        }
        if progress == Progress::Declared {
            self.catalog.share_tags(id, container);
        }
        Ok(())
    }

    /// What `Class[main]` contains, at any depth, inherits its containers' tags and metaparameters. Other classes
    /// hang from a stage, so theirs do not.
    fn hand_down_metaparameters(&mut self) -> Result<()> {
        let mut contents = Contents::new(&self.catalog.edges, self.catalog.resources.len());
        let mut queue = VecDeque::from([MAIN_CLASS]);
        while let Some(container) = queue.pop_front() {
            let contents = contents.take(container);
            if contents.is_empty() {
                continue;
            }
            let inheritable = schema::METAPARAMETERS.into_iter().filter(|name| !RELATIONSHIPS.contains(name));
            let resource = &self.catalog.resources[container];
            let values: Vec<_> = inheritable.filter_map(|name| Some((name, resource.get(name)?.clone()))).collect();
            for &content in &contents {
                for (name, value) in &values {
                    if self.catalog.resources[content].get(name).is_none() {
                        self.catalog.set_value(content, (*name).into(), value.clone(), Origin::Container, None)?;
                    }
                }
                match self.catalog.resources[content].progress {
                    Progress::Declared => self.catalog.share_tags(content, container),
                    _ => self.catalog.inherit_tags(content, container),
                }
            }
            queue.extend(contents);
        }
        Ok(())
    }

    #[inline]
    fn check_relationships(&mut self, id: ResourceId) -> Result<()> {
        for name in RELATIONSHIPS {
            let resource = &self.catalog.resources[id];
            let has_targets = |given: &&Parameter| given.value.as_array().is_none_or(|targets| !targets.is_empty());
            let Some(parameter) =
                resource.parameters.get(name).filter(|given| !resource.is_virtual && has_targets(given)).cloned()
            else {
                continue;
            };
            for target in parameter.value.unwrapped().flattened().filter(|target| !target.is_undef()) {
                let error = match self.find_referenced(target) {
                    Ok(Some(_)) => continue,
                    _ if matches!(parameter.value, Value::Sensitive(_)) => {
                        Error::new(format!("the Sensitive value of `{name}` refers to no resource"))
                    }
                    Ok(None) => {
                        self.not_declared(target, &format!("`{name}` of {} refers to it", self.catalog.name_of(id)))
                    }
                    Err(error) => error,
                };
                return Err(self.with_ancestry(id, self.catalog.blame_place(parameter.place, error)));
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
