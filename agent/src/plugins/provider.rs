//! Puts a resource that the Ruby helper manages into kukla's own graph.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::{Map, Str, Value};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Plugins;
use super::helper::Helper;
use crate::transaction::deferred::without_pending;
use crate::transaction::{
    Amendment, AutomaticEdge, Child, Fallback, Generated, Identity, Index, Property, Provider, Refreshes, Refusal,
    Relation, System,
};

impl Fallback for Plugins {
    fn prepare(&self, resource: &Resource, catalog: &Catalog, system: &System) -> Result<Box<dyn Provider>, Refusal> {
        self.helper
            .start()
            .map_err(|why| Refusal::Unsupported(format!("{} needs Ruby, but {why}", resource.reference())))?;
        self.share(catalog)?;
        let summary = logged(&self.helper, system, ("manage", resource))?;
        Ok(Box::new(RubyResource {
            helper: Rc::clone(&self.helper),
            summary,
            edges: Vec::new(),
            amendments: Vec::new(),
        }))
    }

    fn instances(&self, type_name: &str, catalog: &Catalog, system: &System) -> Result<Vec<Resource>> {
        self.share(catalog).with_context(|| format!("the type {type_name} needs Ruby"))?;
        logged(&self.helper, system, ("instances", type_name))
    }

    fn libraries(&self) -> &[PathBuf] {
        &self.helper.libraries
    }

    fn default_provider(&self, type_name: &str) -> Result<Option<Str>> {
        self.helper.ask(("default_provider", type_name))
    }

    fn finish(&self, system: &System) -> Result<()> {
        if self.has_catalog.take() { logged(&self.helper, system, ["finish"]) } else { Ok(()) }
    }
}

impl Plugins {
    /// Sends the catalog, once in each run.
    fn share(&self, catalog: &Catalog) -> Result<()> {
        if !self.has_catalog.get() {
            let known = |resource: &Resource| without_pending(resource).unwrap_or_else(|| resource.clone());
            let resources: Vec<_> = catalog.resources.iter().map(known).collect();
            let data = serde_json::json!({
                "name": catalog.name, "version": catalog.version, "classes": catalog.classes, "resources": resources,
            });
            self.helper.ask::<()>(("catalog", data))?;
            self.log_aside();
            self.has_catalog.set(true);
        }
        Ok(())
    }
}

/// Asks, and gives what Ruby logged to the resource at hand.
fn logged<T: DeserializeOwned>(helper: &Helper, system: &System, request: impl serde::Serialize) -> Result<T> {
    let answer = helper.ask(request);
    for (level, message) in helper.take_logs() {
        system.log(level, message);
    }
    answer
}

struct RubyResource {
    helper: Rc<Helper>,
    summary: Summary,
    edges: Vec<AutomaticEdge>,
    amendments: Vec<Amendment>,
}

#[derive(Deserialize)]
struct Summary {
    reference: Str,
    identity: Option<Str>,
    provider: Option<Str>,
    refreshes: Refreshes,
    generates: bool,
    expands: bool,
}

#[derive(Deserialize)]
struct State {
    name: Str,
    current: Value,
    desired: Value,
    satisfied: bool,
    sensitive: bool,
    event: Option<Str>,
    #[serde(default)]
    replaces_refresh: bool,
    message: Option<String>,
}

#[derive(Deserialize)]
enum Offer {
    New(Box<Resource>),
    Existing(Str),
}

impl RubyResource {
    /// A step is a method in `resource.rb`.
    fn step<T: DeserializeOwned>(&self, step: &str, system: &System) -> Result<T> {
        logged(&self.helper, system, ("resource", &self.summary.reference, step))
    }
}

impl Provider for RubyResource {
    fn read(&mut self, system: &System) -> Result<Vec<Property>> {
        let property = |state: State| Property {
            satisfied: Some(state.satisfied),
            sensitive: state.sensitive,
            event: state.event,
            replaces_refresh: state.replaces_refresh,
            message: state.message,
            ..Property::new(&state.name, state.current, state.desired)
        };
        let states: Vec<State>;
        (states, self.amendments) = self.step("read", system)?;
        Ok(states.into_iter().map(property).collect())
    }

    fn take_amendments(&mut self) -> Vec<Amendment> {
        std::mem::take(&mut self.amendments)
    }

    fn write(&mut self, property: &Property, system: &System) -> Result<()> {
        logged(&self.helper, system, ("resource", &self.summary.reference, "write", &property.name))
    }

    fn flush(&mut self, system: &System) -> Result<()> {
        self.step("flush", system)
    }

    fn name(&self) -> Option<Str> {
        self.summary.provider.clone()
    }

    fn identity(&self) -> Option<Identity> {
        self.summary.identity.as_deref().map(Identity::from)
    }

    fn link(&mut self, _catalog: &Index) -> Result<()> {
        let edges: Vec<(Relation, Str)> = self.helper.ask(("resource", &self.summary.reference, "edges"))?;
        self.edges = edges.into_iter().map(|(relation, reference)| AutomaticEdge { relation, reference }).collect();
        Ok(())
    }

    fn check_tools(&mut self, system: &System) -> Result<()> {
        self.summary.provider = self.step("check_tools", system)?;
        Ok(())
    }

    fn automatic_edges(&self, _catalog: &Index) -> Vec<AutomaticEdge> {
        self.edges.clone()
    }

    fn generate(&mut self, catalog: &Index, system: &System) -> Result<Generated> {
        let (offers, come_first): (Vec<Offer>, _) =
            if self.summary.generates { self.step("generate", system)? } else { Default::default() };
        let resource = |offer| match offer {
            Offer::New(resource) => Some(*resource),
            Offer::Existing(reference) => catalog.find(&reference).map(|id| catalog[id].clone()),
        };
        Ok(Generated { resources: offers.into_iter().filter_map(resource).collect(), come_first })
    }

    fn expand(&mut self, _catalog: &Index, system: &System) -> Result<Vec<Child>> {
        let offers: Vec<Offer>;
        (offers, self.amendments) =
            if self.summary.expands { self.step("expand", system)? } else { Default::default() };
        let child = |offer| match offer {
            Offer::New(resource) => Child::New { resource, provider: None, after: None },
            Offer::Existing(reference) => Child::Existing(reference),
        };
        Ok(offers.into_iter().map(child).collect())
    }

    fn refreshes(&self) -> Refreshes {
        self.summary.refreshes
    }

    fn refresh(&mut self, system: &System) -> Result<()> {
        self.step("refresh", system)
    }

    fn inspect(&mut self, system: &System) -> Result<Map<Str, Value>> {
        self.step("current", system)
    }
}
