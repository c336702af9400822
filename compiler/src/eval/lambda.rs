//! Running a lambda or the body of a Puppet function.

use std::ops::RangeInclusive;

use kukla_model::Value;

use super::{Evaluator, variables};
use crate::bridge;
use crate::error::Jump;
use crate::syntax::ast::{Expr, ExprKind, Lambda, Operator, Parameter};
use crate::types::Type;
use crate::{Error, Result, bail};

/// The lambda that was passed to a function. It runs in the scope of that call.
#[derive(Clone, Copy)]
pub enum Block<'a> {
    Lambda(&'a Lambda),
    /// A Ruby function's own block, given to a function that it calls.
    Ruby(&'a dyn bridge::Lambda<Evaluator>),
}

impl Block<'_> {
    /// How many arguments it takes.
    pub fn arity(&self) -> RangeInclusive<usize> {
        let parameters = match self {
            Self::Lambda(lambda) => &lambda.parameters,
            Self::Ruby(block) => return block.arity(),
        };
        let required = parameters.iter().filter(|p| p.default.is_none() && !p.captures_rest).count();
        required..=if parameters.last().is_some_and(|p| p.captures_rest) { usize::MAX } else { parameters.len() }
    }

    /// Whether `break` is written in it, or it calls a function that is not Puppet's own and so might.
    pub fn may_break(&self) -> bool {
        match self {
            Self::Lambda(lambda) => lambda.children().any(may_break),
            Self::Ruby(_) => true,
        }
    }
}

fn may_break(expr: &Expr) -> bool {
    let is_doubtful = |name: &str| {
        matches!(name, "break" | "call")
            || !(super::call::grows_in_place(name) || crate::functions::core(name).is_some())
    };
    matches!(&expr.kind, ExprKind::Call(call) if is_doubtful(&call.name)) || expr.children().into_iter().any(may_break)
}

impl Evaluator {
    pub fn call_block(&mut self, block: &Block, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        match block {
            Block::Lambda(lambda) => self.run_lambda("the lambda", lambda, arguments.into_iter()),
            Block::Ruby(block) => block.call(self, arguments.into_iter().collect()),
        }
    }

    pub(super) fn run_lambda(
        &mut self,
        name: &str,
        lambda: &Lambda,
        arguments: impl Iterator<Item = Value>,
    ) -> Result<Value> {
        self.count_iteration()?;
        let result = self.with_locals(|this| {
            this.bind_positional(name, &lambda.parameters, arguments)?;
            this.eval_last_block(&lambda.body).or_else(|error| error.caught(|jump| matches!(jump, Jump::Next(_))))
        })?;
        if let Some(declared) = &lambda.return_type
            && let Some(fault) = self.type_fault(declared, &result)?
        {
            bail!("the result of {name} {fault}");
        }
        Ok(result)
    }

    fn bind_positional(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        mut arguments: impl Iterator<Item = Value>,
    ) -> Result<()> {
        for (position, parameter) in parameters.iter().enumerate() {
            let unbound = parameters.get(position..).unwrap_or_default();
            let value = if parameter.captures_rest {
                self.rest_value(name, parameter, arguments.by_ref().collect(), unbound)?
            } else {
                let value = match (arguments.next(), &parameter.default) {
                    (Some(value), _) => value,
                    (None, Some(default)) => self.eval_local_default(default, unbound.iter())?,
                    (None, None) => bail!("{name} needs a value for its parameter `${}`", parameter.name),
                };
                self.check_argument(name, parameter, &value)?;
                value
            };
            self.current_mut().locals.variables.push((parameter.name.clone(), value));
        }
        match arguments.count() {
            0 => Ok(()),
            extra => bail!("{name} takes at most {} arguments, but got {}", parameters.len(), parameters.len() + extra),
        }
    }

