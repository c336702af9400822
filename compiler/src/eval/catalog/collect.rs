//! Collectors and `realize`. They are recorded where they stand, and run in every round of lazy evaluation.

use std::fmt;

use kukla_model::value::Rich;
use kukla_model::{Set, Str, Value};

use super::amend::Override;
use super::relationships::Operands;
use super::search::Search;
use super::types::CLASS;
use super::{Origin, Parameters, ResourceId, TypeId};
use crate::eval::Evaluator;
use crate::eval::arena::Id;
use crate::eval::scope::ScopeId;
use crate::inventory::{Export, Filter};
use crate::source::{Location, Span};
use crate::syntax::ast::{self, Expr, ExprKind, Operator};
use crate::values::as_attribute;
use crate::{Error, Result, bail};

pub type CollectorId = Id<Collector>;

pub struct Collector {
    wanted: Wanted,
    scope: ScopeId,
    location: Location,
    change: Option<Override>,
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

impl Evaluator {
    pub(in crate::eval) fn eval_collector(&mut self, collector: &ast::Collector, span: Span) -> Result<Value> {
        let type_id = self.resource_type(&collector.type_name)?;
        if type_id == CLASS {
            bail!("classes cannot be collected");
        }
        let location = self.locate(span);
        let parameters = self.eval_attributes(type_id, &collector.attributes, Origin::Collector)?;
        let change = Override { parameters, owner: self.current().owner, location: location.clone() };
        let filter = collector.query.as_ref().map(|query| self.eval_filter(query)).transpose()?;
        let search = self.catalog.new_search(type_id, filter.as_ref());
        let wanted = match (collector.exported, self.environment.settings().storeconfigs) {
            (false, _) => Wanted::Local(search),
            (true, true) => Wanted::Exported { search, filter, is_imported: false },
            (true, false) => {
                self.warn_at(location.clone(), "this collects nothing, because `storeconfigs` is off".into());
                Wanted::Named(Vec::new())
            }
        };
        let change = (!collector.attributes.is_empty()).then_some(change);
        Ok(Value::rich(Handle(self.add_collector(wanted, change, location))))
    }

    pub(crate) fn realize(&mut self, references: &[Value]) {
        let references = references.iter().flat_map(Value::flattened).cloned().collect();
        self.add_collector(Wanted::Named(references), None, self.call_site());
    }

    fn add_collector(&mut self, wanted: Wanted, change: Option<Override>, location: Location) -> CollectorId {
        let (collected, alternative) = Default::default();
        self.catalog.collectors.add(Collector { wanted, scope: self.scope, location, change, collected, alternative })
    }

    fn eval_filter(&mut self, query: &Expr) -> Result<Filter> {
        let ExprKind::Binary(binary) = &query.kind else { bail!("a collector's search must compare an attribute") };
        if let Operator::And | Operator::Or = binary.operator {
            let (left, right) = (self.eval_filter(&binary.left)?.into(), self.eval_filter(&binary.right)?.into());
            return Ok(if binary.operator == Operator::And {
                Filter::And(left, right)
            } else {
                Filter::Or(left, right)
            });
        }
        let name = crate::values::text(&self.eval(&binary.left)?);
        let value = as_attribute(self.eval(&binary.right)?)?;
        match binary.operator {
            Operator::Equal
                if name == "tag" && value.flattened().any(|tag| matches!(tag, Value::Int(_) | Value::Float(_))) =>
            {
                bail!("a tag to search for must be a String, not a number")
            }
            Operator::Equal => Ok(Filter::Equal(name, value)),
            Operator::NotEqual => Ok(Filter::NotEqual(name, value)),
            _ => bail!("a collector's search can use only `==`, `!=`, `and` and `or`"),
        }
    }

    /// Returns whether any collector found something new.
    pub(super) fn run_collectors(&mut self) -> Result<bool> {
        self.catalog.collectors.ids().try_fold(false, |progress, id| {
            let outcome = self.run_collector(id);
            Ok(outcome.map_err(|error| error.at(self.catalog.collectors[id].location.clone()))? || progress)
        })
    }

