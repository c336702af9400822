//! The signatures of a Ruby function. They are matched here, so that Ruby needs no type system.

use kukla_model::{Str, Value};
use kukla_ruby::interpreter::{Description, Dispatch};

use super::Compile;
use crate::Result;
use crate::issue::{Checked, Issue};
use crate::types::Type;
use crate::values::{Arity, Signature};

pub struct Signatures {
    function: Str,
    all: Vec<Signature>,
    /// One for each signature.
    returns: Vec<Option<Type>>,
}

impl Signatures {
    pub fn resolve(compile: &mut impl Compile, function: &str, description: &Description) -> Result<Self> {
        let local_types = description.local_types.iter().map(|text| text.split_once('=').unwrap_or((text, "")));
        let resolved = compile.with_local_types(local_types, |compile| {
            description.signatures.iter().map(|dispatch| resolve(dispatch, compile)).collect::<Result<_>>()
        });
        let (all, returns) =
            resolved.map_err(|error| error.note(format!("in the signatures of function `{function}`")))?;
        Ok(Self { function: function.into(), all, returns })
    }

    /// The position of the first signature that fits.
    pub fn choose(&self, arguments: &[Value], lambda: Option<&Arity>) -> Result<usize> {
        let choice = self.all.iter().position(|signature| signature.fits(arguments, lambda));
        choice.ok_or_else(|| {
            Signature::refusal(&self.function, &self.all, arguments, lambda).because(Issue::Call {
                function: self.function.clone(),
                signatures: self.all.clone(),
                arguments: arguments.to_vec(),
                block: lambda.cloned(),
            })
        })
    }

    pub fn result_type(&self, choice: usize) -> Option<&Type> {
        self.returns.get(choice)?.as_ref()
    }

    pub fn check_result(&self, choice: usize, result: &Value) -> Result<()> {
        match self.result_type(choice) {
            Some(expected) if !expected.is_instance(result) => {
                let checked = Checked::RubyResult(self.function.clone());
                Err(expected.refusal(&format!("the result of `{}`", self.function), checked, result))
            }
            _ => Ok(()),
        }
    }
}

fn resolve(dispatch: &Dispatch, compile: &mut impl Compile) -> Result<(Signature, Option<Type>)> {
    let mut parse = |text: &Str| Type::builtin(text).map_or_else(|| compile.parse_type(text), Ok);
    let parameters = dispatch.parameters.iter().map(|(name, text)| Ok((name.clone(), parse(text)?)));
    let signature = Signature {
        parameters: parameters.collect::<Result<_>>()?,
        block: dispatch.block.as_ref().map(&mut parse).transpose()?,
        required: dispatch.required,
        repeats: dispatch.repeats,
        needs_block: dispatch.needs_block,
    };
    Ok((signature, dispatch.returns.as_ref().map(&mut parse).transpose()?))
}
