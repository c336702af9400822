//! The signatures of a Ruby function. They are matched here, so that Ruby needs no type system.

use kukla_model::{Str, Value};
use serde::Deserialize;

use super::Compile;
use crate::types::Type;
use crate::values::{Arity, Signature};
use crate::{Result, bail};

/// A function as `shim/functions.rb` describes it.
#[derive(Deserialize)]
pub struct Description {
    signatures: Vec<Dispatch>,
    /// Each is `Name = Type`.
    local_types: Vec<Str>,
    pub dispatches_itself: bool,
}

/// One `dispatch` block, with its types as text.
#[derive(Deserialize)]
struct Dispatch {
    parameters: Vec<(Str, Str)>,
    required: usize,
    /// Whether the last parameter takes any number of arguments.
    repeats: bool,
    block: Option<Str>,
    needs_block: bool,
    returns: Option<Str>,
    /// Absent unless a call only passes the arguments to this method.
    method: Option<Str>,
}

pub struct Signatures {
    function: Str,
    all: Vec<Signature>,
    /// One for each signature.
    targets: Vec<Target>,
}

struct Target {
    returns: Option<Type>,
    method: Option<Str>,
}

impl Signatures {
    pub fn resolve(compile: &mut impl Compile, function: &str, description: Description) -> Result<Self> {
        let local_types = description.local_types.iter().map(|text| text.split_once('=').unwrap_or((text, "")));
        let resolved = compile.with_local_types(local_types, |compile| {
            description.signatures.into_iter().map(|dispatch| dispatch.resolve(compile)).collect::<Result<_>>()
        });
        let (all, targets) =
            resolved.map_err(|error| error.note(format!("in the signatures of function `{function}`")))?;
        Ok(Self { function: function.into(), all, targets })
    }

    /// The position of the first signature that fits.
    pub fn choose(&self, arguments: &[Value], lambda: Option<&Arity>) -> Result<usize> {
        let choice = self.all.iter().position(|signature| signature.fits(arguments, lambda));
        choice.ok_or_else(|| Signature::refusal(&self.function, &self.all, arguments, lambda))
    }

    pub fn method(&self, choice: usize) -> Option<&str> {
        self.targets.get(choice)?.method.as_deref()
    }

    pub fn result_type(&self, choice: usize) -> Option<&Type> {
        self.targets.get(choice)?.returns.as_ref()
    }

    pub fn check_result(&self, choice: usize, result: &Value) -> Result<()> {
        match self.result_type(choice) {
            Some(expected) if !expected.is_instance(result) => {
                bail!("the result of `{}` {}", self.function, expected.mismatch(result))
            }
            _ => Ok(()),
        }
    }
}

impl Dispatch {
    fn resolve(self, compile: &mut impl Compile) -> Result<(Signature, Target)> {
        let mut parse = |text: Str| Type::builtin(&text).map_or_else(|| compile.parse_type(&text), Ok);
        let parameters = self.parameters.into_iter().map(|(name, text)| Ok((name, parse(text)?)));
        let signature = Signature {
            parameters: parameters.collect::<Result<_>>()?,
            block: self.block.map(&mut parse).transpose()?,
            required: self.required,
            repeats: self.repeats,
            needs_block: self.needs_block,
        };
        Ok((signature, Target { returns: self.returns.map(&mut parse).transpose()?, method: self.method }))
    }
}
