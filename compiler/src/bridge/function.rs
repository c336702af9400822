//! Calling a module's Ruby function.

use std::sync::Arc;

use kukla_model::{Str, Value};
use kukla_ruby::interpreter::{self, Description, Invocation, Returned};
use kukla_ruby::worker::{Plugin, Request, WorkerError};

use super::in_process::InProcess;
use super::misses::{Known, Misses};
use super::signature::Signatures;
use super::{Compile, CompileHost, Lambda, decode, explain, legacy};
use crate::hiera::{LookupContext, not_found};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::types::Type;
use crate::values::Arity;
use crate::{Error, Result, bail, memo_table};

/// What is known about a function of the modern API. It is learnt once for each environment.
pub(super) struct Function {
    pub signatures: Signatures,
    /// Whether it overrides `call`, and so may change its arguments before they are matched.
    dispatches_itself: bool,
    in_process: InProcess<interpreter::Function>,
    misses: Misses,
}

memo_table!(Functions: Str => Arc<Function>);

pub fn call_function<C: Compile>(
    compile: &mut C,
    name: &str,
    source: &FunctionSource,
    arguments: Vec<Value>,
    lambda: Option<&dyn Lambda<C>>,
) -> Result<Value> {
    let FunctionSource::Ruby { path, api, .. } = source else { bail!("function `{name}` is not written in Ruby") };
    let function = Plugin { name, path };
    match api {
        RubyApi::Modern => Call { function, host: CompileHost { compile, lambda } }.modern(&arguments),
        RubyApi::Legacy if lambda.is_some() => bail!("function `{name}` does not take a lambda"),
        RubyApi::Legacy => legacy::call(compile, function, arguments),
    }
}

/// What a function declares that it returns for these arguments.
pub fn result_type(
    compile: &mut impl Compile,
    name: &str,
    source: &FunctionSource,
    arguments: &[Value],
) -> Result<Option<Type>> {
    let FunctionSource::Ruby { path, api: RubyApi::Modern, .. } = source else { return Ok(None) };
    let function = Call { function: Plugin { name, path }, host: CompileHost::new(compile) }.describe()?;
    Ok(function.signatures.result_type(function.signatures.choose(arguments, None)?).cloned())
}

/// The position of the dispatch that fits a call, for a guest that runs the function by itself.
pub fn choose_signature(
    compile: &mut impl Compile,
    function: Plugin,
    arguments: &[Value],
    block: Option<&Arity>,
) -> Result<usize> {
    Call { function, host: CompileHost::new(compile) }.describe()?.signatures.choose(arguments, block)
}

pub(super) struct Call<'a, C> {
    pub function: Plugin<'a>,
    pub host: CompileHost<'a, C>,
}

