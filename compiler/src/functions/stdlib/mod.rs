//! Native stand-ins for the functions of puppetlabs-stdlib that sites call most.
//!
//! A stand-in runs only in place of a function that the site's own stdlib has, and only for the arguments on which it
//! is known to agree with it: those that fit its signatures, less any that it [`decline`]s. Every other call goes to
//! the module's Ruby code. So a signature here is narrower than the original's, and a rare case costs only time.

mod arrays;
mod checks;
mod facts;
mod formats;
mod hashes;
mod numbers;
mod random;
mod resources;
mod text;

use std::ops::Range;

use kukla_model::Value;
use kukla_model::regex::Regex;
use kukla_model::settings::Strict;

use super::Builtin;
use crate::error::Jump;
use crate::eval::{Block, Evaluator};
use crate::hiera::{self, Format};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::values::as_attribute;
use crate::{Error, Result, memo_table};

/// Major and minor.
type Version = (u32, u32);

memo_table!(InstalledVersion: () => Option<Version>);

/// The releases whose functions the stand-ins agree with.
const KNOWN_VERSIONS: Range<Version> = (5, 0)..(10, 0);

/// Corners that changed in earlier releases are left to their Ruby.
const CURRENT: Version = (8, 5);

pub fn stdlib() -> impl Iterator<Item = &'static Builtin> {
    let topics = [
        arrays::ALL,
        checks::ALL,
        facts::ALL,
        formats::ALL,
        hashes::ALL,
        numbers::ALL,
        random::ALL,
        resources::ALL,
        text::ALL,
    ];
    topics.into_iter().flatten()
}

pub struct StandIn {
    builtin: &'static Builtin,
    api: RubyApi,
}

impl StandIn {
    /// The stand-in for a function that the loader found, if there is one.
    pub fn find(environment: &Environment, name: &str, source: &FunctionSource) -> Option<Self> {
        let FunctionSource::Ruby { module, api, .. } = source else { return None };
        let version = version(environment).filter(|version| KNOWN_VERSIONS.contains(version))?;
        if module.as_deref() != Some("stdlib") || fails_as_deprecated(environment, name, *api, version) {
            return None;
        }
        // Version 9 moved many functions into its namespace, and kept the old names as shims.
        let builtin =
            stdlib().find(|builtin| builtin.name == name || name.strip_prefix("stdlib::") == Some(builtin.name))?;
        Some(Self { builtin, api: *api })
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
            evaluator.plain.note_growth(arguments.first(), &result);
            result.unshared_if_small()
        }))
    }
}

/// With `strict = error` a deprecated function fails, which is for its own code to say.
fn fails_as_deprecated(environment: &Environment, name: &str, api: RubyApi, version: Version) -> bool {
    let may_be_deprecated = match version {
        (9, 0 | 1) => !name.contains("::"),
        (9.., _) => false,
        _ => name.starts_with("is_") || (name.starts_with("validate_") && name != "validate_legacy"),
    };
    may_be_deprecated && api == RubyApi::Modern && environment.settings().strict == Strict::Error
}

/// Hands the call to Ruby. A stand-in does so before it has any effect, and before it changes an argument.
#[cold]
fn decline() -> Error {
    Error::jump(Jump::Decline, "this call needs stdlib's Ruby code")
}

fn metadata(environment: &Environment, module: &str) -> Option<Value> {
    let path = environment.module(module)?.path.join("metadata.json");
    hiera::data_file(environment, path.to_str()?, Format::Json).ok()?
}

fn version(environment: &Environment) -> Option<Version> {
    let read = || {
        let metadata = metadata(environment, "stdlib")?;
        let mut numbers = metadata.get("version")?.as_str()?.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    environment.memo::<InstalledVersion>(&(), || Ok(read())).ok()?
}

fn require_version(environment: &Environment, least: Version) -> Result<()> {
    if version(environment) >= Some(least) { Ok(()) } else { Err(decline()) }
}

fn require_current(environment: &Environment) -> Result<()> {
    require_version(environment, CURRENT)
}

fn regex(source: &str) -> Result<Regex> {
    Regex::cached(source).map_err(|_| decline())
}

fn is_blank(value: &Value) -> bool {
    value.is_undef() || value.as_str() == Some("")
}
