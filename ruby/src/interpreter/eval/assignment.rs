//! Assignment, and the binding of arguments to parameters.

use super::{Arguments, Frame, Outcome, Vm, unsure};
use crate::interpreter::tree::{Node, Operator, Parameters, Target};
use crate::interpreter::value::{Entries, Table, Val};

impl<'a> Vm<'a> {
    pub(super) fn assign(&self, target: &'a Target, value: Val<'a>, frame: &'a Frame<'a>) -> Outcome<'a> {
        match (target, value) {
            (Target::Local(slot), _) if frame.up(slot.depth).is_sealed.get() => return Err(self.lasting_change()),
            (Target::Local(slot), _) => frame.slot(*slot).set(value),
            (Target::Field(name), _) => _ = self.set_field(frame.this, name, value)?,
            (Target::ClassVariable(name), _) => {
                _ = self.set_field(self.class_variable_holder(name, frame)?, name, value)?
            }
            (Target::Constant(constant), _) => self.set_constant(constant, value, frame)?,
            (Target::InstanceVariable(index), _) => self.set_instance_variable(*index, value),
            (Target::Global(name), _) => self.set_global(name, value),
            (Target::Several(targets), Val::Array(list)) => self.spread(targets, &self.snapshot(list), frame)?,
            (Target::Several(targets), _) => self.spread(targets, &[value], frame)?,
            (Target::Index(_) | Target::Attribute(_) | Target::Nowhere, _) => {}
        }
        Ok(value)
    }

    /// `+=`, `||=` and their like.
    #[inline(never)]
    pub(super) fn update(
        &self,
        target: &'a Target,
        operator: &'a Operator,
        operand: &'a Node,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a> {
        let mut element = None;
        let old = match target {
            Target::Local(slot) => frame.slot(*slot).get(),
            Target::InstanceVariable(index) => self.instance_variable(*index).unwrap_or_default(),
            Target::Field(name) => self.field(frame.this, name)?.unwrap_or_default(),
            Target::ClassVariable(name) => {
                self.field(self.class_variable_holder(name, frame)?, name)?.unwrap_or_default()
            }
            Target::Constant(constant) => self.find_constant(constant, frame)?.unwrap_or_default(),
            Target::Global(name) => self.global(name)?,
            Target::Attribute(parts) => {
                let (receiver, _) = *element.insert((self.eval(&parts.0, frame)?, Val::Nil));
                self.dispatch(receiver, &parts.1, Arguments::plain(&[]), frame)?
            }
            Target::Index(parts) => {
                let (receiver, key) = *element.insert((self.eval(&parts.0, frame)?, self.eval(&parts.1, frame)?));
                self.send(receiver, "[]", &[key], frame)?
            }
            Target::Several(_) | Target::Nowhere => Val::Nil,
        };
        let new = match operator {
            Operator::Or if old.is_truthy() => return Ok(old),
            Operator::And if !old.is_truthy() => return Ok(old),
            Operator::Or | Operator::And => self.eval(operand, frame)?,
            Operator::Method(name) => {
                self.dispatch(old, name, Arguments::plain(&[self.eval(operand, frame)?]), frame)?
            }
        };
        match (element, target) {
            (Some((receiver, _)), Target::Attribute(parts)) => {
                self.dispatch(receiver, &parts.2, Arguments::plain(&[new]), frame)?
            }
            (Some((receiver, key)), _) => self.send(receiver, "[]=", &[key, new], frame)?,
            (None, _) => self.assign(target, new, frame)?,
        };
        Ok(new)
    }

    /// Hands values out to positional parameters. Missing ones are nil, and extra ones are dropped.
    pub(super) fn spread(&self, to: &'a Parameters, values: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a, ()> {
        let mut spare = values.len().saturating_sub(to.leading.len() + to.trailing.len());
        let mut values = values.iter().copied();
        for target in &to.leading {
            self.assign(target, values.next().unwrap_or_default(), frame)?;
        }
        for (target, default) in &to.optional {
            let given = if spare > 0 { values.next() } else { None };
            spare = spare.saturating_sub(1);
            self.assign(target, given.map_or_else(|| self.eval(default, frame), Ok)?, frame)?;
        }
        if let Some(target) = &to.rest {
            self.assign(target, self.make(values.by_ref().take(spare).collect::<Vec<_>>()), frame)?;
        }
        for target in &to.trailing {
            self.assign(target, values.next().unwrap_or_default(), frame)?;
        }
        Ok(())
    }

    pub(super) fn bind_keywords(
        &self,
        to: &'a Parameters,
        given: Option<&'a Table<'a>>,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a, ()> {
        let mut unused = given.map_or(0, |given| self.entry_count(given));
        for (name, target, default) in &to.keywords {
            let found = given.map(|given| self.entry(given, Val::Sym(name))).transpose()?.flatten();
            unused -= usize::from(found.is_some());
            let value = found.map(Ok).or_else(|| default.as_ref().map(|default| self.eval(default, frame)));
            self.assign(target, value.ok_or_else(|| unsure("a call that lacks a keyword"))??, frame)?;
        }
        if let Some(target) = &to.other_keywords {
            let mut others: Entries = given.map(|given| self.entries(given).borrow().clone()).unwrap_or_default();
            for (name, ..) in &to.keywords {
                others.shift_remove(&self.export(Val::Sym(name))?);
            }
            return self.assign(target, self.make(others), frame).map(|_| ());
        }
        if unused == 0 { Ok(()) } else { Err(unsure("a call with an unknown keyword")) }
    }
}
