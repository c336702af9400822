//! Collectors and `realize`. They are recorded where they stand, and run in every round of lazy evaluation.

use std::fmt;

use kukla_model::value::Rich;
use kukla_model::{Set, Str, Value};

use super::relationships::Operands;
use super::search::Search;
use super::{Builder, CLASS, Evaluation, Origin, Override, Parameters, ResourceId, ScopeId, TypeId};
use super::{declare, defaults, overrides};
use crate::arena::Id;
use crate::inventory::{Export, Filter};
use crate::source::Location;
use crate::{Result, bail};

pub type CollectorId = Id<Collector>;

/// A collector as it is written.
pub struct Collection {
    pub type_id: TypeId,
    pub is_exported: bool,
    pub filter: Option<Filter>,
    /// Its scope and place, and any attributes that it overrides.
    pub change: Override,
}

pub struct Collector {
    wanted: Wanted,
    scope: ScopeId,
    location: Location,
    pub change: Option<Override>,
    pub collected: Set<ResourceId>,
    /// What stands in for it in a chain of arrows if it collects nothing.
    pub alternative: Operands,
}

enum Wanted {
    /// `realize`: the references that are not found yet.
    Named(Vec<Value>),
    Local(Search),
    Exported {
        search: Search,
        filter: Option<Filter>,
        is_imported: bool,
    },
}

/// The value of a collector expression, which only an arrow can use.
pub struct Handle(pub CollectorId);

impl Collection {
    pub fn declare(self, host: &mut impl Evaluation) -> Result<Value> {
        let Self { type_id, is_exported, filter, change } = self;
        if type_id == CLASS {
            bail!("classes cannot be collected");
        }
        let (scope, location) = (change.scope, change.location.clone());
        let search = host.catalog().new_search(type_id, filter.as_ref());
        let wanted = match (is_exported, host.catalog().environment.settings().storeconfigs) {
            (false, _) => Wanted::Local(search),
            (true, true) => Wanted::Exported { search, filter, is_imported: false },
            (true, false) => {
                host.log().warn(location.clone(), "this collects nothing, because `storeconfigs` is off".into());
                Wanted::Named(Vec::new())
            }
        };
        let change = Some(change).filter(|change| change.parameters.len() > 0);
        Ok(Value::rich(Handle(host.catalog().add_collector(wanted, change, scope, location))))
    }
}

/// Returns whether any collector found something new.
pub(super) fn run_all(host: &mut impl Evaluation) -> Result<bool> {
    let mut found_any = false;
    for id in host.catalog().collectors.ids() {
        found_any |= run(host, id).map_err(|error| error.at(host.catalog().collectors[id].location.clone()))?;
    }
    Ok(found_any)
}

fn run(host: &mut impl Evaluation, id: CollectorId) -> Result<bool> {
    let collector = &mut host.catalog().collectors[id];
    let scope = collector.scope;
    let mut wanted = std::mem::replace(&mut collector.wanted, Wanted::Named(Vec::new()));
    let mut found = find_wanted(host, scope, &mut wanted)?;
    let catalog = host.catalog();
    let collector = &mut catalog.collectors[id];
    collector.wanted = wanted;
    found.retain(|&resource| collector.collected.insert(resource));
    let Some(&first) = found.first() else { return Ok(false) };
    for &resource in &found {
        catalog.resources[resource].is_virtual = false;
    }
    if let Some(mut change) = collector.change.clone() {
        catalog.owners[catalog.scopes[scope].owner].overrides_all = true;
        // Puppet builds the override as a resource of the collector's scope, so it picks up the defaults there.
        let type_id = catalog.resources[first].type_id;
        defaults::add_early(host, scope, type_id, &mut change.parameters)?;
        for resource in found {
            overrides::apply(host, resource, &change)?;
        }
    }
    Ok(true)
}

