//! Calling a module's Ruby function.

use std::sync::Arc;

use kukla_model::{Str, Value};
use kukla_ruby::erb;
use kukla_ruby::worker::WorkerError;

use super::signature::{Description, Signatures};
use super::{CompileHost, decode, explain, session};
use crate::eval::{Block, Category, Evaluator};
use crate::loader::{FunctionSource, RubyApi};
use crate::{Error, Result, bail, memo_table};

/// What is known about a function of the modern API. It is learnt once for each environment.
pub(super) struct Function {
    pub signatures: Signatures,
    /// Whether it overrides `call`, and so may change its arguments before they are matched.
    dispatches_itself: bool,
    /// Or else why only Ruby can run it.
    interpreted: Result<erb::Function, String>,
}

memo_table!(Functions: Str => Arc<Function>);

impl Function {
    fn interpret(
        &self,
        evaluator: &mut Evaluator,
        choice: Option<usize>,
        arguments: &[Value],
    ) -> Result<Value, String> {
        let method = choice.and_then(|choice| self.signatures.method(choice)).ok_or("an unusual dispatch");
        evaluator.in_top_scope(|top| self.interpreted.as_ref()?.call(method?, arguments, &mut CompileHost::new(top)))
    }
}

pub fn call_function(
    evaluator: &mut Evaluator,
    name: &str,
    source: &FunctionSource,
    arguments: Vec<Value>,
    lambda: Option<Block>,
) -> Result<Value> {
    let FunctionSource::Ruby { path, api, .. } = source else { bail!("function `{name}` is not written in Ruby") };
    let call = Call { name, path: &path.to_string_lossy(), lambda };
    match api {
        RubyApi::Modern => call.modern(evaluator, arguments),
        RubyApi::Legacy if lambda.is_some() => bail!("function `{name}` does not take a lambda"),
        RubyApi::Legacy => {
            evaluator.went_to_ruby(Category::Function, name, "it uses the legacy API");
            let details = [evaluator.scope_number().into(), arguments.into()];
            result_of(&call.request(evaluator, "call_legacy_function", details)?)
        }
    }
}

struct Call<'a> {
    name: &'a str,
    path: &'a str,
    lambda: Option<Block<'a>>,
}

impl Call<'_> {
    fn modern(&self, evaluator: &mut Evaluator, arguments: Vec<Value>) -> Result<Value> {
        let function = self.function(evaluator)?;
        let choose = || function.signatures.choose(&arguments, self.lambda);
        let choice = (!function.dispatches_itself).then(choose).transpose()?;
        let result =
            function.interpret(evaluator, choice.filter(|_| self.lambda.is_none()), &arguments).or_else(|reason| {
                evaluator.went_to_ruby(Category::Function, self.name, &format!("it has {reason}"));
                self.in_worker(evaluator, choice, arguments)
            })?;
        choice.map_or(Ok(()), |choice| function.signatures.check_result(choice, &result))?;
        Ok(result)
    }

    fn in_worker(&self, evaluator: &mut Evaluator, choice: Option<usize>, arguments: Vec<Value>) -> Result<Value> {
        let caller = Value::array([evaluator.scope_number().into(), Value::from(self.lambda.map(arity))]);
        let details = [choice.into(), arguments.clone().into(), caller];
        let reply = self.request(evaluator, "call_function", details)?;
        if let Some([_, Value::Array(changed)]) = reply.as_array() {
            let changes = arguments.iter().zip(changed.iter()).filter(|(old, new)| old != new);
            changes.for_each(|(old, new)| evaluator.replace_shared(old, new));
        }
        result_of(&reply)
    }

    fn function(&self, evaluator: &mut Evaluator) -> Result<Arc<Function>> {
        let environment = Arc::clone(evaluator.environment());
        environment.memo::<Functions>(self.name, || {
            let Some(source) = environment.read(self.path)? else { bail!("{} has gone", self.path) };
            let description = self.request(evaluator, "describe_function", [source.text.as_str().into()])?;
            let description: Description = decode(&description).map_err(|error| self.explain(error))?;
            Ok(Arc::new(Function {
                dispatches_itself: description.dispatches_itself,
                signatures: Signatures::resolve(evaluator, self.name, description)?,
                interpreted: erb::Function::parse(&source.text),
            }))
        })
    }

    fn request<const N: usize>(&self, evaluator: &mut Evaluator, request: &str, details: [Value; N]) -> Result<Value> {
        let arguments = [self.name.into(), self.path.into()].into_iter().chain(details);
        let result = session(evaluator).and_then(|session| {
            session.request(request, arguments, &mut CompileHost { evaluator, lambda: self.lambda })
        });
        result.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: WorkerError) -> Error {
        explain(error, &format!("function `{}`", self.name))
    }
}

/// A function that is running, and so is already known.
pub(super) fn known(evaluator: &Evaluator, name: &str) -> Result<Arc<Function>> {
    let known = evaluator.environment().memoized::<Functions>(name);
    known.ok_or_else(|| Error::new(format!("function `{name}` was dispatched without being called")))
}

/// A result comes in an array. None comes from a Hiera backend that has found nothing.
fn result_of(reply: &Value) -> Result<Value> {
    reply.as_array().and_then(<[Value]>::first).cloned().ok_or_else(crate::hiera::not_found)
}

/// The least and the most arguments that a lambda takes, where there is a most.
fn arity(lambda: Block) -> Value {
    let (least, most) = lambda.arity().into_inner();
    Value::array([Some(least), (most < usize::MAX).then_some(most)])
}
