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

use std::sync::Arc;

use std::ops::Range;

use kukla_model::Value;
use kukla_model::regex::Regex;
use kukla_model::settings::Strict;

use super::{Builtin, Call};
use crate::error::Jump;
use crate::hiera::{self, Format};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::values::{Reference, as_attribute};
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
    topics.into_iter().flatten().copied()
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

    /// Gives None, and leaves the call as it was, if Ruby must answer.
    pub fn invoke(&self, call: &mut Call) -> Result<Option<Value>> {
        let known = call.evaluator.last_concatenated.as_ptr();
        let is_known = |value: &Value| matches!(value, Value::Array(items) if Arc::as_ptr(items) == known);
        let is_ready = |value: &Value| is_known(value) || !value.is_undef() && is_plain(value);
        let needs_conversion = self.api == RubyApi::Legacy && !call.arguments.iter().all(is_ready);
        let mut original = None;
        if needs_conversion {
            let Some(converted) = legacy_arguments(&call.arguments)? else { return Ok(None) };
            original = Some(std::mem::replace(&mut call.arguments, converted));
        }
        let outcome = if self.builtin.signatures.accept(call)? { (self.builtin.run)(call) } else { Err(decline()) };
        match outcome {
            Err(error) if matches!(error.jump, Some(Jump::Decline)) => {
                call.arguments = original.unwrap_or_else(|| std::mem::take(&mut call.arguments));
                Ok(None)
            }
            // A legacy function works on copies of its arguments.
            Ok(value) if self.api == RubyApi::Legacy => {
                if let (Value::Array(items), "concat") = (&value, self.builtin.name) {
                    call.evaluator.last_concatenated = Arc::downgrade(items);
                }
                Ok(Some(value.unshared_if_small()))
            }
            outcome => outcome.map(Some),
        }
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

/// What Puppet makes of the arguments of a legacy function: undef is `''`, and a resource type is a reference. None
/// if one holds some other rich value.
fn legacy_arguments(arguments: &[Value]) -> Result<Option<Vec<Value>>> {
    let convert = |value: &Value| if value.is_undef() { Ok("".into()) } else { as_attribute(value.clone()) };
    let converted = arguments.iter().map(convert).collect::<Result<Vec<_>>>()?;
    Ok(converted.iter().all(is_plain).then_some(converted))
}

/// Whether a legacy function gets this value as it is.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        Value::Hash(entries) => entries.iter().all(|(key, value)| is_plain(key) && is_plain(value)),
        Value::Regex(_) | Value::Binary(_) => false,
        Value::Rich(_) => value.as_rich::<Reference>().is_some(),
        _ => true,
    }
}

/// Hands the call to Ruby. A stand-in does so before it has any effect, and before it takes an argument.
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

fn require_version(call: &Call, least: Version) -> Result<()> {
    if version(call.evaluator.environment()) >= Some(least) { Ok(()) } else { Err(decline()) }
}

fn require_current(call: &Call) -> Result<()> {
    require_version(call, CURRENT)
}

fn regex(source: &str) -> Result<Regex> {
    Regex::cached(source).map_err(|_| decline())
}

fn is_blank(value: &Value) -> bool {
    value.is_undef() || value.as_str() == Some("")
}

/// Ruby's `==`: case matters, and `1` equals `1.0`.
fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Int(whole), Value::Float(float)) | (Value::Float(float), Value::Int(whole)) => *whole as f64 == *float,
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| equal(left, right))
        }
        (Value::Hash(left), Value::Hash(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, value)| right.get(key).is_some_and(|other| equal(value, other)))
        }
        _ => left == right,
    }
}
