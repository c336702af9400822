//! What Ruby code can ask of its environment, inside a compile or not.

use std::path::{Path, PathBuf};

use kukla_model::{Value, schema};
use kukla_ruby::{Host, HostError};

use super::host::log_level;
use crate::eval::Message;
use crate::loader::Environment;
use crate::source::{Source, Span};
use crate::{Result, bail, values};

/// The host of code that belongs to no compile: custom types and report processors.
pub struct EnvironmentHost<'a>(pub &'a Environment);

const NO_SCOPE: &str = "this Ruby code runs outside any compile, so it has no variables or functions";

impl Host for EnvironmentHost<'_> {
    fn variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn require_variable(&mut self, _: &str) -> Result<Value, HostError> {
        Err(NO_SCOPE.into())
    }

    fn set_variable(&mut self, _: &str, _: Value) -> Result<(), HostError> {
        Err(NO_SCOPE.into())
    }

    fn replace_variable(&mut self, _: &str, _: Value) {}

    fn call_function(&mut self, _: &str, _: Vec<Value>) -> Result<Value, HostError> {
        Err(NO_SCOPE.into())
    }

    fn answer(&mut self, question: &str, arguments: &[Value]) -> Result<Value, HostError> {
        Ok(answer(self.0, question, arguments)?)
    }
}

pub fn answer(environment: &Environment, question: &str, arguments: &[Value]) -> Result<Value> {
    Ok(match (question, arguments) {
        ("settings", []) => Value::hash_of(environment.setting_values()),
        ("modules", []) => Value::array(
            environment
                .modules()
                .iter()
                .map(|module| Value::array([module.name.clone().into(), path_value(&module.path)])),
        ),
        ("modulepath", []) => Value::array(environment.modulepath().iter().map(|path| path_value(path))),
        ("read", [Value::String(path)]) => match environment.read(path.as_str())? {
            Some(source) => source.text.as_str().into(),
            None => bail!("there is no file {path}"),
        },
        // Reading a file makes a change to it replace the environment, and so the worker.
        ("watch", [Value::String(path)]) => environment.read_bytes(path.as_str())?.is_some().into(),
        ("find_file", [Value::String(name)]) => found(environment.find_file(name)),
        ("find_template", [Value::String(name)]) => found(environment.find_template(name)),
        ("builtin_type", [Value::String(name)]) => schema::builtin(name, environment.dialect()).map(attributes).into(),
        ("compare_versions", [Value::String(left), Value::String(right)]) => {
            (crate::functions::compare_versions(left, right) as i64).into()
        }
        ("log", [Value::String(level), text]) => {
            let location = Source::new("", "").at(Span::default());
            Message { level: log_level(level), text: values::text(text).into(), location }.trace();
            Value::Undef
        }
        _ => bail!("Ruby code asked for `{question}`, which is not available here or with these arguments"),
    })
}

fn attributes(schema: &schema::Schema) -> Value {
    Value::hash_of([
        ("properties", Value::array(schema.properties.iter().cloned())),
        ("parameters", Value::array(schema.parameters.iter().cloned())),
        ("keys", Value::array(schema.key_attributes.iter().cloned())),
    ])
}

fn found(path: Option<PathBuf>) -> Value {
    path.as_deref().map(path_value).into()
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}