impl<C: Compile> Call<'_, C> {
    fn modern(&mut self, arguments: &[Value]) -> Result<Value> {
        let function = self.describe()?;
        let lambda_arity = self.host.lambda.map(Lambda::arity);
        let choose = || function.signatures.choose(arguments, lambda_arity.as_ref());
        let choice = (!function.dispatches_itself).then(choose).transpose()?;
        let invocation = Invocation { choice, arguments, lambda_arity };
        let result = match self.interpret(&function, &invocation)? {
            Some(Returned { value, changed, .. }) => {
                write_back(self.host.compile, arguments, &changed.unwrap_or_default());
                value.ok_or_else(not_found)?
            }
            None => {
                let (scope, lambda_arity) = (self.host.compile.scope_number(), invocation.lambda_arity);
                let request = Request::CallFunction { function: self.function, choice, arguments, scope, lambda_arity };
                self.in_worker(request, arguments)?
            }
        };
        if let Some(choice) = choice {
            function.signatures.check_result(choice, &result)?;
        }
        Ok(result)
    }

    /// `None` if a worker must make this call.
    fn interpret(&mut self, function: &Function, invocation: &Invocation) -> Result<Option<Returned>> {
        let Function { in_process, misses, .. } = function;
        let (arguments, state) = (invocation.arguments, self.host.compile.ruby());
        let lookup = match arguments {
            [Value::String(key), options, context] if !state.guard.wants_worker => {
                context.as_rich::<LookupContext>().map(|context| (key, options, context.id()))
            }
            _ => None,
        };
        if let Some((_, options, context)) = lookup {
            if !state.memory.misses.contains_key(&context) {
                let known = misses.known(options).filter(|_| in_process.may_recall(&mut state.memory));
                state.memory.misses.insert(context, known);
            }
            let known = &state.memory.misses[&context];
            if known.as_ref().is_some_and(|known| known.lacks(&arguments[0]))
                && !in_process.may_have_cached(&state.memory, context, &arguments[0])
            {
                return Err(not_found());
            }
        }
        let returned =
            in_process.call(&mut self.host, self.function.name, arguments, |it, host| it.call(invocation, host))?;
        if let (Some((key, options, context)), Some(Returned { value: None, is_pure: true, .. })) = (lookup, &returned)
            && !matches!(self.host.compile.ruby().memory.misses.get(&context), Some(Some(Known::HasOnly(_))))
        {
            let search = || {
                in_process
                    .loaded
                    .as_ref()
                    .ok()?
                    .searched_hashes(invocation, &mut in_process.host(&mut self.host, arguments))
            };
            let known = misses.learn(key, options, search);
            self.host.compile.ruby().memory.misses.insert(context, known);
        }
        Ok(returned)
    }

    pub fn in_worker(&mut self, request: Request, arguments: &[Value]) -> Result<Value> {
        let reply = self.request(request)?;
        if let Some([_, Value::Array(changed)]) = reply.as_array() {
            write_back(self.host.compile, arguments, changed);
        }
        result_of(&reply)
    }

    fn describe(&mut self) -> Result<Arc<Function>> {
        let function @ Plugin { name, .. } = self.function;
        if let Some(known) = self.host.compile.environment().memoized::<Functions>(name) {
            return Ok(known);
        }
        let in_process = InProcess::load(&mut self.host, function, interpreter::Function::load)?;
        let from_worker: Description;
        let description = match &in_process.loaded {
            Ok(loaded) => loaded.description(),
            Err(_) => {
                let reply =
                    self.request(Request::DescribeFunction { function, source: &in_process.attempts.source.text })?;
                from_worker = decode(&reply).map_err(|error| self.explain(error))?;
                &from_worker
            }
        };
        let environment = Arc::clone(self.host.compile.environment());
        let signatures = environment.sharing(|| Signatures::resolve(self.host.compile, name, description))?;
        let dispatches_itself = description.dispatches_itself;
        let function = Function { signatures, dispatches_itself, in_process, misses: Misses::default() };
        environment.memo::<Functions>(name, || Ok(Arc::new(function)))
    }

    pub fn request(&mut self, request: Request) -> Result<Value> {
        self.host.request(request).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: WorkerError) -> Error {
        explain(error, &format!("function `{}`", self.function.name))
    }
}

/// Makes what a function changed in its arguments show in the variables that hold them.
pub(super) fn write_back(compile: &mut impl Compile, arguments: &[Value], changed: &[Value]) {
    for (old, new) in arguments.iter().zip(changed).filter(|(old, new)| old != new) {
        compile.replace_shared(old, new);
    }
}

/// A function that is running, and so is already known.
pub(super) fn known(environment: &Environment, name: &str) -> Result<Arc<Function>> {
    let known = environment.memoized::<Functions>(name);
    known.ok_or_else(|| Error::new(format!("function `{name}` was dispatched without being called")))
}

/// A result comes in an array. None comes from a Hiera backend that has found nothing.
fn result_of(reply: &Value) -> Result<Value> {
    reply.as_array().and_then(<[Value]>::first).cloned().ok_or_else(not_found)
}
