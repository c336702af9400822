//! Functions that steer evaluation: jumps, calls by name, and lambdas that run once.

use std::sync::Arc;

use kukla_model::Value;
use kukla_model::names::unrooted;

use super::{Builtin, Signatures};
use crate::error::Jump;
use crate::eval::Evaluator;
use crate::{Error, Result, bail};

pub(super) static BREAK: Builtin = Builtin {
    name: "break",
    signatures: Signatures::new(&[""]),
    summary: "Ends the innermost iteration.",
    example: ("[1, 2, 3].map |$n| { if $n == 3 { break() } $n }", "[1, 2]"),
    run: |_| Err(Error::jump(Jump::Break, "`break` is used where there is no iteration to end")),
};

pub(super) static NEXT: Builtin = Builtin {
    name: "next",
    signatures: Signatures::new(&["Any $value?"]),
    summary: "Ends this run of the innermost lambda, with a value.",
    example: ("[1, 2].map |$n| { if $n == 1 { next(0) } $n }", "[0, 2]"),
    run: |call| Err(Error::jump(Jump::Next(call.take(0)), "`next` is used outside a lambda, function or class")),
};

pub(super) static RETURN: Builtin = Builtin {
    name: "return",
    signatures: Signatures::new(&["Any $value?"]),
    summary: "Ends the running function with a value, or the running class or defined resource.",
    example: ("function early() { return(1) fail('not reached') }\nearly()", "1"),
    run: |call| Err(Error::jump(Jump::Return(call.take(0)), "`return` is used outside a function or class")),
};

pub(super) static WITH: Builtin = Builtin {
    name: "with",
    signatures: Signatures::new(&["Any *$arguments |*$parameters|"]),
    summary: "Runs the lambda once with the arguments, which gives its variables a scope of their own.",
    example: ("with(1, 2) |$a, $b| { $a + $b }", "3"),
    run: |call| {
        let arguments = std::mem::take(&mut call.arguments);
        call.yield_to(arguments)
    },
};

pub(super) static THEN: Builtin = Builtin {
    name: "then",
    signatures: Signatures::new(&["Any $value |$value|"]),
    summary: "Runs the lambda with the value, unless that is `undef`.",
    example: ("[1.then |$n| { $n + 1 }, undef.then |$n| { $n + 1 }]", "[2, undef]"),
    run: |call| match call.take(0) {
        Value::Undef => Ok(Value::Undef),
        value => call.yield_to([value]),
    },
};

pub(super) static LEST: Builtin = Builtin {
    name: "lest",
    signatures: Signatures::new(&["Any $value ||"]),
    summary: "The value, or the lambda's result if the value is `undef`.",
    example: ("undef.lest || { 'fallback' }", "'fallback'"),
    run: |call| match call.take(0) {
        Value::Undef => call.yield_to([]),
        value => Ok(value),
    },
};

pub(super) static CALL: Builtin = Builtin {
    name: "call",
    signatures: Signatures::new(&["String $name, Any *$arguments |*$parameters|?", "Deferred $deferred"]),
    summary: "Calls a function by its name, or makes a `Deferred` call now.",
    example: ("call('upcase', 'a')", "'A'"),
    run: |call| match call.take(0) {
        Value::String(name) => call.evaluator.call_with_block(unrooted(&name), call.arguments.split_off(1), call.block),
        deferred => call.evaluator.resolve_deferred(&deferred),
    },
};

pub(super) static GETVAR: Builtin = Builtin {
    name: "getvar",
    signatures: Signatures::new(&["String $path, Any $default? |$error|?"]),
    summary: "Reads a variable by its name, and then digs into it as `get` does.",
    example: ("$ports = { http => [80] }\n[getvar('ports.http.0'), getvar('nothing', 1)]", "[80, 1]"),
    run: |call| {
        let (path, default) = (call.take(0), call.take(1));
        let path = path.as_str().unwrap_or_default();
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        let is_segment = |segment: &str| {
            segment.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
                && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.strip_prefix("::").unwrap_or(name).split("::").all(is_segment) {
            bail!("'{path}' does not start with the name of a variable");
        }
        match call.evaluator.variable(name) {
            Some(value) => call.evaluator.call_with_block("get", vec![value, rest.into(), default], call.block),
            None => Ok(default),
        }
    },
};

impl Evaluator {
    /// Makes every `Deferred` call in a value. A name that starts with `$` digs into that variable.
    pub fn resolve_deferred(&mut self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::Deferred(call) => {
                let arguments = call.arguments.iter().map(|argument| self.resolve_deferred(argument));
                let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
                match call.name.strip_prefix('$') {
                    Some(variable) => {
                        arguments.insert(0, self.require_variable(variable)?);
                        self.call_function("dig", arguments)?
                    }
                    None => self.call_function(&call.name, arguments)?,
                }
            }
            Value::Array(items) => {
                items.iter().map(|item| self.resolve_deferred(item)).collect::<Result<Vec<_>>>()?.into()
            }
            Value::Hash(entries) => {
                let entries =
                    entries.iter().map(|(key, item)| Ok((self.resolve_deferred(key)?, self.resolve_deferred(item)?)));
                Value::Hash(Arc::new(entries.collect::<Result<_>>()?))
            }
            Value::Sensitive(secret) => Value::sensitive(self.resolve_deferred(secret)?),
            other => other.clone(),
        })
    }
}
