//! Native stand-ins for the few functions of puppetlabs-stdlib that catalogs call by the hundred.
//!
//! A stand-in runs only where the function's Ruby, with that of the functions that it calls, is byte for byte a version
//! that it was tested against, and only for the arguments that fit its signature, less any that it [`decline`]s.
//! Every other call runs the module's Ruby.

mod resources;
mod tested;
mod values;

use kukla_model::Value;

use super::Builtin;
use crate::error::Jump;
use crate::eval::{Block, Evaluator};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::values::as_attribute;
use crate::{Error, Result};

pub fn stdlib() -> impl Iterator<Item = &'static Builtin> {
    resources::ALL.iter().chain(values::ALL)
}

pub struct StandIn {
    builtin: &'static Builtin,
    api: RubyApi,
}

impl StandIn {
    /// The stand-in for a function that the loader found, if there is one.
    pub fn find(environment: &Environment, name: &str, source: &FunctionSource) -> Option<Self> {
        let FunctionSource::Ruby { api, .. } = source else { return None };
        let builtin = stdlib().find(|builtin| builtin.name == name.trim_start_matches("stdlib::"))?;
        tested::is_tested(environment, name).then_some(Self { builtin, api: *api })
    }

    /// Gives None, and leaves the arguments as they were, if Ruby must answer.
    pub fn invoke(
        &self,
        evaluator: &mut Evaluator,
        arguments: &mut [Value],
        block: Option<Block>,
    ) -> Result<Option<Value>> {
        let outcome = match self.api {
            RubyApi::Modern => self.builtin.run(evaluator, arguments, block),
            RubyApi::Legacy => self.run_as_legacy(evaluator, arguments, block),
        };
        match outcome {
            Some(Err(error)) if matches!(error.jump, Some(Jump::Decline)) => Ok(None),
            outcome => outcome.transpose(),
        }
    }

    pub fn sees_scope(&self) -> bool {
        self.builtin.sees_scope()
    }

    /// Puppet gives a legacy function copies of its arguments, with `''` for undef and references for resource types.
    /// What becomes of other rich values is left to Ruby.
    fn run_as_legacy(
        &self,
        evaluator: &mut Evaluator,
        arguments: &mut [Value],
        block: Option<Block>,
    ) -> Option<Result<Value>> {
        let mut converted: Vec<Value>;
        let arguments = if arguments.iter().all(|value| !value.is_undef() && evaluator.plain.contains(value)) {
            arguments
        } else {
            let convert =
                |value: &Value| if value.is_undef() { Some("".into()) } else { as_attribute(value.clone()).ok() };
            converted = arguments.iter().map(convert).collect::<Option<_>>()?;
            converted.iter().all(|value| evaluator.plain.contains(value)).then_some(&mut converted[..])?
        };
        let outcome = self.builtin.run(evaluator, arguments, block)?;
        Some(outcome.map(|result| {
            // What only the arguments share with the result need not be copied.
            arguments.fill(Value::Undef);
            result.into_unshared()
        }))
    }
}

/// Hands the call to Ruby. A stand-in does so before it has any effect, and before it changes an argument.
#[cold]
fn decline() -> Error {
    Error::jump(Jump::Decline, "this call needs stdlib's Ruby code")
}
