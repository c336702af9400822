//! Validation: gives each resource a provider and its names, and lets it generate others. Nothing is changed yet.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kukla_model::catalog::{Resource, reference};
use kukla_model::report::Level;
use kukla_model::{Map, Set, Str, schema};

use super::index::{Id, is_container};
use super::journal::{located, redacted};
use super::{Generation, Identity, Member, Provider, Refusal, Transaction, deferred};
use crate::providers::{self, Attributes, Schedule, Unsupported};

/// How deep generated resources may generate others.
const MAX_GENERATIONS: usize = 100;

/// Who has claimed each name, with its qualifier.
type Claims = Map<(Str, Str), Id>;

impl<'a> Transaction<'a> {
    /// Returns all resources, generated ones too, in manifest order.
    pub(super) fn admit_catalog(&mut self) -> Result<Vec<Id>> {
        let mut claims = self.admit_declared(Self::first_provider)?;
        let mut order = Vec::new();
        for id in 0..self.index.catalog.resources.len() {
            self.generate(id, 0, &mut order, &mut claims);
        }
        for &id in &order {
            self.check_links(id).with_context(|| located(&self.index[id]))?;
        }
        Ok(order)
    }

    pub(super) fn admit_declared(
        &mut self,
        mut prepare: impl FnMut(&Self, &Resource) -> Result<Box<dyn Provider>>,
    ) -> Result<Claims> {
        let catalog = self.index.catalog;
        // Older masters do not say which types are defined types, but those that contain something show it.
        let sources: Set<&str> = catalog.edges.iter().map(|edge| edge.source.as_str()).collect();
        let mut claims = Claims::default();
        for resource in &catalog.resources {
            ensure!(!self.index.has_name(&resource.reference()), "{} is declared twice", located(resource));
            let provider = if is_container(resource) || sources.contains(resource.reference().as_str()) {
                None
            } else {
                Some(prepare(self, resource)?)
            };
            self.add_member(Cow::Borrowed(resource), provider, None);
        }
        for id in 0..catalog.resources.len() {
            self.claim_names(id, &mut claims)?;
        }
        for edge in &catalog.edges {
            let (container, content) = (self.find(&edge.source)?, self.find(&edge.target)?);
            self.members[content].container.get_or_insert(container);
        }
        Ok(claims)
    }

    pub(super) fn find(&self, reference: &str) -> Result<Id> {
        self.index.find(reference).with_context(|| format!("the catalog has no {reference}"))
    }

    pub(super) fn add_member(
        &mut self,
        resource: Cow<'a, Resource>,
        provider: Option<Box<dyn Provider>>,
        container: Option<Id>,
    ) -> Id {
        let retry = self.system.context.options.retry.as_ref();
        let was_applied = retry.is_some_and(|retry| !retry.unfinished.contains(&resource.reference()));
        self.members.push(Member { provider, container, was_applied, ..Member::default() });
        let id = self.index.add(resource);
        self.publish_messages(id, None);
        id
    }

    /// Fails if the resource is invalid. One that is merely unsupported gets a provider that fails in its turn.
    pub(super) fn provider(&self, resource: &Resource) -> Result<Box<dyn Provider>> {
        match providers::prepare(resource, self.index.catalog, self.system) {
            Ok(provider) => Ok(provider),
            Err(Refusal::Unsupported(reason)) => Ok(Box::new(Unsupported(reason))),
            Err(Refusal::Invalid(error)) => {
                bail!("{}: {}", located(resource), redacted(resource, format!("{error:#}")))
            }
        }
    }

    /// A resource that waits for `Deferred` values is validated in its turn. Until then its known parameters order it.
    fn first_provider(&self, resource: &Resource) -> Result<Box<dyn Provider>> {
        match deferred::without_pending(resource) {
            Some(known) => self.provider(&known).or_else(|error| Ok(Box::new(Unsupported(error.to_string())))),
            None => self.provider(resource),
        }
    }

