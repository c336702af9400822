//! Finding and calling functions.

use std::sync::Arc;

use kukla_model::names::unrooted;
use kukla_model::{Str, Value};

use super::{Block, Category, Evaluator};
use crate::error::{Fault, Jump};
use crate::functions::{self, Builtin, StandIn};
use crate::hiera::LookupContext;
use crate::loader::{FunctionSource, Kind};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind};
use crate::{Error, Result, memo_table};

/// What a name that is not a core function stands for in one environment.
enum Callee {
    Native(&'static Builtin),
    StandIn(StandIn, FunctionSource),
    Module(FunctionSource),
}

memo_table!(Callees: Str => Arc<Callee>);

impl Evaluator {
    pub(super) fn eval_call(&mut self, call: &ast::Call, span: Span) -> Result<Value> {
        let arguments = self.eval_list(&call.arguments)?;
        self.call_from(call, span, arguments)
    }

    /// A call that ends a lambda. A local variable that is its first argument moves into it, so that
    /// `merge($memo, ...)` can grow the value in place.
    pub(super) fn eval_last_call(&mut self, call: &ast::Call, span: Span) -> Result<Value> {
        let arguments = self.eval_list(&call.arguments)?;
        let reads_no_variables = call.lambda.is_none() && grows_in_place(&call.name);
        if let Some(slot) =
            call.arguments.first().filter(|_| reads_no_variables).and_then(|first| self.own_local(first))
            && matches!(*self.callee(&call.name)?, Callee::StandIn(..))
        {
            self.take_local(slot);
        }
        self.call_from(call, span, arguments)
    }

    fn call_from(&mut self, call: &ast::Call, span: Span, arguments: Vec<Value>) -> Result<Value> {
        let is_method = call.arguments.first().is_some_and(|receiver| receiver.span.start < call.name_span.start);
        if is_method && let Some(context) = arguments.first().and_then(Value::as_rich::<LookupContext>) {
            return context.call_method(self, &call.name, &arguments[1..], call.lambda.as_ref().map(Block::Lambda));
        }
        if let ([receiver], true) = (arguments.as_slice(), is_method && call.name != "new")
            && let Some(member) = crate::values::member(receiver, &call.name)
        {
            return Ok(member);
        }
        let outer = std::mem::replace(&mut self.call_span, call.name_span.to(span));
        let result = self.call_with_block(&call.name, arguments, call.lambda.as_ref().map(Block::Lambda));
        self.call_span = outer;
        result
    }

    pub fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        self.deeper(|this| this.call_with_block(unrooted(name), arguments, None))
    }

    pub fn call_with_block(&mut self, name: &str, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        self.timed(Category::Function, name, |evaluator| {
            if let Some(builtin) = functions::core(name) {
                return builtin.invoke(evaluator, arguments, block);
            }
            match &*evaluator.callee(name)? {
                Callee::Native(builtin) => builtin.invoke(evaluator, arguments, block),
                Callee::StandIn(stand_in, ruby) => {
                    let mut arguments = arguments;
                    match stand_in.invoke(evaluator, &mut arguments, block)? {
                        Some(value) => Ok(value),
                        None => crate::bridge::call_function(
                            evaluator,
                            name,
                            ruby,
                            arguments,
                            block.as_ref().map(|block| block as _),
                        ),
                    }
                }
                Callee::Module(FunctionSource::Puppet(function)) => evaluator.call_puppet(function, arguments, block),
                Callee::Module(ruby) => crate::bridge::call_function(
                    evaluator,
                    name,
                    ruby,
                    arguments,
                    block.as_ref().map(|block| block as _),
                ),
            }
        })
    }

    pub fn function_exists(&self, name: &str) -> Result<bool> {
        Ok(functions::core(name).is_some() || self.environment.function(name)?.is_some())
    }

    pub fn unknown_function(&self, name: &str) -> Error {
        let error = self.environment.not_found(Kind::Function, name).of_kind(Fault::Call);
        if error.help.is_some() {
            error
        } else {
            error.suggest(name, functions::all_core().map(|builtin| builtin.name))
        }
    }

    fn callee(&self, name: &str) -> Result<Arc<Callee>> {
        let environment = &self.environment;
        environment.memo::<Callees>(name, || {
            let Some(source) = environment.function(name)? else {
                if name == functions::EXTLOOKUP.name && environment.is_classic() {
                    return Ok(Arc::new(Callee::Native(functions::EXTLOOKUP)));
                }
                return Err(self.unknown_function(name));
            };
            Ok(Arc::new(match StandIn::find(environment, name, &source) {
                Some(stand_in) => Callee::StandIn(stand_in, source),
                None => Callee::Module(source),
            }))
        })
    }

    fn call_puppet(&mut self, function: &ast::Function, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        if block.is_some() {
            return Err(Error::new(format!("function `{}` does not take a lambda", function.name)));
        }
        let result = self.within_bare_scope(super::scope::TOP, |this| {
            this.within_source(&function.location.source, |this| {
                this.run_lambda(&function.name, &function.lambda, arguments.into_iter())
            })
        });
        let result = result.or_else(|error| error.caught(|jump| matches!(jump, Jump::Return(_))));
        result.map_err(|error| {
            error.through(|| format!("in function `{}`, called at {}", function.name, self.call_site()))
        })
    }
}

/// stdlib's functions that add to their first argument.
pub fn grows_in_place(name: &str) -> bool {
    matches!(name, "merge" | "stdlib::merge" | "concat")
}

impl ast::Expr {
    /// Where this expression reads a variable, outside lambdas that have a parameter of that name.
    pub(super) fn reads(&self, name: &str) -> Option<Span> {
        match &self.kind {
            ExprKind::Variable(variable, _) => (variable == name).then_some(self.span),
            ExprKind::Call(call) => call.arguments.iter().find_map(|argument| argument.reads(name)),
            _ => self.children().into_iter().find_map(|child| child.reads(name)),
        }
    }
}
