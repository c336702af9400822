//! Arrows. They are recorded where they stand, and become `before` and `notify` once everything is declared.

use std::sync::Arc;

use foldhash::HashMap;
use kukla_model::catalog::{reference, split_reference};
use kukla_model::{Str, Value};
use smallvec::SmallVec;

use super::collect::{CollectorId, Handle};
use super::{Builder, Origin, RELATIONSHIPS, ResourceId, cause};
use crate::resolve::Relationship;
use crate::source::Location;
use crate::types::Type;
use crate::values::{Reference, limits};
use crate::{Result, bail};

#[derive(Default)]
pub struct Arrows {
    pending: Vec<Arrow>,
    /// What they add to each array, by the identity of the attribute that holds it.
    additions: HashMap<u32, SmallVec<[Value; 1]>>,
    /// Stays empty. The attributes that only arrows fill share it.
    no_targets: Arc<Vec<Value>>,
}

struct Arrow {
    sources: Operands,
    targets: Operands,
    attribute: &'static str,
    location: Location,
}

#[derive(Clone)]
pub enum Operand {
    Resource { type_name: Str, title: Str },
    Collector(CollectorId),
}

pub type Operands = SmallVec<[Operand; 1]>;

impl Arrows {
    pub fn added_to(&self, identity: u32) -> &[Value] {
        self.additions.get(&identity).map_or(&[], |added| added)
    }
}

impl Builder {
    pub fn add_arrow(&mut self, arrow: &Relationship, sides: [&Value; 2], location: Location) -> Result<()> {
        let [left, right] = sides.map(|values| values.flattened().map(operand).collect::<Result<Operands>>());
        let (left, right) = (left?, right?);
        if let ([Operand::Collector(collector)], true) = (&right[..], arrow.skips_empty) {
            self.collectors[*collector].alternative.clone_from(&left);
        }
        let (sources, targets) = if arrow.leftward { (right, left) } else { (left, right) };
        let attribute = if arrow.notifies { "notify" } else { "before" };
        self.arrows.pending.push(Arrow { sources, targets, attribute, location });
        Ok(())
    }

    pub(super) fn apply_arrows(&mut self) -> Result<()> {
        if self.rules.attributes_share_values && !self.arrows.pending.is_empty() {
            self.identify_shared_arrays();
        }
        let mut added = 0;
        for arrow in std::mem::take(&mut self.arrows.pending) {
            self.apply_arrow(&arrow, &mut added).map_err(|error| error.at(arrow.location))?;
        }
        Ok(())
    }

    /// What an arrow adds to a variable's array shows in every attribute that was given that variable.
    fn identify_shared_arrays(&mut self) {
        let mut identities = HashMap::default();
        let defaults = self.scopes.iter_mut().flat_map(|scope| scope.defaults.values_mut());
        for parameters in self.resources.iter_mut().map(|resource| &mut resource.parameters).chain(defaults) {
            for name in RELATIONSHIPS {
                if let Some(parameter) = parameters.get_mut(name)
                    && let Value::Array(items) = &parameter.value
                {
                    parameter.identity = *identities.entry(Arc::as_ptr(items)).or_insert(parameter.identity);
                }
            }
        }
    }

    fn apply_arrow(&mut self, arrow: &Arrow, added: &mut usize) -> Result<()> {
        let sources: Operands = arrow.sources.iter().flat_map(|source| self.standing_in(source)).cloned().collect();
        let is_empty = |operand: &Operand| self.is_empty_collector(operand);
        if sources.is_empty() || arrow.targets.iter().all(is_empty) {
            return Ok(());
        }
        let sources = self.resolve(&sources)?;
        self.resolve(&arrow.targets)?;
        let targets = self.names_in(&arrow.targets);
        *added += sources.len() * targets.len();
        limits::check_items(*added)?;
        for source in sources {
            let identity = self.array_attribute(source, arrow.attribute)?;
            self.note_inputs(identity, |_| {
                vec![cause(Origin::Arrow, arrow.attribute.into(), Some(arrow.location.clone()), Vec::new())]
            });
            let additions = self.arrows.additions.entry(identity).or_default();
            additions.extend(targets.iter().cloned());
        }
        Ok(())
    }

    fn is_empty_collector(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Collector(id) if self.collectors[*id].collected.is_empty())
    }

    /// A chain passes through a collector that found nothing.
    fn standing_in<'a>(&'a self, source: &'a Operand) -> &'a [Operand] {
        let mut operands = std::slice::from_ref(source);
        // Each step goes to an earlier operand of the chain, but collectors kept in variables could form a ring.
        for _ in 0..=self.collectors.len() {
            match operands {
                [only @ Operand::Collector(id)] if self.is_empty_collector(only) => {
                    operands = &self.collectors[*id].alternative;
                }
                _ => return operands,
            }
        }
        &[]
    }

    fn resolve(&self, operands: &[Operand]) -> Result<SmallVec<[ResourceId; 4]>> {
        let mut resolved = SmallVec::new();
        for operand in operands {
            match operand {
                Operand::Collector(id) => resolved.extend(self.collectors[*id].collected.iter().copied()),
                Operand::Resource { type_name, title } => match self.find_named(type_name, title)? {
                    Some(id) => resolved.push(id),
                    None => {
                        return Err(self.not_declared(&reference(type_name, title).into(), "this arrow refers to it"));
                    }
                },
            }
        }
        Ok(resolved)
    }

    /// The name by which an arrow knows each resource.
    fn names_in(&self, operands: &[Operand]) -> SmallVec<[Value; 1]> {
        let mut names = SmallVec::new();
        for operand in operands {
            match operand {
                Operand::Collector(id) => {
                    names.extend(self.collectors[*id].collected.iter().map(|&id| self.name_of(id).into()));
                }
                Operand::Resource { type_name, title } => names.push(reference(type_name, title).into()),
            }
        }
        names
    }

    /// Makes an attribute an array, if it is not one, and returns its identity.
    fn array_attribute(&mut self, id: ResourceId, name: &str) -> Result<u32> {
        let resource = &self.resources[id];
        if let Some(parameter) = resource.parameters.get(name).filter(|given| given.value.as_array().is_some()) {
            return Ok(parameter.identity);
        }
        let old = resource.parameters.get(name).cloned();
        let value =
            self.held(id, name).map_or(Value::Array(self.arrows.no_targets.clone()), |one| vec![one.clone()].into());
        let identity = self.set_value(id, &name.into(), value, Origin::Arrow, None)?;
        self.note_inputs(identity, |this| old.iter().map(|old| this.parameter_cause(name.into(), old)).collect());
        Ok(identity)
    }
}

fn operand(value: &Value) -> Result<Operand> {
    if let Some(Handle(collector)) = value.as_rich() {
        return Ok(Operand::Collector(*collector));
    }
    if let Some((type_name, title)) = value.as_str().and_then(split_reference) {
        return Ok(Operand::Resource { type_name: type_name.into(), title: title.into() });
    }
    match value.as_rich::<Type>().and_then(Reference::to) {
        Some(Reference { type_name, title, .. }) => Ok(Operand::Resource { type_name, title }),
        None => bail!("an arrow joins resources, references and collectors, not {value:?}"),
    }
}