fn find_wanted(host: &mut impl Evaluation, scope: ScopeId, wanted: &mut Wanted) -> Result<Vec<ResourceId>> {
    let catalog = host.catalog();
    match wanted {
        Wanted::Named(references) => {
            let mut found = Vec::new();
            for reference in std::mem::take(references) {
                match catalog.find_referenced(&reference)? {
                    Some(resource) => found.push(resource),
                    None => references.push(reference),
                }
            }
            Ok(found)
        }
        Wanted::Local(search) => Ok(catalog.search(search)),
        Wanted::Exported { search, filter, is_imported } => {
            let mut found = catalog.search(search);
            let takes_realized = catalog.rules.recollects_exports;
            found.retain(|&id| {
                catalog.resources[id].is_exported && (takes_realized || catalog.resources[id].is_virtual)
            });
            if !std::mem::replace(is_imported, true) {
                found.extend(import(host, scope, search.type_id, filter.as_ref())?);
            }
            Ok(found)
        }
    }
}

/// Adds what other nodes export, except what another collector has added already.
fn import(
    host: &mut impl Evaluation,
    scope: ScopeId,
    type_id: TypeId,
    filter: Option<&Filter>,
) -> Result<Vec<ResourceId>> {
    let catalog = host.catalog();
    let Some(inventory) = catalog.inventory() else {
        bail!("this collects exported resources, but there is no store to ask for them");
    };
    let mut added = Vec::new();
    for Export { node, resource: export } in
        inventory.exported(&catalog.types[type_id].name, filter, &catalog.node_name)?
    {
        let catalog = host.catalog();
        if let Some(existing) = catalog.find(type_id, &export.title)? {
            if catalog.resources[existing].exporter.as_deref() == Some(&node) {
                continue;
            }
            let error = catalog.duplicate_of(existing, format!("{} is declared twice", export.reference()));
            return Err(error.note(format!("the second was exported by {node}")));
        }
        let mut parameters = Parameters::default();
        for (name, value) in export.parameters {
            let value = if export.sensitive_parameters.contains(&name) { Value::sensitive(value) } else { value };
            parameters.insert(name, catalog.attribute(scope, value, Origin::Export, None)?);
        }
        let mut resource = declare::new_resource(host, scope, type_id, export.title, parameters)?;
        resource.exporter = Some(node.into());
        let id = host.catalog().add_contained(resource)?;
        host.catalog().tag_new(id, &Value::array(export.tags))?;
        added.push(id);
    }
    Ok(added)
}

impl Builder {
    pub fn realize(&mut self, scope: ScopeId, references: &[Value], location: Location) {
        let references = references.iter().flat_map(Value::flattened).cloned().collect();
        self.add_collector(Wanted::Named(references), None, scope, location);
    }

    fn add_collector(
        &mut self,
        wanted: Wanted,
        change: Option<Override>,
        scope: ScopeId,
        location: Location,
    ) -> CollectorId {
        let (collected, alternative) = Default::default();
        self.collectors.add(Collector { wanted, scope, location, change, collected, alternative })
    }

    pub(super) fn collectors_of(&self, resource: ResourceId) -> Vec<Location> {
        let finders = self.collectors.iter().filter(|collector| collector.collected.contains(&resource));
        finders.map(|found| found.location.clone()).collect()
    }

    pub(super) fn check_realized(&self) -> Result<()> {
        for collector in self.collectors.iter() {
            if let Wanted::Named(references) = &collector.wanted
                && let Some(missing) = references.first()
            {
                let error = self.not_declared(missing, "`realize` asks for it");
                return Err(error.at(collector.location.clone()));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.type_name())
    }
}

impl Rich for Handle {
    fn type_name(&self) -> &str {
        "Collector"
    }

    fn to_wire(&self) -> Value {
        Str::from(self.type_name()).into()
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        (other as &dyn std::any::Any).downcast_ref::<Self>().is_some_and(|other| self.0 == other.0)
    }
}
