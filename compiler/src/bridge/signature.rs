//! The signatures of a Ruby function. They are matched here, so that Ruby needs no type system.

use std::ops::RangeInclusive;

use itertools::Itertools;
use kukla_model::{Str, Value};
use serde::Deserialize;

use super::Compile;
use crate::error::Fault;
use crate::types::{Size, Type};
use crate::{Error, Result, bail};

/// A function as `shim/functions.rb` describes it.
#[derive(Deserialize)]
pub struct Description {
    signatures: Vec<Signature<Str>>,
    /// Each is `Name = Type`.
    local_types: Vec<Str>,
    pub dispatches_itself: bool,
}

/// One `dispatch` block, with its types as text or resolved.
#[derive(Deserialize)]
struct Signature<T> {
    parameters: Vec<(Str, T)>,
    required: usize,
    /// Whether the last parameter takes any number of arguments.
    repeats: bool,
    block: Option<T>,
    needs_block: bool,
    returns: Option<T>,
    /// Absent unless a call only passes the arguments to this method.
    method: Option<Str>,
}

pub struct Signatures {
    function: Str,
    all: Vec<Signature<Type>>,
}

impl Signatures {
    pub fn resolve(compile: &mut impl Compile, function: &str, description: Description) -> Result<Self> {
        let local_types = description.local_types.iter().map(|text| text.split_once('=').unwrap_or((text, "")));
        let all = compile.with_local_types(local_types, |compile| {
            description.signatures.into_iter().map(|signature| signature.resolve(compile)).try_collect()
        });
        let all = all.map_err(|error| error.note(format!("in the signatures of function `{function}`")))?;
        Ok(Self { function: function.into(), all })
    }

    /// The position of the first signature that fits.
    pub fn choose(&self, arguments: &[Value], lambda: Option<&RangeInclusive<usize>>) -> Result<usize> {
        self.all.iter().position(|signature| signature.fits(arguments, lambda)).ok_or_else(|| {
            let function = &self.function;
            let error = Error::new(match self.all.as_slice() {
                [only] => format!("`{function}` {}", only.fault(arguments, lambda)),
                _ => {
                    format!("no signature of `{function}` fits ({})", arguments.iter().map(Value::type_name).join(", "))
                }
            });
            let error = error.of_kind(Fault::Call);
            self.all.iter().fold(error, |error, signature| error.note(format!("usage: {function}{signature}")))
        })
    }

    pub fn method(&self, choice: usize) -> Option<&str> {
        self.all.get(choice)?.method.as_deref()
    }

    pub fn check_result(&self, choice: usize, result: &Value) -> Result<()> {
        match self.all.get(choice).and_then(|signature| signature.returns.as_ref()) {
            Some(expected) if !expected.is_instance(result) => {
                bail!("the result of `{}` {}", self.function, expected.mismatch(result))
            }
            _ => Ok(()),
        }
    }
}

impl Signature<Str> {
    fn resolve(self, compile: &mut impl Compile) -> Result<Signature<Type>> {
        let mut parse = |text: Str| Type::builtin(&text).map_or_else(|| compile.parse_type(&text), Ok);
        Ok(Signature {
            parameters: self
                .parameters
                .into_iter()
                .map(|(name, text)| Ok((name, parse(text)?)))
                .collect::<Result<_>>()?,
            block: self.block.map(&mut parse).transpose()?,
            returns: self.returns.map(&mut parse).transpose()?,
            method: self.method,
            required: self.required,
            repeats: self.repeats,
            needs_block: self.needs_block,
        })
    }
}

impl Signature<Type> {
    fn fits(&self, arguments: &[Value], lambda: Option<&RangeInclusive<usize>>) -> bool {
        let takes_block = match (&self.block, lambda) {
            (Some(expected), Some(lambda)) => is_callable_as(expected, lambda),
            (None, Some(_)) => false,
            (_, None) => !self.needs_block,
        };
        takes_block && self.takes_count(arguments.len()) && self.first_misfit(arguments).is_none()
    }

    fn takes_count(&self, count: usize) -> bool {
        count >= self.required && (self.repeats || count <= self.parameters.len())
    }

    fn first_misfit<'a>(&self, arguments: &'a [Value]) -> Option<(&(Str, Type), &'a Value)> {
        let parameters = self.parameters.iter().chain(self.parameters.last().into_iter().cycle());
        parameters.zip(arguments).find(|((_, expected), value)| !expected.is_instance(value))
    }

    fn fault(&self, arguments: &[Value], lambda: Option<&RangeInclusive<usize>>) -> String {
        match (self.first_misfit(arguments), lambda) {
            _ if !self.takes_count(arguments.len()) => format!("cannot take {} arguments", arguments.len()),
            (Some(((name, expected), value)), _) => format!("parameter `${name}` {}", expected.mismatch(value)),
            (None, None) => "needs a lambda".into(),
            (None, Some(_)) => "cannot take this lambda".into(),
        }
    }
}

impl std::fmt::Display for Signature<Type> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parameters = self.parameters.iter().enumerate().map(|(position, (name, expected))| match position + 1 {
            count if self.repeats && count == self.parameters.len() => format!("{} *${name}", expected.brief()),
            count => format!("{} ${name}{}", expected.brief(), if count > self.required { "?" } else { "" }),
        });
        write!(f, "({})", parameters.format(", "))?;
        self.block.iter().try_for_each(|block| write!(f, " with a {block}"))
    }
}

/// A lambda must take every number of arguments that a `Callable` may be called with.
fn is_callable_as(expected: &Type, lambda: &RangeInclusive<usize>) -> bool {
    match expected.resolved() {
        Type::Callable(Some(callable)) => {
            let (least, most) = lambda.clone().into_inner();
            let taken = Size::new(i64::try_from(least).ok(), i64::try_from(most).ok());
            taken.is_ok_and(|taken| taken.allows_all(&callable.parameters.length()))
        }
        Type::Variant(members) => members.iter().any(|member| is_callable_as(member, lambda)),
        Type::Optional(Some(inner)) => is_callable_as(inner, lambda),
        other => matches!(other, Type::Callable(None)),
    }
}
