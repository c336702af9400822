//! Assignment, to one variable or to several.

use kukla_model::{Str, Value};

use super::Evaluator;
use crate::catalog::TOP;
use crate::resolve::operators::puppet3::with_element;
use crate::resolve::{Assign, Key, Target, Variable};
use crate::source::Span;
use crate::types::Type;
use crate::{Error, Result, bail};

impl Evaluator {
    pub(super) fn eval_assign(&mut self, assign: &Assign) -> Result<Value> {
        let value = self.assigned_value(assign)?;
        self.assign(&assign.target, value.clone()).map(|()| value)
    }

    pub(super) fn run_assign(&mut self, assign: &Assign) -> Result<()> {
        let value = self.assigned_value(assign)?;
        self.assign(&assign.target, value)
    }

    /// Makes a new variable in the running lambda, or else in the scope.
    pub fn set_variable(&mut self, name: &str, value: Value) -> Result<()> {
        self.assign_variable(&Variable::Outer(Key::new(name).into()), value)
    }

    #[inline]
    fn assigned_value(&mut self, assign: &Assign) -> Result<Value> {
        let (value, inputs) = self.tracked(Some(&assign.value), |this| this.eval(&assign.value))?;
        self.note_assignment(&assign.target, inputs);
        Ok(value)
    }

    fn assign(&mut self, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Variable(variable, _) => self.assign_variable(variable, value),
            Target::Several(targets) => {
                let values = self.destructure(targets, value)?;
                targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value))
            }
            Target::Appended(variable, _, append) => {
                let outer = self.variable(&variable.written()).unwrap_or_default();
                self.assign_variable(variable, append(&outer, &value)?)
            }
            Target::Element(element, end) => {
                let (container, key) = (self.eval(&element[0])?, self.eval(&element[1])?);
                let changed =
                    with_element(&container, key, value).map_err(|error| self.as_puppet3_places_it(error, *end))?;
                let changed = self.bounded(changed)?;
                self.replace_shared(container, changed);
                Ok(())
            }
            Target::Invalid(reason) => bail!("{reason}"),
        }
    }

    fn assign_variable(&mut self, variable: &Variable, value: Value) -> Result<()> {
        let (name, position, slot): (&Str, _, _) = match variable {
            Variable::Local(position, name) => (name, Some(*position as usize), None),
            Variable::Own(slot, name) => (name, None, Some(*slot as usize)),
            Variable::Outer(name) | Variable::Top(name) => (name, None, None),
            Variable::Qualified(name) => (&name.written, None, None),
        };
        if self.is_reserved(name) {
            bail!("`${name}` is reserved and cannot be assigned");
        }
        let is_implicit = self.scope == TOP && self.implicit_variable(name).is_some();
        let scope = self.current_mut();
        let is_new = if scope.locals.frame().start.is_some() {
            scope.locals.assign(position, name, value)
        } else if scope.is_binding {
            bail!("`${name}` cannot be assigned in a parameter's default");
        } else if is_implicit {
            bail!("cannot reassign variable `${name}`: it is a fact or a node parameter");
        } else if let Some(slot) = slot {
            scope.variables.in_slot(slot).is_none() && scope.variables.fill(slot, value).is_none()
        } else {
            scope.variables.get(Key::new(name)).is_none() && scope.variables.set(name, value).is_none()
        };
        if !is_new {
            bail!("cannot reassign variable `${name}`");
        }
        Ok(())
    }

    /// Puppet 3 blames such an assignment on whatever follows it, so its logs name another line than the error does.
    fn as_puppet3_places_it(&self, error: Error, end: u32) -> Error {
        let mut rest = self.source.text.get(end as usize..).unwrap_or_default().trim_start();
        while let Some(closer) = [("#", "\n"), ("/*", "*/")].into_iter().find(|(opener, _)| rest.starts_with(opener)) {
            rest = rest.split_once(closer.1).map_or("", |(_, after)| after.trim_start());
        }
        let next = self.source.text.len() - rest.len();
        error.note(format!("Puppet 3's own log puts this at {}", self.locate(Span::new(next, next))))
    }

    /// One value for each target: by position from an array, by name from a hash or a class.
    fn destructure(&self, targets: &[Target], value: Value) -> Result<Vec<Value>> {
        let by_name = |holder: &str, find: &dyn Fn(&str) -> Option<Value>| {
            let one = |target: &Target| {
                let Target::Variable(variable, _) = target else {
                    bail!("only variables can be assigned from {holder}")
                };
                let name = variable.written();
                find(&name).ok_or_else(|| Error::new(format!("{holder} has no `{name}` to assign")))
            };
            targets.iter().map(one).collect()
        };
        if value.as_hash().is_some() {
            return by_name("the hash", &|name| value.get(name).cloned());
        }
        if let Some(Type::Class(Some(class))) = value.as_rich() {
            return by_name(&format!("class `{class}`"), &|name| self.variable(&format!("{class}::{name}")));
        }
        let values = value.as_array().map_or_else(|| vec![value.clone()], <[Value]>::to_vec);
        if values.len() != targets.len() {
            bail!("{} variables cannot be assigned from {} values", targets.len(), values.len());
        }
        Ok(values)
    }
}