    fn claim_names(&mut self, id: Id, claims: &mut Claims) -> Result<()> {
        let resource = &self.index[id];
        let identity = self.members[id]
            .provider
            .as_ref()
            .and_then(|provider| provider.identity().or_else(|| name_variable(resource).map(Identity::from)));
        // To the types of Nagios, `alias` is a property.
        let is_metaparameter = schema::of(resource).is_none_or(|schema| !schema.properties.contains("alias"));
        let aliases = if is_metaparameter { Attributes::of(resource).list("alias") } else { Vec::new() };
        let type_name = resource.type_name.clone();
        for Identity { name, qualifier } in identity.into_iter().chain(aliases.iter().map(|name| name.as_str().into()))
        {
            let named = self.index.alias(id, &name);
            let is_shared = !qualifier.is_empty();
            let claimant = *claims.entry((reference(&type_name, &name), qualifier)).or_insert(id);
            if let Some(other) = [claimant, if is_shared { id } else { named }].into_iter().find(|&other| other != id) {
                bail!("{} and {} are both named `{name}`", located(&self.index[other]), located(&self.index[id]));
            }
        }
        Ok(())
    }

    /// Appends the resource to `order`, with those that it generates on the side that it asks for.
    fn generate(&mut self, id: Id, depth: usize, order: &mut Vec<Id>, claims: &mut Claims) {
        let (made, come_first) = self.generated_by(id, depth, claims).unwrap_or_else(|error| {
            self.failed_to_generate(id, &error);
            (Vec::new(), false)
        });
        if !come_first {
            order.push(id);
        }
        for child in made {
            self.generate(child, depth + 1, order, claims);
        }
        if come_first {
            order.push(id);
        }
    }

    fn generated_by(&mut self, id: Id, depth: usize, claims: &mut Claims) -> Result<(Vec<Id>, bool)> {
        let Some(provider) = &mut self.members[id].provider else { return Ok((Vec::new(), false)) };
        let generated = provider.generate(&self.index, self.system)?;
        self.publish_messages(id, None);
        ensure!(depth < MAX_GENERATIONS, "generated resources nest more than {MAX_GENERATIONS} deep");
        let mut made = Vec::new();
        for resource in generated.resources {
            let child = match self.index.find(&resource.reference()) {
                Some(existing) => existing,
                None => {
                    let child = self.adopt(id, resource, None)?;
                    made.push(child);
                    self.claim_names(child, claims)?;
                    child
                }
            };
            let (first, second) = if generated.come_first { (child, id) } else { (id, child) };
            self.members[first].precedes.push(second);
        }
        Ok((made, generated.come_first))
    }

    /// Adds a generated resource beside its maker, whose tags and place in the manifest it shares.
    pub(super) fn adopt(&mut self, maker: Id, mut child: Resource, provider: Option<Box<dyn Provider>>) -> Result<Id> {
        let parent = &self.index[maker];
        let own_tag = child.type_name.to_lowercase();
        child.tags =
            child.tags.iter().chain([&own_tag]).chain(&parent.tags).cloned().collect::<Set<_>>().into_iter().collect();
        (child.file, child.line) = (parent.file.clone(), parent.line);
        let provider = provider.map_or_else(|| self.provider(&child), Ok)?;
        let id = self.add_member(Cow::Owned(child), Some(provider), self.members[maker].container);
        self.members[id].was_applied &= self.members[maker].was_applied;
        Ok(id)
    }

    pub(super) fn failed_to_generate(&mut self, id: Id, error: &anyhow::Error) {
        self.generation = Generation::Incomplete;
        self.members[id].failed_to_generate = true;
        self.log(id, None, Level::Err, format!("Failed to generate additional resources: {error:#}"));
    }

    /// Validates what a resource says about others, and its metaparameters.
    fn check_links(&mut self, id: Id) -> Result<()> {
        let Some(provider) = &mut self.members[id].provider else { return Ok(()) };
        provider.link(&self.index)?;
        let attributes = Attributes::of(&self.index[id]);
        check_metaparameters(attributes)?;
        attributes.text("schedule").map(|name| Schedule::named(&name, &self.index)).transpose()?;
        Ok(())
    }
}

pub(super) fn check_metaparameters(attributes: Attributes) -> Result<()> {
    attributes.strict_flag("noop")?;
    if let Some(level) = attributes.text("loglevel").filter(|level| level != "verbose") {
        Level::named(&level).ok_or_else(|| anyhow!("`{level}` is not a log level"))?;
    }
    Ok(())
}

/// The name of a resource whose provider gives none, if its type allows one resource per name.
fn name_variable(resource: &Resource) -> Option<&str> {
    let schema = schema::of(resource)?;
    let name = resource.parameters.get(schema.namevar()).or_else(|| resource.parameters.get("name"))?;
    name.as_str().filter(|_| schema.isomorphic && schema.key_attributes.len() == 1)
}