    /// The declared type is that of each item, unless it is an `Array` type.
    fn rest_value(
        &mut self,
        name: &str,
        parameter: &Parameter,
        rest: Vec<Value>,
        unbound: &[Parameter],
    ) -> Result<Value> {
        let value = match (&parameter.default, rest.as_slice()) {
            (Some(default), [] | [Value::Undef]) => match self.eval_local_default(default, unbound.iter())? {
                array @ Value::Array(_) => array,
                item => vec![item].into(),
            },
            _ => rest.into(),
        };
        let declared = parameter.type_expr.as_ref().map(|declared| self.eval(declared)).transpose()?;
        if declared.is_some_and(|declared| matches!(declared.as_rich(), Some(Type::Array(..)))) {
            self.check_argument(name, parameter, &value)?;
        } else {
            value
                .as_array()
                .unwrap_or_default()
                .iter()
                .try_for_each(|item| self.check_argument(name, parameter, item))?;
        }
        Ok(value)
    }

    pub(super) fn check_argument(&mut self, name: &str, parameter: &Parameter, value: &Value) -> Result<()> {
        if let Some(declared) = &parameter.type_expr
            && let Some(fault) = self.type_fault(declared, value)?
        {
            bail!("parameter `${}` of {name} {fault}", parameter.name);
        }
        Ok(())
    }

    /// A parameter that has no value yet hides an outer variable of its name, and must not be read.
    pub(super) fn eval_local_default<'a>(
        &mut self,
        default: &Expr,
        unbound: impl Iterator<Item = &'a Parameter>,
    ) -> Result<Value> {
        if !matches!(default.kind, ExprKind::Literal(_)) {
            for parameter in unbound {
                if let Some(span) = default.reads(&parameter.name) {
                    return Err(variables::unbound_parameter(&parameter.name).at(self.locate(span)));
                }
            }
        }
        self.keeping_match(|this| this.eval(default))
    }

    /// Evaluates a block after which the lambda's variables are dead.
    fn eval_last_block(&mut self, block: &[Expr]) -> Result<Value> {
        let Some((last, earlier)) = block.split_last() else { return Ok(Value::Undef) };
        self.run_block(earlier)?;
        match &last.kind {
            ExprKind::If(branch) => self.located(last, |this| this.eval_if(branch, Self::eval_last_block)),
            ExprKind::Case(case) => self.located(last, |this| this.eval_case(case, Self::eval_last_block)),
            // Moving `$memo` out of `$memo + [$item]` lets it grow in place, which keeps `reduce` linear.
            ExprKind::Binary(binary) if matches!(binary.operator, Operator::Add | Operator::ShiftLeft) => {
                let Some(slot) = self.own_local(&binary.left) else { return self.eval(last) };
                self.located(last, |this| {
                    let right = this.eval(&binary.right)?;
                    let left = this.take_local(slot);
                    this.calculate(binary, left, right)
                })
            }
            ExprKind::Call(call) => self.located(last, |this| this.eval_last_call(call, last.span)),
            _ => self.eval(last),
        }
    }

    /// Where the innermost lambda keeps the variable that `expr` names.
    pub(super) fn own_local(&self, expr: &Expr) -> Option<usize> {
        let ExprKind::Variable(name, _) = &expr.kind else { return None };
        let locals = &self.current().locals;
        locals.variables.iter().rposition(|(local, _)| local == name).filter(|&slot| Some(slot) >= locals.innermost)
    }

    pub(super) fn take_local(&mut self, slot: usize) -> Value {
        self.current_mut().locals.variables.get_mut(slot).map(|(_, value)| std::mem::take(value)).unwrap_or_default()
    }
}

impl Error {
    /// The value that a jump carries, if it is one that stops here.
    pub(crate) fn caught(mut self, stops_here: impl Fn(&Jump) -> bool) -> Result<Value> {
        match self.jump.take_if(|jump| stops_here(jump)) {
            Some(Jump::Next(value) | Jump::Return(value)) => Ok(value),
            Some(_) => Ok(Value::Undef),
            None => Err(self),
        }
    }
}
