//! Assignment, to one variable or to several.

use kukla_model::Value;

use super::Evaluator;
use crate::syntax::ast::{Assign, Expr, ExprKind};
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

    #[inline]
    fn assigned_value(&mut self, assign: &Assign) -> Result<Value> {
        let (value, inputs) = self.tracked(Some(&assign.value), |this| this.eval(&assign.value))?;
        self.note_assignment(&assign.target, &inputs);
        if assign.appends { self.appended_to_outer(&assign.target, value) } else { Ok(value) }
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(name, memo) => self.assign_variable(self.current().variables.recall(name, memo), value),
            ExprKind::Array(targets) => {
                let values = self.destructure(targets, value)?;
                targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value))
            }
            _ => bail!("only a variable can be assigned"),
        }
    }

    /// One value for each target: by position from an array, by name from a hash or a class.
    fn destructure(&self, targets: &[Expr], value: Value) -> Result<Vec<Value>> {
        let by_name = |holder: &str, find: &dyn Fn(&str) -> Option<Value>| {
            let one = |target: &Expr| match &target.kind {
                ExprKind::Variable(name, _) => {
                    find(name).ok_or_else(|| Error::new(format!("{holder} has no `{name}` to assign")))
                }
                _ => bail!("only variables can be assigned from {holder}"),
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
