//! Calling a module's Ruby function.

use std::sync::Arc;

use kukla_model::{Str, Value};
use kukla_ruby::interpreter;
use kukla_ruby::question::Place;
use kukla_ruby::worker::{Plugin, Request, WorkerError};

use super::signature::{Description, Signatures};
use super::{Code, Compile, CompileHost, Guard, Lambda, decode, explain, legacy};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::types::Type;
use crate::{Error, Result, bail, memo_table};

/// What is known about a function of the modern API. It is learnt once for each environment.
pub(super) struct Function {
    pub signatures: Signatures,
    /// Whether it overrides `call`, and so may change its arguments before they are matched.
    dispatches_itself: bool,
    /// Or else why only Ruby can run it.
    interpreted: Result<interpreter::Function, String>,
}

memo_table!(Functions: Str => Arc<Function>);

impl Function {
    fn interpret(
        &self,
        compile: &mut impl Compile,
        choice: Option<usize>,
        arguments: &[Value],
    ) -> Result<Value, String> {
        if compile.ruby().guard.wants_worker {
            return Err(Guard::REASON.into());
        }
        let method = choice.and_then(|choice| self.signatures.method(choice)).ok_or("an unusual dispatch")?;
        let function = self.interpreted.as_ref()?;
        let outcome = compile.at(Place::Top, |top| Ok(function.call(method, arguments, &mut CompileHost::new(top))));
        outcome.map_err(|error| error.to_string())?
    }
}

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

pub(super) struct Call<'a, C> {
    pub function: Plugin<'a>,
    pub host: CompileHost<'a, C>,
}

impl<C: Compile> Call<'_, C> {
    fn modern(&mut self, arguments: &[Value]) -> Result<Value> {
        let function = self.describe()?;
        let arity = self.host.lambda.map(Lambda::arity);
        let choose = || function.signatures.choose(arguments, arity.as_ref());
        let choice = (!function.dispatches_itself).then(choose).transpose()?;
        let result = match function.interpret(self.host.compile, choice.filter(|_| arity.is_none()), arguments) {
            Ok(result) => result,
            Err(reason) => {
                self.host.compile.went_to_ruby(Code::Function(self.function.name), &format!("it has {reason}"));
                let scope = self.host.compile.scope_number();
                let request =
                    Request::CallFunction { function: self.function, choice, arguments, scope, lambda_arity: arity };
                self.in_worker(request, arguments)?
            }
        };
        if let Some(choice) = choice {
            function.signatures.check_result(choice, &result)?;
        }
        Ok(result)
    }

    pub fn in_worker(&mut self, request: Request, arguments: &[Value]) -> Result<Value> {
        let reply = self.request(request)?;
        if let Some([_, Value::Array(changed)]) = reply.as_array() {
            write_back(self.host.compile, arguments, changed);
        }
        result_of(&reply)
    }

    fn describe(&mut self) -> Result<Arc<Function>> {
        let function @ Plugin { name, path } = self.function;
        let environment = Arc::clone(self.host.compile.environment());
        environment.memo::<Functions>(name, || {
            let Some(source) = environment.read(path)? else { bail!("{} has gone", path.display()) };
            let description = self.request(Request::DescribeFunction { function, source: &source.text })?;
            let description: Description = decode(&description).map_err(|error| self.explain(error))?;
            Ok(Arc::new(Function {
                dispatches_itself: description.dispatches_itself,
                signatures: Signatures::resolve(self.host.compile, name, description)?,
                interpreted: interpreter::Function::parse(&source.text),
            }))
        })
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
    reply.as_array().and_then(<[Value]>::first).cloned().ok_or_else(crate::hiera::not_found)
}