    fn run_collector(&mut self, id: CollectorId) -> Result<bool> {
        let mut wanted = std::mem::replace(&mut self.catalog.collectors[id].wanted, Wanted::Named(Vec::new()));
        let mut found = self.find_wanted(id, &mut wanted)?;
        let collector = &mut self.catalog.collectors[id];
        collector.wanted = wanted;
        found.retain(|&resource| collector.collected.insert(resource));
        let Some(&first) = found.first() else { return Ok(false) };
        found.iter().for_each(|&resource| self.catalog.resources[resource].is_virtual = false);
        if let Some(mut change) = collector.change.clone() {
            let scope = collector.scope;
            // Puppet builds the override as a resource of the collector's scope, so it picks up the defaults there.
            self.add_defaults(scope, self.catalog.resources[first].type_id, &mut change.parameters)?;
            self.catalog.owners[change.owner].overrides_all = true;
            found.into_iter().try_for_each(|resource| self.apply_override(resource, &change))?;
        }
        Ok(true)
    }

    fn find_wanted(&mut self, id: CollectorId, wanted: &mut Wanted) -> Result<Vec<ResourceId>> {
        match wanted {
            Wanted::Named(references) => {
                let mut found = Vec::new();
                for reference in std::mem::take(references) {
                    match self.find_referenced(&reference)? {
                        Some(resource) => found.push(resource),
                        None => references.push(reference),
                    }
                }
                Ok(found)
            }
            Wanted::Local(search) => Ok(self.search(search)),
            Wanted::Exported { search, filter, is_imported } => {
                let mut found = self.search(search);
                found.retain(|&resource| self.catalog.resources[resource].is_exported);
                if !std::mem::replace(is_imported, true) {
                    let scope = self.catalog.collectors[id].scope;
                    found.extend(self.within_scope(scope, |this| this.import(search.type_id, filter.as_ref()))?);
                }
                Ok(found)
            }
        }
    }

    /// Adds what other nodes export, except what another collector has added already.
    fn import(&mut self, type_id: TypeId, filter: Option<&Filter>) -> Result<Vec<ResourceId>> {
        let Some(inventory) = self.inventory() else {
            return Err(Error::new("this collects exported resources, but there is no store to ask for them"));
        };
        let mut added = Vec::new();
        for Export { node, resource: export } in
            inventory.exported(&self.catalog.types[type_id].name, filter, &self.node.name)?
        {
            if let Some(existing) = self.catalog.find(type_id, &export.title)? {
                if self.catalog.resources[existing].exporter.as_deref() == Some(&node) {
                    continue;
                }
                let error = self.catalog.duplicate_of(existing, format!("{} is declared twice", export.reference()));
                return Err(error.note(format!("the second was exported by {node}")));
            }
            let mut parameters = Parameters::default();
            for (name, value) in export.parameters {
                let value = if export.sensitive_parameters.contains(&name) { Value::sensitive(value) } else { value };
                parameters.insert(name, self.attribute(value, Origin::Export, None)?);
            }
            let resource = super::Resource {
                exporter: Some(node.into()),
                ..self.new_resource(type_id, export.title, parameters)?
            };
            let id = self.add_contained(resource)?;
            self.catalog.tag_new(id, &Value::array(export.tags))?;
            added.push(id);
        }
        Ok(added)
    }

    pub(super) fn collectors_of(&self, resource: ResourceId) -> Vec<Location> {
        let collectors = self.catalog.collectors.ids().map(|id| &self.catalog.collectors[id]);
        collectors
            .filter(|collector| collector.collected.contains(&resource))
            .map(|found| found.location.clone())
            .collect()
    }

    pub(super) fn check_realized(&self) -> Result<()> {
        for collector in self.catalog.collectors.ids().map(|id| &self.catalog.collectors[id]) {
            if let Wanted::Named(references) = &collector.wanted
                && let Some(missing) = references.first()
            {
                return Err(self.not_declared(missing, "`realize` asks for it").at(collector.location.clone()));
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
