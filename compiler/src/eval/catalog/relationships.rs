//! Arrows. They are recorded where they stand, and become `before` and `notify` once everything is declared.

use foldhash::HashMap;
use kukla_model::catalog::reference;
use kukla_model::{Set, Str, Value};
use smallvec::SmallVec;

use super::collect::{CollectorId, Handle};
use super::provenance::cause;
use super::{Origin, Reference, ResourceId};
use crate::eval::Evaluator;
use crate::source::Location;
use crate::syntax::ast::Relationship;
use crate::types::Type;
use crate::values::limits;
use crate::{Result, bail};

pub struct Arrow {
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

/// What arrows add to each array, by the identity of the attribute that holds it.
pub type Additions = HashMap<u32, SmallVec<[Value; 1]>>;

impl Evaluator {
    /// The value is the right side, so that arrows chain; an empty right side passes the left one on.
    pub(in crate::eval) fn eval_relationship(&mut self, arrow: &Relationship) -> Result<Value> {
        let (left, right) = (self.eval(&arrow.left)?, self.eval(&arrow.right)?);
        let (left, right) = (self.operand_values(left)?, self.operand_values(right)?);
        let [first, second] =
            [&left, &right].map(|values| values.flattened().map(operand).collect::<Result<Operands>>());
        let (first, second) = (first?, second?);
        let value = if second.is_empty() { left } else { right };
        if let [Operand::Collector(collector)] = second[..] {
            self.catalog.collectors[collector].alternative.clone_from(&first);
        }
        let (sources, targets) = if arrow.leftward { (second, first) } else { (first, second) };
        let attribute = if arrow.notifies { "notify" } else { "before" };
        self.catalog.arrows.push(Arrow { sources, targets, attribute, location: self.locate(arrow.operator_span) });
        Ok(if value.as_array().is_some() { value } else { vec![value].into() })
    }

    /// One side of an arrow: flat, without repeats, and with text read as references.
    fn operand_values(&mut self, side: Value) -> Result<Value> {
        if let [Value::Rich(_)] = side.as_array().unwrap_or(std::slice::from_ref(&side)) {
            return Ok(side);
        }
        let read = |value: &Value| match value {
            Value::String(text) => self.parse_type(text).map(Value::rich),
            other => Ok(other.clone()),
        };
        side.flattened().map(read).collect::<Result<Set<_>>>().map(Value::array)
    }

    pub(super) fn apply_arrows(&mut self) -> Result<()> {
        let mut added = 0;
        for arrow in std::mem::take(&mut self.catalog.arrows) {
            self.apply_arrow(&arrow, &mut added).map_err(|error| error.at(arrow.location))?;
        }
        Ok(())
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
            self.note_parts(identity, |_| {
                vec![cause(Origin::Arrow, arrow.attribute.into(), Some(arrow.location.clone()), Vec::new())]
            });
            let additions = self.catalog.additions.entry(identity).or_default();
            additions.extend(targets.iter().cloned());
        }
        Ok(())
    }

    fn is_empty_collector(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Collector(id) if self.catalog.collectors[*id].collected.is_empty())
    }

    /// A chain passes through a collector that found nothing.
    fn standing_in<'a>(&'a self, source: &'a Operand) -> &'a [Operand] {
        let mut operands = std::slice::from_ref(source);
        // Each step goes to an earlier operand of the chain, but collectors kept in variables could form a ring.
        for _ in 0..=self.catalog.collectors.len() {
            match operands {
                [only @ Operand::Collector(id)] if self.is_empty_collector(only) => {
                    operands = &self.catalog.collectors[*id].alternative;
                }
                _ => return operands,
            }
        }
        &[]
    }

    fn resolve(&mut self, operands: &[Operand]) -> Result<SmallVec<[ResourceId; 4]>> {
        let mut resolved = SmallVec::new();
        for operand in operands {
            match operand {
                Operand::Collector(id) => resolved.extend(self.catalog.collectors[*id].collected.iter().copied()),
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
                    names.extend(
                        self.catalog.collectors[*id].collected.iter().map(|&id| self.catalog.name_of(id).into()),
                    );
                }
                Operand::Resource { type_name, title } => names.push(reference(type_name, title).into()),
            }
        }
        names
    }

    /// Makes an attribute an array, if it is not one, and returns its identity.
    fn array_attribute(&mut self, id: ResourceId, name: &str) -> Result<u32> {
        let resource = &self.catalog.resources[id];
        if let Some(parameter) = resource.parameters.get(name).filter(|given| given.value.as_array().is_some()) {
            return Ok(parameter.identity);
        }
        let old = resource.parameters.get(name).cloned();
        let value =
            resource.get(name).map_or(Value::Array(self.catalog.no_targets.clone()), |one| vec![one.clone()].into());
        let identity = self.catalog.set_value(id, name.into(), value, Origin::Arrow, None)?;
        self.note_parts(identity, |this| old.iter().map(|old| this.parameter_cause(name.into(), old)).collect());
        Ok(identity)
    }
}

fn operand(value: &Value) -> Result<Operand> {
    if let Some(Handle(collector)) = value.as_rich() {
        return Ok(Operand::Collector(*collector));
    }
    match value.as_rich::<Type>().and_then(Reference::to) {
        Some(Reference { type_name, title, .. }) => Ok(Operand::Resource { type_name, title }),
        None => bail!("an arrow joins resources, references and collectors, not {value:?}"),
    }
}
