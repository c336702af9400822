//! Functions that steer evaluation: jumps, calls by name, and lambdas that run once.

use std::sync::Arc;

use kukla_model::names::unrooted;
use kukla_model::value::Deferred;

use super::prelude::*;
use crate::error::Jump;

builtins!(
    /// Ends the innermost iteration.
    #[example("[1, 2, 3].map |$n| { if $n == 3 { break() } $n }", "[1, 2]")]
    #[name = "break"]
    fn break_out(_evaluator: &mut Evaluator) -> Result<()> {
        Err(Error::jump(Jump::Break, "`break` is used where there is no iteration to end"))
    }

    /// Ends this run of the innermost lambda, with a value.
    #[example("[1, 2].map |$n| { if $n == 1 { next(0) } $n }", "[0, 2]")]
    fn next(value: Option<&Value>) -> Result<()> {
        Err(Error::jump(Jump::Next(value.cloned().into()), "`next` is used outside a lambda, function or class"))
    }

    /// Ends the running function with a value, or the running class or defined resource.
    #[example("function early() { return(1) fail('not reached') }\nearly()", "1")]
    #[name = "return"]
    fn return_early(value: Option<&Value>) -> Result<()> {
        Err(Error::jump(Jump::Return(value.cloned().into()), "`return` is used outside a function or class"))
    }

    /// Runs the lambda once with the arguments, which gives its variables a scope of their own.
    #[example("with(1, 2) |$a, $b| { $a + $b }", "3")]
    fn with(evaluator: &mut Evaluator, arguments: Rest<&Value>, lambda: AnyLambda) -> Result<Value> {
        evaluator.call_block(&lambda, arguments.iter().cloned())
    }

    /// Runs the lambda with the value, unless that is `undef`.
    #[example("[1.then |$n| { $n + 1 }, undef.then |$n| { $n + 1 }]", "[2, undef]")]
    fn then(evaluator: &mut Evaluator, value: &Value, lambda: Lambda<1>) -> Result<Value> {
        if value.is_undef() { Ok(Value::Undef) } else { evaluator.call_block(&lambda, [value.clone()]) }
    }

    /// The value, or the lambda's result if the value is `undef`.
    #[example("undef.lest || { 'fallback' }", "'fallback'")]
    fn lest(evaluator: &mut Evaluator, value: &Value, lambda: Lambda<0>) -> Result<Value> {
        if value.is_undef() { evaluator.call_block(&lambda, []) } else { Ok(value.clone()) }
    }

    /// Calls a function by its name, or makes a `Deferred` call now.
    #[example("call('upcase', 'a')", "'A'")]
    fn call(
        evaluator: &mut Evaluator,
        name: &str,
        arguments: Rest<&Value>,
        lambda: Option<AnyLambda>,
    ) -> Result<Value> {
        evaluator.call_with_block(unrooted(name), arguments.to_vec(), lambda.as_deref().copied())
    }

    #[overload]
    fn call_deferred(evaluator: &mut Evaluator, deferred: &Deferred) -> Result<Value> {
        let arguments = deferred.arguments.iter().map(|argument| resolve_deferred(evaluator, argument));
        let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
        match deferred.name.strip_prefix('$') {
            Some(variable) => {
                arguments.insert(0, evaluator.require_variable(variable)?);
                evaluator.call_function("dig", arguments)
            }
            None => evaluator.call_function(&deferred.name, arguments),
        }
    }

    /// Reads a variable by its name, and then digs into it as `get` does.
    #[example("$ports = { http => [80] }\n[getvar('ports.http.0'), getvar('nothing', 1)]", "[80, 1]")]
    fn getvar(
        evaluator: &mut Evaluator,
        path: &str,
        default: Option<&Value>,
        on_error: Option<Lambda<1>>,
    ) -> Result<Value> {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        let is_segment = |segment: &str| {
            segment.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
                && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.strip_prefix("::").unwrap_or(name).split("::").all(is_segment) {
            bail!("'{path}' does not start with the name of a variable");
        }
        match evaluator.variable_for_path(name, rest).cloned() {
            Some(value) => super::value::get(evaluator, &value, rest, default, on_error),
            None => Ok(default.cloned().into()),
        }
    }
);

/// Makes every `Deferred` call in a value. A name that starts with `$` digs into that variable.
pub fn resolve_deferred(evaluator: &mut Evaluator, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Deferred(call) => call_deferred(evaluator, call)?,
        Value::Array(items) => {
            items.iter().map(|item| resolve_deferred(evaluator, item)).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Hash(entries) => {
            let entries = entries
                .iter()
                .map(|(key, item)| Ok((resolve_deferred(evaluator, key)?, resolve_deferred(evaluator, item)?)));
            Value::Hash(Arc::new(entries.collect::<Result<_>>()?))
        }
        Value::Sensitive(secret) => Value::sensitive(resolve_deferred(evaluator, secret)?),
        other => other.clone(),
    })
}
