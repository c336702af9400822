//! What a function takes, whether a call fits that, and why it does not.

use std::fmt;
use std::ops::RangeInclusive;

use itertools::Itertools;
use kukla_model::value::RawText;
use kukla_model::{Str, Value};

use super::types::{Size, Type};
use crate::Error;
use crate::error::Fault;

/// How many arguments a block takes.
pub type Arity = RangeInclusive<usize>;

#[derive(Clone, Default)]
pub struct Signature {
    pub parameters: Vec<(Str, Type)>,
    pub required: usize,
    /// Whether the last parameter takes any number of arguments.
    pub repeats: bool,
    /// A `Callable`, or a `Variant` of them.
    pub block: Option<Type>,
    pub needs_block: bool,
}

impl Signature {
    pub fn fits(&self, arguments: &[Value], block: Option<&Arity>) -> bool {
        let takes_count = arguments.len() >= self.required && !self.is_exceeded_by(arguments);
        self.takes_block(block) && takes_count && self.first_misfit(arguments).is_none()
    }

    pub fn takes_block(&self, block: Option<&Arity>) -> bool {
        match (&self.block, block) {
            (Some(expected), Some(arity)) => is_callable_as(expected, arity),
            (None, Some(_)) => false,
            (_, None) => !self.needs_block,
        }
    }

    /// The error for a call that fits none of a function's signatures.
    #[cold]
    pub fn refusal(function: &str, signatures: &[Self], arguments: &[Value], block: Option<&Arity>) -> Error {
        let mut error = Error::new(match signatures {
            [only] => format!("`{function}` {}", only.fault(arguments, block)),
            _ => format!(
                "`{function}` cannot be called with ({}){}",
                arguments.iter().map(Value::type_name).join(", "),
                if block.is_some() { " and this block" } else { "" }
            ),
        });
        error.notes.extend(signatures.iter().map(|signature| format!("usage: {function}{signature}")));
        error.of_kind(Fault::Call)
    }

    fn is_exceeded_by(&self, arguments: &[Value]) -> bool {
        !self.repeats && arguments.len() > self.parameters.len()
    }

    pub fn first_misfit<'a>(&self, arguments: &'a [Value]) -> Option<(&(Str, Type), &'a Value)> {
        let parameters = self.parameters.iter().chain(self.parameters.last().into_iter().cycle());
        parameters.zip(arguments).find(|((_, expected), value)| !expected.is_instance(value))
    }

    fn fault(&self, arguments: &[Value], block: Option<&Arity>) -> String {
        let given = arguments.len();
        if given < self.required {
            return format!("got {given} arguments, but needs {}", self.required);
        }
        if self.is_exceeded_by(arguments) {
            return format!("got {given} arguments, but takes only {}", self.parameters.len());
        }
        match (self.first_misfit(arguments), block, &self.block) {
            (Some(((name, expected), value)), ..) => format!("parameter `${name}` {}", expected.mismatch(value)),
            _ if arguments.iter().any(|value| value.as_rich::<RawText>().is_some()) => {
                "cannot take a string that is not UTF-8".into()
            }
            _ if arguments.iter().any(|value| value.as_huge_int().is_some()) => {
                "cannot take an integer of 2^63 or more".into()
            }
            (None, None, _) => "needs a block".into(),
            (None, Some(_), None) => "takes no block".into(),
            (None, Some(_), Some(_)) => "got a block with the wrong number of parameters".into(),
        }
    }
}

/// What follows the function's name in a call: `(Array $items, String $separator?)`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().enumerate().map(|(position, (name, expected))| {
            let is_repeated = self.repeats && position + 1 == self.parameters.len();
            match (is_repeated, position < self.required) {
                (false, true) => format!("{} ${name}", expected.brief()),
                (false, false) => format!("{} ${name}?", expected.brief()),
                (true, true) => format!("{} +${name}", expected.brief()),
                (true, false) => format!("{} *${name}", expected.brief()),
            }
        });
        write!(f, "({})", parameters.format(", "))?;
        match &self.block {
            Some(block) => write!(f, " |{}|{}", parameter_counts(block), if self.needs_block { "" } else { "?" }),
            None => Ok(()),
        }
    }
}

/// A block must take every number of arguments that a `Callable` may be called with.
fn is_callable_as(expected: &Type, arity: &Arity) -> bool {
    match expected.resolved() {
        Type::Callable(Some(callable)) => {
            let taken = Size::new(i64::try_from(*arity.start()).ok(), i64::try_from(*arity.end()).ok());
            taken.is_ok_and(|taken| taken.allows_all(&callable.parameters.length()))
        }
        Type::Variant(members) => members.iter().any(|member| is_callable_as(member, arity)),
        Type::Optional(Some(inner)) => is_callable_as(inner, arity),
        other => matches!(other, Type::Callable(None)),
    }
}

fn parameter_counts(block: &Type) -> String {
    match block.resolved() {
        Type::Callable(Some(callable)) => match callable.parameters.length() {
            Size { from, to: Some(most) } if from == Some(most) => most.to_string(),
            _ => block.brief(),
        },
        Type::Variant(members) => members.iter().map(parameter_counts).join(" or "),
        Type::Optional(Some(inner)) => parameter_counts(inner),
        _ => "any".into(),
    }
}
