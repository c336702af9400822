//! Running a lambda or the body of a Puppet function.

use std::ops::{ControlFlow, RangeInclusive};

use kukla_model::{Str, Value};

use super::{Evaluator, variables};
use crate::bridge;
use crate::catalog::{ScopeId, TOP};
use crate::error::Jump;
use crate::issue::{Checked, Issue};
use crate::resolve::{Expr, Function, Lambda, Parameter};
use crate::types::Type;
use crate::{Result, bail};

/// What errors call a lambda, in place of a function's name.
const LAMBDA: &str = "the lambda";

/// The lambda that was passed to a function.
#[derive(Clone, Copy)]
pub enum Block<'a> {
    /// With the scope of the call, in which it runs.
    Lambda(&'a Lambda, ScopeId),
    /// A Ruby function's own block, given to a function that it calls.
    Ruby(&'a dyn bridge::Lambda<Evaluator>),
}

impl Block<'_> {
    /// How many arguments it takes.
    pub fn arity(&self) -> RangeInclusive<usize> {
        match self {
            Self::Lambda(lambda, _) => lambda.arity.clone(),
            Self::Ruby(block) => block.arity(),
        }
    }
}

impl Evaluator {
    pub fn call_block(&mut self, block: &Block, arguments: impl IntoIterator<Item = Value>) -> Result<Value> {
        match *block {
            Block::Lambda(lambda, scope) => {
                self.within_scope(scope, |this| this.run_lambda(LAMBDA, lambda, arguments.into_iter(), |_| {}))
            }
            Block::Ruby(block) => block.call(self, arguments.into_iter().collect()),
        }
    }

    /// One round of `reduce`: the next memo, or at a `break` this one. A lambda is the memo's only owner meanwhile, so
    /// that it can grow the value in place.
    pub fn fold_step(&mut self, block: &Block, memo: Value, item: Value) -> Result<ControlFlow<Value, Value>> {
        let mut kept = Value::Undef;
        let outcome = match *block {
            Block::Lambda(lambda, scope) if lambda.parameters.first().is_some_and(|first| !first.captures_rest) => {
                let take_back = |this: &Self| kept = this.current().locals.parameter(0).cloned().unwrap_or_default();
                self.within_scope(scope, |this| this.run_lambda(LAMBDA, lambda, [memo, item].into_iter(), take_back))
            }
            _ => {
                kept = memo.clone();
                self.call_block(block, [memo, item])
            }
        };
        match outcome {
            Err(error) if matches!(error.jump, Some(Jump::Break)) => Ok(ControlFlow::Break(kept)),
            outcome => outcome.map(ControlFlow::Continue),
        }
    }

    /// Calls a function that is written in Puppet code.
    pub fn call_puppet(&mut self, function: &Function, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        if block.is_some() {
            bail!("function `{}` does not take a lambda", function.name);
        }
        let given = arguments.len();
        let result = self.within_bare_scope(TOP, |this| {
            this.within_source(&function.location.source, |this| {
                this.run_lambda(&function.name, &function.lambda, arguments.into_iter(), |_| {})
            })
        });
        let result = result.or_else(|error| error.caught(|jump| matches!(jump, Jump::Return(_))));
        result.map_err(|mut error| {
            let expected = function.lambda.arity.clone();
            if !expected.contains(&given) {
                error = error.because(Issue::Count { function: Str::clone(&function.name), expected, given });
            }
            error.through(|| format!("in function `{}`, called at {}", function.name, self.call_site()))
        })
    }

    pub fn declared_result(&mut self, function: &Function) -> Result<Option<Type>> {
        let Some(declared) = &function.lambda.return_type else { return Ok(None) };
        let declared = self.within_source(&function.location.source, |this| this.eval(declared))?;
        Ok(Type::of(&declared).cloned())
    }

    /// `on_error` runs while the lambda's variables are still there.
    fn run_lambda(
        &mut self,
        name: &str,
        lambda: &Lambda,
        arguments: impl Iterator<Item = Value>,
        on_error: impl FnOnce(&Self),
    ) -> Result<Value> {
        self.count_iteration()?;
        let result = self.with_locals(lambda.offset, |this| {
            this.bind_positional(name, &lambda.parameters, arguments)?;
            this.eval_block(&lambda.body).or_else(|error| {
                on_error(this);
                error.caught(|jump| matches!(jump, Jump::Next(_)))
            })
        })?;
        if let Some(declared) = &lambda.return_type
            && let Some(fault) = self.type_fault(declared, &result)?
        {
            let checked = Checked::Result { function: function_name(name) };
            return Err(self.wrong_type(format!("the result of {name} {fault}"), checked, declared, &result));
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
            let value = if parameter.captures_rest {
                self.rest_value(name, parameter, arguments.by_ref().collect(), parameters)?
            } else {
                let value = match (arguments.next(), &parameter.default) {
                    (Some(value), _) => value,
                    (None, Some(default)) => self.eval_local_default(parameter, default, parameters)?,
                    (None, None) => bail!("{name} needs a value for its parameter `${}`", parameter.name),
                };
                self.check_argument(name, parameter, &value)?;
                value
            };
            self.current_mut().locals.bind_parameter(position, &parameter.name, value);
        }
        match arguments.count() {
            0 => Ok(()),
            extra => bail!("{name} takes at most {} arguments, but got {}", parameters.len(), parameters.len() + extra),
        }
    }

    /// The declared type is that of each item, unless it is an `Array` type.
    fn rest_value(&mut self, name: &str, parameter: &Parameter, rest: Vec<Value>, all: &[Parameter]) -> Result<Value> {
        let value = match (&parameter.default, rest.as_slice()) {
            (Some(default), [] | [Value::Undef]) => match self.eval_local_default(parameter, default, all)? {
                array @ Value::Array(_) => array,
                item => vec![item].into(),
            },
            _ => rest.into(),
        };
        let declared = parameter.type_expr.as_ref().map(|declared| self.eval(declared)).transpose()?;
        if declared.is_some_and(|declared| matches!(declared.as_rich(), Some(Type::Array(..)))) {
            self.check_argument(name, parameter, &value)?;
        } else {
            for item in value.as_array().unwrap_or_default() {
                self.check_argument(name, parameter, item)?;
            }
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn check_argument(&mut self, name: &str, parameter: &Parameter, value: &Value) -> Result<()> {
        if let Some(declared) = &parameter.type_expr
            && let Some(fault) = self.type_fault(declared, value)?
        {
            let checked = Checked::Argument { function: function_name(name), parameter: parameter.name.clone() };
            let message = format!("parameter `${}` of {name} {fault}", parameter.name);
            return Err(self.wrong_type(message, checked, declared, value));
        }
        Ok(())
    }

    /// A parameter that has no value yet hides an outer variable of its name, and must not be read.
    pub(super) fn eval_local_default(
        &mut self,
        parameter: &Parameter,
        default: &Expr,
        all: &[Parameter],
    ) -> Result<Value> {
        for &(position, span) in &parameter.needs {
            if let (None, Some(unbound)) = (self.current().locals.parameter(position), all.get(position)) {
                return Err(variables::unbound_parameter(&unbound.name).at(self.locate(span)));
            }
        }
        self.keeping_match(|this| this.eval(default))
    }
}

fn function_name(name: &str) -> Option<Str> {
    (name != LAMBDA).then(|| name.into())
}
