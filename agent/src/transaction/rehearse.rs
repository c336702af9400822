//! Validates and orders a catalog as a run does, but for any node: nothing is generated, and this machine is not asked.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use kukla_model::catalog::{Catalog, Resource};
use kukla_model::report::Log;
use kukla_model::settings::Settings;
use kukla_model::value::Deferred;
use kukla_model::{Map, Str, Value};

use super::admit::check_metaparameters;
use super::journal::{located, redacted};
use super::{
    AutomaticEdge, Context, Fallback, FileServer, Id, Identity, Index, Metadata, Observer, Options, Provider, Query,
    Refusal, Resolver, System, Transaction,
};
use crate::modules::Library;
use crate::providers::{self, Attributes};

/// What a module's own type has made of a resource.
#[derive(Clone, Default)]
pub struct Validated {
    pub name: Option<Str>,
    pub edges: Vec<AutomaticEdge>,
}

pub struct Rehearsal<'a> {
    /// It has no `Deferred` values left.
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub facts: &'a Value,
    /// The modules' `lib` folders.
    pub libraries: &'a [PathBuf],
    /// By reference, the resources that are not left to the native types. An invalid one has `None`.
    pub of_modules: &'a Map<Str, Option<Validated>>,
}

pub enum Objection {
    /// The first resource that is invalid.
    Invalid {
        reference: Str,
        reason: anyhow::Error,
    },
    /// Two resources have one name, or one names another that is not there.
    Inconsistent(anyhow::Error),
    Cycle(anyhow::Error),
    /// Nothing is known to be wrong, but this could not be validated.
    Unjudged(String),
}

impl Rehearsal<'_> {
    /// Why an agent would refuse the catalog, if it would.
    pub fn objection(&self) -> Option<Objection> {
        self.with_transaction(|transaction| {
            let (mut invalid, mut unjudged) = (None, None);
            let admitted =
                transaction.admit_declared(|transaction, resource| match self.provider(resource, transaction.system) {
                    Ok(provider) => Ok(provider),
                    Err(Refusal::Unsupported(reason)) => {
                        unjudged.get_or_insert(format!("{}: {reason}", located(resource)));
                        Ok(Box::new(Validated::default()))
                    }
                    Err(Refusal::Invalid(error)) => {
                        invalid = Some(resource.reference());
                        bail!(invalidity(resource, &error))
                    }
                });
            let order: Vec<Id> = (0..self.catalog.resources.len()).collect();
            match (admitted.and_then(|_| transaction.relate(&order)), invalid) {
                (Err(reason), Some(reference)) => Some(Objection::Invalid { reference, reason }),
                (Err(reason), None) => Some(Objection::Inconsistent(reason)),
                _ => transaction.refuse_cycle().err().map(Objection::Cycle).or(unjudged.map(Objection::Unjudged)),
            }
        })
    }

    /// Why one resource is invalid, if it is known to be.
    pub fn fault_of(&self, resource: &Resource) -> Option<String> {
        match self.with_transaction(|transaction| self.provider(resource, transaction.system).err())? {
            Refusal::Invalid(error) => Some(invalidity(resource, &error)),
            Refusal::Unsupported(_) => None,
        }
    }

    /// Each resource's autorequires and the like, also to resources that the catalog lacks. An invalid one has none.
    pub fn automatic_edges(&self) -> Result<Map<Str, Vec<AutomaticEdge>>> {
        self.with_transaction(|transaction| {
            transaction.admit_declared(|transaction, resource| {
                Ok(self.provider(resource, transaction.system).unwrap_or_else(|_| Box::new(Validated::default())))
            })?;
            let members = self.catalog.resources.iter().zip(&transaction.members);
            let edges = members.filter_map(|(resource, member)| {
                Some((resource.reference(), member.provider.as_ref()?.automatic_edges(&transaction.index)))
            });
            Ok(edges.filter(|(_, edges)| !edges.is_empty()).collect())
        })
    }

    fn provider(&self, resource: &Resource, system: &System) -> Result<Box<dyn Provider>, Refusal> {
        check_metaparameters(Attributes::of(resource))?;
        match self.of_modules.get(&resource.reference()) {
            Some(Some(validated)) => Ok(Box::new(validated.clone())),
            Some(None) => Err(anyhow!("its type refuses it").into()),
            None => providers::rehearsal::prepare(resource, system),
        }
    }

    fn with_transaction<T>(&self, job: impl FnOnce(&mut Transaction) -> T) -> T {
        let context = Context {
            settings: self.settings,
            options: Options { is_rehearsal: true, ..Options::default() },
            facts: self.facts,
            files: &Nowhere,
            deferred: &Nowhere,
            fallback: &Modules(self.libraries),
            library: &Library::default(),
            observer: &Nowhere,
        };
        job(&mut Transaction::new(self.catalog, &System::new(&context), &mut Map::default()))
    }
}

fn invalidity(resource: &Resource, error: &anyhow::Error) -> String {
    format!("{}: {}", located(resource), redacted(resource, format!("{error:#}")))
}

impl Provider for Validated {
    fn identity(&self) -> Option<Identity> {
        self.name.as_deref().map(Identity::from)
    }

    fn automatic_edges(&self, _: &Index) -> Vec<AutomaticEdge> {
        self.edges.clone()
    }
}

/// Stands for all that only a real run can reach.
struct Nowhere;

fn nothing_runs<T>() -> Result<T> {
    bail!("nothing is run in a rehearsal")
}

impl FileServer for Nowhere {
    fn list(&self, _: &str, _: &Query) -> Result<Vec<Metadata>> {
        nothing_runs()
    }

    fn open(&self, _: &str) -> Result<Box<dyn Read>> {
        nothing_runs()
    }

    fn back_up(&self, _: Option<&str>, _: Option<u16>, _: &str, _: File) -> Result<()> {
        nothing_runs()
    }
}

impl Resolver for Nowhere {
    fn call(&self, _: &Deferred) -> Result<Value> {
        nothing_runs()
    }
}

struct Modules<'a>(&'a [PathBuf]);

impl Fallback for Modules<'_> {
    fn libraries(&self) -> &[PathBuf] {
        self.0
    }

    fn prepare(&self, _: &Resource, _: &Catalog, _: &System) -> Result<Box<dyn Provider>, Refusal> {
        Ok(nothing_runs()?)
    }

    fn instances(&self, _: &str, _: &Catalog, _: &System) -> Result<Vec<Resource>> {
        nothing_runs()
    }
}

impl Observer for Nowhere {
    fn log(&self, _: &Log) {}
}
