//! Arrows. They are recorded where they stand, and become `before` and `notify` once everything is declared.

use foldhash::HashMap;
use kukla_model::{Set, Str, Value};

use super::collect::{CollectorId, Handle};
use super::provenance::cause;
use super::{Origin, Reference, ResourceId};
use crate::eval::{Evaluator, limits};
use crate::source::Location;
use crate::syntax::ast::Relationship;
use crate::types::Type;
use crate::{Result, bail};

pub struct Arrow {
    sources: Vec<Operand>,
    targets: Vec<Operand>,
    attribute: &'static str,
    location: Location,
}

#[derive(Clone)]
pub enum Operand {
    Resource(Reference),
    Collector(CollectorId),
}

/// What arrows add to each array, by the identity of the attribute that holds it.
pub type Additions = HashMap<u32, Vec<Value>>;

impl Evaluator {
    /// The value is the right side, so that arrows chain; an empty right side passes the left one on.
    pub(in crate::eval) fn eval_relationship(&mut self, arrow: &Relationship) -> Result<Value> {
        let (left, right) = (self.eval(&arrow.left)?, self.eval(&arrow.right)?);
        let (left, right) = (self.operand_values(&left)?, self.operand_values(&right)?);
        let [first, second] = [&left, &right].map(|values| values.iter().map(operand).collect::<Result<Vec<_>>>());
        let (first, second) = (first?, second?);
        if let [Operand::Collector(collector)] = second[..] {
            self.catalog.collectors[collector].alternative.clone_from(&first);
        }
        let (sources, targets) = if arrow.leftward { (second, first) } else { (first, second) };
        let attribute = if arrow.notifies { "notify" } else { "before" };
        self.catalog.arrows.push(Arrow { sources, targets, attribute, location: self.locate(arrow.operator_span) });
        Ok(Value::array(if right.is_empty() { left } else { right }))
    }

    /// One side of an arrow: flat, without repeats, and with text read as references.
    fn operand_values(&mut self, side: &Value) -> Result<Vec<Value>> {
        let read = |value: &Value| match value {
            Value::String(text) => self.parse_type(text).map(Value::rich),
            other => Ok(other.clone()),
        };
        let values = side.flattened().map(read).collect::<Result<Vec<_>>>()?;
        Ok(if values.len() > 1 { Set::from_iter(values).into_iter().collect() } else { values })
    }

    pub(super) fn apply_arrows(&mut self) -> Result<()> {
        let mut added = 0;
        for arrow in std::mem::take(&mut self.catalog.arrows) {
            self.apply_arrow(&arrow, &mut added).map_err(|error| error.at(arrow.location))?;
        }
        Ok(())
    }

    fn apply_arrow(&mut self, arrow: &Arrow, added: &mut usize) -> Result<()> {
        let sources: Vec<_> = arrow.sources.iter().flat_map(|source| self.standing_in(source)).collect();
        let is_empty = |operand: &Operand| self.is_empty_collector(operand);
        if sources.is_empty() || arrow.targets.iter().all(is_empty) {
            return Ok(());
        }
        let (sources, targets) = (self.resolve(&sources)?, self.resolve(&arrow.targets)?);
        *added += sources.len() * targets.len();
        limits::check_items(*added)?;
        for (source, _) in sources {
            let identity = self.array_attribute(source, arrow.attribute)?;
            self.note_parts(identity, |_| {
                vec![cause(Origin::Arrow, arrow.attribute.into(), Some(arrow.location.clone()), Vec::new())]
            });
            let additions = self.catalog.additions.entry(identity).or_default();
            additions.extend(targets.iter().map(|(_, name)| Value::from(name.clone())));
        }
        Ok(())
    }

    fn is_empty_collector(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Collector(id) if self.catalog.collectors[*id].collected.is_empty())
    }

    /// A chain passes through a collector that found nothing.
    fn standing_in(&self, source: &Operand) -> Vec<Operand> {
        let mut operands = std::slice::from_ref(source);
        // Each step goes to an earlier operand of the chain, but collectors kept in variables could form a ring.
        for _ in 0..=self.catalog.collectors.len() {
            match operands {
                [only @ Operand::Collector(id)] if self.is_empty_collector(only) => {
                    operands = &self.catalog.collectors[*id].alternative;
                }
                _ => return operands.to_vec(),
            }
        }
        Vec::new()
    }

    /// Each resource, with the name by which the arrow knows it.
    fn resolve(&mut self, operands: &[Operand]) -> Result<Vec<(ResourceId, Str)>> {
        let mut resolved = Vec::new();
        for operand in operands {
            match operand {
                Operand::Collector(id) => {
                    resolved.extend(
                        self.catalog.collectors[*id].collected.iter().map(|&id| (id, self.catalog.name_of(id))),
                    );
                }
                Operand::Resource(reference) => match self.find_resource(reference)? {
                    Some(id) => resolved.push((id, reference.text())),
                    None => return Err(self.not_declared(&reference.text().into(), "this arrow refers to it")),
                },
            }
        }
        Ok(resolved)
    }

    /// Makes an attribute an array, if it is not one, and returns its identity.
    fn array_attribute(&mut self, id: ResourceId, name: &str) -> Result<u32> {
        let resource = &self.catalog.resources[id];
        if let Some(parameter) = resource.parameters.get(name).filter(|given| given.value.as_array().is_some()) {
            return Ok(parameter.identity);
        }
        let (value, old) = (Value::array(resource.get(name).cloned()), resource.parameters.get(name).cloned());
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
        Some(reference) => Ok(Operand::Resource(reference)),
        None => bail!("an arrow joins resources, references and collectors, not {value:?}"),
    }
}
